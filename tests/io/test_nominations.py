import numpy as np
import pandas as pd
import pytest

from jaxmle.core.errors import InputError
from jaxmle.io import read_network

pytestmark = pytest.mark.filterwarnings("error")

ROWS = "Di\nAnn,Bo,Cy\nBo,Ann,Di\nCy,Ann\nEd,Di,Bo\nFay\n"
HEADER = "name,friend1,friend2\n"
NODES = ["Ann", "Bo", "Cy", "Di", "Ed", "Fay"]
TIES = [[0, 1], [0, 2], [1, 0], [1, 3], [2, 0], [4, 1], [4, 3]]
ONE_CELL = 'name,friends\nAnn,"Bo, Cy"\nBo,Ann; Di\nCy,Ann\nDi,\nEd,Di|Bo\nFay,\n'
SURVEY = pd.DataFrame(
    {
        "age": 9,
        "pupil": NODES,
        "First choice": ["Bo", "Ann", "Ann", None, "Di", None],
        "Second choice": ["Cy", "Di", None, None, "Bo", None],
        "enemy": "Fay",
    }
)


def numbered(text):
    for number, node in enumerate(NODES, 1):
        text = text.replace(node, str(number))
    return text


@pytest.fixture
def read(tmp_path):
    def read(text, layout="nominations", **options):
        (path := tmp_path / "class.csv").write_text(text, "utf-8")
        return read_network(path, layout=layout, **options)

    return read


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (ROWS, {}),
        (numbered(ROWS), {}),
        (HEADER + ROWS, {}),
        (HEADER + numbered(ROWS), {}),
        ("Class 3\n\n" + HEADER + ROWS.replace("Cy,Ann", "Cy,NA,Ann"), {}),
        (ONE_CELL, {"header": True}),
        (SURVEY.to_csv(), {"columns": ("pupil", "choice")}),
    ],
)
def test_every_choice_is_a_tie_and_every_row_a_node(read, text, options):
    network = read(text, **options)
    assert network.labels.tolist() in (NODES, list("123456"))
    assert (network.directed, network.ties.tolist()) == (True, TIES)


def test_from_a_frame_with_mutual_choices_only():
    options = {"layout": "nominations", "columns": ("pupil", "choice"), "symmetrise": "min"}
    network = read_network(SURVEY, **options)
    assert (network.size, network.directed, network.ties.tolist()) == (6, False, TIES[:2])


def test_numbers_beside_blanks_are_the_same_ids():
    frame = pd.DataFrame({"id": [1, 2, 3], "f1": [2, 1, np.nan], "f2": [3, np.nan, np.nan]})
    assert read_network(frame, layout="nominations").ties.tolist() == [[0, 1], [0, 2], [1, 0]]


def test_a_name_may_hold_a_comma(read):
    network = read('"Lee, Ann","Ann, Lee"\n"Ann, Lee",Lee\nLee\nAnn\n')
    assert (network.size, len(network.ties)) == (4, 2)


def test_a_choice_without_a_row_is_reported(read):
    with pytest.warns(UserWarning, match="'Anne' have no row"):
        assert read(ROWS.replace("Cy,Ann", "Cy,Anne")).size == 7


@pytest.mark.parametrize("text", [ROWS[3:], HEADER + ROWS, HEADER + numbered(ROWS), ONE_CELL])
def test_it_is_never_read_as_an_edge_list(read, text):
    with pytest.raises(InputError, match="layout='nominations'"):
        read(text, layout=None)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (SURVEY.to_csv(), {"header": True}, "some may not hold choices"),
        (SURVEY.to_csv(), {"columns": ("pupil", "friend")}, "no column 'friend'"),
        ("Class 3\n" + ROWS, {}, "header=True or header=False"),
        ("u1,u2,u3\nu4,u5\nu5,u4\n", {}, "header=True or header=False"),
        (ROWS + ",Ann\n", {}, "rows 7 have no"),
        (ROWS + "Gil,#REF!\n", {}, "rows 7 .* #REF!"),
    ],
)
def test_what_is_doubtful_is_refused(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)
