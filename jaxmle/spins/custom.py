"""A user's own family, from a function that gives the statistics of one state."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from jaxmle.core.errors import InputError
from jaxmle.core.family import Model
from jaxmle.core.rows import Penalty, RowProblem
from jaxmle.core.xla import bucket
from jaxmle.sampling.stacked import filled, with_missing
from jaxmle.spins import answers
from jaxmle.spins.custom_family import CustomDesign, CustomFamily
from jaxmle.spins.model import census, described, some_rows

LEAST_ROWS = 8
"""With fewer, a few long chains are cheaper than many side by side."""


@dataclass(frozen=True, eq=False)
class CustomModel(Model):
    """The model p(x) ∝ exp(θ · statistics(x)), for arrays x whose entries are among `values`.

    The data are such arrays along a first axis, with NaN for a missing entry. A flat vector is
    one observation. Up to about a million possible arrays the fit is exact.

    Args:
        statistics: A JAX function of one array. It returns a dict of numbers or arrays, whose
            keys name the coefficients, or just a vector.
        values: The numbers that an entry can be.
        arguments: Arrays to pass after x. Other values compile nothing, and gradients reach them.

    >>> import jaxmle as jm
    >>> def statistics(x):
    ...     return {"ones": x.sum(), "changes": (x[1:] != x[:-1]).sum()}
    >>> rows = [[0, 0, 1, 1, 1], [1, 1, 1, 0, 0], [0, 0, 0, 0, 1], [1, 1, 0, 1, 1]]
    >>> jm.fit(jm.CustomModel(statistics, values=(0, 1)), rows).coef.round(2).to_dict()
    {'ones': 0.11, 'changes': -0.78}
    """

    statistics: Callable[..., Any]
    values: Any = (0, 1)
    _: KW_ONLY
    arguments: Any = ()

    def __post_init__(self) -> None:
        if not callable(self.statistics):
            raise InputError(f"statistics must be a function of one state, not {self.statistics!r}")
        values = np.asarray(list(self.values) if np.iterable(self.values) else [])
        if (
            values.dtype.kind not in "biuf"
            or values.ndim != 1
            or not np.isfinite(values).all()
            or not 2 <= len(set(values)) == len(values) <= answers.MOST_CATEGORIES
        ):
            raise InputError(
                f"values must list from 2 to {answers.MOST_CATEGORIES} different numbers, such as "
                f"(-1, 1) or range(5), not {self.values!r}"
            )
        if not isinstance(self.arguments, tuple | list):
            raise InputError("arguments must be a tuple of arrays, such as arguments=(weights,)")
        object.__setattr__(self, "values", tuple((values + 0).tolist()))

    def __repr__(self) -> str:
        name = getattr(self.statistics, "__name__", "statistics")
        return f"CustomModel({name}, values={self.values})"

    def bind(self, data: Any) -> RowProblem:
        labelled = isinstance(data, pd.DataFrame)
        array = np.atleast_2d(
            data if labelled else answers.as_array(data, "CustomModel takes arrays")
        )
        if not array.size:
            raise InputError(f"CustomModel needs some data, not an array of shape {array.shape}")
        frame = data if labelled else pd.DataFrame(array.reshape(len(array), -1))
        codes = answers.coded(frame, self.values, f"The model's values are {list(self.values)}.")
        kept = answers.decoded(codes, self.values, frame)
        codes, values = codes[(codes >= 0).any(1)], np.array(self.values)
        names = self._names(
            jax.ShapeDtypeStruct(array.shape[1:], jax.dtypes.canonicalize_dtype(values.dtype))
        )
        distinct, counts = np.unique(filled(codes), axis=0, return_counts=True)
        length = bucket(len(distinct), 64) if len(codes) > 1 else 1
        family = CustomFamily(
            values,
            some_rows(filled(codes), len(values)),
            np.resize(distinct, (length, codes.shape[1])),
            np.pad(counts / len(codes), (0, length - len(counts))),
            np.int32(len(codes)),
            tuple(self.arguments),
            self.statistics,
            array.shape[1:],
            len(names),
        )
        design = CustomDesign(family)
        return RowProblem(
            with_missing(family, codes),
            names,
            names,
            f"{self!r}: {described(codes, 'sites')}",
            exact=partial(census, design, codes),
            data=kept if labelled else kept.to_numpy().reshape(array.shape),
            design=design,
            codes=codes,
            possible=self.values,
            penalty=Penalty(np.zeros(len(names))),
            side_by_side=len(codes) >= LEAST_ROWS,
        )

    def _names(self, state: jax.ShapeDtypeStruct) -> tuple[str, ...]:
        shapes: dict[str, int | None] = {}

        def traced(state: Array, arguments: Any) -> None:
            found = self.statistics(state, *arguments)
            for name, part in (found if isinstance(found, Mapping) else {"theta": found}).items():
                shapes[str(name)] = jnp.size(jnp.asarray(part)) if jnp.asarray(part).ndim else None

        try:
            jax.eval_shape(traced, state, tuple(self.arguments))
        except (TypeError, ValueError, IndexError) as error:
            raise InputError(
                f"the statistics cannot be worked out for a state of shape {state.shape}: "
                f"{str(error).splitlines()[0]} Write them with jax.numpy, and with jnp.where in "
                "place of `if`. The data's first axis counts the observations."
            ) from error
        names = [
            name if size is None else f"{name}.{k}"
            for name, size in shapes.items()
            for k in range(1 if size is None else size)
        ]
        if not names:
            raise InputError("the function returns no statistics")
        return tuple(names)

    def decode(self, data: Any, draws: Sequence[np.ndarray]) -> Any:
        """Rows of codes, in the form of the data."""
        if isinstance(data, pd.DataFrame):
            return answers.decoded(np.array(draws), self.values, data)
        return np.array(self.values)[np.array(draws)].reshape(-1, *np.atleast_2d(data).shape[1:])
