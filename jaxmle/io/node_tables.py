"""The table of a network's nodes: their order, their attributes, and the isolates."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError, suggestion
from jaxmle.io.files import load
from jaxmle.io.id_tables import ID_NAMES, LABEL_NAMES, report_footer, with_index
from jaxmle.io.table import NUMBER, TOP_ROWS, Spelling, Table, ids, with_header
from jaxmle.networks.dyads import check_size
from jaxmle.networks.labels import is_numbering, node_labels, places
from jaxmle.networks.listed import Listed
from jaxmle.networks.tie_values import key
from jaxmle.networks.wording import listing, report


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


def _read_nodes(
    source: Any, named: pd.Index, node_id: str | None
) -> tuple[pd.Index, dict[str, np.ndarray]]:
    name, parse = "The node table", pd.Series.to_numpy
    if isinstance(source, Table):
        name, parse = source.name, source.attribute
        frame = _node_rows(source, named, node_id)
    elif isinstance(source, pd.DataFrame):
        frame = with_index(source, name)
    elif isinstance(source, Iterable) and getattr(source, "ndim", 1) == 1:
        check_size(len(source) if isinstance(source, range) else 0)
        frame = pd.DataFrame({"id": list(source)})
    else:
        raise InputError("nodes= takes a table of ids and attributes, or ids such as range(90).")
    column = _id_column(frame, named, node_id, name)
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
        report_footer(frame, column, name, "node")
    others = frame.columns.difference([column, ""], sort=False)
    return node_labels(labels), {other: parse(frame[other]) for other in others}


def _node_rows(table: Table, named: pd.Index, node_id: str | None) -> pd.DataFrame:
    """A node table under its header. A plain list of ids needs none."""

    def is_header(row: list[str]) -> bool:
        if node_id:
            return node_id in row
        return not NUMBER.fullmatch(row[0]) and any(key(cell) in ID_NAMES for cell in row)

    # A value such as the state ID is no header: that comes before the first node.
    holds_node = table.cells.head(TOP_ROWS).isin(named).any(axis=1).to_numpy()
    rows = table.below_title(is_header, holds_node.argmax() if holds_node.any() else TOP_ROWS)
    first = rows.iloc[0].tolist()
    if is_header(first) or key(first[0]) in (*ID_NAMES, *LABEL_NAMES):
        return with_header(rows, table.name)
    is_node = first[0] in named or NUMBER.fullmatch(first[0])
    if is_node and len(first) == 1:
        return rows.set_axis(["id"], axis=1)
    if is_node or len(first) == 1:
        raise InputError(
            f"{table.name}, line {rows.index[0]}: {first[0]!r} may be a node rather than a "
            "column's name. Start the file with a header in which the ids are called id."
        )
    return with_header(rows, table.name)


def _id_column(nodes: pd.DataFrame, named: pd.Index, node_id: str | None, name: str) -> str:
    """The node table's column of ids: the likeliest one that holds every node that ties name."""
    columns = nodes.columns.tolist()
    if node_id is not None:
        if node_id not in columns:
            raise InputError(f"{name} has no column {node_id!r}.{suggestion(node_id, columns)}")
        return node_id
    labelled = [column for column in columns if key(column) in LABEL_NAMES]
    declared = [column for wanted in ID_NAMES for column in columns if key(column) == wanted]
    first = [column for column in columns if column][:1]
    # Row numbers hold every small id by accident, so they stand in only if no column says "id".
    candidates = [*declared, *labelled] if declared else [*first, *labelled, columns[0]]
    for column in candidates:
        values = pd.Index(ids(nodes[column]))
        if values.is_unique and named.isin(values).all():
            if declared and column not in declared:
                report(f"{name}: ties match {column!r}, not {declared[0]!r}. node_id= chooses.")
            return str(column)
    return str(candidates[0])
