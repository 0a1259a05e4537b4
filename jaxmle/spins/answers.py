"""Rows × items as users give them, and as codes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxmle.core.errors import InputError

MOST_CATEGORIES = 64
NO_ANSWER = (
    "A code for no answer must be NaN: name it in jm.read_answers(path, missing=...), or "
    "replace it."
)


def table(data: Any, model: str, lattice: tuple[int, ...] | None = None) -> pd.DataFrame:
    """The data as a DataFrame of its own. A `lattice` may also come in its shape."""
    wanted = f"{model} takes a table with a row for each observation and a column for each item"
    if isinstance(data, pd.Series):
        data = data.to_frame().T
    if not isinstance(data, pd.DataFrame):
        data = as_array(data, wanted)
    if lattice is not None:
        size, shape = int(np.prod(lattice)), data.shape
        if lattice in (shape, shape[1:]) and shape[1:] != (size,):
            data = np.asarray(data).reshape(-1, size)
        elif shape[-1:] != (size,):
            raise InputError(
                f"the data have shape {shape}, but the lattice {lattice}. Pass one configuration "
                f"in that shape, several along a first axis, or rows of {size} sites."
            )
    if data.ndim not in (1, 2) or not data.size or data.shape[-1] < 2:
        raise InputError(f"{wanted} (at least two), not data of shape {data.shape}.")
    frame = pd.DataFrame(data if data.ndim == 2 else data[None], copy=True)
    labels = pd.Index(map(str, frame.columns))
    if labels.has_duplicates:
        raise InputError(f"two columns are named {labels[labels.duplicated()][0]!r}. Rename one.")
    return frame


def as_array(data: Any, wanted: str) -> np.ndarray:
    """The data as an array in which None or NaN is missing. An error says what is `wanted`."""
    if np.ma.is_masked(data):
        return np.where(np.ma.getmaskarray(data), None, np.ma.getdata(data))  # type: ignore[call-overload]
    try:
        array = np.asarray(data)
    except (TypeError, ValueError):
        raise InputError(f"{wanted}, but the rows differ in length.") from None
    if not array.ndim:
        advice = " To read a file, use jm.read_answers(path)." * isinstance(data, str)
        raise InputError(f"{wanted}, not a {type(data).__name__}.{advice}")
    # Beside text, NumPy would turn NaN into the word "nan".
    return np.asarray(data, object) if array.dtype.kind == "U" else array


def _distinct(frame: pd.DataFrame) -> list[Any]:
    """The answers that occur. True counts as 1."""
    found = pd.unique(frame.to_numpy().ravel())
    return [_plain(value) for value in found[~pd.isna(found)]]


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return int(value) if isinstance(value, int | float) and float(value).is_integer() else value


def first_of(frame: pd.DataFrame, cells: np.ndarray) -> str:
    """Where the first of these cells is and what it holds, for a message."""
    row, column = np.argwhere(cells)[0]
    held = _distinct(frame.iloc[:, [column]])
    listed = ", ".join(map(repr, held[:8])) + ", ..." * (len(held) > 8)
    return (
        f"item {frame.columns[column]!r} has the value {_plain(frame.iat[row, column])!r} "
        f"in row {_plain(frame.index[row])!r} (its values: {listed})"
    )


def coded(frame: pd.DataFrame, values: Sequence[Any], advice: str) -> np.ndarray:
    """The position of each answer among `values`, or −1 if it is missing."""
    which, found = pd.factorize(frame.to_numpy().ravel())
    position = {value: code for code, value in enumerate(values)}
    codes = np.array([*(position.get(_plain(value), -2) for value in found), -1], np.int8)
    codes = codes[which].reshape(frame.shape)
    if (codes == -2).any():
        raise InputError(f"{first_of(frame, codes == -2)}. {advice} {NO_ANSWER}")
    if (codes < 0).all():
        raise InputError("every answer is missing")
    return codes


def categories_of(frame: pd.DataFrame) -> tuple[Any, ...]:
    """The answers that occur, in their order as pandas categories or else sorted."""
    found, kinds = _distinct(frame), set(frame.dtypes)
    if len(found) > MOST_CATEGORIES:
        widest = frame.nunique().idxmax()
        raise InputError(
            f"the data hold {len(found)} different values, most of them in item {widest!r}, but "
            f"Potts takes at most {MOST_CATEGORIES} categories. Drop any column of ids."
        )
    if len(kinds) == 1 and isinstance(kind := kinds.pop(), pd.CategoricalDtype):
        return tuple(value for value in map(_plain, kind.categories) if value in found)
    try:
        return tuple(sorted(found))
    except TypeError:
        raise InputError(
            f"the answers mix numbers and text: {found[:8]}. Write missing ones as NaN, or list "
            "the categories: jm.Potts(categories=[...])."
        ) from None


def decoded(codes: np.ndarray, values: Sequence[Any], like: pd.DataFrame) -> pd.DataFrame:
    """The answers with these codes, under the column names of `like`."""
    array = pd.Series(list(values)).to_numpy()[codes]
    if (codes < 0).any():
        array = np.where(codes < 0, np.nan, array)
    return pd.DataFrame(array, columns=like.columns)
