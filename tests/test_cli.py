import inspect
import io
import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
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


def run(arguments: str, command: str = "fit"):
    return CliRunner().invoke(app, [command, *shlex.split(arguments)], catch_exceptions=False)


def printed(arguments: str, command: str = "fit") -> str:
    result = run(arguments, command)
    assert (result.exit_code, result.stderr) == (0, "")
    return result.stdout


def table(text: str) -> pd.DataFrame:
    return pd.read_csv(io.StringIO(text))


def strict(text: str):
    return json.loads(text, parse_constant=pytest.fail)


def test_the_table_and_the_json_are_the_fit_of_the_library():
    network = jm.read_network("edges.csv", nodes="nodes.csv")
    fit = jm.fit(jm.ERGM(FORMULA), network, seed=3, precision=0.04)
    result = run(f"{KARATE} --seed 3 --precision 0.04")
    assert (result.exit_code, result.stdout, result.stderr) == (0, f"{fit}\n", "")
    record = strict(run(f"{KARATE} --seed 3 --precision 0.04 --json").stdout)
    assert record["status"] == "converged"
    for column in ("coef", "stderr", "mc_stderr"):
        assert list(record[column].items()) == list(getattr(fit, column).items())


def test_an_infinite_coefficient_is_strict_json():
    Path("ties.csv").write_text("source,target\n0,1\n3,4\n")
    Path("groups.csv").write_text("id,group\n0,a\n1,a\n2,a\n3,b\n4,b\n5,b\n")
    result = run("""ties.csv --nodes groups.csv --formula "edges + nodematch('group')" --json""")
    record = strict(result.stdout)
    assert (result.exit_code, record["status"]) == (0, "boundary")
    assert record["coef"] == {"edges": "-Infinity", "nodematch.group": "Infinity"}
    arguments = """ties.csv --nodes groups.csv --formula "edges + nodematch('group')" --csv"""
    result = run(f"{arguments} --strict")
    assert (result.exit_code, table(result.stdout)["coef"].tolist()) == (6, [-np.inf, np.inf])


@pytest.fixture
def fitted(monkeypatch):
    """Runs a command up to the fit, and returns the model, the network and the result."""
    seen, real = [], jm.fit

    def record(model, network, **options):
        seen.extend([model, network])
        return real(jm.ERGM("edges"), network)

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
        ("codes.csv --layout matrix --formula edges", "--threshold 0 to count values above 0"),
        ("edges.csv", "--formula"),
        ("edges.csv --ising --formula edges", "--formula is only for networks"),
        ("edges.csv --ising --directed", "--directed is only for networks"),
        ("edges.csv --formula edges --lasso 1", "--lasso is only for --ising"),
        ("edges.csv --ising", "has the value"),
        ("edges.csv --formula edges --save absent/fit.npz", "no folder absent"),
        ("edges.csv --formula edges --save .", "not a file"),
        ("edges.csv --formula edges --output edges.csv", "already uses edges.csv"),
        (". --formula edges --output edges.csv", "already uses edges.csv"),
        ("e*.csv --formula edges --output edges.csv", "already uses edges.csv"),
        ("edges.csv --each --formula edges --save fit.npz", "--checkpoint"),
        ("edges.csv --each --formula edges --checkpoint nodes.csv", "left as it is"),
        ("edges.csv --each --formula triangel", "Did you mean"),
        ("*.tsv --formula edges", "No file matches"),
    ],
)
def test_bad_input_is_explained(arguments, message):
    Path("words.csv").write_text("ann,bo\ncy,di\ned,flo\ngus,hal\n")
    Path("square.csv").write_text("0,1\n1,0\n")
    Path("codes.csv").write_text("0,9\n9,0\n")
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


def test_a_failed_run_leaves_earlier_results_whole(monkeypatch):
    outputs = "--output fit.json --save fit.npz"
    assert printed(f"edges.csv --formula edges {outputs}") == ""
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert strict(Path("fit.json").read_text())["status"] == "converged"
    assert run(f"edges.csv --formula 'edges + density' {outputs}").exit_code == 3

    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    result = run(f"edges.csv --directed --formula edges {outputs}")
    assert (result.exit_code, "No space left" in result.stderr) == (2, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.fixture
def classes():
    """Rings of 4 and 5 nodes, whose log-odds of a tie are log 2 and 0, with a table of them."""
    Path("classes").mkdir()
    for size in 4, 5:
        nx.write_edgelist(
            nx.cycle_graph(range(10 * size, 11 * size)), f"classes/c{size}.txt", data=False
        )
    Path("classes/all.csv").write_text('id,@note,size\nc5,"=1+1",5\nc4,-4,4\n')
    return "classes --subjects classes/all.csv"


def test_a_batch_with_its_subjects_and_a_checkpoint(classes, monkeypatch):
    arguments = f"{classes} --formula edges --checkpoint fits.sqlite"
    text = printed(f"{arguments} --csv")
    rows = table(text)
    assert rows[["label", "size"]].to_numpy().tolist() == [["c4", 4], ["c5", 5]]
    np.testing.assert_allclose(rows["coef"], [np.log(2), 0], atol=1e-9)
    assert rows["'@note"].tolist() == ["-4", "'=1+1"]
    monkeypatch.setattr("jaxmle.analysis.batch.each.estimate", pytest.fail)
    assert printed(f"{arguments} --csv") == text
    member = strict(printed(f"{arguments} --json"))["fits"]["c5"]
    assert (member["status"], member["subject"]) == ("converged", {"@note": "=1+1", "size": 5})
    assert "2 converged" in printed(arguments)


def test_a_batch_in_which_a_fit_fails_still_gives_the_others():
    Path("a.csv").write_text("id,club\n0,x\n1,y\n2,y\n3,x\n")
    Path("b.csv").write_text("id,age\n0,1\n1,2\n2,2\n3,1\n")
    for name in "ab":
        Path(f"{name}.txt").write_text("0 1\n0 3\n")
    result = run("""a.txt b.txt --nodes {label}.csv --formula "edges + nodematch('club')" --json""")
    record = strict(result.stdout)
    assert (result.exit_code, record["status"]) == (7, "incomplete")
    assert record["fits"]["a"]["coef"]["edges"] == pytest.approx(-np.log(3))
    assert "no attribute 'club'" in record["fits"]["b"]["message"]


def test_statistics(classes):
    arguments = "edges.csv --formula 'edges + triangle'"
    assert strict(printed(f"{arguments} --json", "stats")) == {"edges": 78, "triangle": 45}
    assert printed(arguments, "stats").split() == ["value", "edges", "78", "triangle", "45"]
    rows = table(printed(f"{classes} --formula edges --csv", "stats"))
    assert rows["edges"].tolist() == rows["size"].tolist() == [4, 5]


def test_an_ising_model_from_its_file_to_new_answers():
    rows = 4 * ["no;no"] + ["no;yes"] + 2 * ["yes;no"] + 3 * ["yes;yes"]
    text = "id;sad;-tired;age\n" + "".join(f"p{i};{row};9\n" for i, row in enumerate(rows))
    Path("answers.csv").write_text(text)
    arguments = "answers.csv --ising --items sad,-tired --json"
    coef = strict(printed(f"{arguments} --save fit.npz --plot couplings.pdf"))["coef"]
    assert Path("couplings.pdf").read_bytes().startswith(b"%PDF")
    assert coef["coupling.sad.-tired"] == pytest.approx(np.log(6))
    assert strict(printed(f"{arguments} --each"))["fits"]["answers"]["coef"] == coef
    drawn = table(printed("fit.npz --draws 1000", "simulate"))
    assert drawn.mean().to_dict() == pytest.approx({"sad": 0.5, "'-tired": 0.4}, abs=0.07)
    assert strict(printed("fit.npz --json --plot gof.svg", "gof"))


@pytest.mark.slow
def test_a_valued_model_from_its_file_to_new_counts():
    Path("counts.csv").write_text(",a,b,c\na,0,1,2\nb,1,0,3\nc,2,3,0\n")
    record = strict(printed("counts.csv --formula sum --reference Poisson --json --save fit.npz"))
    assert record["coef"]["sum"] == pytest.approx(
        np.log(2), abs=4 * record["mc_stderr"]["sum"] + 1e-9
    )
    drawn = table(printed("fit.npz --draws 200", "simulate"))
    assert list(drawn) == ["draw", "source", "target", "weight"]
    assert drawn["weight"].sum() / 600 == pytest.approx(2, abs=0.25)


def test_a_pooled_fit_simulates_each_of_its_networks():
    club = jm.read_network("edges.csv")
    jm.fit_pooled(jm.ERGM("edges"), {"a": club, "b": club}).save("fit.npz")
    ties = table(printed("fit.npz --draws 2", "simulate")).value_counts(["network", "draw"])
    counts = table(printed("fit.npz --draws 2 --statistics", "simulate"))
    assert counts.set_index(["network", "draw"])["edges"].to_dict() == ties.to_dict()


def test_saved_fits_are_compared():
    printed("edges.csv --formula edges --save null.npz")
    printed("""edges.csv --nodes nodes.csv --formula "edges + nodematch('club')" --save club.npz""")
    null, club = jm.load("null.npz"), jm.load("club.npz")
    assert (
        printed("null.npz club.npz", "compare") == f"{jm.compare({'null': null, 'club': club})}\n"
    )
    record = strict(printed("null.npz club.npz --json", "compare"))["fits"]["club"]
    assert record["lr_statistic"] == pytest.approx(2 * (club.loglik - null.loglik))
    rows = table(printed("null.npz club.npz --csv", "compare"))
    assert rows["aic"].tolist() == pytest.approx([null.aic, club.aic, club.aic], rel=1e-12)
    printed("null.npz club.npz --output table.tex", "compare")
    assert Path("table.tex").read_text().startswith(r"\begin{tabular}")


def test_goodness_of_fit_and_simulated_networks():
    Path("ties.csv").write_text(
        Path("edges.csv").read_text().replace("\n", ",7\n").replace("t,7", "t,km")
    )
    printed("ties.csv --formula edges --save fit.npz --plot fit.png")
    fit = jm.load("fit.npz")
    rows = table(printed("fit.npz --feature degree --seed 2 --csv --plot gof.png", "gof"))
    expected = fit.gof(seed=2, features="degree")["degree"]
    np.testing.assert_allclose(rows["mean"], expected["mean"], rtol=1e-12)
    printed("fit.npz --seed 2 --output drawn.csv --plot drawn.png", "simulate")
    drawn = jm.read_network("drawn.csv", fit.data.labels)
    assert (drawn.ties.tolist(), drawn.weight_name) == (fit.simulate(seed=2)[0].ties.tolist(), None)
    for name in "fit", "gof", "drawn":
        assert Path(f"{name}.png").read_bytes().startswith(b"\x89PNG")
    rows = table(printed("edges.csv --formula edges --coef=-1 --draws 99 --statistics", "simulate"))
    assert rows["edges"].mean() == pytest.approx(561 / (1 + np.e), abs=5)


@pytest.mark.parametrize(
    ("command", "arguments", "message"),
    [
        ("gof", "absent.npz", "No such file"),
        ("gof", "edges.csv", "not a saved fit"),
        ("gof", "fit.npz --plot gof.doc", ".png"),
        ("compare", "a.npz --output table.doc", ".tex"),
        ("simulate", "edges.csv --formula edges", "--coef"),
        ("simulate", "edges.csv --formula edges --coef 1,2", "coef"),
        ("terms", "triangel", "Did you mean 'triangle'"),
    ],
)
def test_mistakes_with_other_commands_are_explained(command, arguments, message):
    result = run(arguments, command)
    assert (result.exit_code, result.stdout, message in result.stderr) == (2, "", True)


def test_terms():
    assert "gwdsp(decay" in printed("'shared partner'", "terms")
    assert {"edges", "nodematch"} <= set(table(printed("--csv", "terms"))["term"])
    assert "nonzero" in [row["term"] for row in strict(printed("--valued --json", "terms"))]


def imported_by(*arguments: str) -> set[str]:
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


def test_help_does_not_import_jax():
    imported = imported_by("fit", "--help")
    assert "typer" in imported
    assert not imported & {"jax", "numpy", "pandas"}


@pytest.mark.slow
def test_a_plain_fit_imports_no_library_that_it_does_not_use():
    imported = imported_by("fit", *shlex.split(KARATE))
    assert {"jax", "pandas"} <= imported
    assert not imported & {"matplotlib", "networkx", "openpyxl", "optax", "jaxmle.spins"}
    assert not imported & {"scipy.optimize", "scipy.sparse", "scipy.special", "scipy.stats"}


COUNTING = """
import shlex, sys
from typer.testing import CliRunner
from jaxmle.cli import app

CliRunner().invoke(app, ["terms", "--help"])  # turns the cache on before JAX is imported
import jax

events = []
jax.monitoring.register_event_listener(lambda event, **_: events.append(event))
jax.monitoring.register_event_duration_secs_listener(lambda event, *_, **__: events.append(event))
for line in sys.argv[1:]:
    result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert (result.exit_code, result.stderr) == (0, ""), result.stderr
    print(result.stdout)
needed = events.count("/jax/core/compile/backend_compile_duration")
print(needed - events.count("/jax/compilation_cache/cache_hits"))
"""


def with_cache(folder: Path, *lines: str) -> tuple[str, int]:
    """What these commands print in a new process, and how often they compile."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("JAX")}
    environment["XDG_CACHE_HOME"] = str(folder)
    command = [sys.executable, "-c", COUNTING, *lines]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    text, compilations = result.stdout.rsplit(maxsplit=1)
    return text, int(compilations)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="moves the cache by XDG_CACHE_HOME")
def test_a_second_run_of_any_command_compiles_nothing(tmp_path):
    nx.to_pandas_edgelist(nx.karate_club_graph()).to_csv("counts.csv", index=False)
    answers = np.random.default_rng(0).integers(2, size=(200, 4))
    pd.DataFrame(answers, columns=list("abcd")).to_csv("answers.csv", index=False)
    Path("again.csv").write_text(Path("edges.csv").read_text())
    lines = [
        f"fit {KARATE} --save fit.npz",
        "fit edges.csv --nodes nodes.csv --formula edges --save null.npz",
        f"fit again.csv {KARATE}",
        "fit counts.csv --formula 'sum + nonzero' --reference Poisson",
        "fit answers.csv --ising",
        f"stats {KARATE}",
        "gof fit.npz --draws 10",
        "simulate fit.npz",
        "compare null.npz fit.npz",
    ]
    text, compilations = with_cache(tmp_path, *lines)
    assert compilations > 0
    assert with_cache(tmp_path, *lines) == (text, 0)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="moves the cache by XDG_CACHE_HOME")
def test_a_cache_that_cannot_be_written_does_no_harm(tmp_path):
    text, _ = with_cache(tmp_path / "edges.csv", f"stats {KARATE}")
    assert text == printed(KARATE, "stats").rstrip()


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
