"""The README's gains in dB: on the calibrated `lab` bench, and on an ideal one with its detector noise."""

from functools import partial

import numpy as np

import spc
from benchmarks import films, spectra
from benchmarks.cubes import cube, photograph
from benchmarks.harness import Row
from calibration import calibrate
from drivers import FilmRig, MockRig
from spc.plans import Auto, Bisect, Hadamard, Rademacher, Track

BENCHES = "lab", "ideal"
PHOTOGRAPHS = "camera", "coins", "text", "moon", "page", "clock"
SEEDS = range(9100, 9106)


def settings(bench):
    return {"preset": bench, "white": 1, "read_noise": 0.1}


def capturing(rig, bench):
    """Both sides of a comparison get the same calibration. It is made on a white card, as a lab's is."""
    known = None
    if bench == "lab":
        card = MockRig(
            np.ones(rig.info.shape + (rig.info.channels,) * (rig.info.channels > 1)), bench=settings(bench)
        )
        known = calibrate(card, card.stage, ["white", "blocked"])
    return partial(spc.capture, rig, calibration=known)


def gain(ours, rival, scene):
    """Each picture is scored after its best overall gain."""
    new, old = (
        np.mean((each * np.vdot(each, scene) / np.vdot(each, each) - scene) ** 2) for each in (ours, rival)
    )
    return 10 * np.log10(old / new)


def picture(recording, method="auto"):
    return spc.reconstruct(recording, method).image


def photographs(bench):
    for name in PHOTOGRAPHS:
        scene = photograph(name, 128)
        capture = capturing(MockRig(scene, bench=settings(bench)), bench)
        yield gain(picture(capture(Auto(1640))), picture(capture(Hadamard(820, "sequency")), "tv"), scene)


def blurred_edges(bench):
    for seed in SEEDS:
        scene = spc.scenes.family("blurred", (128, 128), seed, levels=(0.2, 0.9))
        recording = capturing(MockRig(scene, seed=seed, bench=settings(bench)), bench)(Rademacher(256))
        yield gain(picture(recording), picture(recording, "tv"), scene)


def tracked_edges(bench):
    for seed in SEEDS:
        scene = spc.scenes.family("kinked", (256, 256), seed, levels=(0.2, 0.9))
        capture = capturing(MockRig(scene, seed=seed, bench=settings(bench)), bench)
        yield gain(picture(capture(Track(256))), picture(capture(Bisect(256)), "map"), scene)


def moving_scenes(bench):
    for name in films.PHOTOGRAPHS:
        scenes = films.film("pan", name, 1)
        rig = FilmRig(scenes, films.EXPOSURES, bench=settings(bench))
        recording = capturing(rig, bench)(Auto(films.EXPOSURES), frames=films.FRAMES)
        alone = np.array([picture(recording.take(each)) for each in films.SCORED])
        yield gain(spc.reconstruct(recording).frames[films.SCORED], alone, scenes[films.SCORED])


def cubes(bench):
    for kind in "patches", "shaded", "mixed":
        scene = cube(kind, seed=7)
        capture = partial(spc.capture, MockRig(scene, bench=settings(bench) | {"read_noise": 4}))
        recording = capture(Hadamard("25%"))
        yield gain(
            picture(recording)[..., spectra.SCORED],
            spectra.band_by_band(recording),
            scene[..., spectra.SCORED],
        )


def run():
    for gains in photographs, blurred_edges, tracked_edges, moving_scenes, cubes:
        for bench in BENCHES:
            found = list(gains(bench))
            yield Row(f"{gains.__name__}, {bench}", f"{np.mean(found):.1f} dB (least {min(found):.1f})")
