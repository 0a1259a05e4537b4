import numpy as np
import pytest

from jaxmle.core.errors import InputError
from jaxmle.networks.formula import Call, match_arguments
from jaxmle.networks.parser import parse


def term(network, from_, lambda_=1, levels=None, levels2=None, sign_action="identity"): ...


def bind(arguments):
    return match_arguments(parse(f"term({arguments})").terms[0], term)


def test_formulas_compose_with_each_other_and_with_text():
    a, b = parse("a"), parse("b(1)")
    assert a + b == a + "b(1)" == "a" + b == parse("a + b(1)")
    assert a * b == a * "b(1)" == "a" * b == parse("a + b(1) + a:b(1)")


@pytest.mark.parametrize(
    "text",
    [
        "edges + gwesp(0.5, fixed=TRUE)",
        "nodefactor(~age>=9, levels=I(c(7, 9)))",
        "offset(edgecov(distance), coef=-Inf)",
        "(a + b):degree(0:5, by=NULL) + a:(b:c)",
        "f('it\\'s', list(1, 'a'))",
    ],
)
def test_text_is_r(text):
    assert str(parse(text)) == text


def test_equal_formulas_are_the_same_model():
    assert len({parse("f(NA, a=1, b=T)"), parse("f(NA, b=TRUE, a=1L)")}) == 1
    assert parse("f(levels=TRUE)") != parse("f(levels=1)")
    assert parse("f(I(c(TRUE, FALSE)))") != parse("f(I(c(1, 0)))")
    assert parse("f(~TRUE)") != parse("f(~1)")
    ones, zeros = np.ones((2, 2)), np.zeros((2, 2))
    assert len({Call("f", (ones,)), Call("f", (ones,)), Call("f", (zeros,))}) == 2


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("1, 2", {"from_": 1, "lambda_": 2}),
        ("2, from=1", {"from_": 1, "lambda_": 2}),
        ("lambda=2, fr=1", {"from_": 1, "lambda_": 2}),
        ("1, sign.action='abs'", {"from_": 1, "sign_action": "abs"}),
        ("from_=1, sign_action='abs'", {"from_": 1, "sign_action": "abs"}),
        ("1, levels=2", {"from_": 1, "levels": 2}),
        ("1, lev=3, levels=2", {"from_": 1, "levels": 2, "levels2": 3}),
        ("1, levels2=3, levels=2", {"from_": 1, "levels": 2, "levels2": 3}),
    ],
)
def test_arguments_bind_as_in_r(arguments, expected):
    assert bind(arguments) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("1, lamda=2", "no argument 'lamda'. Did you mean 'lambda'?"),
        ("1, network=2", "no argument 'network'"),
        ("1, lev=2", "could mean levels or levels2"),
        ("from=1, fr=2", "'from' is given twice"),
        ("levels=2", "'from' is missing"),
        ("1, 2, 3, 4, 5, 6", "6 is one argument too many"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        bind(arguments)
