"""The notebooks run from top to bottom, and are stored with their pictures."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parent.parent / "notebooks"
each_notebook = pytest.mark.parametrize(
    "path", sorted(FOLDER.glob("*.ipynb")), ids=lambda p: p.stem
)


def check(notebook):
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    outputs = [output for cell in cells for output in cell.outputs]
    assert all(cell.execution_count for cell in cells)
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert not [output for output in outputs if output.output_type == "error"]


@each_notebook
def test_it_is_stored_with_its_results(path):
    check(nbformat.read(path, as_version=4))


@pytest.mark.slow
@each_notebook
def test_it_runs(path, monkeypatch, request):
    if "JAXMLE_DATA" in path.read_text("utf-8"):
        monkeypatch.setenv("JAXMLE_DATA", str(request.getfixturevalue("data").resolve()))
    monkeypatch.delenv("MPLBACKEND")  # so that the kernel draws its pictures inline
    notebook = nbformat.read(path, as_version=4)
    check(NotebookClient(notebook, timeout=600, resources={"metadata": {"path": FOLDER}}).execute())
