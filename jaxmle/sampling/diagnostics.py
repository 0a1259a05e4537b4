"""How much a sample from Markov chains is worth."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax


def variance_of_mean(series: Array) -> Array:
    """The variance of the overall mean of each column of `series` (chains, draws, columns).

    This is Geyer's (1992) initial positive sequence. Deviations are from the mean of all chains,
    so chains that disagree count as one long correlation.
    """
    chains, draws, _ = series.shape
    spectrum = jnp.fft.rfft(jnp.moveaxis(series - series.mean((0, 1)), 2, 0), 2 * draws)
    power = (spectrum.real**2 + spectrum.imag**2).mean(1)
    lagged = jnp.fft.irfft(power)[:, : draws - draws % 2] / draws
    pairs = lagged[:, 0::2] + lagged[:, 1::2]
    lag = lax.broadcasted_iota(jnp.int32, pairs.shape, 1)
    end = jnp.where(pairs <= 0, lag, draws).min(1, keepdims=True)
    total = 2 * jnp.where(lag < end, pairs, 0).sum(1) - lagged[:, 0]
    return jnp.maximum(total, lagged[:, 0] / 4) / (chains * draws)


def covariance_of_mean(series: Array) -> Array:
    """The same as a matrix, with the correlations of the means of quarter chains."""
    chains, draws, columns = series.shape
    means = series[:, : draws - draws % 4].reshape(4 * chains, -1, columns).mean(1)
    means -= means.mean(0)
    length = jnp.linalg.norm(means, axis=0)
    scaled = means * jnp.sqrt(variance_of_mean(series)) / jnp.where(length > 0, length, 1)
    return scaled.T @ scaled


def varies(series: np.ndarray) -> np.ndarray:
    """Whether each column of `series` changes by more than the rounding of a running sum."""
    values = np.ascontiguousarray(series.reshape(-1, series.shape[-1]).T)
    low, high = values.min(1), values.max(1)
    return high - low > 1e-10 * np.maximum(high, -low) + 1e-11


def _halves(series: np.ndarray) -> np.ndarray:
    """Each chain as two, so that a trend shows as disagreement: (columns, chains, draws)."""
    half = series.shape[1] // 2
    halves = np.concatenate([series[:, :half], series[:, -half:]])
    return np.ascontiguousarray(np.moveaxis(halves, 2, 0), float)


def effective_size(series: np.ndarray) -> np.ndarray:
    """How many independent draws would give each column's mean as well. NaN if it is constant.

    This is the estimator of Vehtari et al. (2021) on the host, for (chains, draws, columns).

    >>> noise = np.random.default_rng(0).normal(size=(4, 1000, 1))
    >>> round(float(effective_size(noise.repeat(5, axis=1))[0]), -3)
    4000.0
    """
    result, varying = np.full(series.shape[-1], np.nan), varies(series)
    halves = _halves(series[..., varying])
    _, chains, draws = halves.shape
    means = halves.mean(2, keepdims=True)
    spectrum = np.fft.rfft(halves - means, 2 * draws)
    power = (spectrum.real**2 + spectrum.imag**2).mean(1)
    lagged = np.fft.irfft(power)[:, : draws - draws % 2] / draws
    within = lagged[:, :1] * draws / (draws - 1)
    correlation = 1 - (within - lagged) / (lagged[:, :1] + means.var(1, ddof=1))
    correlation[:, 0] = 1
    pairs = np.minimum.accumulate(correlation[:, 0::2] + correlation[:, 1::2], axis=1)
    time = 2 * np.maximum(pairs, 0).sum(1) - 1
    result[varying] = chains * draws / np.maximum(time, 1 / np.log10(chains * draws))
    return result


def memory_of(series: np.ndarray, span: float) -> float:
    """The steps that one effective draw of the slowest column took, in chains `span` steps long."""
    chains, draws, _ = series.shape
    sizes = effective_size(series)
    return chains * span / np.min(sizes, initial=chains * draws, where=sizes > 0)


def r_hat(series: np.ndarray) -> np.ndarray:
    """The rank-normalised split R-hat of each column (Vehtari et al. 2021). NaN if it is constant.

    It is near 1 if the chains agree in both location and spread.
    """
    from scipy.special import ndtri
    from scipy.stats import rankdata

    def of_ranks(halves: np.ndarray) -> np.ndarray:
        _, chains, draws = halves.shape
        ranks = rankdata(halves.reshape(-1, chains * draws), axis=1).reshape(halves.shape)
        scores = ndtri((ranks - 3 / 8) / (chains * draws + 1 / 4))
        between, within = scores.mean(2).var(1, ddof=1), scores.var(2, ddof=1).mean(1)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.sqrt(between / within + (draws - 1) / draws)

    halves = _halves(series)
    spread = np.abs(halves - np.median(halves, (1, 2), keepdims=True))
    return np.where(varies(series), np.fmax(of_ranks(halves), of_ranks(spread)), np.nan)
