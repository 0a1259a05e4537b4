"""The errors that users see."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """The data, formula or arguments cannot be used. The message names the cause."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return " Did you mean 'x'?" for the known word nearest to `word`, or "" if none is near."""
    by_lower_case = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    return f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""


class EstimationError(RuntimeError):
    """There is no estimate to report. `status` names the reason, and the message explains it."""

    status: str


class CollinearError(EstimationError):
    """Some statistics are linearly dependent."""

    status = "collinear"


class DegenerateError(EstimationError):
    """The model puts its mass far from the data, or its chains stay in separate modes."""

    status = "degenerate"


class OutOfBudgetError(EstimationError):
    """Time ran out. To go on, pass `state` to `fit` as `init`."""

    status = "out_of_budget"

    def __init__(self, message: str, state: object = None) -> None:
        super().__init__(message)
        self.state = state
