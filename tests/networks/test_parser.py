import contextlib
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxmle.core.errors import InputError
from jaxmle.networks.formula import AsIs, Call, Formula, Interaction, Name
from jaxmle.networks.parser import MAX_LENGTH, parse
from tests.statnet.cases import CASES


def formula(*names):
    return Formula(tuple(map(Call, names)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2", 2),
        ("2L", 2),
        ("2.0", 2),
        (".5", 0.5),
        ("1e-3", 0.001),
        ("-Inf", -math.inf),
        ("+Inf", math.inf),
        ("NA", math.nan),
        ("log(2)", math.log(2)),
        ("1/2", 0.5),
        ("round(c(0.15, 0.35, 0.26), 1)", (0.1, 0.3, 0.3)),
        ("1 - 2 - 3 + 4 + 5", 5),
        ("-2^2", -4),
        ("2^3^2", 512),
        ("2**-1", 0.5),
        ("-7 %% 3", 2),
        ("'a#b'", "a#b"),
        (r'"it\'s \"\u00e9\""', 'it\'s "é"'),
        ("TRUE", True),
        ("F", False),
        ("True", True),
        ("NULL", None),
        ("c()", ()),
        ("c(1)", (1,)),
        ("c(1:2, c(5, Inf))", (1, 2, 5, math.inf)),
        ("c(T, FALSE)", (True, False)),
        ("c('a', 1)", ("a", "1")),
        ("list(1:2, 'a', ~x)", ((1, 2), "a", parse("f(~x)").terms[0].args[0])),
        ("3:1", (3, 2, 1)),
        ("-1:3", (-1, 0, 1, 2, 3)),
        ("-(1:2)", (-1, -2)),
        ("-c(1)", (-1,)),
        ("1:3-1", (0, 1, 2)),
        ("2*1:2", (2, 4)),
        ("1:2^2", (1, 2, 3, 4)),
        ("I(c(7, 8))", AsIs((7, 8))),
        ("distance", Name("distance")),
        ("`road distance`", Name("road distance")),
        ("net %n% 'x'", Name("x")),
    ],
)
def test_values_are_those_of_r(text, expected):
    (value,) = parse(f"term({text})").terms[0].args
    assert (type(value), repr(value)) == (type(expected), repr(expected))


@pytest.mark.parametrize(
    "text",
    [
        "edges+degree1.5",
        "~ edges + degree1.5()",
        "my.net ~ edges + # the baseline\n degree1.5\n",
        "study$net ~ (edges\n + degree1.5)",
    ],
)
def test_layout_does_not_matter(text):
    assert parse(text) == formula("edges", "degree1.5")


def test_arguments_keep_their_r_names():
    expected = Call("diff", ("x", 2), {"sign.action": "abs", "from": 1})
    assert parse("diff('x', sign.action='abs', 2, from=1)").terms == (expected,)


def test_interactions():
    a, b, c = map(formula, "abc")
    assert parse("a + b:c").terms == (Call("a"), Interaction(b, c))
    assert parse("(a + b):c").terms == (Interaction(a + b, c),)
    assert parse("a*b") == parse("a + b + a:b")
    assert parse("a*b:c") == parse("a + b:c + a:(b:c)")


def test_offset_holds_a_formula():
    inner = parse("gwesp(0.5, fixed=TRUE)")
    assert parse(f"offset({inner}, 2)").terms == (Call("offset", (inner, 2)),)
    expected = Call("offset", (formula("edges"),), {"coef": -math.inf})
    assert parse("offset(edges, coef=-Inf)").terms == (expected,)


def test_constraints():
    assert parse("~bd(maxout=4) + edges").terms == (Call("bd", (), {"maxout": 4}), Call("edges"))
    assert parse("~.") == formula(".")


def test_a_long_sum_is_not_deep():
    assert len(parse(" + ".join(["edges"] * 5000)).terms) == 5000


def test_a_formula_reads_back_from_its_text():
    for case in CASES:
        if "log(2)" not in case.formula:  # its text has 15 digits
            assert parse(str(parse(case.formula))) == parse(case.formula)


def test_a_syntax_error_points_at_its_place():
    with pytest.raises(InputError) as error:
        parse("edges +\nkstar(2 3)")
    assert str(error.value).splitlines() == [
        "cannot read the formula at line 2, column 9: expected ',' or ')', but found '3'",
        "    kstar(2 3)",
        "            ^",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a term"),
        ("edges +", "column 8: .* it ends"),
        ("edges triangle", "column 7: expected '\\+'"),
        ("kstar(2", "it ends"),
        ("kstar(2,)", "column 9"),
        ("nodecov('age)", "column 9: this quote is never closed"),
        ("nodecov(“age”)", "curly quote"),
        (r"nodecov('a\q')", "escape"),
        ("f(a=1, a=2)", "'a' is given twice"),
        ("edges - triangle", "not a term"),
        ("edges + 1", "1 is not a term"),
        ("nodecov(age/10)", "age has no value here.* put ~ before"),
        ("f(system('ls'))", "'system' is not a function"),
        ("f(1 + 'a')", "text"),
        ("f(list(row=1))", "cannot have names"),
        ("f(a ~ b)", "before the ~"),
        ("f(1:NA)", "missing"),
        (None, "a formula is text"),
        ("degree(0:10^9)", "limit of 100,000 numbers"),
        ("degree(0:Inf)", "limit of 100,000 numbers"),
        ("degree(0:60000) + kstar(0:60000)", "limit of 100,000 numbers"),
        pytest.param("a" * (MAX_LENGTH + 1), "limit is 100,000", id="long"),
        pytest.param(f"f(c('{'a' * 5000}', 1:99999))", "limit of 256", id="text"),
        pytest.param("(" * 5000, "limit of 50", id="brackets"),
        pytest.param("f(" + "-" * 5000 + "1)", "limit of 50", id="signs"),
        pytest.param("f(~x" + "-1" * 5000 + ")", "limit of 50", id="chain"),
        pytest.param("a" + "*a" * 40, "more than 10,000 terms", id="product"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        parse(text)


WORDS = "a c( I( list( log( round( offset( ifelse( mean( ( ) , = ~ + - * / ^ : ! & == %in% %n% $"
VALUES = "1 0.5 1e400 'x' NA NULL TRUE c() 1:3 ' ` #"


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(f"{WORDS} {VALUES}".split()), max_size=6), st.integers(0, 3))
def test_any_text_is_read_or_refused(words, closing):
    with contextlib.suppress(InputError):
        assert str(parse(f"f({' '.join(words)}{')' * closing}")).startswith("f")
