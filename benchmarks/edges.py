"""Edges through a lens and objects, against total variation; bands on flawed benches; photographs."""

import time

import numpy as np
from skimage import data, transform

import spc
from benchmarks.harness import Row, figure
from calibration import calibrate
from drivers import MockRig
from drivers.mock import noisy_mock
from spc.plans import Bisect, Columns, Hadamard, Rademacher, Raster, Track

SHAPE, LEVELS, EXPOSURES = (256, 256), (0.2, 0.9), 512
SEEDS = range(9000, 9012)
SCENES = "smooth", "subpixel", "blurred", "shaded", "walk", "knife", "disc"
BENCH_SCENES = (*spc.scenes.FAMILIES, "subpixel", "walk")
BENCH_PLANS = Track(512), Columns(512), Bisect(512), Raster(1024), Hadamard(256)


def run():
    for noise in 1, 10:
        for name in SCENES:
            yield from against_tv(name, noise)
    for bench, calibrated in (
        ("ideal", False),
        ("lab", False),
        ("lab", True),
        ("harsh", False),
        ("harsh", True),
    ):
        yield from bands(bench, calibrated)
    yield from photographs()


def timed(recording, method="auto"):
    """CPU seconds, and the result."""
    start = time.process_time()
    result = spc.reconstruct(recording, method)
    return time.process_time() - start, result


def covered(result, truth):
    """A result without a band covers nothing."""
    return 0.0 if result.band is None else np.mean((result.band[0] <= truth) & (truth <= result.band[1]))


def band_row(work, shares):
    return Row(work, f"{np.mean(shares):.1%}")


def against_tv(name, noise):
    scenes = [spc.scenes.family(name, SHAPE, seed, levels=LEVELS) for seed in SEEDS]

    def captured(plan):
        pairs = zip(scenes, SEEDS, strict=True)
        return [spc.capture(noisy_mock(scene, "exposure", noise, seed), plan) for scene, seed in pairs]

    def mse(results):
        return np.mean([(result.image - scene) ** 2 for result, scene in zip(results, scenes, strict=True)])

    recordings = {"pairs": captured(Rademacher(EXPOSURES // 2))}
    if name not in spc.scenes.OBJECTS:
        recordings["Track"] = captured(Track(EXPOSURES))
    reference = mse([spc.reconstruct(recording, "tv") for recording in recordings["pairs"]])
    for plan, runs in recordings.items():
        spc.reconstruct(runs[0])
        seconds, results = zip(*map(timed, runs), strict=True)
        work = f"{name}, noise {noise}, {plan}"
        yield figure(f"{work}: gain on tv", reference / mse(results), "x", f"tv's MSE {reference:.2g}")
        yield figure(f"{work}: slowest decode", max(seconds), " s")
        if name in spc.scenes.OBJECTS:
            continue
        truths = [spc.scenes.boundary(name, SHAPE, seed) for seed in SEEDS]
        yield band_row(f"{work}: band", [*map(covered, results, truths)])
        if name == "knife" and noise == 1:
            misses = np.subtract([result.boundary for result in results], truths)
            yield figure(f"{work}: position, rms", np.sqrt(np.mean(misses**2)), " pixels")
            yield figure(f"{work}: worst width", max(50 * abs(each.edge_width - 2) for each in results), " %")


def bands(bench, calibrated):
    noise, flaws = 0.05 * (bench == "ideal"), {"preset": bench, "white": 1}
    white = MockRig(np.ones(SHAPE), noise, 1, flaws)
    calibration = calibrate(white, white.stage) if calibrated else None
    for plan in BENCH_PLANS:
        shares = []
        for name, seed in zip(BENCH_SCENES * 2, SEEDS, strict=True):
            rig = MockRig(spc.scenes.family(name, SHAPE, seed, True, LEVELS), noise, seed, flaws)
            result = spc.reconstruct(spc.capture(rig, plan, calibration=calibration), "boundary")
            shares.append(covered(result, spc.scenes.boundary(name, SHAPE, seed, True)))
        yield band_row(f"band, {bench}{', calibrated' * calibrated}, {plan.kind}", shares)


def photographs():
    for side, plan in (
        (256, Hadamard(256)),
        (256, Hadamard(6500)),
        (256, Columns(4000)),
        (1024, Hadamard(100_000)),
    ):
        scene = transform.resize(data.camera() / 255, (side, side))
        recording = spc.capture(noisy_mock(scene, "exposure", 0.1, 0), plan)
        auto, learned = (min(timed(recording, method)[0] for _ in range(2)) for method in ("auto", "learned"))
        work = f"auto over learned, {side}x{side} photograph, {plan.budget} {plan.kind}"
        yield figure(work, auto / learned, "x", f"{auto:.1f} s")
