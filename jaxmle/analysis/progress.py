"""A progress bar that only long runs show."""

import sys
import threading
import time
from typing import Any, Self

PATIENCE = 3.0
"""Seconds before the bar appears."""


class Progress:
    """Counts the steps of the current round, or the fits of a batch, on stderr.

    If `shown` is None, the bar is for terminals and notebooks only.
    """

    def __init__(self, shown: bool | None) -> None:
        watched = (sys.stderr is not None and sys.stderr.isatty()) or "ipykernel" in sys.modules
        self._shown = watched if shown is None else shown
        self._due = time.monotonic() + PATIENCE
        self._lock = threading.Lock()
        self._bar: Any = None
        self._rounds = self._done = 0
        self._look: dict[str, Any] = {}

    def begin_round(self, steps: int) -> None:
        self._close()
        self._rounds, self._done = self._rounds + 1, 0
        title = f"round {self._rounds}"
        self._look = {"desc": title, "total": steps, "unit": " steps", "unit_scale": True}

    def begin_batch(self, fits: int | None) -> None:
        self._look = {"total": fits, "unit": " fits"}

    def advance(self, steps: int) -> None:
        with self._lock:
            self._done += steps
            if self._bar is not None:
                self._bar.update(steps)
            elif self._shown and time.monotonic() > self._due:
                from tqdm import tqdm

                self._bar = tqdm(initial=self._done, leave=False, **self._look)

    def _close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._close()
