"""Imports run one way."""

import ast
from pathlib import Path

import pytest

import jaxmle

PACKAGE = Path(jaxmle.__file__).parent
MODELS = {"networks", "spins"}
MAY_IMPORT = {
    "core": set(),
    "sampling": {"core"},
    "estimation": {"core", "sampling"},
    "networks": {"core", "sampling"},
    "spins": {"core", "sampling"},
    "io": {"core", "networks"},
    "analysis": {"core", "sampling", "estimation", "io", *MODELS},
}
"""Modules outside these layers lie above them all, and the command line above those."""


def imports(file: Path) -> set[str]:
    """The parts of the package that a file imports, at any depth. "" is the package itself."""
    names = set()
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{file} has a relative import"
            names |= {f"{node.module}.{alias.name}" for alias in node.names}
    return {f"{name}.".split(".")[1] for name in names if name.split(".")[0] == "jaxmle"}


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_a_layer_imports_only_those_below_it(layer):
    files = list((PACKAGE / layer).rglob("*.py"))
    assert files
    upward = {str(file): imports(file) - MAY_IMPORT[layer] - {layer} for file in files}
    assert {file: parts for file, parts in upward.items() if parts} == {}


def test_nothing_imports_the_command_line():
    outside = [file for file in PACKAGE.rglob("*.py") if file.parent.name != "cli"]
    assert [file for file in outside if "cli" in imports(file)] == []


@pytest.mark.parametrize("name", jaxmle.__all__)
def test_every_public_name_exists_and_is_documented(name):
    assert getattr(jaxmle, name).__doc__
