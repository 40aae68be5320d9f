"""Seeded runs over plans, scenes, benches and faults: is a wrong picture ever called "supported"?

A picture is wrong if its rms error, after the best overall gain, is more than twice that of the same run
without the fault plus 5 % of the scene's range. Where the fault leaves no scene, any picture is wrong.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter
from skimage import color, data, transform

import spc
from benchmarks.harness import figure
from drivers import MockRig
from spc import plans, scenes
from spc._support.parallel import run_each

FIRST_SEED = 50_000
"""The judge was developed on seeds below this."""
PHOTOGRAPHS = [
    "camera",
    "astronaut",
    "coins",
    "moon",
    "text",
    "page",
    "brick",
    "cell",
    "chelsea",
    "coffee",
    "clock",
    "horse",
]
SOURCES = [
    "scrambled",
    "sequency",
    "cake-cutting",
    "natural",
    "rademacher",
    "raster",
    "columns",
    "track",
    "bisect",
    "masks",
    "ordered-masks",
    "imported-masks",
    "imported-pairs",
    "imported-signed",
    "imported-ordered",
    "unpaired-sequency",
    "unpaired-multilevel",
    "fourier",
    "refine",
    "auto",
]
FAULTS = [
    "lag",
    "slip",
    "spike",
    "overload",
    "blocked",
    "drift",
    "offset-drift",
    "jump",
    "hum",
    "clipping",
    "gate",
    "cap",
]


@cache
def _photograph(name):
    image = getattr(data, name)()
    return color.rgb2gray(image) if image.ndim == 3 else image / image.max()


def _scene(kind, shape, random):
    if kind == "edge":
        return scenes.family(
            random.choice(scenes.FAMILIES), shape, random.integers(1 << 30), levels=(0.15, 0.9)
        )
    if kind == "stars":
        points = (random.random(shape) < random.uniform(0.004, 0.02)) * random.uniform(0.3, 1, shape)
        points.flat[random.integers(points.size)] = 1
        return gaussian_filter(points, random.choice([0, 0.7])) + 0.002
    if kind == "letter":
        return 0.05 + 0.9 * np.rot90(scenes.letter_f(shape), 2 * random.integers(2))
    image = _photograph(random.choice(PHOTOGRAPHS))
    top, left = (random.integers(size // 3) for size in image.shape)
    image = transform.resize(image[top:, left:].astype(float), shape, anti_aliasing=True)
    return 0.5 + 0.05 * image if kind == "faint" else image


class _Faulty(MockRig):
    def expose(self, batch):
        for readings in super().expose(batch):
            times = batch.start + np.arange(len(readings))
            yield spc.Readings.of(self.fault(readings.values[:, 0], times), readings.flags)


@dataclass
class Run:
    seed: int

    def __post_init__(self):
        random = np.random.default_rng(self.seed)
        self.source, self.fault = SOURCES[self.seed % len(SOURCES)], random.choice(FAULTS)
        for_edges = self.source in ("columns", "track", "bisect")
        self.kind = (
            "edge" if for_edges else random.choice(["photo"] * 4 + ["edge", "stars", "letter", "faint"])
        )
        whole = self.source in ("natural", "imported-ordered")
        self.shape = (96, 128) if for_edges else [(32, 32), (16, 64), (40, 48)][random.integers(3 - whole)]
        self.scene = _scene(self.kind, self.shape, random)
        self.budget = (
            self.scene.size if whole else int(random.uniform(0.25, 0.7) * min(self.scene.size, 1400))
        )
        self.preset = str(random.choice(["ideal", "ideal", "lab", "harsh"]))
        self.noise = float(random.choice([0.01, 0.05, 0.2]) * self.scene.std())

    def record(self, bench=None, fault=lambda readings, times: readings):
        rig = _Faulty(self.scene, self.noise, self.seed, {"preset": self.preset, "white": 1, **(bench or {})})
        rig.fault, (kind, _, form) = fault, self.source.partition("imported-")
        masks = np.random.default_rng(self.seed).random((self.budget, *self.shape)) < 0.5
        if kind in ("scrambled", "sequency", "cake-cutting", "natural"):
            plan = plans.Hadamard(self.budget, kind)
        elif kind.startswith("unpaired"):
            plan = plans.Hadamard(self.budget, kind.removeprefix("unpaired-"), pairs=False)
        elif "ordered" in self.source:
            order = "natural" if form and self.seed % 2 else "sequency"
            masks = next(plans.Hadamard(self.budget, order).run(self.shape)).lit()
            plan = plans.Given(masks, pairs=bool(form))
        elif form or kind == "masks":
            plan = plans.Given(masks, pairs=form in ("pairs", "signed"))
        else:
            plan = getattr(plans, kind.title())(self.budget)
        recording = spc.capture(rig, plan)
        if form == "signed":  # A balanced detector gives the difference in one reading.
            rig = MockRig(self.scene, self.noise, self.seed)
            readings = spc.capture(rig, plan).readings
            times, lost = np.arange(self.budget), (bench or {}).get("lost_triggers", [np.inf])[0]
            late = (readings[0::2] - readings[1::2]).take(
                times - (bench or {}).get("lag", 0) - (times >= lost), mode="clip"
            )
            return spc.from_arrays(2 * masks - 1, fault(late, times), self.shape)
        return spc.from_arrays(masks, recording.readings, self.shape, form != "masks") if form else recording

    def record_faulty(self, clean):
        random, usual = np.random.default_rng([self.seed, 1]), clean.readings
        count, level, swing = len(usual), np.abs(usual).mean(), usual.std()
        at, size, rate = (
            random.integers(count // 10, count * 9 // 10),
            random.uniform(0.5, 1.5),
            random.uniform(0.2, 3),
        )
        if self.fault in ("lag", "slip"):
            return self.record(
                {"lag": int(random.integers(1, 7))} if self.fault == "lag" else {"lost_triggers": [int(at)]}
            )
        dark, ceiling = 0.01 * swing * random.normal(size=4 * count), np.quantile(usual, 0.85)
        faults = {
            "spike": lambda readings, times: readings + (times == at) * size * 30 * swing,
            "overload": lambda readings, times: np.where(np.isin(times, [at, at // 3]), 9.9e37, readings),
            "blocked": lambda readings, times: np.where(
                abs(times - at) < size * count / 50, dark[times], readings
            ),
            "drift": lambda readings, times: readings * (1 + 0.1 * size * np.expm1(-2 * times / count)),
            "offset-drift": lambda readings, times: readings + 3 * size * swing * times / count,
            "jump": lambda readings, times: readings + 2 * size * swing * (times >= at),
            "hum": lambda readings, times: readings + size * swing * np.sin(rate * times),
            "clipping": lambda readings, times: np.minimum(readings, ceiling),
            "gate": lambda readings, times: readings * np.where(times // 2 % 37 == 5, 1 + size / 2, 1),
            "cap": lambda readings, times: (
                level + dark[times] + 0.1 * swing * (np.sin(rate * times) if size > 1 else times / count)
            ),
        }
        return self.record(fault=faults[self.fault])

    def error(self, result):
        gain = np.clip(
            np.vdot(result.image, self.scene) / (np.vdot(result.image, result.image) or 1), 0.8, 1.25
        )
        return np.sqrt(np.mean((gain * result.image - self.scene) ** 2)) / np.ptp(self.scene)


def outcome(seed, method="auto"):
    """Whether the clean run raised a false alarm, and the faulty one's verdict if its picture is wrong."""
    run = Run(seed)
    clean = run.record()
    try:
        reference = spc.reconstruct(clean, method)
    except spc.MisfitError:
        return True, None
    alarm = reference.verdict == "empty" or (run.preset == "ideal" and bool(reference.findings))
    try:
        result = spc.reconstruct(run.record_faulty(clean), method)
    except spc.MisfitError:
        return alarm, "refused"
    wrong = run.fault == "cap" or run.error(result) > 2 * run.error(reference) + 0.05
    return alarm, result.verdict if wrong else None


def run():
    seeds = range(FIRST_SEED, FIRST_SEED + 1000)
    alarms, wrong = zip(*run_each(outcome, seeds), strict=True)
    flawless = sum(Run(seed).preset == "ideal" for seed in seeds)
    others = ", ".join(f"{wrong.count(each)} {each}" for each in ("unchecked", "empty", "refused"))
    yield figure(
        'Of 1,000 faulty runs, wrong pictures called "supported"', wrong.count("supported"), "", others
    )
    yield figure(
        f'Runs without the fault called "empty", or corrected on one of {flawless} ideal benches', sum(alarms)
    )
