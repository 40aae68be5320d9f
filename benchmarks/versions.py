"""python -m benchmarks.versions CHECKOUT: this spc's processor time over another's, job by job in one run.

Each job runs in a process of its own under either checkout, so it may use only names that both have.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import skimage.data

import drivers
import spc

_ROUNDS = 2
_STAGES = "capture", "first decode", "warm decode", "command"
P = spc.plans


def _photograph(side):
    return spc.scenes.resized(skimage.data.coffee().mean(axis=2) / 255, (side, side))


def _still(scene, plan, method="auto", **options):
    def record(folder):
        return spc.capture(
            drivers.MockRig(scene, bench={"read_noise": 0.3, "white": 1}), plan, folder, **options
        )

    return scene, record, method


def _imported(side):
    scene, masks = _photograph(side), np.random.default_rng(0).random((side**2 // 4, side, side)) < 0.5
    readings = np.tensordot(masks, scene) + np.random.default_rng(1).normal(9, 0.3, len(masks))
    return scene, lambda folder: spc.save(spc.from_arrays(masks, readings), folder), "auto"


def _edge(family, side):
    return spc.scenes.family(family, (side, side), 77, levels=(0.2, 0.9))


_JOBS = {
    "32x32, scrambled": lambda: _still(_photograph(32), P.Hadamard("30%")),
    "32x32, scrambled, tv": lambda: _still(_photograph(32), P.Hadamard("30%"), "tv"),
    "64x64, Rademacher, tv": lambda: _still(_photograph(64), P.Rademacher("25%"), "tv"),
    "64x64, imported masks": lambda: _imported(64),
    "64x64, Auto": lambda: _still(_photograph(64), P.Auto("20%")),
    "64x64, Fourier": lambda: _still(_photograph(64), P.Fourier("20%")),
    "64x64, raster": lambda: _still(_photograph(64), P.Raster("100%")),
    "64x64, 32 bands": lambda: _still(
        _photograph(64)[..., None] * np.linspace(1, 0.3, 32), P.Hadamard("25%")
    ),
    "32x32, 30 frames": lambda: _still(_photograph(32), P.Auto("20%"), frames=30),
    "256x256, Auto": lambda: _still(_photograph(256), P.Auto("10%")),
    "256x256, an edge from pairs": lambda: _still(_edge("blurred", 256), P.Rademacher(256)),
    "512x512, sequency": lambda: _still(_photograph(512), P.Hadamard("10%", "sequency")),
    "1024x1024, Track": lambda: _still(_edge("kinked", 1024), P.Track(1024)),
    "1024x1024, columns, map": lambda: _still(_edge("kinked", 1024), P.Columns(1024), "map"),
}


def _timed(work, *arguments):
    start = time.process_time()
    returned = work(*arguments)
    return time.process_time() - start, returned


def _work(job):
    """The seconds of each stage, and the PSNR."""
    scene, record, method = _JOBS[job]()
    with tempfile.TemporaryDirectory() as name:
        run, picture = Path(name, "run"), Path(name, "picture.png")
        capture, _ = _timed(record, run)
        (first, _), (warm, result) = (_timed(spc.reconstruct, spc.load(run), method) for _ in range(2))
        command = sys.executable, "-P", "-m", "spc", "reconstruct", run, "-m", method, "-o", picture
        subprocess.run(command, check=True, capture_output=True)
    whole = os.times().children_user + os.times().children_system
    return capture, first, warm, whole, -10 * np.log10(np.mean((result.image - scene) ** 2))


def _under(checkout, job):
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    command = sys.executable, "-P", __file__, "--job", job
    return json.loads(subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout)


def compare(other, *jobs):
    print(
        f"| Time over the other's | {' | '.join(_STAGES)} | dB gained |\n" + "|---" * (2 + len(_STAGES)) + "|"
    )
    for job in jobs or _JOBS:
        rounds = [[_under(each, job) for each in (Path(__file__).parents[1], other)] for _ in range(_ROUNDS)]
        new, old = np.min(rounds, axis=0)
        cells = (
            f"{ours / theirs:.2f} ({ours:.2g} s)" for ours, theirs in zip(new[:-1], old[:-1], strict=True)
        )
        print(f"| {job} | {' | '.join(cells)} | {new[-1] - old[-1]:.1f} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "--job":
        print(json.dumps(_work(sys.argv[2])))
    else:
        compare(Path(sys.argv[1]).resolve(), *sys.argv[2:])
