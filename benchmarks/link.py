"""The serial link, against `spc serve` in a process of its own."""

import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import drivers
import spc
from benchmarks.harness import best_time, figure

BAUD = 115_200


@contextmanager
def served(size, *options):
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "scene.npy"), np.random.default_rng(0).random((size, size)))
        experiment = Path(folder, "rig.yaml")
        experiment.write_text("rig: {kind: mock, scene: scene.npy, noise: 0.15}")
        command = [sys.executable, "-m", "spc", "serve", experiment, "--pty", *map(str, options)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                with drivers.SerialRig(server.stdout.readline().strip()) as rig:
                    yield rig
            finally:
                server.terminate()


def timed(rig, plan):
    start = time.perf_counter()
    spc.capture(rig, plan)
    return time.perf_counter() - start


def announcement(work, rig, plan):
    announced = sum(rig.seconds(patterns) for patterns in plan.run(rig.info.shape))
    taken = timed(rig, plan)
    detail = f"{announced:.1f} s announced, {taken:.1f} s taken"
    return figure(f"Error of the announced duration, {work}", 100 * abs(announced / taken - 1), " %", detail)


def run():
    with served(1024) as rig:
        seconds, recording = best_time(lambda: spc.capture(rig, spc.plans.Columns(100_000, columns=128)))
        yield figure("1024-row columns over a pseudo-terminal", recording.exposures / seconds, " exposures/s")

    with served(1024, "--baud", BAUD) as rig:
        plan = spc.plans.Columns(512, columns=128)
        share = plan.budget * 1024 / 8 / timed(rig, plan) / (BAUD / 10)
        yield figure("Pattern bits' share of a 115,200-baud line, 1024-row columns", 100 * share, " %")
        yield announcement("4,096 pixel queries at 115,200 baud", rig, spc.plans.Raster(4096))

    with served(64, "--baud", BAUD) as rig:
        yield announcement("1,000 64x64 patterns at 115,200 baud", rig, spc.plans.Rademacher(1000))
