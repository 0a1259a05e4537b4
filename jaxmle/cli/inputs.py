"""The options that describe a model and its data, and the reading of both."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Annotated, Any

import jaxmle as jm
from jaxmle.cli.messages import plain_messages
from jaxmle.cli.options import flag, option
from jaxmle.core.errors import InputError

RULES = "sum|mean|max|min"
FOR_ANSWERS = {"items", "missing", "header", "sep", "decimal", "encoding", "na_values"}


@dataclass(frozen=True)
class ModelOptions:
    formula: Annotated[
        str | None, option("TERMS", "An ERGM, such as 'edges + gwesp(0.5, fixed=TRUE)'.")
    ] = None
    constraints: Annotated[str | None, option("TERMS", "Such as 'bd(maxout=4)'.")] = None
    reference: Annotated[
        str | None, option("NAME", "Model the ties' weights, as 'Poisson' or 'Binomial(5)'.")
    ] = None
    taper: Annotated[
        float | None, option("NUMBER", "Taper a degenerate model. Smaller is tighter; try 1.")
    ] = None
    ising: Annotated[bool, flag("--ising", "An Ising model of a table of answers.")] = False
    lasso: Annotated[
        str | None, option("NUMBER|ebic|cv", "Set an Ising model's weak couplings to zero.")
    ] = None
    ridge: Annotated[str | None, option("NUMBER|cv", "Shrink an Ising model's couplings.")] = None

    @property
    def is_given(self) -> bool:
        return bool(_given(self))

    def model(self) -> Any:
        given = _given(self)
        penalties = {name: given.pop(name) for name in ("lasso", "ridge") if name in given}
        if given.pop("ising", False):
            _refuse(given, "networks")
            return jm.Ising(**{name: _strength(text) for name, text in penalties.items()})
        _refuse(penalties, "--ising")
        if self.formula is None:
            raise InputError("give a model: --formula 'edges + ...' for a network, or --ising.")
        return jm.ERGM(**given)


@dataclass(frozen=True)
class DataOptions:
    nodes: Annotated[str | None, option("FILE", "A table of node ids and attributes.")] = None
    directed: Annotated[bool, flag("--directed", "Ties run from source to target.")] = False
    bipartite: Annotated[
        str | None, option("ATTRIBUTE", "Two modes: the attribute's lower value marks the first.")
    ] = None
    two_mode: Annotated[
        bool, flag("--two-mode", "Rows and columns, or sources and targets, are two modes.")
    ] = False
    covariate: Annotated[
        list[str] | None, option("NAME=FILE", "A dyadic covariate for edgecov. May be repeated.")
    ] = None
    items: Annotated[
        str | None, option("NAME,NAME", "The columns of answers to model. Default all.")
    ] = None
    weight: Annotated[str | None, option("COLUMN", "The column of the ties' weights.")] = None
    weighted: Annotated[bool, flag("--weighted", "The cells of a matrix are weights.")] = False
    threshold: Annotated[float | None, option("NUMBER", "Weights above this are ties.")] = None
    density: Annotated[
        float | None, option("SHARE", "Keep the strongest ties, up to this share of the dyads.")
    ] = None
    missing: Annotated[
        list[float] | None, option("NUMBER", "A value that means unknown. May be repeated.")
    ] = None
    combine: Annotated[str | None, option(RULES, "Join the weights of repeated ties.")] = None
    symmetrise: Annotated[str | None, option(RULES, "Join a dyad's two directions.")] = None
    layout: Annotated[
        str | None, option("NAME", "What a table holds: edges, matrix or nominations.")
    ] = None
    header: Annotated[
        bool | None, flag("--header/--no-header", "Whether a table has column names.")
    ] = None
    columns: Annotated[
        tuple[str, str] | None, option("SOURCE TARGET", "The edge list's columns of nodes.")
    ] = None
    node_id: Annotated[str | None, option("COLUMN", "The node table's column of ids.")] = None
    sep: Annotated[
        str | None, option("CHARACTER", r"The character between cells; '\t' for a tab.")
    ] = None
    decimal: Annotated[str | None, option(".|,", "The decimal mark.")] = None
    encoding: Annotated[str | None, option("NAME", "The text encoding. Default UTF-8.")] = None
    na_values: Annotated[
        list[str] | None, option("WORD", "Means missing, in place of NA. May be repeated.")
    ] = None

    @property
    def is_given(self) -> bool:
        return bool(_given(self))

    @property
    def files(self) -> list[str | None]:
        return [self.nodes, *_named_files(self.covariate or []).values()]

    def read(self, path: str, model: ModelOptions, as_json: bool) -> Any:
        """One network, or one table of answers."""
        with plain_messages(as_json, list(asdict(self))):
            reader = jm.read_answers if model.ising else jm.read_network
            return reader(path, **self._arguments(model))

    def read_batch(
        self, paths: Sequence[str], subjects: str | None, model: ModelOptions, as_json: bool
    ) -> Any:
        """Data sets by label, with their `subjects`."""
        from jaxmle.io.batches import read_batch

        with plain_messages(as_json, [*asdict(self), "subjects"]):
            given, arguments = paths[0] if len(paths) == 1 else paths, self._arguments(model)
            if model.ising:
                return read_batch(jm.read_answers, given, subjects, arguments)
            return jm.read_networks(given, subjects, **arguments)

    def _arguments(self, model: ModelOptions) -> dict[str, Any]:
        given = _given(self)
        if self.header is not None:
            given["header"] = self.header
        if self.sep == r"\t":
            given["sep"] = "\t"
        if model.ising:
            _refuse(given.keys() - FOR_ANSWERS, "networks")
            items = self.items and [item.strip() for item in self.items.split(",")]
            return given | {"items": items}
        _refuse(given.keys() & {"items"}, "--ising")
        if given.pop("two_mode", False):
            given.setdefault("bipartite", True)
        if given.pop("weighted", False) or model.reference:
            given.setdefault("weight", True)
        given["covariates"] = _named_files(given.pop("covariate", []))
        return given


def _given(options: Any) -> dict[str, Any]:
    return {name: x for name, x in asdict(options).items() if x is not None and x is not False}


def _refuse(names: Any, purpose: str) -> None:
    if names:
        raise InputError(f"--{min(names).replace('_', '-')} is only for {purpose}.")


def _strength(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _named_files(pairs: Sequence[str]) -> dict[str, str]:
    files: dict[str, str] = {}
    for pair in pairs:
        name, _, file = pair.partition("=")
        if not (name and file):
            raise InputError(f"--covariate takes NAME=FILE, such as distance=km.csv, not {pair!r}.")
        if name in files:
            raise InputError(f"--covariate names {name!r} twice. Give each file its own name.")
        files[name] = file
    return files
