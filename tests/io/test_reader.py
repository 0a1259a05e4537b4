import csv
import itertools
import re
import unicodedata
import warnings

import numpy as np
import pandas as pd
import pytest

from jaxmle.core.errors import InputError
from jaxmle.io import read_network

pytestmark = pytest.mark.filterwarnings("error")

EDGES = "source,target,weight\nAnn,José,1.5\nJosé,NA,1250.25\n"
RING = np.array([[0, 1, 0, 1], [1, 0, 1, 0], [0, 1, 0, 1], [1, 0, 1, 0]])
RING_TIES = [[0, 1], [0, 3], [1, 2], [2, 3]]


@pytest.fixture
def file(tmp_path):
    paths = (tmp_path / f"table{i}.csv" for i in itertools.count())

    def write(text, encoding="utf-8"):
        path = next(paths)
        path.write_bytes(text.encode(encoding))
        return path

    return write


def rows(network):
    return network.to_frame().to_numpy().tolist()


@pytest.mark.parametrize(
    "text",
    [
        EDGES,
        "\ufeff" + EDGES.replace("\n", "\r\n"),
        EDGES.replace(",", "\t"),
        EDGES.replace(",", " "),
        EDGES.replace(",", " , "),
        EDGES.replace(",", ";").replace(".", ","),
        EDGES.replace(",", ";").replace(".", ",").replace("1250", "1.250"),
        EDGES.replace(",", ";").replace(".", ",").replace("1250", "1\xa0250"),
        EDGES.replace("\n", ",\n\n,,,\n"),
        "Friends of 2024\n\n" + EDGES,
        unicodedata.normalize("NFD", EDGES),
        EDGES.replace("source,target", "FROM,To"),
        EDGES.split("\n", 1)[1],
        "Weight,Target,Source\n1.5,José,Ann\n1250.25,NA,José",
        '"","V1","V2","w"\n"1","Ann","José",1.5\n"2","José","NA",1250.25\n',
    ],
)
def test_files_as_people_save_them(file, text):
    warnings.filterwarnings("ignore", ".*ties are read from 'V1', 'V2'")
    network = read_network(file(text), directed=True)
    assert rows(network) == [["Ann", "José", 1.5], ["José", "NA", 1250.25]]


def test_ids_are_text_in_natural_order(file):
    assert read_network(file("10,2\n01,1\n")).labels.tolist() == ["01", "1", "2", "10"]
    assert rows(read_network(file("pupil,friend\n0,2\n"))) == [["0", "2"]]


@pytest.mark.parametrize(
    "nodes",
    [
        "id\n0\n1\n2\n3\n",
        "0\n1\n2\n3\n",
        "Pupils\nage,ID\n9,0\n9,1\n8,2\n7,3\n",
        ",age\n0,9\n1,9\n2,8\n3,7\n",
        '"","pupil"\n"1",0\n"2",1\n"3",2\n"4",3\n',
        "pupil,state\n0,WA\n1,ID\n2,OR\n3,WA\n",
    ],
)
def test_one_row_and_isolates(file, nodes):
    network = read_network(file("0,2\n"), file(nodes))
    assert (network.labels.tolist(), network.ties.tolist()) == (list("0123"), [[0, 2]])
    assert read_network(file("source,target\n"), file(nodes)).size == 4


def test_attributes(file):
    nodes = "id;grade;score;member;club;code;gap\nNA;7;0,5;TRUE;a;01;TRUE\nb;10;NA;false;;1;\n"
    attributes = read_network(file("from,to\nNA,b\n"), file(nodes)).attributes
    np.testing.assert_equal(attributes["score"], [0.5, np.nan])
    assert [column.dtype.kind for column in attributes.values()] == list("ifbOOO")
    assert attributes["club"].tolist() == ["a", None]
    assert attributes["code"].tolist() == ["01", "1"]
    assert attributes["gap"].tolist() == [True, None]


def test_data_frames():
    edges = pd.DataFrame({"source": [2.0], "target": [3], "distance": [0.5]})
    nodes = pd.DataFrame({"pupil": [3, 1, 2], "mode": [1, 0, 0]})
    for table in nodes, nodes.set_index("pupil"), nodes.set_index("pupil").rename_axis(None):
        network = read_network(edges, table, bipartite="mode")
        assert rows(network) == [["3", "2", 0.5]]
        assert network.first_mode.tolist() == [False, True, True]
    matrix = pd.DataFrame(RING, list("abcd"), list("abcd"))
    assert read_network(matrix).ties.tolist() == RING_TIES
    with pytest.raises(InputError, match="layout="):
        read_network(matrix.reset_index())


def test_rows_of_weight_zero_are_not_ties(file):
    path = file("from,to,weight\na,b,2\nb,c,0\na,c,\nc,d,9\n")
    with pytest.raises(InputError, match=r"rows 3, 4.*weight='weight'"):
        read_network(path)
    network = read_network(path, weight="weight", missing=9)
    assert (network.ties.tolist(), network.unknown.tolist()) == ([[0, 1]], [[0, 2], [2, 3]])
    assert read_network(path, threshold=2).ties.tolist() == [[2, 3]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("from,to\na,b\nb,a\n", "Merged 1.*directed=True"),
        ("from,to\na,b\nb,b\n", "1 loop"),
        ("from,to,w\na,b,1\na,b,2\n", "disagree on 'w'"),
        ("from,to,liked\na,b,0\n", "every row is a tie"),
        ("from,to,kind\na,b,foe\n", "left out the column 'kind'"),
        ("from,to\nBo,a\nBO,a\n", "'BO', 'Bo' are read as different"),
        ("from,to\n1,1e+05\n100000,2\n", "'1e\\+05' are read as different"),
        ("from,to\n1,2.0\n2,3.0\n", "'2', '2.0' are read as different"),
        ("from,to\n1,2\n1,NA\n", "'NA' is read as a node"),
        ("# made in 2024\n# two ties\n1 2\n2 3\n", "above line 3"),
    ],
)
def test_what_is_changed_or_doubtful_is_reported(file, text, message):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        read_network(file(text))
    assert any(re.search(message, str(each.message)) for each in caught)


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("Source: a survey,", "'Source: a survey', is read as a node"),
        ("Total,36", "'Total', is read as a node"),
        ("e,about 9", "'age' is read as text, for 'about 9' in line 6"),
    ],
)
def test_a_doubtful_row_of_a_node_table_is_reported(file, last, message):
    with pytest.warns(UserWarning, match=message):
        read_network(file("from,to\na,b\n"), file(f"id,age\na,9\nb,9\nc,9\nd,9\n{last}\n"))


@pytest.mark.parametrize("labels", [list("abcd"), [0, 1, 2, 3], [1, 2, 3, 4], [40, 10, 7, 99]])
@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("diagonal", ["0", "NA"])
def test_a_matrix_is_read_as_one(file, labels, index, header, diagonal):
    cells = np.where(np.eye(4), diagonal, RING.astype(str))
    text = pd.DataFrame(cells, labels, labels).to_csv(index=index, header=header)
    network = read_network(file(text))
    assert network.ties.tolist() == RING_TIES
    assert list(map(str, network.labels)) == list(map(str, labels if index or header else range(4)))


@pytest.mark.parametrize(
    "text",
    [
        '"a" "b" "c" "d"\n"a" 0 1 0 1\n"b" 1 0 1 0\n"c" 0 1 0 1\n"d" 1 0 1 0\n',
        ",a,b,c,d\na,-,1,0,1\nb,,-,1,0\nc,,,-,1\nd,,,,-\n",
        "0,,,\n1,0,,\n0,1,0,\n1,0,1,0\n",
    ],
)
def test_matrices_as_people_type_them(file, text):
    network = read_network(file(text))
    assert (network.ties.tolist(), len(network.unknown)) == (RING_TIES, 0)


def test_a_matrix_follows_its_node_table(file):
    network = read_network(file(",a,b,c\na,0,1,0\nb,0,0,0\nc,0,0,0"), file("id\nc\nb\na"), True)
    assert network.ties.tolist() == [[2, 1]]
    half = read_network(file(",a,b,c\na,0,1,0\nb,,0,1\nc,,,0"), file("id\nb\nc\na"))
    assert (rows(half), len(half.unknown)) == ([["b", "c"], ["b", "a"]], 0)


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c\na,0,1,10\nb,1,0,100\nc,10,100,0\n",
        ",c,b,a\nc,,100,10\nb,,,1\na,,,\n",
        "0,1,10\n1,0,100\n10,100,0\n",
        "from,to,km\nc,b,100\na,c,10\nb,a,1\n",
    ],
)
def test_covariates_from_files(file, text):
    network = read_network(file("b,c\na,b\n"), covariates={"km": file(text)})
    assert network.covariate("km").tolist() == [[0, 1, 10], [1, 0, 100], [10, 100, 0]]


@pytest.mark.parametrize("sizes", [(2, 2), (3, 2), (2, 3)])
def test_a_two_mode_covariate_from_a_file(file, sizes):
    first, second = [f"{i + 1}" for i in range(sizes[0])], [f"{i + 7}" for i in range(sizes[1])]
    nodes = pd.DataFrame({"id": first + second, "mode": np.repeat([0, 1], sizes)})
    table = pd.DataFrame(np.arange(np.prod(sizes)).reshape(sizes), first, second)
    covariates = {"x": file(table.iloc[::-1].to_csv())}
    network = read_network(file("1,7"), nodes, bipartite="mode", covariates=covariates)
    np.testing.assert_equal(network.covariate("x")[: sizes[0], sizes[0] :], table.to_numpy())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("source,target\n", "no ties"),
        ("source,target\na,b\nc\n", "rows 3 lack"),
        ("source,target\na,b\nsource,target\n", "repeats the header"),
        ('source,target\n"a,b\n', "quotes"),
        ("a:b\nc:d\n", "sep="),
        ("ann,bo\ncy,di\n", "header=True"),
        ("0,2,0\n2,0,5\n0,5,0\n", "layout="),
        ("1,2\n0,1\n1,0\n", "layout="),
        (",a,b,c,note\na,0,1,0,x\nb,1,0,2,y\nc,0,2,0,z\n", "layout="),
        ("c,b,a,\n0,2,0,a\n3,0,2,b\n0,3,0,c\n", "layout="),
        (",x,y\na,1,0\nb,0,1\nc,1,1\nd,0,1\ne,1,0\n", "layout="),
        (",,,\n1,,,\n0,1,,\n1,0,1,\n", "cannot be counted"),
        (",a,b\na,0,9\nb,9,0\n", "9 besides 0 and 1"),
        (",a,b,c\na,0,1,0\nb,0,0,1\nc,1,0,0\n", "directed=True"),
        (",a,b\na,0,x\nb,1,0\n", "line 2: 'x' is not a number"),
        ("from;to;weight\na;b;1.250\n", "line 2.*decimal="),
        ("*Vertices 2\n1 a\n2 b\n*Edges\n1 2\n", "suffix .graphml"),
        ("<?xml version='1.0'?>\n<graphml/>", "suffix .graphml"),
    ],
)
def test_a_doubtful_file_is_refused(file, text, message):
    with pytest.raises(InputError, match=message):
        read_network(file(text))


def test_arguments_settle_doubts(file):
    assert len(read_network(file("ann,bo\ncy,di\n"), header=False).ties) == 2
    assert len(read_network(file("1,2,5\n2,3,5\n3,4,5\n"), layout="edges").ties) == 3
    assert len(read_network(file("0,2,0\n2,0,5\n0,5,0\n"), layout="matrix", threshold=0).ties) == 2
    assert rows(read_network(file("from;to;w\na;b;1.250\n"), decimal=",")) == [["a", "b", 1250]]
    assert rows(read_network(file("q,p\na,b\n"), directed=True, columns=["p", "q"])) == [["b", "a"]]
    old = file("from,to\nZoé,a\n", "cp1252")
    with pytest.raises(InputError, match="encoding="):
        read_network(old)
    assert "Zoé" in read_network(old, encoding="cp1252").labels


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("id\na\nc\n", "lacks 'b'"),
        ("id\na\nb\nb\n", "'b' appear more than once"),
        ("id,x\na,1\nb,1\n,1\n", "rows 4 have no id"),
        ("id,x,x\na,1,1\nb,1,1\n", "two columns 'x'"),
        ("a,1\nb,2\n", "may be a node"),
        ("z\na\nb\n", "may be a node"),
    ],
)
def test_a_bad_node_table_is_refused(file, nodes, message):
    with pytest.raises(InputError, match=message):
        read_network(file("from,to\na,b\n"), file(nodes))


@pytest.mark.parametrize(("name", "message"), [("a.gexf", "format"), ("a.csv", "No such file")])
def test_other_paths_are_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        read_network(tmp_path / name)


def test_every_real_edge_list_loads(data):
    paths = sorted(data.glob("*/edges.csv"))
    assert paths
    for path in paths:
        directed = path.parent.name in ("samplike", "faux.dixon.high")
        network = read_network(path, path.with_name("nodes.csv"), directed)
        edges, nodes = (
            list(csv.DictReader(each.read_text().splitlines()))
            for each in (path, path.with_name("nodes.csv"))
        )
        dyad = tuple if directed else frozenset
        assert network.labels.tolist() == [node["id"] for node in nodes]
        assert {dyad(row[:2]) for row in rows(network)} == {
            dyad((edge["source"], edge["target"])) for edge in edges
        }


def test_a_real_connectome_loads(data):
    path = data / "mice" / "edgelists" / "sub-54866_ses-1_dti.edgelist"
    expected = {(min(i, j), max(i, j), count) for i, j, count in np.loadtxt(path).tolist()}
    assert {(int(i), int(j), count) for i, j, count in rows(read_network(path))} == expected
