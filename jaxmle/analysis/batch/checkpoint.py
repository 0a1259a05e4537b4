"""The finished members of a batch, in an SQLite file.

Each is one transaction, so whatever ends the process, the file holds whole members only. Nothing
in it is run as code. A row of the table `fits` has a member's label, its `digest`, and an .npz
archive of its `marks` and results. Any other table is left alone.
"""

import io
import json
import os
import sqlite3
import threading
from typing import Any, Self

import jax
import numpy as np
from jax.experimental.multihost_utils import process_allgather

from jaxmle.analysis.batch.member import Job, Member
from jaxmle.analysis.encoding import decode, encode
from jaxmle.core.errors import InputError

APPLICATION = int.from_bytes(b"jxml")
SETTLED = ("converged", "boundary", "collinear", "degenerate")
"""The other members are tried again, since the user may have mended what stopped them."""


class Checkpoint:
    """Opens or creates the file of a batch with these `settings`. Threads may share it.

    If the batch is `shared` by several processes, each but the first adds its number to the name.
    """

    def __init__(self, path: str | os.PathLike[str], settings: str, shared: bool) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"checkpoint must name a file, such as 'fits.sqlite', not {path!r}")
        if shared and jax.process_index():
            path = f"{os.fspath(path)}.{jax.process_index()}"
        self.path, self._shared, self._lock = path, shared, threading.Lock()
        open(path, "ab").close()  # SQLite's own error would not say what is wrong with a path
        self._file = sqlite3.connect(os.path.abspath(path), check_same_thread=False)
        try:
            self._check(settings)
        except BaseException:
            self._file.close()
            raise

    def _check(self, settings: str) -> None:
        try:
            self._file.execute("PRAGMA page_count")  # undoes what a killed process left half done
            if not os.path.getsize(self.path):
                with self._file:
                    self._file.execute("BEGIN")
                    self._file.execute(f"PRAGMA application_id = {APPLICATION}")
                    self._file.execute("CREATE TABLE batch AS SELECT ? AS settings", (settings,))
            if self._file.execute("PRAGMA application_id").fetchone()[0] != APPLICATION:
                raise sqlite3.DatabaseError("a database of another program")
            (found,) = self._file.execute("SELECT settings FROM batch").fetchone()
        except sqlite3.DatabaseError as error:
            raise self._refusal(f"cannot be used as a checkpoint ({error})") from None
        if found != settings:
            raise self._refusal(f"is the checkpoint of {found}, not of {settings}")
        self._file.execute("CREATE TABLE IF NOT EXISTS fits (label PRIMARY KEY, digest, arrays)")

    def _refusal(self, reason: str) -> InputError:
        return InputError(f"{self.path} {reason}. It is left as it is: name another file.")

    def find(self, job: Job) -> Member | None:
        """The stored member with the job's label, which must have its model and data."""
        query = "SELECT digest, arrays FROM fits WHERE label = ?"
        with self._lock:
            row = self._file.execute(query, (repr(job.label),)).fetchone()
        arrays = row and dict(np.load(io.BytesIO(row[1]), allow_pickle=False))
        found = np.array([row is not None, row is None or _is_of(job, row[0], arrays["marks"])])
        # Processes are stopped at different members, and must agree on what is left.
        stored, alike = process_allgather(found).all(0) if self._shared else found
        if not alike:
            raise self._refusal(f"has {job.label!r} with another model or other data")
        if not stored:
            return None
        fields = decode(json.loads(arrays["contents"].tobytes()), arrays)
        return Member(job.label, data=job.data, **fields)

    def add(self, job: Job, member: Member) -> None:
        """Store a member if it is settled, without its data."""
        if member.status not in SETTLED:
            return
        arrays: dict[str, Any] = {"marks": job.marks}
        fields = {name: x for name, x in member._asdict().items() if name not in ("label", "data")}
        contents = json.dumps(encode(fields, arrays, "the results")).encode()
        np.savez(file := io.BytesIO(), contents=np.frombuffer(contents, np.uint8), **arrays)
        with self._lock, self._file:
            row = repr(member.label), job.digest, file.getvalue()
            self._file.execute("INSERT OR REPLACE INTO fits VALUES (?, ?, ?)", row)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()


def _is_of(job: Job, digest: bytes, marks: np.ndarray) -> bool:
    ours = np.asarray(job.marks)
    alike = digest == job.digest and marks.shape == ours.shape
    return alike and np.allclose(marks, ours, rtol=1e-6, equal_nan=True)
