import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spc
from drivers import MockRig
from spc.core.patterns import merge
from spc.plans import Bisect, Columns, Hadamard, Rademacher, Raster, Track
from spc.reconstruction.measuring import assemble

shapes = st.tuples(st.integers(1, 40), st.integers(1, 40))


def patterns_of(plan, shape):
    (patterns,) = merge(plan.run(shape))
    return patterns


@pytest.mark.parametrize("budget", [1, 7, 100, 256])
@pytest.mark.parametrize("kind", [Raster, Columns, Rademacher, Hadamard, Bisect, Track])
def test_budgets_are_kept(kind, budget):
    rig = MockRig(spc.scenes.family("smooth", (16, 16)), noise=0.15)
    spent = spc.capture(rig, kind(budget)).measurements
    assert 0 < spent <= budget
    assert kind.adaptive or spent == budget


@given(shapes, st.floats(0, 1))
def test_a_raster_visits_distinct_pixels(shape, share):
    budget = max(round(share * shape[0] * shape[1]), 1)
    visits = patterns_of(Raster(budget), shape).masks().sum(axis=0)
    assert (visits.sum(), visits.max()) == (budget, 1)


def test_the_papers_lattice_is_32_by_32():
    boxes = patterns_of(Raster(1024), (1024, 1024)).boxes
    assert set(boxes[:, 0]) == set(boxes[:, 1]) == set(range(16, 1024, 32))


@given(shapes, st.integers(1, 200))
def test_columns_share_the_budget_evenly(shape, budget):
    _, counts = np.unique(patterns_of(Columns(budget), shape).origins[:, 1], return_counts=True)
    assert counts.sum() == budget
    assert np.ptp(counts) <= 1


@given(shapes, st.sampled_from([Raster, Columns, Rademacher]), st.integers(0, 99))
def test_values_are_dot_products_with_the_scene(shape, kind, seed):
    scene = np.random.default_rng(seed).normal(size=shape)
    measurements = assemble(spc.capture(MockRig(scene), kind(min(scene.size, 30))))
    np.testing.assert_allclose(
        measurements.values[:, 0], measurements.patterns[0].matrix() @ scene.ravel(), atol=1e-12
    )


def test_a_larger_budget_extends_the_same_patterns():
    assert patterns_of(Rademacher(200, seed=3), (9, 7))[:100] == patterns_of(Rademacher(100, seed=3), (9, 7))
    assert patterns_of(Rademacher(100, seed=4), (9, 7)) != patterns_of(Rademacher(100, seed=3), (9, 7))


def test_another_process_makes_the_same_patterns():
    code = "import spc; print(next(spc.plans.Rademacher(5, seed=3).run((9, 7))).bits.tobytes().hex())"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.strip() == patterns_of(Rademacher(5, seed=3), (9, 7)).bits.tobytes().hex()


@pytest.mark.parametrize(
    ("plan", "shape", "limit"),
    [
        (Raster(257), (16, 16), "at most 256"),
        (Columns(100, columns=17), (16, 16), "at most 16"),
        (Columns(7, columns=8), (16, 16), "at most 7"),
        (Rademacher(1_000_000), (1024, 1024), "limit of 8 GiB"),
    ],
)
def test_an_impossible_plan_is_refused_with_the_limit_and_leaves_no_folder(plan, shape, limit, tmp_path):
    with pytest.raises(spc.InputError, match=limit):
        spc.capture(MockRig(np.zeros(shape)), plan, tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("budget", [0, -3, 2.5, 10**12])
def test_a_meaningless_budget_is_refused(budget):
    with pytest.raises(ValueError, match="budget"):
        Raster(budget=budget)
