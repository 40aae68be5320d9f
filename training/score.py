"""python -m training.score set11|noise|targets [PICTURES [ORDER]]: the tables in docs/benchmarks.md.

It scores the weights that are installed, through spc itself, and needs no torch.
"""

import sys
from pathlib import Path

import numpy as np
import skimage.data
from skimage.transform import resize

import drivers
import spc
from training import targets

_ORDERS = "sequency", "scrambled"
_SIDE = 128
_NOISES = 1, 4, 16  # of the detector, in pixels of white


def _decoded(scene, share, order, noise, methods):
    """For each method: its PSNR, and the rms of its `error` over the true one."""
    rig = drivers.MockRig(scene, bench={"read_noise": noise, "white": 1})
    recording = spc.capture(rig, spc.plans.Hadamard(round(share * scene.size), order))
    results = [spc.reconstruct(recording, method) for method in methods]
    # An empty result has no error, and so counts as one whose error is not right.
    errors = [np.nan if each.error is None else np.mean(each.error**2) for each in results]
    squares = np.column_stack([[np.mean((each.image - scene) ** 2) for each in results], errors])
    return -10 * np.log10(squares[:, 0]), np.sqrt(squares[:, 1] / squares[:, 0])


def _scores(scenes, *case):
    """The same two, each shaped (scenes, methods)."""
    return np.array([_decoded(scene, *case) for scene in scenes]).swapaxes(0, 1)


def _right(ratios):
    return np.mean(np.abs(np.log(ratios)) < np.log(1.5), axis=0).round(2)


def _pictures(folder):
    return [spc.scenes.load(file) for file in sorted(Path(folder).iterdir())]


def _small(picture):
    return resize(picture[: min(picture.shape), : min(picture.shape)], (_SIDE, _SIDE))


def set11(folder, *orders):
    for order in orders or _ORDERS:
        for share in (0.01, 0.04, 0.1, 0.25):
            psnr, ratios = _scores(_pictures(folder), share, order, 0, ["tv", "auto"])
            print(f"{order} {share:.0%}: tv, auto {psnr.mean(0).round(2)} dB, error right {_right(ratios)}")


def noise(folder, *orders):
    scenes = [_small(picture) for picture in _pictures(folder)[::4]]
    for order in orders or _ORDERS:
        for level in _NOISES:
            cases = [_scores(scenes, share, order, level, ["tv", "learned", "auto"]) for share in (0.05, 0.2)]
            psnr, ratios = np.concatenate(cases, axis=1)
            gains = (psnr - psnr[:, :1])[:, 1:]
            print(
                f"{order}, noise {level}: learned and auto over tv {gains.mean(0).round(2)} dB, "
                f"auto at worst {gains[:, 1].min():.2f}, error right for all three {_right(ratios)}"
            )


def lab_targets():
    rng = np.random.default_rng(1)
    stock = skimage.data.text(), skimage.data.cell(), skimage.data.hubble_deep_field()[..., 1]
    scenes = dict(zip(("text", "microscopy", "deep field"), map(_small, stock), strict=True))
    scenes |= {draw.__name__: draw(_SIDE, rng) for draw in (targets.bars, targets.stars, targets.beam)}
    scenes["speckle"] = targets.speckle(_SIDE, rng)
    cases = [(share, order, level) for share in (0.05, 0.2) for order in _ORDERS for level in _NOISES]
    for name, scene in scenes.items():
        psnr, ratios = np.array([_decoded(scene, *case, ["tv", "auto"]) for case in cases]).swapaxes(0, 1)
        gains = psnr[:, 1] - psnr[:, 0]
        print(f"{name}: auto over tv {gains.mean():.2f} dB, at worst {gains.min():.2f}", end=", ")
        print(f"error right {_right(ratios)}")


if __name__ == "__main__":
    {"set11": set11, "noise": noise, "targets": lab_targets}[sys.argv[1]](*sys.argv[2:])
