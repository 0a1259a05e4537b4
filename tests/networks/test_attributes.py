import numpy as np
import pytest

from jaxmle.core.errors import InputError
from jaxmle.networks.attributes import categories, numeric
from jaxmle.networks.formula import match_arguments
from jaxmle.networks.levels import select
from jaxmle.networks.network import Network
from jaxmle.networks.parser import parse
from tests.statnet import cases


def value(text):
    return parse(f"f({text})").terms[0].args[0]


def nodes(**attributes):
    return Network([(0, 1)], size=3, attributes=attributes)


def nodecov(network, attr):
    return [numeric(network, part) for part in (attr if isinstance(attr, tuple) else [attr])]


def nodefactor(network, attr, levels=-1):
    found = categories(network, attr)
    chosen = select(found.levels, levels)
    return [(f"{found.name}.{found.levels[index]}", found.codes == index) for index in chosen]


def sums_over_tie_ends(case):
    terms = parse(case.formula).terms
    is_sum = len(terms) == 1 and getattr(terms[0], "name", "") in ("nodecov", "nodefactor")
    return is_sum and "base" not in terms[0].kwargs


@pytest.mark.parametrize("case", list(filter(sums_over_tie_ends, cases.CASES)), ids=str)
def test_names_and_values_are_those_of_statnet(case, request):
    network = cases.network_of(case, request)
    (call,) = parse(case.formula).terms
    term = nodecov if call.name == "nodecov" else nodefactor
    columns = term(network, **match_arguments(call, term))
    assert tuple(f"{call.name}.{name}" for name, _ in columns) == case.names
    assert [x[network.ties].sum() for _, x in columns] == pytest.approx(case.values, rel=1e-12)


@pytest.mark.parametrize(
    ("values", "levels", "codes"),
    [
        ([10.0, 7.0, 7.5], ("7", "7.5", "10"), [2, 0, 1]),
        ([True, False, True], ("FALSE", "TRUE"), [1, 0, 1]),
        (["f", "É", "e"], ("e", "É", "f"), [2, 1, 0]),
        ([2**60 + 1, 2**60, 100000], ("100000", str(2**60), str(2**60 + 1)), [2, 1, 0]),
    ],
)
def test_levels(values, levels, codes):
    found = categories(nodes(x=values), "x")
    assert (found.levels, found.codes.tolist(), found.codes.dtype) == (levels, codes, np.int32)


@pytest.mark.parametrize("resolve", [numeric, categories])
@pytest.mark.parametrize(
    ("attr", "message"),
    [
        ("'grade'", r"^the nodes have no attribute 'grade'. Did you mean 'Grade'\?$"),
        ("'zzz'", "They have: Grade, age, word"),
        ("'word'", "'word' is missing or undefined at 2 of 3 nodes: 1, 2"),
        ("~age > 1", "~age>1 is missing or undefined at 1 of 3 nodes: 1"),
        ("~log(Grade - 7)", "infinite at 1 of 3 nodes: 0"),
        ("I(c(1, 2))", "2 values for 3 nodes"),
        ("3", "3 is not one node attribute"),
        ("c()", "not one node attribute"),
    ],
)
def test_unusable_attributes_are_named(resolve, attr, message):
    network = nodes(Grade=[7, 8, 9], age=[1, np.nan, 2], word=["a", None, None])
    with pytest.raises(InputError, match=message):
        resolve(network, value(attr))


def test_text_is_not_numeric():
    with pytest.raises(InputError, match="'age' holds text, such as 'n/a'"):
        numeric(nodes(age=["31", "n/a", "4.5"]), "age")


@pytest.mark.parametrize(
    ("choice", "expected"),
    [("FALSE", []), ("c()", []), ("0", []), ("c(0, 2)", [1]), ("I(100000)", [2])],
)
def test_select(choice, expected):
    assert select(("7", "8", "100000"), value(choice)) == expected


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ("7", r"no level at position 7.*write I\(7\)"),
        ("-4", "no level at position 4"),
        ("c(1, -2)", "mixes positions"),
        ("c(1, 1)", "twice"),
        ("'hisp'", "no level 'hisp'. Did you mean 'Hisp'"),
        ("c(TRUE, FALSE)", "2 truth values cannot choose among 3"),
        ("1.5", "does not choose levels"),
        ("NA", "does not choose levels"),
        ("~.levels", "does not choose levels"),
    ],
)
def test_a_bad_choice_of_levels_is_explained(choice, message):
    with pytest.raises(InputError, match=message):
        select(("7", "8", "Hisp"), value(choice))
