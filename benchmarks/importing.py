"""Importing large files: the time for text, the memory for a stack of masks, and what a trace costs."""

import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
from skimage import data, metrics, transform

import spc
from benchmarks.harness import figure, run_measured
from tests.offline.traces import simulate

READINGS = 1 << 20
MASKS, SIDE = 16_384, 256


def _import(folder, readings, patterns, shape, *options):
    """Run the command in a new process; return its seconds, its peak MB and the recording."""
    output = Path(tempfile.mkdtemp(dir=folder))
    arguments = ["--readings", readings, "--patterns", patterns, "--shape", shape, "-o", output, *options]
    seconds, megabytes, _ = run_measured(sys.executable, "-m", "spc", "import", *arguments)
    return seconds, megabytes, spc.load(output)


def _text_rows(folder, random):
    values = random.normal(0, 100, READINGS).round(5)
    forms = {
        "one column": "".join(f"{value}\n" for value in values.tolist()),
        "header, index and decimal commas": "N;Tension (V)\n"
        + "".join(f"{index};{value}\n" for index, value in enumerate(values.tolist())).replace(".", ","),
    }
    for form, text in forms.items():
        (folder / "readings.csv").write_text(text)
        runs = [_import(folder, folder / "readings.csv", "hadamard", "1024x1024") for _ in range(2)]
        assert np.array_equal(runs[0][2].readings, values)
        yield figure(f"`spc import`, {READINGS:,} text readings, {form}", min(run[0] for run in runs), " s")


def _mask_row(folder, random):
    path = folder / "masks.npy"
    bits = random.integers(0, 256, (MASKS, SIDE * SIDE // 8), np.uint8)
    masks = np.lib.format.open_memmap(path, "w+", np.uint8, (MASKS, SIDE, SIDE))
    for mask, row in zip(masks, bits, strict=True):
        mask[:] = np.unpackbits(row).reshape(SIDE, SIDE)
    masks.flush()
    np.save(folder / "readings.npy", random.random(MASKS))
    seconds, megabytes, recording = _import(folder, folder / "readings.npy", path, f"{SIDE}x{SIDE}")
    assert np.array_equal(recording.blocks[0].patterns.bits, bits)
    work = f"`spc import`, {MASKS:,} uint8 masks of {SIDE}x{SIDE}: memory beyond the file's mapping"
    return figure(work, megabytes - path.stat().st_size / 1e6, " MB", f"{seconds:.1f} s")


def _grey_rows(folder, random):
    """Random grey masks of a photograph, imported and then decoded with the defaults."""
    scene = transform.resize(data.camera(), (128, 128))
    for kind in "uint8", "float64":
        masks = (256 * random.random((4096, *scene.shape))).astype(kind)
        np.save(folder / "greys.npy", masks)
        np.save(folder / "light.npy", np.einsum("mij,ij", masks, scene) + random.normal(0, 80, len(masks)))
        seconds, megabytes, recording = _import(folder, folder / "light.npy", folder / "greys.npy", "128x128")
        decode = "reconstruct", recording.path, "-o", folder / "picture.png", "--force"
        runs = [run_measured(sys.executable, "-m", "spc", *decode) for _ in range(2)]
        work = f"`spc import` and `spc reconstruct`, 4,096 {kind} grey masks of 128x128"
        yield figure(work, seconds + runs[1][0], " s", f"{max(megabytes, runs[1][1]):,.0f} MB")


def _trace_rows(folder, random):
    """100 million 16-bit samples with dark gaps, on a clock that is 0.5 % slow."""
    side, period = 256, 758
    light = random.uniform(9000, 11000, 2 * side * side)
    starts = np.rint((np.arange(len(light) + 1) + 100) * period * 1.005).astype(int)
    table = np.lib.format.open_memmap(folder / "trace.npy", "w+", np.int16, (100_000_000, 2))
    noise = random.normal(0, 20, 1 << 20)
    for index, (first, level) in enumerate(zip(starts.tolist(), light, strict=False)):
        table[first : first + 600, 0], table[first : first + 50, 1] = level + noise[7 * index :][:600], 3000
    table.flush()
    for form, options in ("signal", ["--trace"]), ("trigger", ["--trigger", "2"]):
        seconds, megabytes, recording = _import(
            folder, f"{folder / 'trace.npy'}:1", "hadamard", f"{side}x{side}", "--pairs", *options
        )
        assert np.std(recording.readings - light) < 1.1
        yield figure(f"`spc import`, 100 million samples cut by the {form}", seconds, " s")
        yield figure("The same: memory, with the file's mapping", megabytes, " MB")


def _cut_rows(random):
    """The PSNR that is lost against the mean of each exposure's settled samples, as simulated."""
    scene = transform.resize(data.camera(), (32, 32))
    masks = random.random((400, 32, 32)) < 0.5
    light = np.column_stack([(each * scene).sum(axis=(1, 2)) for each in (masks, ~masks)]).ravel()

    def psnr(readings, **options):
        image = spc.reconstruct(spc.from_arrays(masks, readings, pairs=True, **options), "tv").image
        return metrics.peak_signal_noise_ratio(scene, image, data_range=1)

    losses = {"signal": [], "trigger": []}
    for period, gap, settle in product((3, 10, 100, 1000), (0, 0.3), (0.01, 0.04)):
        clock, idle = random.choice([-0.005, 0.005]), random.uniform(0, 50, 2)
        trace, trigger, true = simulate(
            light, period, random, gap, 0.3 * period**0.5, settle, clock, idle=idle
        )
        best = psnr(true)
        losses["signal"].append(best - psnr(trace, trace=True))
        losses["trigger"].append(best - psnr(trace, trigger=trigger))
    for form, lost in losses.items():
        work = f"PSNR lost by cutting by the {form}, the worst of {len(lost)} traces"
        yield figure(work, max(lost), " dB", f"mean {np.mean(lost):.2f}")


def run():
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        yield from _text_rows(Path(folder), random)
        yield _mask_row(Path(folder), random)
        yield from _trace_rows(Path(folder), random)
        yield from _grey_rows(Path(folder), random)
    yield from _cut_rows(np.random.default_rng(1))
