"""The compiled algebra against dense linear algebra."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from spc.decoders.edges import chain, kalman


def matrix(five):
    return np.array([[five[2], five[3]], [five[3], five[4]]])


@given(st.integers(0, 10**6), st.sampled_from([kalman.NOTHING, kalman.KINK, kalman.JUMP]))
def test_beliefs_and_messages_agree_with_gaussian_conditioning(seed, event):
    rng = np.random.default_rng(seed)
    belief = (rng.normal(), rng.normal(), 2.0, rng.uniform(-1, 1), 1.0)
    by = kalman.move(5.0, event, rng.uniform(0, 5), rng.uniform(0.01, 1, 4))
    height, variance = 3 * rng.normal(), rng.uniform(0.1, 2)
    reads = np.array([1, by[0]])
    spread = reads @ matrix(belief) @ reads + by[2] + variance
    gain = (matrix(belief) @ reads)[0] / spread
    message = kalman.pass_back((height / variance, 0.0, 1 / variance, 0.0, 0.0), by)
    mean, doubt, _, _ = kalman.meet(belief, message)
    assert mean == pytest.approx(belief[0] + gain * (height - reads @ belief[:2]))
    assert doubt == pytest.approx(belief[2] - gain**2 * spread)
    _, _, fit, determinant = kalman.meet(
        kalman.predict(belief, by), (height / variance, 0.0, 1 / variance, 0.0, 0.0)
    )
    expected = multivariate_normal(reads @ belief[:2], spread).logpdf(height)
    assert fit - np.log(determinant) / 2 + multivariate_normal(0, variance).logpdf(height) == pytest.approx(
        expected
    )


@given(st.integers(0, 10**6))
def test_the_chain_sums_over_every_path(seed):
    table, columns = 3 * np.random.default_rng(seed).normal(size=(3, 6)), np.array([0, 1, 4])
    apart = np.abs(np.subtract.outer(np.arange(6), np.arange(6)))
    decays = np.exp(-1 / (0.3 + 0.5 * np.diff(columns)))
    moves = [0.98 * (1 - decay) / (1 + decay) * decay**apart + 0.02 / 6 for decay in decays]
    paths = np.einsum("a,b,c,ab,bc->abc", *np.exp(table), *moves) / 6
    cover, evidence = chain.posterior(table, columns, (0.5,))
    assert evidence == pytest.approx(np.log(paths.sum()))
    np.testing.assert_allclose(cover[1], 1 - np.cumsum(paths.sum(axis=(0, 2))) / paths.sum(), atol=1e-9)
