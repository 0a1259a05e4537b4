"""Many networks at once, with a table of their subjects."""

import glob
import os
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError
from jaxmle.io.files import SUFFIXES, contents, is_path, load, split_name
from jaxmle.io.id_tables import below_title, names_ids, with_index
from jaxmle.io.r_files import named_slices
from jaxmle.io.reader import read_network
from jaxmle.io.table import SPELLING, Spelling, Table, counts_rows, ids, with_header
from jaxmle.networks.wording import listing, report


class Batch(dict[str, Any]):
    """Data sets by label. `subjects` is a DataFrame with their rows in that order, or None."""

    subjects: pd.DataFrame | None = None

    def __repr__(self) -> str:
        columns = "" if self.subjects is None else f"; subjects: {', '.join(self.subjects)}"
        return f"Batch({len(self):,} labelled {listing(self, 3)}{columns})"


def read_networks(
    paths: Any,
    subjects: Any = None,
    *,
    nodes: Any = None,
    covariates: Mapping[str, Any] | None = None,
    **options: Any,
) -> Batch:
    """Read a batch of networks, for `fit_each`.

    A network's label is the part of its path that tells it from the others, without the suffix.

    Args:
        paths: A folder, a pattern such as ``study/*/edges.csv``, a list of files, or one file that
            holds several networks: sheets, variables, an R list or a stack of matrices.
        subjects: A table with a row for each subject. Its column of ids holds the labels, or a
            whole part of each, as sub-01 is of sub-01_dti. That id is then the label, unless a
            subject has several networks.
        nodes, covariates: As for `read_network`, and the same for all networks. In a path,
            "{label}" stands for each network's label.
        options: Other arguments of `read_network`.

    Returns:
        A dict from label to Network, with the matched rows of the table as `.subjects`.

    Example:
        >>> import tempfile
        >>> people = pd.DataFrame({"id": ["bo", "ann"], "age": [9, 7]})
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     for name in "ann", "bo":
        ...         _ = Path(folder, f"{name}_friends.csv").write_text("from,to\\n1,2\\n")
        ...     networks = read_networks(folder, subjects=people)
        >>> list(networks), networks.subjects["age"].tolist()
        (['ann', 'bo'], [7, 9])
    """
    own = {"nodes": nodes, "covariates": dict(covariates or {})}
    networks = read_batch(read_network, paths, subjects, options | own)
    if nodes is None:
        _report_lost_isolates(networks)
    return networks


def read_batch(
    read: Callable[..., Any], paths: Any, subjects: Any, options: Mapping[str, Any]
) -> Batch:
    """What `read` makes of each data set, with these options."""
    spelling = Spelling.of(**{name: options[name] for name in SPELLING if name in options})
    tables = [subjects, options.get("nodes"), *options.get("covariates", {}).values()]
    sources, batch = _sources(paths, tables, spelling), Batch()
    if subjects is not None:
        batch.subjects = _matched(load(subjects, spelling), list(sources))
        sources = dict(zip(batch.subjects.index, sources.values(), strict=True))
    notes: dict[str, list[str]] = {}
    for label, source in sources.items():
        with _labelled_messages(label, notes):
            batch[label] = read(source, **_own(dict(options), label))
    for alike in notes.values():
        report(alike[0] + (f" ({len(alike) - 1:,} more like this.)" if len(alike) > 1 else ""))
    return batch


def _own(value: Any, label: str) -> Any:
    """The value with the label filled into its paths."""
    if isinstance(value, dict):
        return {name: _own(each, label) for name, each in value.items()}
    return os.fspath(value).replace("{label}", label) if is_path(value) else value


@contextmanager
def _labelled_messages(label: str, notes: dict[str, list[str]]) -> Iterator[None]:
    """Name the network in an error, and gather warnings by kind so that each is given once."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            yield
        except InputError as error:
            raise InputError(f"In {label!r}: {error}") from error
    for message in (str(each.message) for each in caught):
        kind = " ".join(re.findall(r"(?<!\S)[a-zA-Z]+(?!\S)", message)[:3])
        notes.setdefault(kind, []).append(f"In {label!r}: {message}")


def _sources(paths: Any, others: list[Any], spelling: Spelling) -> dict[str, Any]:
    """The file, or the part of one, that holds each network."""
    if is_path(paths) and split_name(paths)[0].is_file():
        return _parts(paths, others, spelling)
    files: list[tuple[Path, str]] = []
    for each in paths if isinstance(paths, Iterable) and not is_path(paths) else [paths]:
        if not is_path(each):
            raise InputError(f"Expected a folder, a pattern or files, not a {type(each).__name__}.")
        pattern, name = split_name(each)
        files += [(file, name) for file in _files(pattern, others)]
    if not files:
        raise InputError(f"There are no networks in {paths}.")
    labels = _labels([file for file, _ in files], [name for _, name in files])
    if twice := [label for label, count in Counter(labels).items() if count > 1]:
        raise InputError(
            f"Several files have the labels {listing(twice)}. Choose one kind with a pattern, "
            "such as 'folder/*.csv'."
        )
    named = (f"{file}#{name}" if name else file for file, name in files)
    return dict(zip(labels, named, strict=True))


def _files(pattern: Path, others: list[Any]) -> list[Path]:
    """The files of a folder or pattern in natural order, without those that are not networks."""
    if pattern.is_file():
        return [pattern]
    everything = f"{glob.escape(str(pattern))}/*" if pattern.is_dir() else str(pattern)
    found = [Path(file) for file in glob.glob(everything, recursive=True)]
    if not found:
        raise InputError(f"No file matches {pattern}.")
    taken = [
        ".+".join(map(re.escape, str(split_name(each)[0].resolve()).split("{label}")))
        for each in others
        if is_path(each) and not split_name(each)[1]
    ]
    # Excel leaves a file that starts with ~$ beside an open workbook.
    found = [x for x in found if not re.fullmatch("|".join(taken), str(x.resolve()))]
    found = [x for x in found if not x.name.startswith("~$")]
    known = [x.is_file() and (x.suffix.lower() in SUFFIXES or not pattern.is_dir()) for x in found]
    if skipped := [file.name for file, kept in zip(found, known, strict=True) if not kept]:
        report(
            f"{pattern}: left out {listing(sorted(skipped))}. A pattern such as '*/edges.csv' "
            "reads files in folders, or with other suffixes."
        )
    files = [file for file, kept in zip(found, known, strict=True) if kept]
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda x: x[0].zfill(30), str(file)))


def _labels(files: list[Path], names: list[str]) -> list[str]:
    """The folders and stems in which the paths differ."""
    rows = [
        (*Path(os.path.abspath(file)).with_suffix("").parts, *filter(None, [name]))
        for file, name in zip(files, names, strict=True)
    ]
    start = _shared(rows)
    end = _shared([row[start:][::-1] for row in rows])
    labels = ["/".join(row[start : len(row) - end]) for row in rows]
    return [label or file.stem for label, file in zip(labels, files, strict=True)]


def _shared(rows: list[tuple[str, ...]]) -> int:
    """How many parts all the rows start with."""
    columns = enumerate(zip(*rows, strict=False))
    return next((i for i, parts in columns if len(set(parts)) > 1), min(map(len, rows)))


def _parts(path: Any, others: list[Any], spelling: Spelling) -> dict[str, Any]:
    """The networks in one file. Those of a stack without names are numbered from 1."""
    file = split_name(path)[0]
    taken = [split_name(each) for each in others if is_path(each)]
    found = {x: part for x, part in contents(path, spelling).items() if (file, x) not in taken}
    stacks = [name for name, part in found.items() if getattr(part, "ndim", 2) == 3]
    if not stacks:
        return {name or file.stem: part for name, part in found.items()}
    if len(found) > 1:
        raise InputError(f"{path} holds {listing(found)}. Name one, as in '{file}#{stacks[0]}'.")
    (stack,) = found.values()
    first, middle, last = stack.shape
    # MATLAB and R count subjects along the last axis, and NumPy along the first.
    is_numpy = file.suffix.lower() in (".npy", ".npz")
    axis = 2 if first == middle and (middle != last or not is_numpy) else 0
    if first == middle == last:
        which = "last" if axis else "first"
        report(f"{path} has shape {stack.shape}. Its {which} axis is read as the subjects.")
    if hasattr(stack, "dims"):
        return named_slices(stack, axis, str(path))
    return {str(number): matrix for number, matrix in enumerate(np.moveaxis(stack, axis, 0), 1)}


def _matched(source: Any, labels: list[str]) -> pd.DataFrame:
    """The table's row for each network, indexed by the label that the network is to have."""
    if isinstance(source, Table):
        name, parse = source.name, source.attribute
        table = with_header(below_title(source), name)
    elif isinstance(source, pd.DataFrame):
        name, parse = "The table of subjects", pd.Series.to_numpy
        table = with_index(source, name)
    else:
        raise InputError("subjects= takes a table with a header, and a column of the labels.")
    # A column of scores or row numbers may hold every small id by accident.
    named = [column for column in table if column]
    first = named[:1] if "" in table and counts_rows(ids(table[""]).tolist()) else table.columns[:1]
    columns = [column for column in named if names_ids(column)] or [*first, *named[:1]] or [""]
    matches = {column: _rows(ids(table[column]), labels) for column in columns}
    column = max(columns, key=lambda column: (matches[column] >= 0).sum())
    rows, known = matches[column], ids(table[column])
    if (rows < 0).any():
        raise InputError(
            f"{name} needs one row for each of the networks {listing(np.array(labels)[rows < 0])}, "
            f"but has none or several. Its ids, in {column!r}, are {listing(known)}."
        )
    if len(absent := np.delete(known, rows)):
        report(f"{name}: left out {listing(absent)}, for whom there is no network.")
    values = {other: parse(table[other])[rows] for other in table if other not in (column, "")}
    if len(set(rows)) == len(rows):
        return pd.DataFrame(values, pd.Index(known[rows].tolist(), name=column or None))
    return pd.DataFrame({column or "id": known[rows]} | values, labels)


def _rows(known: np.ndarray, labels: list[str]) -> np.ndarray:
    """For each label, the row of the one longest id that is a whole part of it, or else -1."""
    counts, row_of = Counter(known), {each: row for row, each in enumerate(known)}
    if sum(count for count in counts.values() if count > 1) > len(known) / 2:
        return np.full(len(labels), -1)  # a group, such as a wave or a site, and not an id

    def row(label: str) -> int:
        words = list(re.finditer(r"\d+|[^\W\d_]+", label))
        parts = {label[a.start() : b.end()] for a in words for b in words} | {label}
        found = (parts & counts.keys()) - {""}
        found = {x for x in found if not any(x != other and x in other for other in found)}
        # A spreadsheet turns the id 03 into 3, and sub-03_ses-1 must not then be subject 1.
        unpadded = {x.lstrip("0") for x in parts if x.isdecimal() and x not in counts}
        if all(map(str.isdecimal, found)) and (unpadded & counts.keys()) - found:
            return -1
        return row_of[min(found)] if len(found) == 1 and counts[min(found)] == 1 else -1

    return np.array([row(label) for label in labels])


def _report_lost_isolates(networks: Batch) -> None:
    """An edge list cannot name a node without ties, which changes the number of dyads."""
    if any(x.attributes or len(np.unique(x.ties)) < x.size for x in networks.values()):
        return  # these came with their nodes
    everyone = set().union(*(network.labels.tolist() for network in networks.values()))
    short = [label for label, network in networks.items() if network.size < len(everyone)]
    if short and 2 * min(network.size for network in networks.values()) > len(everyone):
        report(
            f"The networks {listing(short)} have fewer than all {len(everyone):,} nodes. If they "
            "have the same nodes, some without ties, list the nodes with nodes=."
        )
