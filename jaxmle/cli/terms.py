"""The command that lists the terms."""

import textwrap
from typing import Annotated

import typer

from jaxmle.cli.messages import plain_messages
from jaxmle.cli.options import flag
from jaxmle.cli.output import Output
from jaxmle.core.errors import InputError, suggestion


def terms(
    word: Annotated[
        str, typer.Argument(metavar="[WORD]", help="Only terms whose name or text holds this.")
    ] = "",
    *,
    valued: Annotated[bool, flag("--valued", "The terms of models with --reference.")] = False,
    out: Output,
) -> None:
    """List the terms that a formula can use, with their arguments.

    \b
    Examples:
      jaxmle terms
      jaxmle terms "shared partner"
    """
    import pandas as pd

    from jaxmle.analysis.tables import Table
    from jaxmle.networks.terms.catalogue import CATALOGUE
    from jaxmle.networks.terms.usage import usage
    from jaxmle.networks.valued.terms import VALUED

    class Glossary(Table):
        def __repr__(self) -> str:
            indent = {"initial_indent": "    ", "subsequent_indent": "    "}
            return "\n".join(
                f"{call}  [{kind}]\n{textwrap.fill(text, 96, **indent)}"  # type: ignore[arg-type]
                for call, kind, text in self.rows[1:]
            )

    with plain_messages(out.as_json):
        out.check([])
        catalogue = VALUED if valued else CATALOGUE
        rows = [
            [name, usage(name, entry.construct), entry.kind, " ".join(entry.description.split())]
            for name, entry in sorted(catalogue.items())
            if word.casefold() in " ".join([name, *entry.description.split()]).casefold()
        ]
        if not rows:
            raise InputError(f"no term matches {word!r}.{suggestion(word, catalogue)}")
        header = ["term", "usage", "networks", "statistic"]
        frame = pd.DataFrame(rows, columns=header)
        out.write([Glossary([row[1:] for row in [header, *rows]])], frame)
