"""Films: what decoding frames together gains, and what a long film costs. `python -m benchmarks.films`"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.ndimage import shift
from skimage import color, data, transform

import drivers
import spc
from benchmarks.harness import run_measured

SIDE, FRAMES, EXPOSURES = 64, 12, 816
SCORED = [0, 4, 7, 11]
PHOTOGRAPHS = "camera", "astronaut", "coffee"
CASES = [  # the film, how many pictures it has for each frame, and the detector's noise in pixels of white
    ("patch", 1, 0),
    ("pan", 1, 0),
    ("patch", 12, 0),
    ("pan", 12, 0),
    ("patch", 12, 1),
    ("pan", 12, 1),
]


def photograph(name, side):
    picture = getattr(data, name)()
    grey = color.rgb2gray(picture) if picture.ndim == 3 else picture / 255
    return transform.resize(grey[: min(grey.shape), : min(grey.shape)], (side, side))


def film(kind, name, steps):
    """A 16x16 patch that moves by (1, 2) pixels a frame, or a pan of one pixel a frame."""
    times = (np.arange(FRAMES * steps) + 0.5) / steps - 0.5
    if kind == "pan":
        wide = photograph(name, SIDE + 32)
        return np.array([shift(wide, (0, -time))[16:-16, 8:-24] for time in times])
    layers = np.zeros((2, SIDE, SIDE))
    layers[0, 10:26, 6:22], layers[1, 10:26, 6:22] = photograph("chelsea", 16), 1
    moved, still = (shift(layers, (0, time, 2 * time), order=1) for time in times), photograph(name, SIDE)
    return np.array([still * (1 - cover) + patch for patch, cover in moved])


def psnr(found, truth):
    return np.mean(-10 * np.log10(np.mean((found - truth) ** 2, axis=(1, 2))))


def scores(pictures, noise):
    steps = len(pictures) // FRAMES
    truth = pictures.reshape(FRAMES, steps, SIDE, SIDE).mean(axis=1)[SCORED]
    bench = {"white": 1, "read_noise": noise} if noise else "ideal"

    def filmed(plan):
        return spc.capture(drivers.FilmRig(pictures, EXPOSURES // steps, bench=bench), plan, frames=FRAMES)

    ours = filmed(spc.plans.Auto(EXPOSURES))
    # Given masks do not take turns, so every frame has the coarsest rows.
    rows = next(spc.plans.Hadamard(EXPOSURES // 2, "sequency").run((SIDE, SIDE)))
    usual = filmed(spc.plans.Given(rows, pairs=True))
    return (
        psnr(spc.reconstruct(ours).frames[SCORED], truth),
        psnr(np.array([spc.reconstruct(ours.take(each)).image for each in SCORED]), truth),
        psnr(np.array([spc.reconstruct(usual.take(each), "tv").image for each in SCORED]), truth),
    )


def cut(name, other):
    """The share of the other scene in the frames on each side of a cut, and in those frames decoded alone."""
    before, after = photograph(name, SIDE), photograph(other, SIDE)
    rig = drivers.FilmRig([before, after], EXPOSURES * FRAMES // 2)
    recording = spc.capture(rig, spc.plans.Auto(EXPOSURES), frames=FRAMES)
    beside, change = [FRAMES // 2 - 1, FRAMES // 2], np.array([after - before, before - after])
    found = (
        spc.reconstruct(recording).frames[beside],
        [spc.reconstruct(recording.take(k)).image for k in beside],
    )
    return [np.sum((each - np.array([before, after])) * change) / np.sum(change**2) for each in found]


def long_film(frames):
    """Print the CPU seconds of capturing to disk, and of loading and decoding."""
    still = photograph("camera", 32)
    rig, plan = drivers.FilmRig([np.roll(still, step, 1) for step in range(32)], 205), spc.plans.Auto(205)
    spc.reconstruct(spc.capture(rig, plan, frames=2))
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        spc.capture(rig, plan, Path(folder), frames=frames)
        captured = time.process_time()
        spc.reconstruct(spc.load(folder))
        print(captured - start, time.process_time() - captured)


def main():
    print("| Film | Moves | Noise | Together | Frame by frame | Sequency, `tv` |\n|---|---|---|---|---|---|")
    for kind, steps, noise in CASES:
        each = np.array([scores(film(kind, name, steps), noise) for name in PHOTOGRAPHS])
        together, *others = each.mean(axis=0)
        least = (each[:, :1] - each[:, 1:]).min(axis=0)
        rivals = " | ".join(f"{mean:.1f} ({lead:.1f})" for mean, lead in zip(others, least, strict=True))
        moves = "between frames" if steps == 1 else "during frames"
        print(f"| {kind} | {moves} | {noise} | {together:.1f} | {rivals} |", flush=True)
    shares = np.array([cut(*pair) for pair in zip(PHOTOGRAPHS, np.roll(PHOTOGRAPHS, 1), strict=True)])
    print(
        "\nThe other scene's share beside a cut: {:.1%} together, {:.1%} alone.\n".format(
            *shares.mean(axis=0)
        )
    )
    print("| Frames | Capture | Decoding | Peak memory |\n|---|---|---|---|")
    for frames in 100, 1000:
        _, megabytes, output = run_measured(sys.executable, "-m", "benchmarks.films", frames)
        print(
            "| {:,} | {:.2f} s | {:.1f} s | {:.0f} MB |".format(
                frames, *map(float, output.split()), megabytes
            )
        )


if __name__ == "__main__":
    long_film(int(sys.argv[1])) if sys.argv[1:] else main()
