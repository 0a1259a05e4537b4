"""GraphML, GML and Pajek files."""

import io
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError
from jaxmle.io.table import Spelling, read_text
from jaxmle.networks.convert import labels_among, list_graph
from jaxmle.networks.dyads import check_size
from jaxmle.networks.listed import MODE, Listed
from jaxmle.networks.wording import listing, report


def read_graphml(path: Path, spelling: Spelling) -> Listed:
    import networkx

    content = path.read_bytes()
    if len(re.findall(rb"<graph[\s>]", content)) > 1:  # networkx would read only the first
        raise InputError(f"{path} holds several graphs. Save each in a file of its own.")
    graph = networkx.read_graphml(io.BytesIO(content), force_multigraph=True)
    # networkx sets a key's default value aside, and does not apply it.
    for kind, items in ("node", graph.nodes(data=True)), ("edge", graph.edges(data=True)):
        for *_, data in items:
            data.update(graph.graph.get(f"{kind}_default", {}) | data)
    listed = list_graph(graph, str(path))
    numbered = all(re.fullmatch(r"n\d+", label) for label in listed.labels)
    return _labelled(listed, ["name", "label"]) if numbered else listed


def read_gml(path: Path, spelling: Spelling) -> Listed:
    import networkx

    def respelt(match: re.Match[str]) -> str:
        return f"{match[1]}.0" if match[1] else match[2].upper() if match[2] else match[0]

    # igraph writes 1e-05, which networkx would read as 1 and an attribute e; and NaN, not NAN.
    numbers = r'"[^"]*"|(?<=\s)([-+]?\d+)(?=[eE][-+]?\d)|(?<=\s)([-+]?Inf|NaN)(?=\s*[\n\]])'
    text = re.sub(numbers, respelt, read_text(path, spelling))
    if not re.search(r"\bmultigraph\s+1\b", text):  # or else networkx refuses repeated ties
        text = re.sub(r"(?m)(^|\s)graph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
    listed = list_graph(networkx.parse_gml(text, label=None), str(path))
    return _labelled(listed, ["label", "name"])


def _labelled(listed: Listed, names: list[str]) -> Listed:
    """The nodes under their names, where the file's ids are only its own numbering."""
    attributes = dict(listed.attributes)
    labels = labels_among(attributes, names, listed.labels)
    return replace(listed, labels=labels, attributes=attributes)


def read_pajek(path: Path, spelling: Spelling) -> Listed:
    """Each section is a table, which pandas reads.

    networkx misreads common files without a word: it takes a comment for a tie, reads edges that
    follow arcs as arcs, and finds no ties in a list of neighbours.
    """
    text = re.sub(r"(?m)^[ \t]*%.*$", "", read_text(path, spelling))
    _, *parts = re.split(r"(?m)^[ \t]*\*[ \t]*(\w+)(.*)$", text)
    sections = list(zip(map(str.lower, parts[::3]), parts[1::3], parts[2::3], strict=True))
    kinds = [kind for kind, _, _ in sections]
    if "vertices" not in kinds:
        raise InputError(f"{path} has no line *Vertices, so it is not a Pajek network.")
    described = [
        kinds[i - 1] in ("partition", "vector") for i, x in enumerate(kinds) if x == "vertices"
    ]
    if described.count(False) > 1:
        raise InputError(f"{path} holds several networks. Save each in a file of its own.")
    start = kinds.index("vertices")
    size, first_mode = [*map(int, sections[start][1].split()), 0][:2]
    check_size(size)
    attributes = _vertices(sections[start][2], size)
    if first_mode:
        attributes[MODE] = (np.arange(size) >= first_mode).astype(int)
    arcs, edges, relations, title = [np.empty((0, 3))], [np.empty((0, 3))], set(), None
    for kind, rest, body in sections[start + 1 :]:
        if kind in ("partition", "vector"):
            title = rest.strip().strip('"') or kind
        elif kind == "vertices" and title:
            attributes[title] = _rows(body, 1)[0].pipe(pd.to_numeric).to_numpy()
        elif kind in ("arcs", "edges", "arcslist", "edgeslist", "matrix"):
            if len(ties := _ties(kind, body, size, first_mode)):
                (edges if kind.startswith("edges") else arcs).append(ties)
                relations.add(re.match(r"\s*(:\d+)?", rest)[1])  # type: ignore[index]
        else:
            report(f"{path}: left out the section *{kind}.")
    if len(relations) > 1:
        raise InputError(f"{path} holds several relations. Save each in a file of its own.")
    directed = len(arcs) > 1 and not first_mode
    both_ways = [each[:, [1, 0, 2]] for each in edges] if directed else []
    ties = np.concatenate([*arcs, *edges, *both_ways])
    ends = _positions(ties[:, :2], size)
    weights = np.where(np.isnan(ties[:, 2]), 1, ties[:, 2])
    labels = labels_among(attributes, ["label"], pd.RangeIndex(1, size + 1))
    values = {} if np.isnan(ties[:, 2]).all() else {"weight": weights}
    mode = MODE if first_mode else None
    return Listed(str(path), labels, ends, values, directed, attributes, bipartite=mode)


def _rows(body: str, least: int) -> pd.DataFrame:
    """A section's cells as text, with NaN at the end of rows that are shorter than others."""
    width = max([least, *(len(line.split()) for line in body.splitlines())])
    blank = {"keep_default_na": False, "na_values": [""]}
    return pd.read_csv(io.StringIO(body), sep=r"\s+", names=range(width), dtype=object, **blank)


def _vertices(body: str, size: int) -> dict[str, np.ndarray]:
    """The labels and coordinates. A vertex needs no line, and is then known by its number."""
    rows = _rows(body, 5)
    rows = rows.set_axis(_positions(rows[0].to_numpy(float), size)).reindex(range(size))
    numbering = pd.Series(np.arange(1, size + 1)).astype(str)
    attributes = {"label": rows[1].where(rows[1].notna(), numbering).to_numpy()}
    for column, axis in enumerate("xyz", 2):
        coordinates = pd.to_numeric(rows[column], errors="coerce").to_numpy()
        if np.isnan(coordinates).all():  # what follows says how to draw the vertex
            break
        attributes[axis] = coordinates
    return attributes


def _ties(kind: str, body: str, size: int, first_mode: int) -> np.ndarray:
    """Rows of two vertex numbers and a weight, which is NaN if the file gives none."""
    if kind == "matrix":
        matrix = np.loadtxt(io.StringIO(body), ndmin=2)
        if matrix.shape != (first_mode or size, size - first_mode):
            raise ValueError(f"its matrix has shape {matrix.shape}, but it has {size} vertices")
        i, j = np.nonzero(matrix)
        return np.stack([i + 1, j + 1 + first_mode, matrix[i, j]], axis=1)
    if kind.endswith("list"):
        lines = [line.split() for line in body.splitlines()]
        ties = [(line[0], other, "nan") for line in lines for other in line[1:]]
        return np.array(ties, float).reshape(-1, 3)
    rows = _rows(body, 3)
    weights = rows[2].mask(rows[2].str.fullmatch("[a-zA-Z].*", na=False))  # such as c Blue
    return np.stack([column.to_numpy(float) for column in (rows[0], rows[1], weights)], axis=1)


def _positions(vertices: np.ndarray, size: int) -> np.ndarray:
    if (wrong := ~((vertices >= 1) & (vertices <= size) & (vertices % 1 == 0))).any():
        found = [f"{vertex:g}" for vertex in np.unique(vertices[wrong])]
        raise ValueError(f"it names the vertices {listing(found)}, but has 1 to {size}")
    return vertices.astype(np.int64) - 1
