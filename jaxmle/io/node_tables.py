"""Tables with a row for each id: the nodes of a network, or the subjects of a batch."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError
from jaxmle.io import layout as layouts
from jaxmle.io.files import load
from jaxmle.io.table import Spelling, Table, distinct_columns, ids
from jaxmle.networks.covariates import is_numbering, listing, node_labels, places, report
from jaxmle.networks.listed import Listed
from jaxmle.networks.pairs import check_size


def with_nodes(
    listed: Listed, source: Any, node_id: str | None, spelling: Spelling, isolates: bool
) -> Listed:
    """The ties among the nodes of a table, in its order. With `isolates`, it may add nodes."""
    by_position = is_numbering(listed.labels) and not isolates
    named = pd.Index([]) if by_position else listed.labels.astype(str)
    labels, attributes = _read_nodes(load(source, spelling), named, node_id)
    if not isolates and len(labels) != len(listed.labels):
        raise InputError(
            f"The matrix has {len(listed.labels)} nodes, but the node table {len(labels)}."
        )
    if by_position:
        _refuse_shuffled(labels)
        position = np.argsort(places(labels, listed.labels, "The matrix"))
    else:
        position = labels.get_indexer(named)
    if twice := [name for name in attributes if name in listed.attributes]:
        report(f"{listed.name}: the node table's {listing(twice)} takes the place of its own.")
    order = {"index": position, "dtype": object}
    own = {
        name: pd.Series(list(column), **order).reindex(range(len(labels))).to_numpy()
        for name, column in listed.attributes.items()
    }
    return replace(
        listed,
        labels=labels,
        pairs=position[listed.pairs],
        unknown=position[listed.unknown],
        attributes=own | attributes,
        covariates={name: pd.DataFrame(x, named, named) for name, x in listed.covariates.items()},
    )


def _refuse_shuffled(labels: pd.Index) -> None:
    """The ids 1 to n in another order may give a matrix's rows, or may stand in their order."""
    counted = [str(k + 1) for k in range(len(labels))]
    if labels.tolist() != counted and set(labels) == set(counted):
        raise InputError(
            f"The matrix has no labels, and the node table's ids {listing(labels)} are out of "
            "order. If they number the matrix's rows, sort the table by them. If the table is in "
            "the matrix's order, choose other ids with node_id=, or label the matrix."
        )


def with_index(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """The DataFrame with its index as a column, which has no name if it is only row numbers."""
    frame = distinct_columns(frame, name)
    index = frame.index.name or ("" if frame.index.dtype.kind in "iu" else "id")
    return frame if index in frame.columns else frame.reset_index(names=str(index))


def _read_nodes(
    source: Any, named: pd.Index, node_id: str | None
) -> tuple[pd.Index, dict[str, np.ndarray]]:
    name, parse = "The node table", pd.Series.to_numpy
    if isinstance(source, Table):
        name, parse = source.name, source.attribute
        frame = layouts.node_rows(source, named, node_id)
    elif isinstance(source, pd.DataFrame):
        frame = with_index(source, name)
    elif isinstance(source, Iterable) and getattr(source, "ndim", 1) == 1:
        check_size(len(source) if isinstance(source, range) else 0)
        frame = pd.DataFrame({"id": list(source)})
    else:
        raise InputError("nodes= takes a table of ids and attributes, or ids such as range(90).")
    column = layouts.id_column(frame, named, node_id, name)
    labels = ids(frame[column])
    if (labels == "").any():
        rows = listing(frame.index[labels == ""])
        raise InputError(f"{name}: the rows {rows} have no id. Complete or remove them.")
    if not (known := named.isin(labels)).all():
        absent = named[~known]
        raise InputError(
            f"{name} lacks {listing(absent)}, which the ties name. Its ids, in {column!r}, are "
            f"{listing(labels)}. Add the nodes, correct the ids, or choose a column with node_id=."
        )
    if len(labels) and labels[-1] not in named:
        layouts.report_footer(frame, column, name, "node")
    others = frame.columns.difference([column, ""], sort=False)
    return node_labels(labels), {other: parse(frame[other]) for other in others}
