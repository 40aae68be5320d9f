"""One model of a reading, for our plans and for users' own."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pytest

import spc
from calibration import calibrate
from drivers import MockRig
from spc import plans
from spc.core.patterns import Bits, Boxes
from spc.decoders.imaging import tv
from tests.diagnosis.cases import error, kinds, photo

SCENE = photo((32, 32), 2)
MASKS = np.random.default_rng(0).random((1500, 32, 32)) < 0.5
PLANS = [plans.Hadamard(700), plans.Hadamard(700, "sequency"), plans.Rademacher(700), plans.Given(MASKS)]
BENCHES = {
    "ideal": (0.05, {}, {}),
    "lab": (0, {"preset": "lab"}, {"read_noise": 0, "electrons": None, "adc_step": 0}),
    "shot": (0, {"electrons": 1e5}, {"electrons": None}),
}


# Without a calibration, the lab detector's slowness counts as noise. With one, the noise of each mirror
# counts as shot noise unless pairs refute that.
@pytest.mark.parametrize(
    ("plan", "name", "calibrated"),
    [
        (plan, name, calibrated)
        for plan, name, calibrated in product(PLANS, BENCHES, [False, True])
        if (name, calibrated) != ("lab", False) and (name, calibrated, plan.kind) != ("ideal", True, "given")
    ],
)
def test_residuals_over_sigma_have_a_spread_of_one(plan, name, calibrated):
    noise, bench, quiet = BENCHES[name]
    rig = MockRig(SCENE, noise, 1, bench)
    recording = spc.capture(rig, plan, calibration=calibrate(rig, rig.stage) if calibrated else None)
    without_noise = MockRig(SCENE, bench=bench | quiet)
    shown = [
        spc.core.rig.read(without_noise, block.patterns, span.start) for block, span in recording.spans()
    ]
    noisy, exact = spc.measure(recording), spc.measure(replace(recording, raw=spc.Readings.join(shown)))
    assert noisy.sigma.shape == noisy.values.shape == exact.values.shape
    assert 0.8 < np.std((noisy.values - exact.values) / noisy.sigma) < 1.25


@pytest.mark.parametrize("plan", [*PLANS, plans.Raster(99), plans.Columns(99)])
def test_the_operator_gives_the_values_and_has_an_adjoint(plan):
    scene = np.dstack([SCENE, SCENE.T])
    measurements = spc.measure(spc.capture(MockRig(scene), plan))
    np.testing.assert_allclose(measurements.operator @ scene.reshape(-1, 2), measurements.values, atol=1e-9)
    values = measurements.values[:, 0]
    assert np.isclose((measurements.operator.T @ values) @ SCENE.ravel(), values @ values)


def test_decoders_weigh_values_by_their_noise():
    twice = spc.measure(spc.capture(MockRig(SCENE), plans.Given(np.tile(MASKS[:500], (2, 1, 1)), pairs=True)))
    sigma = np.repeat([0.05, 5], 500)[:, None]
    noisy = replace(twice, values=twice.values + sigma * np.random.default_rng(1).normal(size=sigma.shape))
    told, untold = (error(tv.decode(replace(noisy, noise=each)).image, SCENE) for each in (sigma, None))
    assert told < 0.7 * untold


@dataclass
class Listed(plans.Plan):
    budget: int
    weight: float = 1.0

    def run(self, shape):
        yield from self.stacks


def listed(*stacks, **settings):
    plan = Listed(sum(map(len, stacks)), **settings)
    plan.stacks = stacks
    return plan


def test_mixed_kinds_of_pattern_are_judged():
    rows = next(plans.Hadamard(200).run((32, 32)))
    plan = listed(rows, Bits.from_masks(MASKS[:200], "pair"), Boxes.at((32, 32), [0, 16], 0, 16, 32))
    result = spc.reconstruct(spc.capture(MockRig(SCENE, 0.01, bench={"lag": 3}), plan), "tv")
    assert kinds(result) == {"lag"} and error(result.image, SCENE) < 0.05


@pytest.mark.parametrize("dark", [0, 0.2])
def test_a_quadtree_is_not_clipped_and_a_setting_called_weight_is_only_that(dark):
    scene = np.full((32, 32), float(dark))
    scene[4:12, 18:22] = 1
    corners = [np.mgrid[0:32:side, 0:32:side] for side in (32, 16, 8, 4, 2)]
    plan = listed(
        *(Boxes.at((32, 32), *each, 32 // each.shape[1], 32 // each.shape[1]) for each in corners), weight=4
    )
    result = spc.reconstruct(spc.capture(MockRig(scene), plan), "linear")
    assert not result.findings
    np.testing.assert_allclose(result.image, scene, atol=1e-6)


@pytest.mark.parametrize("picture", [np.zeros((3, 3)), None, "text", np.full((32, 32), np.nan)])
def test_a_decoder_that_returns_no_picture_is_named(picture):
    with pytest.raises(spc.InputError, match="Method <lambda>"):
        spc.reconstruct(spc.capture(MockRig(SCENE), plans.Hadamard(20)), lambda measurements: picture)
