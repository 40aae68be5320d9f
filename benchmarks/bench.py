"""The simulated bench: its speed, how well calibration measures it, and what calibration gives back."""

from dataclasses import asdict

import numpy as np
from skimage import data, transform

import calibration
import spc
from benchmarks.harness import best_time, figure
from drivers import MockRig
from drivers.bench.optics import illumination
from drivers.bench.settings import PRESETS
from spc.acquisition import probes
from spc.core.rig import read
from spc.reconstruction.measuring import corrections

LAB = PRESETS["lab"]
NOISE_ALONE = {"electrons": LAB.electrons, "read_noise": LAB.read_noise}


def random_bench(rng):
    """Settings that range from better than the lab preset to worse than the harsh one."""
    return asdict(LAB) | {
        "falloff": rng.uniform(0, 0.6),
        "beam_centre": tuple(rng.uniform(-0.3, 0.3, 2)),
        "contrast": rng.uniform(300, 2000),
        "drift": rng.uniform(-0.05, 0.05),
        "ambient": rng.uniform(0, 5),
        "flicker": rng.uniform(0, 0.1),
        "electrons": 10 ** rng.uniform(6.3, 8),
        "settling": rng.uniform(0, 8e-4),
        "nonlinearity": rng.uniform(0, 0.1),
        "read_noise": rng.uniform(0.02, 0.3),
        "offset": rng.uniform(1, 20),
        "full_scale": rng.uniform(0.8, 2),
        "gain": rng.choice([-1, 1]) * 10 ** rng.uniform(-9, 3),
        "lag": int(rng.integers(9)),
    }


def recovery(benches):
    """The number of wrong lags, and the worst relative errors of dark level, noise and flat field."""
    wrong, errors = 0, []
    for seed in range(benches):
        rng = np.random.default_rng(1000 + seed)
        scene, bench = rng.uniform(size=rng.integers(16, 200, 2)), random_bench(rng)
        rig = MockRig(scene, seed=seed, bench=bench)
        found = calibration.calibrate(rig, rig.stage, ["white"])
        # The truth is the same 4 s of the warm-up, under 20 other seeds.
        others = (MockRig(scene, seed=10**6 + other, bench=bench) for other in range(20))
        dark = np.array([read(each, probes.all_off(scene.shape, 4224)).values[128:] for each in others])
        flat_error = np.sqrt(np.mean((found.flat - illumination(scene.shape, rig.bench.settings)) ** 2))
        wrong += found.lag != bench["lag"]
        errors.append([abs(found.dark / dark.mean() - 1), abs(found.noise / dark.std() - 1), flat_error])
    return wrong, *np.max(errors, axis=0)


def loss(scenes, plan):
    """Decibels of mean squared error that the calibrated lab preset loses to its random noise alone."""
    bench = MockRig(scenes[0], seed=99, bench="lab")
    found = calibration.calibrate(bench, bench.stage)
    errors = np.zeros(2)
    for seed, scene in enumerate(scenes):
        flawed = spc.capture(MockRig(scene, seed=seed, bench="lab"), plan, calibration=found)
        clean = spc.capture(MockRig(scene, seed=seed, bench=NOISE_ALONE), plan)
        errors += [np.mean((spc.reconstruct(each).image - scene) ** 2) for each in (flawed, clean)]
    return 10 * np.log10(errors[0] / errors[1])


def probe_mistakes(captures):
    """How often the probe before an adaptive plan gets the lag wrong, on rigs with and without one."""
    mistakes = 0
    for seed in range(captures):
        rng = np.random.default_rng(seed)
        levels = [(-1, 1), (0, 1), (0.9, 0.2)][seed % 3]
        scene = spc.scenes.family("kinked", (64, 64), seed, levels=levels)
        lag = int(rng.integers(1, 5)) * (seed % 2)
        bench = {"preset": rng.choice(list(PRESETS)), "lag": lag}
        rig = MockRig(scene, rng.uniform(0, 0.5), seed, bench)
        applied = corrections(spc.capture(rig, spc.plans.Bisect(int(rng.integers(250, 600)))))
        mistakes += lag != (applied.lag if applied else 0)
    return mistakes


def run():
    photographs = [
        transform.resize(image() / 255, (64, 64)) for image in (data.camera, data.coins, data.moon, data.page)
    ]
    rig = MockRig(photographs[0], bench="lab")
    for plan in (spc.plans.Rademacher(50_000), spc.plans.Hadamard(4096)):
        seconds, recording = best_time(lambda plan=plan: spc.capture(rig, plan))
        yield figure(f"Lab preset, 64x64 {plan.kind}", recording.exposures / seconds, " exposures/s")

    wrong, dark, noise, flat = recovery(benches=60)
    yield figure("Calibration of 60 random benches: wrong lags", wrong)
    yield figure("The same: worst dark level", 100 * dark, " %")
    yield figure("The same: worst noise", 100 * noise, " %")
    yield figure("The same: worst flat field, rms", 100 * flat, " %")
    yield figure("Lag probe, 300 uncalibrated adaptive captures: mistakes", probe_mistakes(300))

    families = [
        spc.scenes.family(name, (256, 256), seed, random_knots=True, levels=(0.2, 0.9))
        for name in spc.scenes.FAMILIES
        for seed in range(200, 250)
    ]
    for work, scenes, plan in (
        ("photographs, 25 % Hadamard", 3 * photographs, spc.plans.Hadamard(1024)),
        ("photographs, full Hadamard", 3 * photographs, spc.plans.Hadamard(4096)),
        ("photographs, full raster", 3 * photographs, spc.plans.Raster(4096)),
        ("boundaries, Columns", families, spc.plans.Columns(512)),
        ("boundaries, Bisect", families, spc.plans.Bisect(512)),
        ("boundaries, Track", families, spc.plans.Track(256)),
    ):
        yield figure(f"Calibrated lab preset against its noise alone: {work}", loss(scenes, plan), " dB")
