"""The finished members of a batch, in an SQLite file.

Each is one transaction, so whatever ends the process, the file holds whole members only. Nothing
in it is run as code.
"""

import hashlib
import io
import json
import os
import sqlite3
from collections.abc import Hashable
from typing import Any, Self

import numpy as np

from jaxmle.analysis.batch.member import Member, digest
from jaxmle.analysis.storage import decode as decode
from jaxmle.analysis.storage import encode as encode
from jaxmle.core.errors import InputError
from jaxmle.core.family import Problem, observed_statistics

APPLICATION = int.from_bytes(b"jxml")
SETTLED = ("converged", "boundary", "collinear", "degenerate")
"""The other members are tried again, since the user may have mended what stopped them."""


def fingerprint(problem: Problem) -> str:
    """What differs if the model or the data do. The statistics speak for a user's functions."""
    statistics = [f"{value:.6g}" for value in observed_statistics(problem.family).ravel()]
    words = json.dumps([problem.names, problem.description, statistics])
    return hashlib.sha256(digest(problem) + words.encode()).hexdigest()


class Checkpoint:
    """Opens or creates the file of a batch with these `settings`."""

    def __init__(self, path: str | os.PathLike[str], settings: str) -> None:
        self.path = path
        open(path, "ab").close()  # SQLite's own error would not say what is wrong with a path
        self._file = sqlite3.connect(os.path.abspath(path))
        try:
            self._check(settings)
        except BaseException:
            self._file.close()
            raise

    def _check(self, settings: str) -> None:
        try:
            if not self._file.execute("PRAGMA page_count").fetchone()[0]:
                with self._file:
                    self._file.execute("BEGIN")
                    self._file.execute(f"PRAGMA application_id = {APPLICATION}")
                    self._file.execute("CREATE TABLE batch AS SELECT ? AS settings", (settings,))
                    self._file.execute("CREATE TABLE members (label PRIMARY KEY, data, arrays)")
            if self._file.execute("PRAGMA application_id").fetchone()[0] != APPLICATION:
                raise sqlite3.DatabaseError("a database of another program")
            (found,) = self._file.execute("SELECT settings FROM batch").fetchone()
        except sqlite3.DatabaseError as error:
            raise self._refusal(f"cannot be used as a checkpoint ({error})") from None
        if found != settings:
            raise self._refusal(f"is the checkpoint of a batch with {found}, not {settings}")

    def _refusal(self, reason: str) -> InputError:
        return InputError(f"{self.path} {reason}. It is left as it is: name another file.")

    def find(self, label: Hashable, data: str) -> Member | None:
        """The stored member with this label, which must have the fingerprint `data`."""
        query = "SELECT data, arrays FROM members WHERE label = ?"
        row = self._file.execute(query, (repr(label),)).fetchone()
        if row is None:
            return None
        if row[0] != data:
            raise self._refusal(f"has {label!r} with another model or other data")
        arrays = dict(np.load(io.BytesIO(row[1]), allow_pickle=False))
        return Member(label, *decode(json.loads(arrays["contents"].tobytes()), arrays))

    def add(self, member: Member, data: str) -> None:
        """Store a member if it is settled, without its data."""
        if member.status not in SETTLED:
            return
        arrays: dict[str, Any] = {}
        contents = json.dumps(encode(tuple(member[1:-1]), arrays, "the results")).encode()
        np.savez(file := io.BytesIO(), contents=np.frombuffer(contents, np.uint8), **arrays)
        with self._file:
            row = repr(member.label), data, file.getvalue()
            self._file.execute("INSERT OR REPLACE INTO members VALUES (?, ?, ?)", row)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()
