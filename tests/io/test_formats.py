"""Each format, written by its own library or as it is found in the wild."""

import sys
import zipfile
from pathlib import Path

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse

from jaxmle.core.errors import InputError
from jaxmle.io import read_network
from jaxmle.io.files import SUFFIXES

pytestmark = pytest.mark.filterwarnings("error")

R = Path(__file__).parent / "r"


def ties(network):
    return {tuple(row[:2]): tuple(row[2:]) for row in network.to_frame().to_numpy().tolist()}


def random_graph(directed):
    graph = nx.gnp_random_graph(9, 0.4, seed=1, directed=directed)
    for number, (*_, data) in enumerate(graph.edges(data=True)):
        data["weight"] = number + 1.125
    return graph


def as_igraph(graph):
    other = igraph.Graph(len(graph), list(graph.edges), graph.is_directed())
    other.es["weight"] = [weight for *_, weight in graph.edges(data="weight")]
    other.vs["name"] = other.vs["id"] = list(map(str, graph))
    return other


matrix = nx.to_numpy_array
WRITERS = {
    "a.csv": lambda g, path: nx.to_pandas_edgelist(g).to_csv(path),
    "a.tsv": lambda g, path: nx.to_pandas_adjacency(g).rename(str).to_csv(path, sep="\t"),
    "a.txt": lambda g, path: np.savetxt(path, matrix(g)),
    "a.dat": nx.write_weighted_edgelist,
    "a.edgelist": nx.write_edgelist,
    "edges.xlsx": lambda g, path: nx.to_pandas_edgelist(g).to_excel(path, startrow=2),
    "labelled.XLSX": lambda g, path: nx.to_pandas_adjacency(g).to_excel(path, engine="openpyxl"),
    "bare.xlsx": lambda g, path: pd.DataFrame(matrix(g)).to_excel(path, header=False, index=False),
    "networkx.graphml": nx.write_graphml,
    "networkx.gml": nx.write_gml,
    "networkx.net": nx.write_pajek,
    "igraph.graphml": lambda g, path: as_igraph(g).write_graphml(str(path)),
    "igraph.net": lambda g, path: as_igraph(g).write_pajek(str(path)),
    "a.npy": lambda g, path: np.save(path, matrix(g)),
    "dense.npz": lambda g, path: np.savez(path, sc=matrix(g), ages=np.arange(9)),
    "sparse.npz": lambda g, path: sparse.save_npz(path, nx.to_scipy_sparse_array(g)),
    "dense.mat": lambda g, path: scipy.io.savemat(path, {"sc": matrix(g), "n": 9, "by": "me"}),
    "sparse.mat": lambda g, path: scipy.io.savemat(path, {"s": {"A": sparse.csc_array(matrix(g))}}),
}


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_ties_and_weights_that_were_written(tmp_path, name, directed):
    graph = random_graph(directed)
    WRITERS[name](graph, tmp_path / name)
    bare = name in ("a.txt", "bare.xlsx", "a.tsv", "labelled.XLSX")
    says_itself = name.endswith(("ml", "net"))
    network = read_network(
        tmp_path / name,
        directed=None if says_itself else directed,
        weight=True,
        layout="matrix" if bare else None,
    )
    assert network.directed == directed
    assert list(map(str, network.labels)) == list(map(str, graph))
    np.testing.assert_equal(network.covariate(network.weight_name), matrix(graph))


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("content", [b"", b"\x80\x00\xff not data"])
def test_a_damaged_file_is_refused_by_name(tmp_path, suffix, content):
    (path := tmp_path / f"broken{suffix}").write_bytes(content)
    with pytest.raises(InputError, match="broken"):
        read_network(path)


def test_a_pickle_is_never_opened(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[None, 1], [1, None]]))
    with pytest.raises(InputError, match="allow_pickle"):
        read_network(tmp_path / "a.npy")


def test_sheets_are_named_in_the_path(tmp_path):
    with pd.ExcelWriter(book := tmp_path / "class.xlsx") as writer:
        edges = pd.DataFrame({"From": ["01", "NA"], "To": [1, "José"], "km": [1.234, 2]})
        edges.to_excel(writer, sheet_name="Ties", index=False)
        nodes = pd.DataFrame({"ID": ["José", 1, "01", "NA", "Di"], "girl": [True] * 4 + [False]})
        nodes.to_excel(writer, sheet_name="Pupils", index=False)
    with pytest.raises(InputError, match=r"'Ties', 'Pupils'.*class.xlsx#Ties"):
        read_network(book)
    with pytest.raises(InputError, match="Did you mean 'Ties'"):
        read_network(f"{book}#ties")
    network = read_network(f"{book}#Ties", f"{book}#Pupils", directed=True)
    assert ties(network) == {("01", "1"): (1.234,), ("NA", "José"): (2,)}
    assert network.attributes["girl"].tolist() == [True] * 4 + [False]


def test_a_sheet_of_notes_needs_no_choice(tmp_path):
    with pd.ExcelWriter(book := tmp_path / "class.xlsx") as writer:
        pd.DataFrame({"Asked in May": []}).to_excel(writer, sheet_name="Read me", index=False)
        pd.DataFrame({"From": [1], "To": [2]}).to_excel(writer, index=False)
    with pytest.warns(UserWarning, match="left out the sheets 'Read me'"):
        assert list(ties(read_network(book))) == [("1", "2")]


@pytest.mark.parametrize("half", [np.tril(np.ones((5, 5)), -1), np.triu(np.ones((5, 5)), 1)])
def test_a_sheet_with_a_bare_triangle_does_not_lose_a_node(tmp_path, half):
    pd.DataFrame(half).where(half > 0).to_excel(tmp_path / "a.xlsx", header=False, index=False)
    with pytest.raises(InputError, match="cannot be counted"):
        read_network(tmp_path / "a.xlsx")


def test_an_array_of_pairs(tmp_path):
    np.save(path := tmp_path / "a.npy", [[1.0, 2, 5], [2, 3, 7]])
    with pytest.raises(InputError, match="layout='edges'"):
        read_network(path)
    assert ties(read_network(path, layout="edges")) == {("1", "2"): (5,), ("2", "3"): (7,)}


GML = """Creator "someone"
graph [ directed 1
  node [ id 1 label "Zo&#233;" side 0 ] node [ id 2 label "José" side 1 ] node [ id 3 label "NA" ]
  edge [ source 1 target 2 value 2 ] edge [ source 1 target 2 value 3 ] edge [ source 3 target 3 ]
]"""


def test_repeats_and_loops_in_gml(tmp_path):
    (path := tmp_path / "a.gml").write_text(GML, "utf-8-sig")
    with pytest.warns(UserWarning, match="1 loop|Merged 1|disagree on 'value'") as caught:
        network = read_network(path)
    assert (len(caught), network.labels.tolist()) == (3, ["Zoé", "José", "NA"])
    with pytest.raises(InputError, match="combine='sum'"):
        _ = network.weights
    assert ties(read_network(path, combine="sum")) == {("Zoé", "José"): (5,)}


def test_numbers_as_igraph_writes_them_in_gml(tmp_path):
    graph = igraph.Graph([(0, 1), (1, 2)])
    graph.es["weight"], graph.vs["x"] = [1e-5, 2e30], [np.nan, np.inf, -np.inf]
    graph.vs["name"] = ["a 1e-05 b", "NaN", "c"]
    with pytest.warns(RuntimeWarning, match="Infinite value"):
        graph.write_gml(str(path := tmp_path / "a.gml"))
    network = read_network(path)
    assert (network.weights.tolist(), network.labels.tolist()) == ([1e-5, 2e30], graph.vs["name"])
    np.testing.assert_equal(network.attributes["x"], graph.vs["x"])


def test_an_edge_list_from_gephi_says_its_direction(tmp_path):
    text = "Source,Target,Type,Id,Label,Weight\n1,0,Directed,0,,1.0\n1,2,Directed,1,,2.0\n"
    (path := tmp_path / "a.csv").write_text(text)
    network = read_network(path)
    assert (network.ties.tolist(), network.weights.tolist()) == ([[1, 0], [1, 2]], [1, 2])
    assert not read_network(path, directed=False).directed


def test_nodes_that_share_a_label_stay_apart(tmp_path):
    (path := tmp_path / "a.gml").write_text(
        'graph [ node [ id 1 label "a" ] node [ id 2 label "a" ] ]'
    )
    network = read_network(path)
    assert (network.labels.tolist(), network.attributes["label"].tolist()) == (
        ["1", "2"],
        ["a"] * 2,
    )


def test_graphml_defaults_and_a_node_table(tmp_path):
    graph = nx.Graph([("a", "b")], node_default={"club": "x"})
    graph.add_node("b", club="y")
    nx.write_graphml(graph, path := tmp_path / "a.graphml")
    network = read_network(path, pd.DataFrame({"id": ["c", "b", "a"], "age": [7, 8, 9]}))
    assert network.attributes["club"].tolist() == [None, "y", "x"]
    assert (network.attributes["age"].tolist(), network.ties.tolist()) == ([7, 8, 9], [[1, 2]])


PEOPLE = '*Vertices 3\n1 "Ann Lee" 0.1 0.2 0.5 ic Red\n2 "O\'Neil"\n3 NA\n'


@pytest.mark.parametrize(
    ("text", "directed", "expected"),
    [
        (PEOPLE + "*Edges\n1 2\n2 3\n", False, [[0, 1], [1, 2]]),
        (PEOPLE + "*Arcs\n*Edges\n1 2 1 c Blue\n2 3 c Red\n", False, [[0, 1], [1, 2]]),
        (PEOPLE + "*Arcs\n3 1\n*Edges\n", True, [[2, 0]]),
        (PEOPLE + "*Arcs\n3 1\n*Edges\n1 2\n", True, [[0, 1], [1, 0], [2, 0]]),
        (PEOPLE + "*Edges\n1 2\n*Arcs\n3 1\n", True, [[0, 1], [1, 0], [2, 0]]),
        (PEOPLE + "*Arcslist\n1 2 3\n2\n", True, [[0, 1], [0, 2]]),
        (PEOPLE + "*Edgeslist\n3 1 2\n", False, [[0, 2], [1, 2]]),
        (PEOPLE + "*Matrix\n0 1 0\n0 0 0\n1 0 0\n", True, [[0, 1], [2, 0]]),
        ("*Network x\n*vertices   3\n*edges\n  1\t3\n", False, [[0, 2]]),
        ("*Vertices 3 1\n*Matrix\n0 1\n", False, [[0, 2]]),
        ('*Vertices 3\n1 "a"\n3 "a"\n*Edges :1 "friends"\n1 3', False, [[0, 2]]),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\n\n", "\n% 1 2 is a comment\n"])
def test_pajek_as_found(tmp_path, text, directed, expected, end):
    (path := tmp_path / "a.net").write_bytes(("\n" + text).replace("\n", end).encode())
    network = read_network(path)
    assert (network.size, network.directed, network.ties.tolist()) == (3, directed, expected)
    if text.startswith(PEOPLE):
        assert network.labels.tolist() == ["Ann Lee", "O'Neil", "NA"]


def test_a_pajek_project_gives_its_partitions(tmp_path):
    text = PEOPLE + "*Edges\n1 2\n*Partition sex.clu\n*Vertices 3\n1\n2\n1\n"
    (path := tmp_path / "a.paj").write_text(text)
    assert read_network(path).attributes["sex.clu"].tolist() == [1, 2, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2\n2 3\n", r"no line \*Vertices"),
        (PEOPLE + "*Edges\n0 1\n", "'0', but has 1 to 3"),
        (PEOPLE + "*Edges\n1\n", "has 1 to 3"),
        (PEOPLE + "*Arcs :1\n1 2\n*Arcs :2\n2 1\n", "several relations"),
        (PEOPLE + "*Edges\n1 2\n" + PEOPLE + "*Edges\n2 3\n", "several networks"),
        (PEOPLE + "*Matrix\n0 1\n0 0\n", "matrix"),
        ("*Vertices 2000000000\n", "limit is 10,000,000"),
    ],
)
def test_a_doubtful_pajek_file_is_refused(tmp_path, text, message):
    (path := tmp_path / "a.net").write_text(text)
    with pytest.raises(InputError, match=message):
        read_network(path)


def test_an_r_network_with_a_deleted_tie_and_an_unknown_one():
    network = read_network(R / "pupils.rds")
    assert network.labels.tolist() == ["Ann", "José", "NA", "01"]
    assert (network.ties.tolist(), network.unknown.tolist()) == ([[0, 1], [0, 3], [2, 3]], [[0, 2]])
    assert network.weights.tolist() == [2, 5, 4]
    np.testing.assert_equal(network.attributes["age"], [9, np.nan, 8, 7])
    assert network.attributes["club"].tolist() == ["a", None, "b", "a"]
    assert network.covariate("km")[1].tolist() == [2, 0, 6, 8]
    backwards = read_network(R / "pupils.rds", nodes=network.labels[::-1])
    np.testing.assert_equal(backwards.covariate("km"), network.covariate("km")[::-1, ::-1])


def test_r_objects_of_other_kinds():
    path = R / "several.rda"
    with pytest.raises(InputError, match=r"'arcs', 'visits'.*several.rda#arcs"):
        read_network(path)
    assert list(ties(read_network(f"{path}#arcs"))) == [("1", "2"), ("3", "1"), ("3", "2")]
    assert read_network(f"{path}#waves.autumn").size == 3
    visits = read_network(f"{path}#visits")
    assert (visits.dyads, visits.ties.tolist()) == (6, [[0, 2], [0, 4], [1, 3]])
    cells = read_network(f"{path}#cells")
    assert (cells.labels.tolist(), cells.unknown.tolist()) == (["x", "y", "z"], [[0, 2]])


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "rdata", None)
    with pytest.raises(InputError, match="pip install rdata"):
        read_network(R / "pupils.rds")


def test_real_graph_files_load(data):
    with pytest.warns(UserWarning, match="Merged 65 repeated|Left out 3 loops"):
        blogs = read_network(data / "polblogs.gml")
    assert (blogs.size, len(blogs.ties), blogs.directed) == (1490, 19089 - 65 - 3, True)
    worm = read_network(data / "celegansneural.gml", combine="sum")
    total = nx.read_gml(data / "celegansneural.gml").size("value")
    assert (worm.size, len(worm.ties), worm.weights.sum()) == (297, 2359 - 14, total)


def test_an_opendocument_sheet(tmp_path):
    def cell(value):
        kind = f'"float" office:value="{value}"' if isinstance(value, float) else '"string"'
        text = f"<text:p>{value}</text:p>"
        return f"<table:table-cell office:value-type={kind}>{text}</table:table-cell>"

    table = [["from", "to", "weight"], [1.0, "Bo", 2.5]]
    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in table)
    with zipfile.ZipFile(path := tmp_path / "ties.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="Ties">{body}</table:table>')
    assert read_network(path).to_frame().to_numpy().tolist() == [["1", "Bo", 2.5]]
