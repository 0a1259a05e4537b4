"""Results as text, HTML, Markdown and LaTeX."""

import html
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jaxmle.analysis.results import Fit

_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after \\ it would open an optional argument
    "*": "{*}",
    "±": r"$\pm$",
}


@dataclass(frozen=True, repr=False)
class Table:
    """Cells of text. `print` it, show it in a notebook, or export it.

    >>> print(Table([["", "p"], ["a_b", "<1"]]).to_markdown())
    |  | p |
    |:--|--:|
    | a\\_b | \\<1 |
    """

    rows: Sequence[Sequence[str]]
    """The first row is the heading, and the first column holds the names."""
    title: str = ""
    notes: Sequence[str] = ()

    def _cells(self) -> list[list[str]]:
        return [[re.sub(r"[\x00-\x1f\x7f]", " ", cell) for cell in row] for row in self.rows]

    def __repr__(self) -> str:
        rows = self._cells()
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = [
            "   ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
            for name, *cells in rows
        ]
        return "\n\n".join(filter(None, [self.title, "\n".join(lines), "\n".join(self.notes)]))

    def to_html(self) -> str:
        """The table as an HTML fragment."""

        def text(value: str) -> str:
            # Notebooks would typeset what stands between two dollar signs of one text node.
            return html.escape(value).replace("$", "<span>$</span>")

        def line(row: Sequence[str], tag: str) -> str:
            cells = "".join(f"<{tag}>{text(cell)}</{tag}>" for cell in row[1:])
            return f'<tr><th style="text-align:left">{text(row[0])}</th>{cells}</tr>'

        heading, *body = self._cells()
        return (
            f"<p><b>{text(self.title)}</b></p>" * bool(self.title)
            + f"<table><thead>{line(heading, 'th')}</thead>"
            + f"<tbody>{''.join(line(row, 'td') for row in body)}</tbody></table>"
            + f"<p>{'<br>'.join(map(text, self.notes))}</p>" * bool(self.notes)
        )

    _repr_html_ = to_html

    def to_markdown(self) -> str:
        """The table in GitHub's Markdown."""

        def text(value: str) -> str:
            return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", value)

        lines = [f"| {' | '.join(map(text, row))} |" for row in self._cells()]
        lines.insert(1, "|:--|" + "--:|" * (len(self.rows[0]) - 1))
        return "\n\n".join(
            filter(None, [text(self.title), "\n".join(lines), *map(text, self.notes)])
        )

    def to_latex(self) -> str:
        """The table as a `tabular`, followed by its notes. It needs no package."""

        def text(value: str) -> str:
            escaped = value.translate(str.maketrans(_LATEX))
            return re.sub(r"^-(?=\d|inf$)", "$-$", escaped)

        heading, *body = (" & ".join(map(text, row)) + r" \\" for row in self._cells())
        columns = "l" + "r" * (len(self.rows[0]) - 1)
        lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", heading, r"\hline", *body]
        lines += [r"\hline", r"\end{tabular}"]
        return "\n\n".join(
            filter(None, [text(self.title), "\n".join(lines), *map(text, self.notes)])
        )


class Summarised(ABC):
    """A result that prints as its `summary`, and shows as that in a notebook."""

    @abstractmethod
    def summary(self) -> Table:
        """What `print` shows, as a table with `to_markdown`, `to_latex` and `to_html`."""

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary().to_html()


def figure(value: float, digits: int = 4) -> str:
    """A number that keeps at least two significant digits, or "" for NaN."""
    if math.isnan(value):
        return ""
    plain = value == 0 or 10 ** (1 - digits) <= abs(value) < 1e5
    return f"{value:.{digits}f}" if plain else f"{value:.2e}"


def p_value(p: float) -> str:
    """A p-value, or "" for NaN."""
    return "" if math.isnan(p) else "<0.0001" if p < 1e-4 else f"{p:.4f}"


def coefficient(value: float, digits: int = 4) -> str:
    """An estimate, which on a boundary may be NaN."""
    return "undetermined" if math.isnan(value) else figure(value, digits)


def boundary_note(fit: "Fit") -> list[str]:
    """What infinite coefficients mean, if there are any."""
    if fit.status != "boundary":
        return []
    return [
        "The likelihood keeps rising as the coefficients shown as inf or -inf go there, because "
        "the data are as extreme as they can be in that direction. They have no error and no "
        "test. The others are estimated at that limit."
        + " An undetermined one can take any value there."
        * bool(fit.coef.isna().any())
    ]


def summary(fit: "Fit") -> Table:
    """A fit's coefficients, tests and notes. It computes nothing that needs sampling."""
    frame, sampled = fit.to_frame(), fit.steps > 0
    rows = [["", "estimate", "std. error", *["MC error"] * sampled, "z", "p"]]
    for position, (name, row) in enumerate(frame.iterrows()):
        errors = [figure(row["stderr"]), *[figure(row["mc_stderr"])] * sampled]
        if position in fit.problem.offsets:
            errors = ["fixed", *[""] * sampled]
        z = "" if math.isnan(row["z"]) else f"{row['z']:.2f}"
        rows.append([name, coefficient(row["coef"]), *errors, z, p_value(row["p"])])

    reached = (fit.mc_stderr / fit.stderr).max()
    if sampled:
        ending = "Converged after" if fit.status == "converged" else "On a boundary after"
        error = f" Monte Carlo error: at most {reached:.3f} standard errors."
        notes = [f"{ending} {fit.steps:,} steps.{error * (not math.isnan(reached))}"]
    else:
        notes = ["Exact fit, without sampling."]
    if fit.outcome.loglik is not None:
        notes.append(f"Log-likelihood: {fit.outcome.loglik:.4f}.")
    if fit.outcome.penalised:
        notes.append("The fit is penalised. Standard errors include the curvature of the penalty.")
    return Table(rows, fit.problem.description, notes + boundary_note(fit))
