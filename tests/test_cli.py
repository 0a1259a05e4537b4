import inspect
import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
from typer.testing import CliRunner

import jaxmle as jm
from jaxmle.cli import app

FORMULA = "edges + nodematch('club') + gwesp(0.25, fixed=TRUE)"
KARATE = f'edges.csv --nodes nodes.csv --formula "{FORMULA}"'
COMMAND = [sys.executable, "-c", "from jaxmle.cli import app; app()"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = nx.karate_club_graph()
    pd.DataFrame(graph.edges, columns=["source", "target"]).to_csv("edges.csv", index=False)
    pd.DataFrame(graph.nodes(data="club"), columns=["id", "club"]).to_csv("nodes.csv", index=False)


def run(arguments: str):
    return CliRunner().invoke(app, ["fit", *shlex.split(arguments)], catch_exceptions=False)


def strict(text: str):
    return json.loads(text, parse_constant=pytest.fail)


def test_the_table_and_the_json_are_the_fit_of_the_library():
    network = jm.read_network("edges.csv", nodes="nodes.csv")
    fit = jm.fit(jm.ERGM(FORMULA), network, seed=3, precision=0.04)
    result = run(f"{KARATE} --seed 3 --precision 0.04")
    assert (result.exit_code, result.stdout, result.stderr) == (0, f"{fit}\n", "")
    printed = strict(run(f"{KARATE} --seed 3 --precision 0.04 --json").stdout)
    assert printed["status"] == "converged"
    for column in ("coef", "stderr", "mc_stderr"):
        assert list(printed[column].items()) == list(getattr(fit, column).items())


def test_an_infinite_coefficient_is_strict_json():
    Path("ties.csv").write_text("source,target\n0,1\n3,4\n")
    Path("groups.csv").write_text("id,group\n0,a\n1,a\n2,a\n3,b\n4,b\n5,b\n")
    result = run("""ties.csv --nodes groups.csv --formula "edges + nodematch('group')" --json""")
    printed = strict(result.stdout)
    assert (result.exit_code, printed["status"]) == (0, "boundary")
    assert printed["coef"] == {"edges": "-Infinity", "nodematch.group": "Infinity"}


@pytest.fixture
def fitted(monkeypatch):
    """Runs a command up to the fit, and returns the model, the network and the result."""
    seen = []

    def record(model, network, **options):
        seen.extend([model, network])
        return ""

    def command(arguments: str):
        result = run(arguments)
        assert result.exit_code == 0, result.stderr
        return *seen, result

    monkeypatch.setattr(jm, "fit", record)
    return command


def test_every_argument_of_the_reader_has_an_option():
    names = set(inspect.signature(jm.read_network).parameters) - {"path", "covariates"}
    text = run("--help").stdout
    assert [name for name in names if f"--{name.replace('_', '-')} " not in text] == []


def test_the_options_reach_the_reader_and_the_model(fitted):
    Path("ties.txt").write_text("n\tto\tby\n2,5\té\tb\n0,5\tb\tc\n9\tc\té\n", "cp1252")
    Path("people.txt").write_text("age\tkey\n1\té\n?\tb\n3\tc\n4\td\n", "cp1252")
    Path("km.txt").write_text("source\ttarget\tvalue\nb\tc\t7\n")
    model, network, _ = fitted(
        r"ties.txt --nodes people.txt --node-id key --columns by to --directed --header "
        r"--weight n --threshold 1 --missing 9 --layout edges --sep '\t' --decimal , "
        r"--encoding cp1252 --na-values ? --covariate km=km.txt "
        r"--formula edges --constraints 'bd(maxout=2)'"
    )
    assert model == jm.ERGM("edges", constraints="bd(maxout=2)")
    assert (network.directed, list(network.labels)) == (True, ["é", "b", "c", "d"])
    assert (network.ties.tolist(), network.unknown.tolist()) == ([[1, 0]], [[0, 2]])
    assert pd.isna(network.attributes["age"]).tolist() == [False, True, False, False]
    assert network.covariate("km")[1, 2] == 7


def test_two_modes(fitted):
    Path("ties.csv").write_text("source,target\n0,33\n1,32\n")
    _, network, _ = fitted("ties.csv --nodes nodes.csv --bipartite club --formula edges")
    assert network.first_mode.sum() == 17


def test_a_warning_is_one_plain_line_that_names_an_option(fitted):
    Path("ties.csv").write_text("source,target\na,b\nb,a\nb,c\n")
    (line,) = fitted("ties.csv --formula edges")[2].stderr.splitlines()
    assert line.startswith("warning: ")
    assert line.endswith("pass --directed.")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.csv --formula edges", "Cannot read absent.csv"),
        ("edges.csv --formula 'edges + triangel'", "Did you mean"),
        ("edges.csv --formula 'edges +'", "edges +"),
        ("edges.csv --formula edges --precision 0", "precision must"),
        ("edges.csv --formula edges --covariate km", "NAME=FILE"),
        ("edges.csv --formula edges --covariate a=x --covariate a=y", "twice"),
        ("words.csv --formula edges", "Pass --header or --no-header,"),
        ("square.csv --formula edges", "Pass --layout 'edges' or --layout 'matrix'."),
        ("edges.csv --nodes few.csv --formula edges", "a column with --node-id."),
    ],
)
def test_bad_input_is_explained(arguments, message):
    Path("words.csv").write_text("ann,bo\ncy,di\ned,flo\ngus,hal\n")
    Path("square.csv").write_text("0,1\n1,0\n")
    Path("few.csv").write_text("id,club\n0,a\n")
    result = run(arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith("error: ")
    assert message in result.stderr
    assert strict(run(f"{arguments} --json").stdout)["status"] == "bad_input"


@pytest.mark.parametrize(
    ("error", "exit_status"),
    [(jm.CollinearError, 3), (jm.DegenerateError, 4)],
)
def test_each_verdict_has_its_exit_status(monkeypatch, error, exit_status):
    def fail(*arguments, **options):
        raise error("the reason")

    monkeypatch.setattr(jm, "fit", fail)
    result = run(f"{KARATE} --json")
    assert (result.exit_code, result.stderr) == (exit_status, "error: the reason\n")
    assert strict(result.stdout) == {"status": error.status, "message": "the reason"}


def test_running_out_of_time():
    result = run(f"{KARATE} --max-time 1e-9 --json")
    assert (result.exit_code, strict(result.stdout)["status"]) == (5, "out_of_budget")
    assert "--max-time" in result.stderr


def test_help_does_not_import_jax():
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "fit", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"jax", "numpy", "pandas"}


def with_cache(folder: Path) -> subprocess.CompletedProcess:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("JAX")}
    environment["XDG_CACHE_HOME"] = str(folder)
    command = [*COMMAND, "fit", *shlex.split(KARATE)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="moves the cache by XDG_CACHE_HOME")
def test_a_second_run_compiles_nothing_and_a_useless_cache_does_no_harm(tmp_path):
    first, compiled = with_cache(tmp_path), set(tmp_path.glob("jaxmle/*"))
    second = with_cache(tmp_path)
    assert compiled
    assert set(tmp_path.glob("jaxmle/*")) == compiled
    unwritable = with_cache(tmp_path / "edges.csv")
    assert first.stdout == second.stdout == unwritable.stdout
    assert first.stderr == second.stderr == unwritable.stderr == ""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_ends_a_long_fit_without_a_traceback():
    with Path("edges.csv").open("a") as file:
        file.write("0,0\n")  # the warning of this loop tells that the program is under way
    # A test run in the background hands down an ignored SIGINT.
    listening = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    command = [*COMMAND[:2], listening + COMMAND[2], "fit", *shlex.split(KARATE)]
    command += ["--precision", "0.0001", "--max-time", "120"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr.readline().startswith("warning: ")
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(8)
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read().strip(), process.wait()) == ("", 130)
