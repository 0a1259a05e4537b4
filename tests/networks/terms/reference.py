"""Writes the tables of docs/terms.md: `python -m tests.networks.terms.reference`."""

from pathlib import Path

from jaxmle.networks.terms.catalogue import CATALOGUE
from jaxmle.networks.terms.usage import usage
from tests.statnet.cases import STATNET_TERMS

PAGE = Path(__file__).parents[3] / "docs" / "terms.md"
MARK = "<!-- The rest is written by `python -m tests.networks.terms.reference`. -->\n"
SECTIONS = {
    "dyadic": "Ties and pairs",
    "nodal": "Nodes",
    "degrees": "Degrees",
    "partners": "Shared partners",
    "closure": "Triads, paths and cycles",
    "offset": "Other terms",
    "custom": "Other terms",
}


def page():
    """The page, with its generated part made afresh."""
    names = {}
    for name, entry in CATALOGUE.items():
        names.setdefault(entry, []).append(name)
    rows = {title: [] for title in SECTIONS.values()}
    for entry, (name, *others) in names.items():
        module = getattr(entry.construct, "func", entry.construct).__module__.rpartition(".")[2]
        text = " ".join(entry.description.split() + [f"Also `{other}`." for other in others])
        rows[SECTIONS[module]].append(
            f"| `{usage(name, entry.construct)}` | {entry.kind} | {text} |"
        )
    lines = [PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK]
    for title, table in rows.items():
        lines += [f"## {title}\n", "| Term | Networks | Statistic |", "|---|---|---|", *table, ""]
    lacking = ", ".join(f"`{name}`" for name in STATNET_TERMS if name not in CATALOGUE)
    return "\n".join([*lines, "## In statnet 4.12, but not in jaxmle\n", lacking + ".\n"])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
