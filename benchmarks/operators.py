"""What the hand-written AVX2 product is worth on a user's job."""

import time
from unittest.mock import patch

import drivers
import spc
from benchmarks.harness import figure
from benchmarks.imaging import NOISE, camera
from spc.operators import byte_shuffles


def cpu_seconds(recording):
    start = time.process_time()
    spc.reconstruct(recording, "tv")
    return time.process_time() - start


def run():
    for size, share in (128, 25), (256, 10):
        plan = spc.plans.Rademacher(size * size * share // 100)
        recording = spc.capture(drivers.MockRig(camera(size), NOISE), plan)
        shuffled = min(cpu_seconds(recording) for _ in range(3))
        with patch.object(byte_shuffles, "available", lambda: False):
            portable = min(cpu_seconds(recording) for _ in range(3))
        work = f"TV, {size}x{size}, {share} % Rademacher: AVX2 shuffles against portable tables, CPU time"
        yield figure(work, portable / shuffled, "x", f"{shuffled:.2f} s against {portable:.2f} s")
