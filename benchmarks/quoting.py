"""How often a region's 95 % interval covers the truth.

`python -m benchmarks.quoting tower.npz` compares a real lidar's depth with that after Gaussian blurs.
"""

import itertools
import sys

import numpy as np
from scipy.ndimage import gaussian_filter

import spc
from benchmarks.blur import drawn
from benchmarks.harness import figure
from drivers import MockRig

PLANS = {
    "Auto": lambda seed: spc.plans.Auto(1600, seed=seed),
    "scrambled": lambda seed: spc.plans.Hadamard(800, "scrambled", seed),
    "sequency": lambda seed: spc.plans.Hadamard(800, "sequency"),
    "complete": lambda seed: spc.plans.Hadamard(4096, "scrambled", seed),
}
ROWS, COLUMNS = np.indices((64, 64))
BEAM = np.exp(-((ROWS - 30) ** 2 + (COLUMNS - 34) ** 2) / 1500)


def decoded(scene, plan, noise, seed):
    rig = MockRig(scene, seed=seed, bench={"white": 1, "read_noise": noise})
    return spc.reconstruct(spc.capture(rig, plan(seed)))


def scores(result, truth, rng):
    """The errors of eight discs' means, over their stated errors."""
    for row, column, radius in rng.uniform([10, 10, 2], [54, 54, 14], (8, 3)):
        disc = np.hypot(ROWS - row, COLUMNS - column) < radius
        value, error = result.mean(disc)
        yield (value - truth[disc & np.isfinite(result.image)].mean()) / error


def coverage(plan, seed):
    """The scores of pictures, and of the same scenes' transmission in a beam."""
    rng, plain, ratios = np.random.default_rng(seed), [], []
    for number, (scene, noise) in enumerate(zip(drawn(seed), itertools.cycle([0.3, 1, 3]))):
        plain += scores(decoded(scene, plan, noise, seed + number), scene, rng)
        blank = decoded(BEAM, plan, noise, seed + number + 100)
        rig = MockRig(BEAM * scene, seed=seed + number, bench={"white": 1, "read_noise": noise})
        ratios += scores(spc.reconstruct(spc.capture(rig, plan(seed + number)), reference=blank), scene, rng)
    return np.array([plain, ratios])


def depth_misses(file, seed):
    """How far unseen photons are from the depth, in bins and at most 3: for spc, then for each blur."""
    with np.load(file) as photons:
        pixels, times = photons["pixel"], photons["picoseconds"].astype(float)
    given, gate = np.random.default_rng(seed).random(len(times)) < 0.5, (5.2e6, 5.26e6)
    kept = ~given & (gate[0] < times) & (times < gate[1])
    counts, middles = spc.histograms(pixels[given], times[given], 160 * 160, 32, gate)
    cubes = [spc.reconstruct(spc.from_arrays("raster", counts, (160, 160))).image]
    for width, duration in itertools.product((0.4, 0.5, 0.6, 0.7, 1, 2), (0, 0.5, 1)):
        cubes.append(gaussian_filter(1.0 * counts.reshape(160, 160, 32), (width, width, duration)))
    depths = [spc.Result(cube, "own", times=tuple(middles)).arrival.ravel()[pixels[kept]] for cube in cubes]
    return np.fmin(np.abs(depths - times[kept]) / (middles[1] - middles[0]), 3).mean(axis=1)


def run():
    for name, plan in PLANS.items():
        plain, ratios = np.mean(np.abs(np.hstack([coverage(plan, seed) for seed in (900, 950)])) < 1.96, 1)
        yield figure(f"Regions covered, {name}", 100 * plain, " %", f"transmission {ratios:.0%}")


if __name__ == "__main__":
    ours, *blurs = np.mean([depth_misses(sys.argv[1], seed) for seed in range(10, 14)], axis=0)
    print(f"An unseen photon misses the depth by {ours:.3f} bins; after the best blur, {min(blurs):.3f}")
