"""The host's share of driving a DLPC900, and the live preview."""

import os
import subprocess
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

import drivers
import spc
from benchmarks.harness import best_time, figure
from drivers.modulators.dlpc900 import Dlpc900, encode_image
from spc import scenes
from spc.core.mirrors import MirrorMap
from spc.live.capture import live_view
from spc.storage.journal import Journal

TI_BYTES = 21_013
"""What TI's encoder makes of 24 random 64x64 patterns in the middle 1024x1024 mirrors of a DLP6500."""
MAPPING = MirrorMap.fit((64, 64), (1080, 1920))
SCENE = scenes.family("smooth", (256, 256)) > 0


class SlowUsb:
    """Accepts every command, at USB's one report a millisecond, and notes how long it was kept busy."""

    busy = 0.0

    def write(self, report):
        start = time.perf_counter()
        self._sequence = report[2]
        time.sleep(0.001)
        self.busy += time.perf_counter() - start
        self._answer = {b"\x06\x02": 1, b"\x0a\x1a": 1}.get(report[5:7], 0)  # A DLP6500, in good health.
        return len(report)

    def read(self, length, timeout_ms):
        return [0, self._sequence, 1, 0, self._answer, *bytes(length - 5)]


def run():
    masks = np.random.default_rng(0).random((384, 64, 64)) < 0.5
    planes = MAPPING.expand(masks[:24])
    seconds, image = best_time(lambda: encode_image(planes), 9)
    yield figure("Encode 24 random 64x64 patterns from 1920x1080 planes", 1000 * seconds, " ms")
    yield figure("Their size over that from TI's encoder", len(image) / TI_BYTES, "x", f"{len(image):,} B")
    yield figure("Share of a 384-pattern upload that USB waits for the host", _waiting(masks), " %")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x720x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            with patch.dict(os.environ, DISPLAY=f":{server.stdout.readline().strip()}"):
                yield from _live_rows()
        finally:
            server.terminate()


def _waiting(masks):
    usb = SlowUsb()
    modulator = Dlpc900(usb)
    usb.busy, start = 0.0, time.perf_counter()
    modulator.upload(masks, MAPPING, 0.002, 0.0025)
    return 100 * (1 - usb.busy / (time.perf_counter() - start))


def _live_rows():
    plans = spc.plans
    for plan in (
        plans.Hadamard(2048),
        plans.Rademacher(2048),
        plans.Raster(4096),
        plans.Columns(1024),
        plans.Bisect(1024),
    ):
        yield figure(f"Live window at 256x256, {plan.kind}", _watched_capture(plan)[0], " Hz")
    plan = plans.Hadamard(2048)
    with_view, without = np.min([(_watched_capture(plan)[1], _capture(plan)) for _ in range(3)], axis=0)
    yield figure("Capture time with that window over that without", with_view / without, "x")


def _watched_capture(plan):
    """The window's refresh rate once it has opened, and the capture's seconds. A frame is one snapshot."""
    frames, snapshot = [], Journal.recording

    def counted(journal):
        frames.append(time.perf_counter())
        return snapshot(journal)

    with tempfile.TemporaryDirectory() as folder, live_view(Path(folder, "live.png")) as watch:
        with patch.object(Journal, "recording", counted):
            seconds = _capture(plan, watch)
        return (len(frames) - 3) / (frames[-2] - frames[1]), seconds


def _capture(plan, watch=None):
    """On a rig that spends five seconds in all waiting for its readings."""

    def expose(mask):
        time.sleep(5 / plan.exposures)
        return np.count_nonzero(mask & SCENE)

    start = time.perf_counter()
    spc.capture(drivers.FunctionRig(SCENE.shape, expose), plan, watch=watch)
    return time.perf_counter() - start
