from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io

from jaxmle.core.errors import InputError
from jaxmle.io import read_networks

pytestmark = pytest.mark.filterwarnings("error")


def star(path, ties):
    """A network that is known by its number of ties."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("from,to\n" + "".join(f"{path},n{i}\n" for i in range(ties)))
    return path


def sizes(networks):
    return [(label, len(network.ties)) for label, network in networks.items()]


def test_a_folder_a_pattern_and_a_list(tmp_path):
    folder = tmp_path / "wave [1]"
    paths = [star(folder / f"class{i}.csv", i) for i in (2, 10)]
    for source in folder, paths, map(str, paths), tmp_path / "*" / "class*.csv":
        networks = read_networks(source)
        assert (sizes(networks), networks.subjects) == ([("class2", 2), ("class10", 10)], None)
    assert sizes(read_networks(paths[0])) == sizes(read_networks(paths[:1])) == [("class2", 2)]


def test_what_else_lies_in_a_folder(tmp_path):
    star(tmp_path / "a.csv", 1), star(tmp_path / ".hidden.csv", 1), star(tmp_path / "README.md", 1)
    (tmp_path / "people.csv").write_text("Study 1\n\nage;id\n1,5;a\n2,5;b\n")
    with pytest.warns(UserWarning, match="left out 'README.md'|left out 'b', for whom") as caught:
        networks = read_networks(tmp_path, tmp_path / "people.csv")
    assert (len(caught), networks.subjects["age"].to_dict()) == (2, {"a": 1.5})


def test_each_network_has_its_own_files(tmp_path):
    for label, age in ("x", 7), ("y", 8):
        (folder := tmp_path / label / "data").mkdir(parents=True)
        (folder / "edges.csv").write_text("1,2\n")
        (folder / "nodes.csv").write_text(f"id,age\n1,{age}\n2,1\n3,1\n")
        np.save(folder / "km.npy", np.full((3, 3), age))
    own = f"{tmp_path}/{{label}}/data"
    networks = read_networks(
        tmp_path / "*/data/*", nodes=f"{own}/nodes.csv", covariates={"km": f"{own}/km.npy"}
    )
    found = {k: (x.attributes["age"][0], x.covariate("km")[0, 2]) for k, x in networks.items()}
    assert found == {"x": (7, 7), "y": (8, 8)}


def test_subjects_are_matched_by_label_and_never_by_position(tmp_path):
    for name, ties in ("sub-1_dti", 1), ("sub-10_dti", 2), ("sub-01_dti", 3):
        star(tmp_path / f"{name}.csv", ties)
    table = pd.DataFrame({"ties": [2, 3, 1], "subject": ["sub-10", "sub-01", "sub-1"]})
    for subjects in table, table.set_index("subject"):
        networks = read_networks(tmp_path, subjects)
        assert sizes(networks) == list(networks.subjects["ties"].items())
    for wrong in table[1:], pd.concat([table, table[:1]]):
        with pytest.raises(InputError, match="one row for each of the networks 'sub-10_dti'"):
            read_networks(tmp_path, wrong[["subject"]])


def test_row_numbers_and_other_numbers_are_not_taken_for_ids(tmp_path):
    star(tmp_path / "ann_ses-1.csv", 1), star(tmp_path / "bo_ses-1.csv", 2)
    with pytest.raises(InputError, match="one row for each"):
        read_networks(tmp_path, pd.DataFrame({"id": ["ann", "cy"], "score": [2, 1]}))
    with pytest.raises(InputError, match="one row for each"):
        read_networks(tmp_path, pd.DataFrame({"who": ["ann", "cy"], "score": [2, 1]}))


def test_a_subject_with_several_networks(tmp_path):
    for name in "a_pre", "a_post", "b_pre":
        star(tmp_path / f"{name}.csv", 1)
    subjects = read_networks(tmp_path, pd.DataFrame({"id": ["b", "a"], "age": [8, 7]})).subjects
    assert subjects.reset_index().to_numpy().tolist() == [
        ["a_post", "a", 7],
        ["a_pre", "a", 7],
        ["b_pre", "b", 8],
    ]


def test_several_networks_in_one_file(tmp_path):
    stack = np.array([np.zeros((3, 3)), 1 - np.eye(3)])
    np.save(tmp_path / "a.npy", stack)
    scipy.io.savemat(tmp_path / "a.mat", {"sc": np.moveaxis(stack, 0, 2)})
    cells = np.empty(2, object)
    cells[:] = list(stack)
    scipy.io.savemat(tmp_path / "cells.mat", {"sc": cells})
    for name in "a.npy", "a.mat", "cells.mat#sc":
        assert sizes(read_networks(tmp_path / name)) == [("1", 0), ("2", 3)]
    table = pd.DataFrame({"age": [8, 7], "id": [2, 1]})
    assert read_networks(tmp_path / "a.npy", table).subjects["age"].tolist() == [7, 8]
    waves = read_networks(Path(__file__).parent / "r" / "several.rda#waves")
    assert sizes(waves) == [("spring", 3), ("autumn", 0)]


def test_a_grid_of_cells_is_labelled_by_row_and_column(tmp_path):
    cells = np.empty((2, 2), object)
    for row, column in np.ndindex(2, 2):
        cells[row, column] = 1 - np.eye(2 + 2 * row + column)
    scipy.io.savemat(tmp_path / "a.mat", {"sc": cells})
    found = sizes(read_networks(tmp_path / "a.mat#sc"))
    assert found == [("1.1", 1), ("1.2", 3), ("2.1", 6), ("2.2", 10)]


def test_the_dimnames_of_a_stack_label_its_subjects_and_nodes():
    path = Path(__file__).parent / "r" / "batches.rda"
    table = pd.DataFrame({"id": [1, 2], "age": [7, 8]})
    networks = read_networks(f"{path}#stack", table)
    assert sizes(networks) == [("2", 0), ("1", 3)]
    assert networks.subjects["age"].tolist() == [8, 7]
    assert networks["1"].labels.tolist() == ["x", "y", "z"]
    assert sizes(read_networks(f"{path}#nameless")) == [("1", 0), ("2", 3)]


def test_a_list_with_repeated_names_loses_no_network():
    path = Path(__file__).parent / "r" / "batches.rda"
    assert sizes(read_networks(f"{path}#groups")) == [("1", 0), ("2", 3), ("3", 3)]


def test_messages_name_the_network_and_come_once(tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.csv").write_text("1,2\n2,2\n")
    with pytest.warns(UserWarning, match=r"In 'a': Left out 1 loop.*2 more") as caught:
        read_networks(tmp_path)
    assert len(caught) == 1
    (tmp_path / "b.csv").write_text("")
    with pytest.raises(InputError, match=r"In 'b'.*empty"):
        read_networks(tmp_path)


def test_a_node_that_has_no_tie_in_one_network(tmp_path):
    (tmp_path / "a.csv").write_text("0,1\n1,2\n2,3\n3,0\n")
    (tmp_path / "b.csv").write_text("0,1\n1,2\n")
    with pytest.warns(UserWarning, match="'b' have fewer than all 4 nodes"):
        read_networks(tmp_path)
    assert read_networks(tmp_path, nodes=range(4))["b"].size == 4


def test_no_files_or_clashing_labels(tmp_path):
    with pytest.raises(InputError, match="No file matches"):
        read_networks(tmp_path / "*.csv")
    star(tmp_path / "a.csv", 1), star(tmp_path / "a.txt", 1)
    with pytest.raises(InputError, match="Several files have the labels 'a'"):
        read_networks(tmp_path)


def test_real_mice_load(data):
    folder = data / "mice"
    mice = read_networks(folder / "edgelists", folder / "participants.csv", nodes=range(332))
    table = pd.read_csv(folder / "participants.csv", index_col=0)
    assert mice.subjects["genotype"].to_dict() == table["genotype"].to_dict()
    for label, network in mice.items():
        rows = np.loadtxt(folder / "edgelists" / f"{label}_ses-1_dti.edgelist")
        assert network.weights.sum() == rows[:, 2].sum()


def test_real_human_connectomes_load(data):
    lengths = {"length": data / "human/{label}/structural/DTI_LEN.mat"}
    with pytest.warns(UserWarning, match="'length' differs by direction"):
        humans = read_networks(
            data / "human/*/structural/DTI_CM.mat",
            weight=True,
            symmetrise="sum",
            covariates=lengths,
        )
    assert len(humans) == 5
    for label, network in humans.items():
        counts = scipy.io.loadmat(data / "human" / label / "structural/DTI_CM.mat")["sc"]
        np.testing.assert_equal(network.covariate("weight"), counts + counts.T)


def test_a_session_is_not_taken_for_a_subject_whose_id_lost_its_zeros(tmp_path):
    for name in "sub-03_ses-1", "sub-04_ses-2":
        star(tmp_path / f"{name}.csv", 2)
    with pytest.raises(InputError, match="needs one row"):
        read_networks(tmp_path, pd.DataFrame({"id": [1, 2, 3, 4]}))
