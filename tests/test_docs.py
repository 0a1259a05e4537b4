"""The examples in the README and the docs run, each page from top to bottom.

A block with `>>>` is a doctest. One that follows the line `<!-- not run -->` is left out.
"""

import doctest
import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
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
    random = np.random.default_rng(0)
    counts = np.triu(random.poisson(1, (3, 12, 12)), 1)
    nx.to_pandas_edgelist(nx.Graph(counts[0])).to_csv("counts.csv", index=False)
    Path("brains").mkdir()
    for number, matrix in enumerate(counts * random.random(counts.shape), 1):
        np.save(f"brains/sub-{number}.npy", matrix + matrix.T)
    Path("people.csv").write_text("id,age\nsub-1,25\nsub-2,31\nsub-3,48\n")
    answers = pd.DataFrame(random.integers(0, 2, (60, 3)), columns=["sad", "tired", "tense"])
    answers.to_csv("answers.csv", index=False)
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


def run_commands(text: str) -> None:
    commands = re.findall(r"^ *jaxmle (.*)", text.replace("\\\n", " "), re.M)
    assert commands
    for command in commands:
        result = CliRunner().invoke(app, shlex.split(command, comments=True))
        assert result.exit_code == 0, f"jaxmle {command}: {result.stderr or result.exception!r}"


def shell(page: Path) -> str:
    return "".join(code for _, code in blocks(page, "sh"))


@pytest.mark.slow
@pytest.mark.usefixtures("given")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search("^jaxmle ", shell(page), re.M)],
    ids=lambda x: x.name,
)
def test_command_line_examples(page):
    run_commands(shell(page))


@pytest.mark.slow
@pytest.mark.usefixtures("given")
def test_the_examples_of_help():
    run_commands("jaxmle fit edges.csv --formula edges --save null.npz")
    for command in "", *(each.callback.__name__ for each in app.registered_commands):
        text = CliRunner().invoke(app, [*command.split(), "--help"]).stdout
        run_commands(text.partition("Examples:")[2])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_api_page_has_every_public_name():
    words = set(re.findall(r"\w+", (ROOT / "docs" / "api.rst").read_text("utf-8")))
    assert [name for name in jm.__all__ if name not in words] == []
