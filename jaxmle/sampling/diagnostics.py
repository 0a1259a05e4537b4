"""How much a sample from Markov chains is worth."""

import jax.numpy as jnp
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
