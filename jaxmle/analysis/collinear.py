"""The error for statistics that are linearly dependent."""

from collections.abc import Sequence

from jaxmle.core.errors import CollinearError


def collinear_error(names: Sequence[str]) -> CollinearError:
    """Say that the coefficients with these names cannot be told apart."""
    if len(names) == 1:
        return CollinearError(
            f"the statistic of {names[0]} is the same in every possible state, "
            "so the data say nothing about its coefficient. Remove the term."
        )
    shown = [*names[:7], f"{len(names) - 7} more"] if len(names) > 8 else names
    return CollinearError(
        f"the statistics of {', '.join(shown[:-1])} and {shown[-1]} are linearly dependent, "
        "so no data can tell their coefficients apart. Remove one of them."
    )
