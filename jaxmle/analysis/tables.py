"""Results as text, HTML, Markdown and LaTeX."""

import html
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from jaxmle.core.errors import InputError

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


def figure(value: float, digits: int = 4) -> str:
    """A number that keeps at least two significant digits, or "" for NaN."""
    if math.isnan(value):
        return ""
    plain = value == 0 or 10 ** (1 - digits) <= abs(value) < 1e5
    return f"{value:.{digits}f}" if plain else f"{value:.2e}"


def p_value(p: float) -> str:
    """A p-value, or "" for NaN."""
    return "" if math.isnan(p) else "<0.0001" if p < 1e-4 else f"{p:.4f}"


def _estimate(value: float, digits: int = 4) -> str:
    return "undetermined" if math.isnan(value) else figure(value, digits)


def _boundary_note(fit: "Fit") -> list[str]:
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
        rows.append([name, _estimate(row["coef"]), *errors, z, p_value(row["p"])])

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
        notes.append("The standard errors include the curvature of the penalty.")
    return Table(rows, fit.problem.description, notes + _boundary_note(fit))


def compare(*fits: "Fit | Mapping[str, Fit]") -> Table:
    """Several fits side by side, with their log-likelihoods, AIC and BIC.

    Pass the fits, or one dict from column names to fits. Where a fit's terms include those of
    the fit to its left, on the same data, the table gives their likelihood-ratio test.

    >>> import jaxmle as jm, networkx as nx
    >>> club = nx.karate_club_graph()
    >>> fits = [jm.fit(jm.ERGM(f), club) for f in ("edges", "edges + nodematch('club')")]
    >>> print(jm.compare(*fits).to_markdown().splitlines()[2])
    | edges | -1.823\\*\\*\\* | -3.230\\*\\*\\* |
    """
    from jaxmle.analysis.loglik import nested, same_data
    from jaxmle.analysis.results import Fit

    given = fits[0] if len(fits) == 1 and isinstance(fits[0], Mapping) else None
    labels = list(map(str, given or (f"Model {k + 1}" for k in range(len(fits)))))
    found = list(fits if given is None else given.values())
    columns = [fit for fit in found if isinstance(fit, Fit)]
    if not columns or len(columns) < len(found):
        raise InputError("compare takes fits, or one dict of them: compare(first, second)")

    frames, rows = [fit.to_frame() for fit in columns], [["", *labels]]
    for name in dict.fromkeys(name for frame in frames for name in frame.index):
        cells = [_cell(frame, name) for frame in frames]
        rows += [[name, *(cell[0] for cell in cells)], ["", *(cell[1] for cell in cells)]]
    rows.append(["Log-likelihood", *(f"{fit.loglik:.2f}" for fit in columns)])
    if any(fit.loglik_stderr for fit in columns):
        rows.append(["MC error", *(f"{fit.loglik_stderr:.2f}" for fit in columns)])
    rows.append(["AIC", *(f"{fit.aic:.2f}" for fit in columns)])
    rows.append(["BIC", *(f"{fit.bic:.2f}" for fit in columns)])
    notes = ["Standard errors in parentheses; * p < 0.05, ** p < 0.01, *** p < 0.001."]

    pairs = zip(columns, columns[1:], strict=False)  # noqa: RUF007
    tests = [
        large.likelihood_ratio(small)
        if nested(small, large) and not (small.outcome.penalised or large.outcome.penalised)
        else None
        for small, large in pairs
    ]
    if any(tests):
        rows.append(
            ["LR test", "", *(f"{t.statistic:.2f} on {t.df} df" if t else "" for t in tests)]
        )
        rows.append(["LR p", "", *(p_value(test.p) if test else "" for test in tests)])
        notes.append("The likelihood-ratio (LR) test is against the model to the left.")
    for label, fit in zip(labels, columns, strict=True):
        if fit.loglik_is_relative:
            notes.append(f"{label}: log-likelihood, AIC and BIC are relative to the null model.")
        notes += [f"{label}: {note}" for note in _boundary_note(fit)]
    if not all(same_data(columns[0], fit) for fit in columns[1:]):
        notes.append("The data or constraints differ, so the likelihoods cannot be compared.")
    return Table(rows, notes=notes)


def _cell(frame: pd.DataFrame, name: str) -> tuple[str, str]:
    """An estimate with its stars, and its standard error."""
    if name not in frame.index:
        return "", ""
    row = frame.loc[[name]].iloc[0]
    stars = "*" * sum(bool(row["p"] < level) for level in (0.05, 0.01, 0.001))
    error = "fixed" if row["stderr"] == 0 else figure(row["stderr"], 3)
    return _estimate(row["coef"], 3) + stars, f"({error})" if error else ""
