"""The statistics under the tests, against brute force."""

from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.fft import dctn

from spc import plans
from spc.reconstruction.diagnosis.fit import Model
from spc.reconstruction.diagnosis.modes import responses
from spc.reconstruction.diagnosis.paths import cheapest_path


@given(st.integers(0, 9999))
def test_the_cheapest_path_is_the_cheapest_of_all(seed):
    costs = 3 * np.random.default_rng(seed).normal(size=(3, 6))

    def total(path):
        return costs[path, range(6)].sum() + 2 * np.count_nonzero(np.diff(path)) + (path[0] != 0)

    assert np.isclose(
        total(cheapest_path(costs, 2, head_start=1)), min(map(total, product(range(3), repeat=6)))
    )


def test_predictions_are_those_of_a_fit_without_the_reading():
    random = np.random.default_rng(0)
    table = random.normal(size=(40, 5))
    values = 3 + table.sum(axis=1) + 0.1 * random.normal(size=40)
    used, terms = np.arange(40) != 7, np.column_stack([np.ones(40), table])
    predicted = Model(table, used).predict(values).values
    for held in (0, 7, 39):
        others = used & (np.arange(40) != held)
        assert np.isclose(predicted[held], terms[held] @ np.linalg.lstsq(terms[others], values[others])[0])


def test_noise_rarely_gives_evidence():
    random = np.random.default_rng(0)
    evidence = Model(random.normal(size=(200, 64)), np.ones(200, bool)).evidence(
        random.normal(size=(5000, 200))
    )
    assert np.mean(evidence > 5) < np.exp(-5)


def test_responses_are_cosine_coefficients_of_the_patterns():
    for plan in (plans.Rademacher(64), plans.Columns(64), plans.Hadamard(64)):
        stack = next(plan.run((8, 8)))
        coefficients = dctn(stack.matrix().reshape(-1, 8, 8).astype(float), axes=(1, 2)) / 4
        np.testing.assert_allclose(responses(stack, 4), coefficients[:, :2, :2].reshape(-1, 4), atol=1e-4)
