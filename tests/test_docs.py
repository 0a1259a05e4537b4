"""The examples in the README and the docs run, each page from top to bottom.

A block with `>>>` is a doctest. One that follows the line `<!-- not run -->` is left out.
"""

import doctest
import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import networkx as nx
import pandas as pd
import pytest
from typer.testing import CliRunner

import jaxmle as jm
from jaxmle.cli import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
QUICK = {"README.md", "data.md", "terms.md"}


def blocks(page: Path, language: str) -> list[tuple[int, str]]:
    """The code in a page, with the number of lines above each block."""
    text = page.read_text("utf-8")
    found = re.finditer(rf"(?<!<!-- not run -->\n)^```{language}\n(.*?)^```", text, re.M | re.S)
    return [(text.count("\n", 0, match.start(1)), match[1]) for match in found]


@pytest.fixture
def given(tmp_path, monkeypatch):
    """The files and names that the docs take the reader to have."""
    monkeypatch.chdir(tmp_path)
    graph = nx.relabel_nodes(nx.florentine_families_graph(), {"Medici": "ann", "Albizzi": "bo"})
    nx.to_pandas_edgelist(graph).to_csv("edges.csv", index=False)
    nodes = pd.DataFrame({"id": list(graph), "Grade": [7, 8, 9] * 5})
    nodes.to_csv("nodes.csv", index=False)
    pd.DataFrame(nx.floyd_warshall_numpy(graph), list(graph), list(graph)).to_csv("distance.csv")
    yield {"jm": jm, "nx": nx, "networkx": nx, "net": jm.read_network("edges.csv", "nodes.csv")}
    plt.close("all")


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.slow] * (page.name not in QUICK))
        for page in PAGES
        if blocks(page, "python")
    ],
)
def test_python_examples(page, given):
    names = {} if page.name == "README.md" else given
    for above, code in blocks(page, "python"):
        if code.startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), above)
            runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
            assert runner.run(test, clear_globs=False).failed == 0
            names = test.globs
        else:
            exec(compile("\n" * above + code, str(page), "exec"), names)


@pytest.mark.slow
@pytest.mark.usefixtures("given")
def test_command_line_examples():
    code = "".join(code for page in PAGES for _, code in blocks(page, "sh"))
    commands = set(re.findall(r"^jaxmle (.*)", code.replace("\\\n", " "), re.M))
    assert commands
    for command in commands:
        result = CliRunner().invoke(app, shlex.split(command, comments=True))
        assert result.exit_code == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
