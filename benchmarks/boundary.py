"""The boundary decoder and the Track plan against the paper's methods, at the paper's settings."""

import time
from collections import defaultdict

import numpy as np

import drivers
import spc
from benchmarks.harness import Row, best_time, figure
from spc.core.rig import read
from spc.plans import Bisect, Columns, Raster, Track

SIZE, NOISE, LEVELS = 1024, 0.15, (-1, 1)
SEEDS = range(7000, 7030)

PAPER = {
    "lattice": (Raster(1024), (0.033, 0.034, 0.036, 0.063)),
    "Columns": (Columns(1024, columns=128), (0.016, 0.017, 0.020, 0.026)),
    "Bisect": (Bisect(1024, columns=128, levels=LEVELS, noise=NOISE), (0.0055, 0.0059, 0.0088, 0.013)),
}
"""Each of the paper's schemes, with the mean MSE that a separate implementation gave on each family."""
TRACKS = {
    ("runs", 1024): Track(1024),
    ("runs", 256): Track(256),
    ("single pixels", 1024): Track(1024, pixels=True),
    ("single pixels", 256): Track(256, pixels=True),
}


def run():
    yield from speed()
    for name in spc.scenes.FAMILIES:
        yield from paper_rows(name)
        yield from family_rows(name)
    yield from other_scenes()


def speed():
    rig = drivers.MockRig(spc.scenes.family("kinked", seed=SEEDS[0]), NOISE)
    columns, track = spc.capture(rig, PAPER["Columns"][0]), spc.capture(rig, Track(1024))
    for work, recording, method, options in [
        ("boundary, Columns", columns, "boundary", {}),
        ("boundary, Track", track, "boundary", {}),
        ("map, Columns, levels given", columns, "map", {"levels": LEVELS}),
        ("map, Columns, levels estimated", columns, "map", {}),
    ]:
        seconds, _ = best_time(lambda: spc.reconstruct(recording, method, **options), 7)  # noqa: B023
        yield figure(f"Decode 1024x1024: {work}", 1000 * seconds, " ms")
    for variant in "runs", "single pixels":
        seconds, batches = min(own_computing(TRACKS[variant, 1024], rig) for _ in range(3))
        yield figure(f"Track ({variant}): its own computing", seconds, " s", f"{batches} batches")


def own_computing(plan, rig):
    queries, values, shown, seconds, batches = plan.run(rig.info.shape), None, 0, 0.0, 0
    while True:
        start = time.perf_counter()
        try:
            asked = queries.send(values)
        except StopIteration:
            return seconds, batches
        seconds += time.perf_counter() - start
        values = read(rig, asked, shown).values[:, 0]
        shown, batches = shown + len(asked), batches + 1


def paper_rows(name):
    """`map` on the families as the separate implementation drew them, with evenly spaced knots."""
    for scheme, (plan, expected) in PAPER.items():
        errors = []
        for seed in SEEDS:
            scene = spc.scenes.family(name, (SIZE, SIZE), seed)
            recording = spc.capture(drivers.MockRig(scene, NOISE, seed), plan)
            errors.append(np.mean((spc.reconstruct(recording, "map", levels=LEVELS).image - scene) ** 2))
        mse, reference = np.mean(errors), expected[spc.scenes.FAMILIES.index(name)]
        yield Row(f"map, {scheme}, {name}: MSE", f"{mse:.4f} (a separate implementation: {reference})")


def family_rows(name):
    mse, covered = measure_family(name)
    yield gain_row(f"auto over map, Columns, {name}", mse["Columns"], mse["boundary"])
    share = covered["boundary"]
    yield Row(f"95 % band, Columns, {name}", f"{share:.1%}")
    for variant, budget in TRACKS:
        work = f"Track {budget} ({variant}) over Bisect 1024, {name}"
        yield gain_row(work, mse["Bisect"], mse[variant, budget])
    yield figure(f"95 % band, the worst Track, {name}", 100 * min(covered[key] for key in TRACKS), " %")


def unflattering(name, seed):
    """Even knots suit any plan that halves intervals, and slopes of exactly 1 are whole pixels everywhere."""
    curve = spc.scenes.boundary(name, (SIZE, SIZE), seed, random_knots=True)
    slope = np.random.default_rng(seed).uniform(0.7, 1) if name == "rough" else 1
    return np.rint(SIZE / 2 + slope * (curve - SIZE / 2))


def gain_row(work, reference, error):
    if error < 1e-7:  # The levels are estimated, so the MSE is never quite 0.
        return Row(work, f"no pixel wrong (MSE {error:.0e})")
    return figure(work, reference / error, "x", f"MSE {error:.2g}")


def measure_family(name):
    """Mean MSE of the image, and mean share of columns inside the band, for each method."""
    errors, covered = defaultdict(list), defaultdict(list)
    for seed in SEEDS:
        truth = unflattering(name, seed)
        scene = spc.scenes.from_boundary(truth, SIZE)
        rig, results = drivers.MockRig(scene, NOISE, seed), {}
        for scheme in "Columns", "Bisect":
            recording = spc.capture(rig, PAPER[scheme][0])
            results[scheme] = spc.reconstruct(recording, "map", levels=LEVELS)
            if scheme == "Columns":
                results["boundary"] = spc.reconstruct(recording)
        for key, plan in TRACKS.items():
            results[key] = spc.reconstruct(spc.capture(rig, plan))
        for key, result in results.items():
            errors[key].append(np.mean((result.image - scene) ** 2))
            if key not in PAPER:
                low, high = (np.inf, np.inf) if result.band is None else result.band
                covered[key].append(np.mean((low <= truth) & (truth <= high)))
    return ({key: np.mean(values) for key, values in table.items()} for table in (errors, covered))


def other_scenes():
    x = np.linspace(-1, 1, 256)
    kinds = {
        "arcs": lambda rng: spc.scenes.from_boundary(220 - rng.uniform(60, 160) * np.sqrt(1 - x**2), 256),
        "saw teeth": lambda rng: spc.scenes.from_boundary(80 + 90 * (rng.uniform(1.5, 5) * x % 1), 256),
        "96x640": lambda rng: spc.scenes.family("kinked", (96, 640), rng.integers(10**6), True),
        "640x96": lambda rng: spc.scenes.family("rough", (640, 96), rng.integers(10**6)),
        "nanowatts": lambda rng: (3 + spc.scenes.family("smooth", (256, 256), rng.integers(10**6))) * 1e-9,
    }
    for name, make in kinds.items():
        errors = defaultdict(list)
        for seed in SEEDS[:8]:
            scene = make(np.random.default_rng(seed))
            rig = drivers.MockRig(scene, NOISE * np.ptp(scene) / 2, seed)
            for plan in Raster, Columns, Bisect, Track:
                recording = spc.capture(rig, plan(512))
                for method in "auto", "map":
                    error = (spc.reconstruct(recording, method).image - scene) / np.ptp(scene)
                    errors[plan.kind, method].append(np.mean(error**2))
        gains = {kind: np.mean(errors[kind, "map"]) / np.mean(errors[kind, "auto"]) for kind, _ in errors}
        # Where Track has located every column, both decoders give its boundary and differ by chance alone.
        tied = [kind for kind in gains if max(np.mean(errors[kind, each]) for each in ("map", "auto")) < 1e-5]
        detail = ", ".join(f"{kind} left out: both nearly exact, {gains.pop(kind):.2f}x" for kind in tied)
        yield figure(f"auto over map, {name}, the worst of four plans", min(gains.values()), "x", detail)
