import numpy as np
import pytest

from jaxmle.core.errors import InputError
from jaxmle.networks.evaluation import Evaluator
from jaxmle.networks.expressions import number
from jaxmle.networks.parser import parse

ATTRIBUTES = {
    "x": np.array([1.0, np.nan, 3.0]),
    "small": np.array([100, 120, 127], np.int8),
    "word": np.array(["a", "b", None], object),
    "flag": np.array([True, None, False], object),
    "T": np.array([4, 5, 6]),
}


def evaluate(text):
    data, missing = Evaluator(ATTRIBUTES).evaluate(parse(f"f(~{text})").terms[0].args[0].tree)
    return np.where(missing, None, data).tolist()


PRINTED = """0 -3 0.5 10000 1e+05 100001 110000 1200000 1.2e+07 0.001 1e-04 0.00012 -1.5e-07
    0.333333333333333 123456.789 1e+100 1e-300 Inf -Inf"""


@pytest.mark.parametrize("text", PRINTED.split())
def test_numbers_print_as_in_r(text):
    assert number(float(text)) == text


def test_numbers_have_fifteen_digits():
    assert [number(0.1 + 0.2), number(2 / 3), number(-0.0)] == ["0.3", "0.666666666666667", "0"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x > 2", [False, None, True]),
        ("x^0", [1, None, 1]),
        ("word == 'a'", [True, False, None]),
        ("word %in% c('b', 'c')", [False, True, None]),
        ("!flag", [False, None, True]),
        ("flag | x > 2", [True, None, True]),
        ("flag | word == 'b'", [True, True, None]),
        ("!is.na(x) & x > 2", [False, False, True]),
        ("ifelse(is.na(x), 0, x)", [1, 0, 3]),
        ("ifelse(flag, word, 'z')", ["a", None, "z"]),
        ("x - mean(x)", [None, None, None]),
        ("x - mean(x, na.rm=TRUE)", [-1, None, 1]),
        ("sqrt(x - 2)", [None, None, 1]),
    ],
)
def test_a_missing_value_never_becomes_a_known_one(text, expected):
    assert evaluate(text) == expected


def test_small_integers_do_not_overflow():
    assert evaluate("small + small") == [200, 240, 254]


def test_an_attribute_hides_a_named_constant():
    assert evaluate("T + F") == [4, 5, 6]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sqr(x)", "Did you mean 'sqrt'"),
        ("__import__('os')", "not a function that a formula can use"),
        ("log(word)", r"in log\(word\), found text, such as 'a'"),
        ("word < 'b'", "found text"),
        ("Word == 'a'", "no attribute 'Word'. Did you mean 'word'"),
        ("x == c(1, 3)", "use %in%"),
        ("abs(x, 2)", "abs cannot take the arguments"),
        ("max(x, 2)", "max cannot take the arguments"),
        ("x %in% 1:1e9", "limit"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        evaluate(text)
