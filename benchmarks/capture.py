"""The capture loop and the recording, with the mock as the rig."""

import sys
import tempfile
from pathlib import Path

from benchmarks.harness import figure, run_measured

EXPERIMENT = """
import sys, drivers, spc
rig = drivers.MockRig(spc.scenes.family("smooth"), noise=0.15)
assert spc.capture(rig, spc.plans.Columns(204_800), sys.argv[1]).exposures == 409_600
"""


def run():
    with tempfile.TemporaryDirectory() as folder:
        seconds, megabytes, _ = run_measured(sys.executable, "-c", EXPERIMENT, Path(folder, "run"))
    yield figure("204,800 column measurements of 1024x1024 to disk, whole process", seconds, " s")
    yield figure("The same, peak memory", megabytes, " MB")
