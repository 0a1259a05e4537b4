import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.extend.random import threefry2x32_p
from scipy.stats import chisquare

from jaxmle.sampling.bits import Bits, below, threefry, uniform

EXTREMES = np.array([0, 1, 2**31 - 1, 2**31, 2**32 - 1], np.uint32)


def test_threefry_with_20_rounds_is_the_generator_of_jax():
    key, left, right = np.random.default_rng(0).integers(2**32, size=(3, 64), dtype=np.uint32)
    ours = jax.jit(threefry, static_argnums=3)(key[:2], left, right, 20)
    np.testing.assert_array_equal(ours, threefry2x32_p.bind(key[0], key[1], left, right))


@pytest.fixture(scope="module")
def words():
    """Shaped (streams, blocks, words)."""

    def stream(bits):
        return jax.lax.scan(lambda bits, _: (bits.advanced(), bits.words()), bits, length=64)[1]

    return np.asarray(jax.jit(jax.vmap(stream))(Bits.seeded(jax.random.key(0), (64,))))


@pytest.mark.parametrize("axis", [0, 1, 2], ids=["streams", "blocks", "words"])
@pytest.mark.parametrize("shift", [0, 14, 28])
def test_neighbouring_words_are_uniform_and_independent(words, axis, shift):
    digits = np.moveaxis(words >> shift & 15, axis, 0)
    counts = np.bincount((16 * digits[0::2] + digits[1::2]).ravel(), minlength=256)
    assert chisquare(counts).pvalue > 1e-4


@pytest.mark.parametrize("x64", [False, True])
@pytest.mark.parametrize("bound", [0, 1, 7, 123_456_789, 2**31 - 1])
def test_below_scales_a_word_to_the_bound(words, bound, x64):
    words = np.concatenate([EXTREMES, words[0].ravel()])
    with jax.enable_x64(x64):
        assert below(jnp.asarray(words), bound).tolist() == [int(w) * bound >> 32 for w in words]


def test_uniform_is_never_zero_and_is_fine_near_it():
    values = np.asarray(uniform(jnp.asarray(EXTREMES)))
    assert 0 < values[0] < 1e-9
    assert values.max() <= 1
    np.testing.assert_allclose(values, EXTREMES / 2**32, atol=1e-7)
