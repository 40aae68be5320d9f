"""What diagnosis adds to decoding a recording that has no fault."""

from functools import partial

import numpy as np
from skimage import data, transform

import spc
from benchmarks.harness import best_time, figure
from drivers import MockRig
from spc import plans, scenes


def _photo(side):
    return transform.resize(data.camera() / 255, (side, side))


def _imported(side, count):
    random = np.random.default_rng(1)
    masks = random.random((count, side * side)) < 0.5
    return spc.from_arrays(masks, masks @ _photo(side).ravel() + random.normal(5, 0.02, count), (side, side))


def _recordings():
    edge = MockRig(scenes.family("kinked", (1024, 1024), seed=1), noise=0.15)
    yield "10x10, 320 imported masks", _imported(10, 320), "auto"
    yield "32x32, 256 imported masks", _imported(32, 256), "auto"
    yield "128x128, 4,096 imported masks", _imported(128, 4096), "auto"
    yield "32x32, 256 Hadamard rows", spc.capture(MockRig(_photo(32), 0.01), plans.Hadamard(256)), "auto"
    yield "1024x1024, 1,024 column projections", spc.capture(edge, plans.Columns(1024)), "map"
    yield "1024x1024, 10 % Hadamard", spc.capture(MockRig(_photo(1024), 0.01), plans.Hadamard(104_858)), "tv"


def run():
    for name, recording, method in _recordings():
        # The difference between two whole decodes would be lost in their scatter.
        judged, plain = (
            best_time(partial(spc.measure, recording, diagnose=each), 9)[0] for each in (True, False)
        )
        added = judged - plain
        decoding, _ = best_time(partial(spc.reconstruct, recording, method, diagnose=False), 2)
        detail = f"{1000 * added:.2g} ms on {1000 * decoding:,.0f} ms"
        yield figure(f"Diagnosis added to {method}: {name}", 100 * added / decoding, " %", detail)
