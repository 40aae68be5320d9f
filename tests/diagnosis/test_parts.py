"""The statistics under the tests, against brute force."""

from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.fft import dctn
from scipy.stats import multivariate_normal, norm

from spc import plans
from spc.core.evidence import excess_nats
from spc.core.patterns import Bits
from spc.decoders.cosines import responses
from spc.decoders.edges import shading
from spc.reconstruction.judge.paths import cheapest_path
from spc.reconstruction.judge.regression import Regression


@given(st.integers(0, 9999))
def test_the_cheapest_path_is_the_cheapest_of_all(seed):
    costs = 3 * np.random.default_rng(seed).normal(size=(3, 6))

    def total(path):
        return costs[path, range(6)].sum() + 2 * np.count_nonzero(np.diff(path)) + (path[0] != 0)

    assert np.isclose(
        total(cheapest_path(costs, 2, head_start=1)), min(map(total, product(range(3), repeat=6)))
    )


def regression(random, count=60, terms=6, tail=30):
    columns = np.column_stack([np.ones(count), random.normal(size=(count, terms))])
    return Regression(columns, 1, np.ones((count, 1)), tail, 1e-3)


def test_predictions_are_those_of_a_fit_without_the_reading():
    random = np.random.default_rng(0)
    model, usable = regression(random), np.arange(60) != 7
    values = 3 + model.columns.sum(axis=1) + 0.01 * random.normal(size=60)
    values[20] += 5
    fit = model.fit(values, usable)
    for held in (0, 7, 20, 59):
        others = usable & ~np.isin(np.arange(60), [held, 20])
        plain = model.columns[held] @ np.linalg.lstsq(model.columns[others], values[others])[0]
        assert abs(fit.predicted[held] - plain) < 0.002
    assert np.flatnonzero(np.abs(fit.scores) > 5).tolist() == [20]


def test_the_evidence_is_the_gaussian_marginal_likelihood():
    random = np.random.default_rng(1)
    model = regression(random, tail=1e4)
    values = model.columns[:, 1:] @ random.normal(size=6) / 10 + 0.01 * random.normal(size=60)
    fit = model.fit(values, np.ones(60, bool))
    prior = np.append(100, np.full(6, np.mean(fit.coefficients[1:] ** 2)))
    covariance = model.columns * prior @ model.columns.T + np.diag(fit.variance)
    assert abs(fit.evidence - multivariate_normal(cov=covariance).logpdf(values)) < 0.5


def test_noise_rarely_gives_evidence():
    random, usable = np.random.default_rng(0), np.ones(200, bool)
    model = regression(random, 200, 32)
    nothing = Regression(model.columns[:, :1], 1, model.terms, 30, 1e-3)
    leads = [
        model.fit(each, usable).evidence - nothing.fit(each, usable).evidence
        for each in random.normal(size=(150, 200))
    ]
    assert np.mean(np.greater(leads, 3)) < np.exp(-3)


def test_responses_are_cosine_coefficients_of_the_patterns():
    for plan in (plans.Rademacher(64), plans.Columns(64), plans.Hadamard(64), plans.Raster(20)):
        stack = next(plan.run((8, 8)))
        coefficients = dctn(stack.matrix().reshape(-1, 8, 8).astype(float), axes=(1, 2), norm="ortho")
        np.testing.assert_allclose(responses(stack, 4), coefficients[:, :2, :2].reshape(-1, 4), atol=1e-4)


@given(st.integers(2, 70), st.sampled_from(["mask", "pair"]))
def test_responses_of_whole_frame_bits_are_right_at_any_width(width, coding):
    stack = Bits.from_masks(np.random.default_rng(width).random((5, width, width)) < 0.5, coding)
    coefficients = dctn(stack.matrix().reshape(5, width, width).astype(float), axes=(1, 2), norm="ortho")
    np.testing.assert_allclose(responses(stack, 4), coefficients[:, :2, :2].reshape(-1, 4), atol=1e-3)


@given(st.floats(1, 30), st.integers(1, 60), st.integers(2, 200))
def test_excess_nats_are_a_ratio_of_gaussian_likelihoods(ratio, freedom, rival_freedom):
    large, small = np.full(freedom, np.sqrt(ratio)), np.ones(rival_freedom)
    both = np.append(large, small)
    apart = sum(norm.logpdf(each, scale=each[0]).sum() for each in (large, small))
    together = norm.logpdf(both, scale=np.sqrt(np.mean(both**2))).sum()
    assert np.isclose(excess_nats(ratio, freedom, rival_freedom), apart - together, atol=1e-9)
    known = norm.logpdf(large, scale=large[0]).sum() - norm.logpdf(large).sum()
    assert np.isclose(excess_nats(ratio, freedom), known, atol=1e-9)


def test_a_transposed_beam_lights_the_transposed_frame():
    beam = np.random.default_rng(0).normal(0, 0.2, shading.BEAM_TERMS)
    np.testing.assert_allclose(
        shading.beam_light(shading.transposed(beam), (7, 5)), shading.beam_light(beam, (5, 7)).T
    )
