"""Inputs that other ERGM packages misread, each in every format that can hold it."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse

import jaxmle as jm

pytestmark = pytest.mark.filterwarnings("error")

LABELLED = {
    "csv": pd.DataFrame.to_csv,
    "xlsx": pd.DataFrame.to_excel,
    "txt": lambda frame, path: frame.to_csv(path, sep=" ", na_rep="NA", index_label=False),
}
MATRICES = LABELLED | {
    "npy": lambda frame, path: np.save(path, frame),
    "npz": lambda frame, path: sparse.save_npz(path, sparse.csr_array(frame.to_numpy())),
    "mat": lambda frame, path: scipy.io.savemat(path, {"x": frame.to_numpy()}),
}
GRAPHS = {"graphml": nx.write_graphml, "gml": nx.write_gml, "net": nx.write_pajek}
PATH = pd.DataFrame({"from": ["b", "a"], "to": ["c", "b"]})
DISTANCES = np.array([[0.0, 1, 10], [1, 0, 100], [10, 100, 0]])


@pytest.fixture
def saved(tmp_path):
    def save(value, suffix):
        if suffix in MATRICES and not isinstance(value, pd.DataFrame):
            value = pd.DataFrame(value, *[list("abcde")[: len(value)]] * 2)
        (MATRICES | GRAPHS)[suffix](value, path := tmp_path / f"data.{suffix}")
        return path

    return save


def statistic(formula, network):
    return jm.statistics(jm.ERGM(formula), network).item()


@pytest.mark.parametrize("suffix", [*LABELLED, *GRAPHS])
def test_a_covariate_is_matched_by_label(saved, suffix):
    frame = pd.DataFrame(DISTANCES, list("abc"), list("abc"))
    path = saved(nx.from_pandas_adjacency(frame) if suffix in GRAPHS else frame, suffix)
    network = jm.read_network(PATH, list("bca"), covariates={"km": path})
    assert statistic("edgecov('km')", network) == 101


@pytest.mark.parametrize("suffix", MATRICES)
@pytest.mark.parametrize("half", [np.triu, np.tril])
@pytest.mark.parametrize("blank", [0, np.nan])
def test_either_half_of_a_matrix_will_do(saved, suffix, half, blank):
    path = saved(np.where(half(np.ones((3, 3))), DISTANCES, blank), suffix)
    np.testing.assert_equal(jm.read_network(PATH, covariates={"x": path}).covariate("x"), DISTANCES)
    assert jm.read_network(path, weight=True).weights.tolist() == [1, 10, 100]


@pytest.mark.parametrize("suffix", MATRICES)
def test_a_missing_cell_is_no_tie(saved, suffix):
    path = saved([[np.nan, 1, 0], [np.nan] * 3, [1, 0, np.nan]], suffix)
    network = jm.read_network(path, directed=True)
    assert (network.ties.tolist(), network.unknown.tolist()) == ([[0, 1], [2, 0]], [[1, 0], [1, 2]])


@pytest.mark.parametrize("suffix", MATRICES)
def test_a_code_is_no_tie(saved, suffix):
    path = saved([[0, 9, 1], [9, 0, 10], [1, 10, 0]], suffix)
    with pytest.raises(jm.InputError, match=r"9, 10 besides.*missing=.*threshold=.*weight="):
        jm.read_network(path)
    assert jm.read_network(path, missing=[9, 10]).ties.tolist() == [[0, 2]]


@pytest.mark.parametrize("suffix", MATRICES | GRAPHS)
def test_symmetric_weights_count_once(saved, suffix):
    matrix = np.array([[0, 2, 0], [2, 0, 5], [0, 5, 0]])
    path = saved(nx.Graph(matrix) if suffix in GRAPHS else matrix, suffix)
    assert jm.read_network(path, weight=True).weights.tolist() == [2, 5]


@pytest.mark.parametrize("suffix", GRAPHS)
def test_isolates_stay_and_ids_must_agree(saved, suffix):
    graph = nx.empty_graph(4)
    graph.add_edge(0, 2)
    network = jm.read_network(path := saved(graph, suffix))
    assert (network.size, network.ties.tolist()) == (4, [[0, 2]])
    assert jm.read_network(path, nodes=range(6)).size == 6
    with pytest.raises(jm.InputError, match="lacks '2'"):
        jm.read_network(path, nodes=[0, 1, 3])


@pytest.mark.parametrize("suffix", MATRICES)
def test_a_covariate_of_another_shape_is_refused(saved, suffix):
    with pytest.raises(jm.InputError, match=r"\(5, 5\).*\(4, 4\)"):
        jm.read_network(PATH, list("abcd"), covariates={"x": saved(1 - np.eye(5), suffix)})


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "graphml", "gml"])
def test_missing_values_never_match(saved, suffix):
    if suffix in GRAPHS:
        graph = nx.path_graph("abc")
        graph.add_node("a", x="u")
        network = jm.read_network(saved(graph, suffix))
    else:
        nodes = pd.DataFrame({"x": ["u", None, None]}, pd.Index(list("abc"), name="id"))
        network = jm.read_network(PATH, saved(nodes, suffix))
    with pytest.raises(
        jm.InputError, match="'x' is missing or undefined at 2 of 3 nodes: 'b', 'c'"
    ):
        statistic("nodematch('x')", network)


@pytest.mark.parametrize("suffix", GRAPHS)
def test_repeats_and_loops_are_reported(saved, suffix):
    path = saved(nx.MultiDiGraph([(0, 1), (0, 1), (1, 0), (2, 2)]), suffix)
    with pytest.warns(UserWarning, match="Merged 1 repeated tie|Left out 1 loop") as caught:
        assert jm.read_network(path).ties.tolist() == [[0, 1], [1, 0]]
    assert len(caught) == 2


@pytest.mark.parametrize("suffix", LABELLED)
@pytest.mark.parametrize("sides", [["row"], ["column"], ["row", "column"]])
def test_the_totals_of_a_pivot_table_are_not_a_node(saved, suffix, sides):
    table = pd.DataFrame([[1, 0, 2], [1, 1, 0], [0, 3, 1]], list("abc"), list("xyz"))
    options = {"bipartite": True, "weight": True, "layout": "matrix"}
    assert jm.read_network(saved(table, suffix), **options).size == 6
    if "row" in sides:
        table.loc["Gesamt"] = table.sum()
    if "column" in sides:
        table["Summe"] = table.sum(axis=1)
    with pytest.raises(jm.InputError, match=f"last {sides[0]}.* holds the sums"):
        jm.read_network(saved(table, suffix), **options)


def bare(tmp_path, matrix, suffix):
    path = tmp_path / f"{matrix.sum():.0f}.{suffix}"
    np.savetxt(path, matrix, "%d") if suffix == "txt" else MATRICES[suffix](
        pd.DataFrame(matrix), path
    )
    return path


@pytest.mark.parametrize("suffix", ["txt", "npy", "npz", "mat"])
@pytest.mark.parametrize("ids", ["012", "201", "123", "zab"])
def test_a_node_table_and_a_covariate_beside_a_matrix_without_labels(tmp_path, suffix, ids):
    ties, km = (bare(tmp_path, x, suffix) for x in (1.0 * (DISTANCES == 1), DISTANCES))
    network = jm.read_network(ties, pd.DataFrame({"id": list(ids)}), covariates={"km": km})
    ends = set(network.labels[network.ties[0]])
    assert ends == set("01" if ids == "201" else ids[:2])
    assert statistic("edgecov('km')", network) == 1
    with pytest.raises(jm.InputError, match="out of order"):
        jm.read_network(ties, pd.DataFrame({"id": [3, 1, 2]}))


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_blanks_are_no_ties_in_a_matrix_that_has_no_zero(saved, suffix):
    path = saved(np.where(DISTANCES % 100, DISTANCES, np.nan), suffix)
    with pytest.warns(UserWarning, match="a blank is read as 0"):
        network = jm.read_network(path, threshold=1)
    assert (network.ties.tolist(), len(network.unknown)) == ([[0, 2]], 0)
    with pytest.raises(jm.InputError, match="covariate 'km'"):
        jm.read_network(PATH, covariates={"km": path})


def test_a_comma_typed_in_a_sheet_does_not_multiply_its_numbers_by_a_thousand(tmp_path):
    PATH.assign(weight=[1.125, "1,5"]).to_excel(path := tmp_path / "a.xlsx", index=False)
    with pytest.warns(UserWarning, match="not all numbers"), pytest.raises(jm.InputError):
        jm.read_network(path, weight=True)
    assert jm.read_network(path, weight=True, decimal=",").weights.tolist() == [1.5, 1.125]


def test_the_ids_of_rows_are_not_weights():
    with pytest.raises(jm.InputError, match="name a numeric column"):
        jm.read_network(PATH.assign(Id=[1, 2]), weight=True)
    assert jm.read_network(PATH.assign(Id=[1, 2], calls=5), weight=True).weights.tolist() == [5, 5]


def test_repeats_on_both_sides_of_a_threshold_are_reported():
    rows = pd.DataFrame({"from": ["a", "b"], "to": ["b", "a"], "weight": [1, 3]})
    with pytest.warns(UserWarning, match=r"\('a', 'b'\) both as a tie and as none"):
        assert len(jm.read_network(rows, threshold=2).ties) == 1
    assert len(jm.read_network(rows, threshold=2, directed=True).ties) == 1


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_failed_formula_is_neither_a_zero_nor_a_level_nor_a_node(saved, suffix):
    counts = saved([[None, 2, None], [2, None, "#DIV/0!"], [None, "#DIV/0!", None]], suffix)
    with pytest.warns(UserWarning, match="blank is read as 0|line 3: #DIV/0!") as caught:
        network = jm.read_network(counts, weight=True)
    assert (len(caught), network.ties.tolist(), network.unknown.tolist()) == (2, [[0, 1]], [[1, 2]])
    nodes = saved(pd.DataFrame({"id": list("abc"), "group": ["x", "#REF!", "#REF!"]}), suffix)
    with pytest.warns(UserWarning, match=r"line 3: #REF! .* \(2 such"):
        network = jm.read_network(PATH, nodes)
    assert network.attributes["group"].tolist() == ["x", None, None]
    with pytest.raises(jm.InputError, match="rows 3 lack a source or a target"):
        jm.read_network(saved(PATH.assign(to=["c", "#N/A"]), suffix))


def test_a_word_among_weights_is_found(saved):
    edges = pd.DataFrame({"from": list("abcde"), "to": "z", "weight": [1, 2, "3?", 4, 5]})
    with pytest.warns(UserWarning, match=r"left out the column|'3\?' in line 4") as caught:
        jm.read_network(saved(edges, "csv"))
    assert len(caught) == 2
