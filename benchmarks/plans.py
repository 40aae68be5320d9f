"""python -m benchmarks.plans set11|gains|curves|until PICTURES, or benches|edges|rounds.

Each prints a table of the section on plans in docs/benchmarks.md, and `curves` draws its figure.
"""

import sys
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
import skimage.data
from skimage.transform import resize

import calibration
import spc
from drivers import MockRig
from drivers.bench import optics
from drivers.bench.settings import PRESETS
from drivers.mock import noisy_mock
from spc.plans import Auto, Fourier, Hadamard, Raster, Refine, Track

SIDE = 128
FIXED = {
    "Multilevel": partial(Hadamard, order="multilevel", pairs=False),
    "Fourier": Fourier,
    "Sequency": partial(Hadamard, order="sequency", pairs=False),
    "Multilevel pairs": partial(Hadamard, order="multilevel"),
    "Sequency pairs": partial(Hadamard, order="sequency"),
    "Scrambled pairs": Hadamard,
}
FIGURE = Path(__file__).parents[1] / "docs/images/plans.png"
EXACT = 50
"""In dB. Beyond this a picture is as good as exact, and more must not sway a mean."""


def psnr(image, scene):
    return -10 * np.log10(np.mean((image - scene) ** 2) + 1e-30)


def pictures(folder, every=1, side=None):
    loaded = [spc.scenes.load(file) for file in sorted(Path(folder).iterdir())[::every]]
    return [resize(each, (side, side)) for each in loaded] if side else loaded


def detector(scene, noise, seed=0):
    return noisy_mock(scene, "exposure", noise, seed)


def within(exposures, rig, kind, known=None):
    """A capture by a plan of this kind that takes no more exposures than Auto may, with all its probes."""
    budget = exposures // kind(1).exposures_per_measurement
    while (recording := spc.capture(rig, plan := kind(budget), calibration=known)).exposures > exposures:
        budget -= -(-(recording.exposures - exposures) // plan.exposures_per_measurement)
    return recording


def score(recording, scene, method="auto"):
    return psnr(spc.reconstruct(recording, method).image, scene)


def set11(folder):
    for share in "1%", "4%", "10%", "25%":
        scores = [score(spc.capture(MockRig(scene), Auto(share)), scene) for scene in pictures(folder)]
        print(f"{share}: {np.mean(scores):.2f} dB", flush=True)


def gains(folder):
    def gain(rig, scene, exposures):
        pairs = spc.capture(rig, Hadamard(exposures // 2, "sequency"))
        return score(spc.capture(rig, Auto(exposures)), scene) - score(pairs, scene, "tv")

    scenes = list(enumerate(pictures(folder, 2, SIDE)))
    for noise in 0, 1, 4, 16:
        for share in 0.05, 0.2:
            found = [
                gain(detector(each, noise, seed), each, round(share * each.size)) for seed, each in scenes
            ]
            print(f"noise {noise}, {share:.0%}: {np.mean(found):.2f} dB", flush=True)


def curves(folder):
    from matplotlib.figure import Figure

    scenes, budgets = list(enumerate(pictures(folder, 10, SIDE))), [256, 512, 1024, 2048, 4096]
    figure = Figure((11, 4), layout="constrained")
    for axes, noise in zip(figure.subplots(1, 3, sharey=True), (0, 2, 16), strict=True):
        for name, kind in {"Auto": Auto, "Refine": Refine, **FIXED, "Raster": Raster}.items():
            means = [
                np.mean(
                    [score(within(count, detector(each, noise, seed), kind), each) for seed, each in scenes]
                )
                for count in budgets
            ]
            print(noise, name, np.round(means, 2), flush=True)
            look = {"color": "black", "linewidth": 2.5, "zorder": 3} if kind is Auto else {"linewidth": 1.3}
            axes.plot(budgets, means, "--" if "pairs" in name else "-", label=name, **look)
        axes.set(xscale="log", xlabel="Exposures, probes included", ylim=(14, None))
        axes.set_title(f"Detector noise of {noise} pixels" if noise else "No noise")
        axes.set_xticks(budgets, [f"{count:,}" for count in budgets])
        axes.minorticks_off()
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("Mean PSNR (dB)")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(FIGURE, dpi=110)


def until(folder):
    for noise in 0, 1:
        found = []
        for seed, scene in enumerate(pictures(folder, 2, SIDE)):
            recording = spc.capture(detector(scene, noise, seed), Auto("50%", until=30, seed=seed))
            found.append((score(recording, scene), "budget ran out" in recording.account))
        scores, spent = np.transpose(found)
        stopped = np.sort(scores[spent == 0]).round(1)
        print(f"noise {noise}: {spent.sum():.0f} at the budget, and {len(stopped)} stopped at {stopped} dB")


@cache
def calibrated(shape, preset):
    rig = MockRig(np.full(shape, 0.5), bench={"preset": preset, "white": 1})
    return calibration.calibrate(rig, rig.stage)


def on_bench(scene, bench, calibrate, exposures, kind, seed):
    """Uncalibrated, the picture is of the scene under the beam. Its overall gain is never known."""
    rig = MockRig(scene, seed=seed, bench={"white": 1} | bench)
    known = calibrated(scene.shape, bench["preset"]) if calibrate else None
    image = spc.reconstruct(within(exposures, rig, kind, known)).image
    if "preset" in bench and not calibrate:
        image = image / optics.illumination(scene.shape, PRESETS[bench["preset"]])
    return min(psnr(image * np.vdot(image, scene) / (np.vdot(image, image) or 1), scene), EXACT)


def benches():
    shape = 64, 80
    names = "camera", "coins", "text", "cell", "brick"
    scenes = [resize(getattr(skimage.data, name)(), shape) for name in names]
    scenes.append(0.05 + 0.9 * spc.scenes.letter_f(shape))
    cases = [({"read_noise": noise}, False) for noise in (0, 1, 4)]
    cases += [({"preset": preset}, known) for preset in ("lab", "harsh") for known in (False, True)]
    for bench, known in cases:
        for exposures in 256, 1024:
            auto, *fixed = (
                np.mean([on_bench(each, bench, known, exposures, kind, n) for n, each in enumerate(scenes)])
                for kind in (Auto, *FIXED.values())
            )
            best = f"{[*FIXED][np.argmax(fixed)]}, {max(fixed):.2f} dB"
            print(
                f"{bench}{', calibrated' * known}, {exposures}: {auto - max(fixed):+.2f} on {best}",
                flush=True,
            )


def edges():
    def error(scene, seed, kind, exposures):
        return 10 ** (-score(within(exposures, MockRig(scene, 0.15, seed), kind), scene) / 10)

    scenes = [spc.scenes.family(name, (512, 512), 80 + n) for n in range(3) for name in spc.scenes.FAMILIES]
    for exposures in 256, 512, 1024, 2048:
        auto, track = (
            np.mean([error(scene, seed, kind, exposures) for seed, scene in enumerate(scenes)])
            for kind in (Auto, Track)
        )
        print(f"{exposures}: Auto's MSE is {auto:.2g}, {auto / track:.2f} times Track's", flush=True)


def rounds():
    rig, waits = MockRig(resize(skimage.data.camera(), (256, 256))), []
    expose = rig.expose

    def timed(batch):
        waits.append(time.process_time())
        yield from expose(batch)
        waits.append(time.process_time())

    rig.expose = timed
    for _ in range(2):
        waits.clear()
        spc.capture(rig, Auto("25%"))
    print(f"The longest wait between batches took {1e3 * np.diff(waits)[1::2].max():.0f} ms")


if __name__ == "__main__":
    jobs = set11, gains, curves, until, benches, edges, rounds
    {job.__name__: job for job in jobs}[sys.argv[1]](*sys.argv[2:])
