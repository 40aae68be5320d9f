"""`spc lab` in a real browser, and the size of reports. It needs the test extra and Chromium."""

import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import calibration
import drivers
import spc
from benchmarks.harness import figure
from spc.core.result import Known
from spc.files.report.page import page
from spc.live.capture import Painter
from tests.lab import driving

ROUNDS = 3
EXPERIMENT = """
rig: {kind: mock, scene: still-life, shape: [128, 128], real_time: true, bench: {preset: lab, exposure: %g}}
plan: %s
"""
CAPTURES = {
    "Auto, 8,192 exposures at 1 kHz": (1e-3, "{kind: auto, exposures: 8192}"),
    "Hadamard, 32,768 exposures at 5 kHz": (2e-4, "{kind: hadamard, budget: 16384}"),
}
WATCH = """() => {
    window.shown = [];
    document.querySelector(".lab-live").onload = () =>
        shown.push(document.querySelector(".lab-line").textContent);
}"""


def run():
    with driving.chromium() as browser:
        for name, settings in CAPTURES.items():
            with tempfile.TemporaryDirectory() as folder:
                yield from _live(browser, Path(folder), name, EXPERIMENT % settings)
        with tempfile.TemporaryDirectory() as folder:
            yield from _many_runs(browser, Path(folder))
    yield _painting()
    yield from _reports()


def _live(browser, folder, name, experiment):
    """The same file is captured in turn from the page and by the command, with no picture."""
    (folder / "bench.yaml").write_text(experiment)
    rates, networks, ratios = [], [], []
    with driving.serving(folder) as served, browser.new_context() as context:
        user = driving.User(context, served.address)
        user.go("Capture")
        user.sees("Start")
        for number in range(1, ROUNDS + 1):
            arguments = ["capture", folder / "bench.yaml", "-o", folder / f"plain-{number}"]
            subprocess.run([sys.executable, "-m", "spc", *arguments], check=True, capture_output=True)
            user.page.evaluate(WATCH)
            user.press("Start")
            user.sees(f"run-{number:03}: done")
            shown, seconds = user.page.evaluate("shown"), _seconds(folder / f"run-{number:03}")
            rates.append(len(shown) / seconds)
            networks.append(sum(line.startswith("learned") for line in shown) / seconds)
            ratios.append(seconds / _seconds(folder / f"plain-{number}"))
    detail = f"{np.median(networks):.1f} of them the network's; {min(rates):.1f} to {max(rates):.1f}"
    yield figure(f"Live pictures at 128x128: {name}", np.median(rates), " a second", detail)
    spread = f"{min(ratios):.3f} to {max(ratios):.3f}"
    yield figure("The same, time over that of `spc capture`", np.median(ratios), "", spread)


def _seconds(run):
    """From the writing of the manifest to the last event."""
    return (run / "events.jsonl").stat().st_mtime - (run / "manifest.json").stat().st_mtime


def _painting():
    """What sets the rate of live pictures, whatever else the computer is doing."""
    rig = drivers.MockRig(spc.scenes.family("still-life", (128, 128)), bench="lab")
    recording, painter, times = spc.capture(rig, spc.plans.Auto(8192)), Painter(finishes=False), []
    for first in range(0, 8000, 200):
        blocks, start = () if first else recording.blocks, time.process_time()
        painter.panel(replace(recording, blocks=blocks, raw=recording.raw[first : first + 200]))
        times.append(time.process_time() - start)
    return figure("Processor time for a live picture of Auto at 128x128", 1e3 * np.median(times), " ms")


def _many_runs(browser, folder):
    rig = drivers.MockRig(spc.scenes.family("still-life", (64, 64)), bench="lab")
    known = calibration.calibrate(rig, rig.stage)
    spc.capture(rig, spc.plans.Auto(), folder / "run-0", calibration=known, notes={"sample": "pear"})
    (folder / "run-0.yaml").write_text("# Written by spc lab.\nrig: {kind: mock, scene: still-life}\n")
    for number in range(1, 1000):
        shutil.copytree(folder / "run-0", folder / f"run-{number}")
        shutil.copy(folder / "run-0.yaml", folder / f"run-{number}.yaml")
    spc.annotate(folder / "run-500", {"sample": "quince"})
    start = time.perf_counter()
    with driving.serving(folder) as served, browser.new_context() as context:
        yield figure("1,000 calibrated runs: starting the server", time.perf_counter() - start, " s")
        start = time.perf_counter()
        user = driving.User(context, served.address)
        user.go("Keep")
        user.sees("sample=pear")
        yield figure(
            "The same, from the address to the first 24 runs listed", time.perf_counter() - start, " s"
        )
        start = time.perf_counter()
        user.field("Search names and notes").fill("quince")
        user.sees("1 run in")
        yield figure("The same, a search of all notes", time.perf_counter() - start, " s")


def _reports():
    """Pictures of noise, which compress least, with an error for each value."""
    recording, random = spc.from_arrays(np.eye(64), np.arange(64), (8, 8)), np.random.default_rng(0).random
    film, cube = random((1000, 128, 128)), random((128, 128, 2048))
    results = {
        "1,000 frames": spc.Result(
            film[-1], "linear", frames=film, uncertainty=Known(0, 0.1), frame_uncertainty=np.sqrt
        ),
        "2,048 bands": spc.Result(
            cube, "linear", uncertainty=Known(0, 0.1), wavelengths=(*range(400, 2448),)
        ),
    }
    for name, result in results.items():
        yield figure(f"A report on {name} of 128x128", len(page(recording, result).encode()) / 1e6, " MB")
