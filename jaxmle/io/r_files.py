"""R's .rda and .rds files: `network` objects, matrices and data frames."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError
from jaxmle.io.table import Spelling
from jaxmle.networks.convert import columns_of, labels_among, numeric
from jaxmle.networks.listed import MODE, Listed
from jaxmle.networks.wording import report


def read_r(path: Path, spelling: Spelling) -> Any:
    """What the file holds, with R's lists as dicts."""
    try:
        import rdata
    except ImportError as error:
        raise InputError(
            f"Reading {path} needs the package rdata, which the extra jaxmle[r] installs. "
            "Run: pip install rdata"
        ) from error

    class Converter(rdata.conversion.SimpleConverter):
        def _convert_next(self, data: Any) -> Any:
            """rdata keeps one item for each name, so a list with repeated names loses its names."""
            value, node = super()._convert_next(data), getattr(data, "object", data)
            is_list = isinstance(value, dict) and node.info.type == rdata.parser.RObjectType.VEC
            if is_list and len(value) < len(node.value):
                return [self._convert_next(item) for item in node.value]
            return value

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Missing constructor|Unknown file type|Wrong extension")
        # Files from old versions of R do not name their encoding.
        converter = Converter(default_encoding=spelling.encoding)
        return _converted(converter.convert(rdata.parser.parse_file(path)), str(path))


def named_slices(stack: Any, axis: int, name: str) -> dict[str, pd.DataFrame]:
    """The matrices of an array with dimnames, by their names or else from 1."""
    along = stack.dims[axis]
    labels = stack[along].values if along in stack.coords else range(1, stack.shape[axis] + 1)
    if len(set(labels)) < len(labels):
        raise InputError(f"{name}: several matrices have one name. Give each its own, or none.")
    return {str(label): _converted(stack[{along: k}], name) for k, label in enumerate(labels)}


def _converted(value: Any, name: str) -> Any:
    if isinstance(value, list):
        value = dict(enumerate(value, 1))
    if isinstance(value, dict):
        if {"mel", "gal", "val"} <= value.keys():
            return _network(value, name)
        return {str(each): _converted(part, name) for each, part in value.items()}
    if hasattr(value, "dims") and value.ndim <= 2:  # rdata gives xarray what has dimnames
        return value.to_pandas().rename_axis(None)
    return value


def _network(network: dict[str, Any], name: str) -> Listed:
    """The package network keeps a list of ties, in which deleted ones stay as NULL."""
    facts = {str(each): value for each, value in network["gal"].items()}
    if _single(facts.get("hyper")):
        raise InputError(f"{name} holds a hypergraph. Save it as a two-mode network.")
    size, first_mode = int(_single(facts["n"])), int(_single(facts.get("bipartite")) or 0)
    ties = [tie for tie in network["mel"] if tie is not None]
    pairs = np.array([[tie["outl"][0], tie["inl"][0]] for tie in ties], np.int64).reshape(-1, 2) - 1
    columns = _columns([tie["atl"] for tie in ties])
    unknown = np.array(columns.pop("na", [False] * len(ties)), bool)
    values = {each: column[~unknown] for each, column in numeric(columns, name).items()}
    attributes: dict[str, Any] = _columns(network["val"])
    if any(attributes.pop("na", ())):
        report(f"{name}: vertices that are marked as missing are read as ordinary nodes.")
    labels = labels_among(attributes, ["vertex.names"], pd.RangeIndex(1, size + 1))
    if first_mode:
        attributes[MODE] = (np.arange(size) >= first_mode).astype(int)
    directed = bool(_single(facts["directed"])) and not first_mode
    listed = Listed(name, labels, pairs[~unknown], values, directed, attributes, pairs[unknown])
    listed = replace(listed, bipartite=MODE if first_mode else None)
    return replace(listed, covariates=_covariates(facts, listed))


def _covariates(facts: dict[str, Any], listed: Listed) -> dict[str, np.ndarray]:
    """The matrices and networks among its own attributes, which edgecov takes by position."""
    bare = replace(listed, pairs=listed.pairs[:0], values={}).network()
    covariates = {}
    for name, value in facts.items():
        value = _converted(value, listed.name)
        if isinstance(value, Listed):
            value = value.network().to_sparse()
        if getattr(value, "ndim", 0) == 2:
            try:
                covariates[name] = bare.covariate(getattr(value, "values", value))
            except InputError:
                report(f"{listed.name}: left out {name!r}, which is not a number for each dyad.")
    return covariates


def _columns(records: list[Any]) -> dict[str, list[Any]]:
    return columns_of([{name: _single(x) for name, x in dict(each).items()} for each in records])


def _single(vector: Any) -> Any:
    """R has no scalars: a vector of one value as that value, and None for NA."""
    values = vector.tolist() if hasattr(vector, "tolist") else vector
    return values[0] if isinstance(values, list) and len(values) == 1 else values
