"""python -m training.errors PHOTOS: fit spc's error model to simulated captures. It needs no torch."""

import json
import random
import sys
from functools import cache, partial

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.optimize import minimize

import drivers
import spc
from benchmarks.sweep import scenes as lab_scenes
from spc._support.parallel import run_each
from spc.core.psf import kernel_of
from spc.decoders.imaging import error_model, general, l1, tv
from spc.decoders.imaging.problem import Problem
from spc.decoders.imaging.uncertainty import Uncertainty
from training import targets
from training.crops import Crops

_PHOTOGRAPHS, _COARSE_BASES, _PUPILS = range(6000, 8400), range(8400, 9600), range(9600, 10_200)
"""Seeds for three cases that are common in labs and rare among the others."""
_LARGE = range(10_200, 12_600)
"""Seeds for frames of 96 pixels a side and more, which take too long to be common among the others."""
_SIDES = {24: 8, 32: 40, 40: 8, 48: 14, 64: 18, 96: 4, 128: 6, 192: 1, 256: 1}
"""In percent."""
_UNITS, _NETWORKS, _DECAY, _STEPS = 40, 12, 1.0, 500

# scikit-image's photographs are for scoring.
_TARGETS = [scene for scene in lab_scenes.SCENES if scene is not lab_scenes.photograph]
_crops = cache(Crops)


def _scene(photos, side, rng):
    kind = rng.random()
    if kind < 0.4:
        return lab_scenes.through_lens(
            rng.choice(_TARGETS)(side, rng), rng.choice([0, 0.3, rng.uniform(0, 1.2)])
        )
    if kind < 0.46:
        return rng.choice([targets.bars, targets.stars, targets.beam, targets.speckle])(side, rng)
    # A wide view that is shrunk has more detail in each pixel than a close one.
    while (crop := _crops(photos).one(min(side * rng.choice([1, 1, 4]), 256))) is None:
        pass
    return cv2.resize(crop.astype(float), (side, side), interpolation=cv2.INTER_AREA).clip(0, 1)


def _photograph(photos, side, rng):
    """Shrunk to be as sharp as its pixels allow."""
    whole = _crops(photos).photos[rng.integers(len(_crops(photos).photos))] / 255
    image = cv2.resize(np.rot90(whole, rng.integers(4)), (side, side), interpolation=cv2.INTER_AREA)
    return gaussian_filter(image, rng.choice([0, 0.4]))


def _coarse_basis(seen, noise, rng):
    """All the rows of a grid that is two or four times coarser, which see nothing inside its cells."""
    rig = drivers.MockRig(seen, seed=int(rng.integers(1 << 30)), bench={"read_noise": noise, "white": 1})
    side = 1 << (len(seen) - 1).bit_length()
    return spc.capture(
        rig, spc.plans.Hadamard(min(side**2 // rng.choice([4, 4, 4, 16]), seen.size), "sequency")
    )


def _pupil(seen, noise, rng):
    """Laser speckle, which holds nothing finer than its aperture passes."""
    frequencies, count = np.fft.fftfreq(len(seen)), round(rng.uniform(0.3, 1) * seen.size)
    aperture = np.hypot.outer(frequencies, frequencies) < rng.uniform(0.1, 0.3)
    masks = np.abs(np.fft.ifft2(aperture * np.exp(2j * np.pi * rng.random((count, *seen.shape))))) ** 2
    masks /= 2 * masks.mean()
    return spc.from_arrays(masks, np.tensordot(masks, seen) + noise * rng.normal(size=count))


def _recording(seen, noise, rng):
    side, plans = len(seen), spc.plans
    share = rng.choice(
        [0.25, 1.0, np.exp(rng.uniform(np.log(0.1), 0)), np.exp(rng.uniform(-4.6, 0))], p=[0.1, 0.1, 0.5, 0.3]
    )
    count = max(round(share * seen.size), 64)
    rig = drivers.MockRig(seen, seed=int(rng.integers(1 << 30)), bench={"read_noise": noise, "white": 1})
    kinds = (
        ["auto"] * 4
        + ["sequency", "scrambled"] * 3
        + ["cake-cutting", "multilevel", "unpaired", "raster", "raster"]
    )
    kinds += ["fourier", "fourier", "rademacher", "cyclic"] * (side <= 64) + [
        "speckle",
        "speckle",
        "random",
    ] * (side <= 40)
    match kind := str(rng.choice(kinds)):
        case "auto":
            return spc.capture(rig, plans.Auto(max(count, 150)))
        case "unpaired":
            return spc.capture(
                rig, plans.Hadamard(count, str(rng.choice(["sequency", "multilevel"])), pairs=False)
            )
        case "raster":
            rig = drivers.MockRig(seen, noise * 2 / side, int(rng.integers(1 << 30)))
            return spc.capture(rig, plans.Raster(count if rng.random() < 0.25 else seen.size))
        case "cyclic":
            return spc.capture(rig, plans.Cyclic("100%"))
        case "fourier" | "rademacher":
            return spc.capture(rig, getattr(plans, kind.title())(count))
        case "speckle":
            count, grain = max(count, rng.choice([0, seen.size])), rng.uniform(0.4, 1.5)
            masks = np.square(
                gaussian_filter(rng.normal(size=(2, count, side, side)), grain, axes=(2, 3))
            ).sum(0)
            masks /= 2 * masks.mean()
        case "random":
            masks = rng.random((count, side, side)) < rng.choice([0.1, 0.5, 0.5])
        case _:
            return spc.capture(rig, plans.Hadamard(count, kind))
    return spc.from_arrays(masks, np.tensordot(masks, seen) + noise * rng.normal(size=count))


def decoded(photos, seed):
    """The uncertainty of a general decoder's picture of a random capture, and the scene; or None."""
    random.seed(seed)
    rng = np.random.default_rng([seed, 1])
    side = int(rng.choice(list(_SIDES), p=np.array([*_SIDES.values()]) / 100))
    side = min(side, 40) if seed in _PUPILS else side
    side = int(rng.choice([96, 96, 128, 128, 128, 128, 192, 256])) if seed in _LARGE else side
    dark, bright = rng.choice([(0, 1), (0.1, 0.9), (0.4, 0.8)])
    scene = dark + (bright - dark) * (_photograph if seed in _PHOTOGRAPHS else _scene)(photos, side, rng)
    blur = rng.uniform(0.5, 2.5) * (rng.random() < 0.1)
    noise = side / 32 * np.exp(rng.uniform(-4.5, 1)) * (rng.random() < 0.92)
    try:
        record = _coarse_basis if seed in _COARSE_BASES else _pupil if seed in _PUPILS else _recording
        measurements = spc.measure(record(gaussian_filter(scene, blur), noise, rng))
    except spc.SpcError:
        return None
    if measurements.verdict == "empty" or not np.ptp(scene):
        return None
    decoder = rng.choice([general, tv, l1], p=[0.72, 0.22, 0.06])
    uncertainty = decoder.decode(measurements.through(kernel_of(blur, scene.shape))).uncertainty
    return (uncertainty, scene) if isinstance(uncertainty, Uncertainty) else None


def example(uncertainty, scene):
    """The model's inputs, and the logarithm of the factor that it should give; or None."""
    problem = Problem(uncertainty.measurements, local=True)
    _, signs, coarse = next(uncertainty.examined(problem))
    true = np.var(uncertainty.image - scene) / problem.unit[0] ** 2
    if signs is None or not signs.first_guess or true < 1e-12:
        return None
    return *signs.inputs, np.log(max(true - coarse, true / 4) / signs.first_guess)


def _simulated(photos, seed):
    return (found := decoded(photos, seed)) and example(*found)


def fitted(examples):
    """The mean of a few networks, as one."""
    inputs, wanted = examples[:, :-1], examples[:, -1]
    low, high = np.quantile(inputs, [0.002, 0.998], axis=0)
    inputs = inputs.clip(low, high)
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0)
    members = [_member((inputs - mean) / spread, wanted, seed) for seed in range(_NETWORKS)]
    hidden, biases, output = (np.concatenate(each, axis=-1) for each in zip(*members, strict=True))
    hidden = hidden / spread[:, None]
    return error_model.Network(low, high, hidden, biases - mean @ hidden, output / _NETWORKS)


def _member(inputs, wanted, seed):
    """By L-BFGS on Cauchy's loss, as a few errors are far from what any sign suggests."""

    def unpacked(point):
        table = point.reshape(-1, _UNITS)
        return table[:-2], table[-2], table[-1]

    def loss(point):
        hidden, biases, output = unpacked(point)
        active = np.tanh(inputs @ hidden + biases)
        misses = active @ output - wanted
        costs, pulls = np.log1p(misses**2) / 2, misses / (1 + misses**2)
        inner = np.outer(pulls, output) * (1 - active**2)
        gradient = np.vstack([inputs.T @ inner, inner.sum(axis=0), pulls @ active]).ravel()
        return costs.sum() + _DECAY * point @ point, gradient + 2 * _DECAY * point

    start = np.random.default_rng(seed).normal(0, 0.2, (inputs.shape[1] + 2) * _UNITS)
    return unpacked(minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": _STEPS}).x)


def save(network):
    weights = {name: np.round(each, 4).tolist() for name, each in network._asdict().items()}
    error_model.WEIGHTS.write_text(json.dumps(weights) + "\n", "utf-8")


def main(photos):
    found = run_each(partial(_simulated, photos), range(_LARGE.stop))
    save(fitted(np.array([each for each in found if each])))


if __name__ == "__main__":
    main(*sys.argv[1:])
