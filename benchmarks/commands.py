"""Whole commands, from start to exit."""

import compileall
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import skimage.data

import drivers
import spc
from benchmarks.harness import Row, best_time, figure, run_measured

SPC = Path(sys.executable).with_name("spc")


def seconds(*command, repeats=7):
    return best_time(lambda: subprocess.run(command, check=True, capture_output=True), repeats)[0]


def run():
    compileall.compile_dir(Path(spc.__file__).parent, quiet=1)  # as pip does, even where Python may not
    numpy = seconds(sys.executable, "-c", "import numpy")
    unit = "x import numpy"
    yield figure("`spc --help`", seconds(SPC, "--help") / numpy, unit, f"import numpy: {numpy:.3f} s")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        photograph = spc.scenes.resized(skimage.data.coins() / 255, (32, 32))
        for case, plan, scene, method in [
            ("photograph with tv", spc.plans.Hadamard(400), photograph, "tv"),
            ("photograph", spc.plans.Hadamard(400), photograph, "auto"),
            ("edge", spc.plans.Columns(200), spc.scenes.family("kinked", (32, 32)), "auto"),
            ("letter", spc.plans.Hadamard(400), spc.scenes.letter_f((32, 32)), "auto"),
        ]:
            spc.capture(drivers.MockRig(scene, 0.02), plan, folder / case)
            decode = SPC, "reconstruct", folder / case, "-m", method, "-o", folder / "picture.png", "--force"
            yield figure(f"`spc reconstruct`, 32x32 {case}", seconds(*decode) / numpy, unit)
        demo = SPC, "demo", "-o", folder
        yield figure("`spc demo`", seconds(*demo, repeats=1), " s")
        os.environ["NUMBA_CACHE_DIR"] = str(folder / "empty cache")
        try:
            first = run_measured(*demo)[0]
        finally:
            del os.environ["NUMBA_CACHE_DIR"]
        yield Row("`spc demo`, first run, with compiling", f"{first:.1f} s")
