"""Undoing a known blur, against the default picture sharpened by Richardson-Lucy at its best."""

import numpy as np
import skimage.data
from scipy.ndimage import gaussian_filter
from skimage.transform import resize

import spc
from benchmarks.harness import best_time, figure
from benchmarks.sweep import scenes
from drivers import MockRig

TARGETS = scenes.stencil, scenes.bars, scenes.star, scenes.flawed_disc, scenes.beads
PHOTOGRAPHS = "camera", "coins", "text", "cell", "page"


def psnr(image, scene):
    return -10 * np.log10(np.mean((image - scene) ** 2))


def drawn(seed, side=64):
    rng = np.random.default_rng(seed)
    targets = [0.1 + 0.8 * scenes.through_lens(draw(side, rng), 0) for draw in TARGETS]
    return targets + [resize(getattr(skimage.data, name)(), (side, side)) for name in PHOTOGRAPHS]


def recorded(scene, width, noise, budget=800):
    rig = MockRig(scene, bench={"white": 1, "blur": width, "read_noise": noise})
    return spc.capture(rig, spc.plans.Hadamard(budget, "multilevel"))


def richardson_lucy(blurred, width, scene):
    """The PSNR at the best of 300 numbers of steps."""
    blurred = blurred.clip(1e-6)
    image, best = blurred, psnr(blurred, scene)
    for _ in range(300):
        image = image * gaussian_filter(blurred / gaussian_filter(image, width), width)
        best = max(best, psnr(image, scene))
    return best


def scores(scene, width, noise):
    """Of no psf, Richardson-Lucy, the width, and one 20 % under and over; then `error` over the truth."""
    recording = recorded(scene, width, noise)
    plain = spc.reconstruct(recording).image
    known, *wrong = (spc.reconstruct(recording, psf=share * width) for share in (1, 0.8, 1.2))
    ratio = np.sqrt(np.mean(known.error**2) / np.mean((known.image - scene) ** 2))
    others = (psnr(each.image, scene) for each in (known, *wrong))
    return psnr(plain, scene), richardson_lucy(plain, width, scene), *others, ratio


def run():
    for noise in 0.3, 2:
        for width in 1, 1.5, 2:
            plain, sharpened, known, *wrong, ratios = np.transpose(
                [scores(each, width, noise) for each in drawn(77)]
            )
            under, over = (
                f"{np.mean(each - plain):.1f} (least {np.min(each - plain):.1f})" for each in wrong
            )
            detail = f"over ignoring it, 20 % under: {under}, over: {over}; "
            detail += f"error {ratios.min():.2f} to {ratios.max():.2f}"
            yield figure(
                f"Blur {width}, noise {noise}: over Richardson-Lucy",
                np.mean(known - sharpened),
                " dB",
                detail,
            )
    recording = recorded(resize(skimage.data.camera(), (256, 256)), 1.5, 0.3, 6500)
    yield figure("256x256", best_time(lambda: spc.reconstruct(recording, psf=1.5))[0], " s")
