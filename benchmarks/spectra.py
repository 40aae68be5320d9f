"""Spectra and photons: what components and Poisson weights gain. `python -m benchmarks.spectra`"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import spc
from benchmarks.cubes import cube, materials, photograph
from benchmarks.harness import run_measured
from drivers import MockRig
from spc.decoders.imaging import tv
from spc.reconstruction import auto

SEEDS = 0, 1, 2
SCORED = slice(4, None, 8)
PHOTOGRAPHS = "camera", "coins", "moon", "text", "page", "clock"


def decibels(rival, ours, scene):
    return 10 * np.log10(np.mean((rival - scene) ** 2) / np.mean((ours - scene) ** 2))


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def captured(scene, noise, order="scrambled", budget="25%", seed=0):
    rig = MockRig(scene, seed=seed, bench={"white": 1, "read_noise": noise})
    return spc.capture(rig, spc.plans.Hadamard(budget, order, seed))


def with_readings(recording, values):
    rig = replace(recording.manifest.rig, channels=values.shape[1])
    return replace(recording, manifest=replace(recording.manifest, rig=rig), raw=spc.Readings.of(values))


def band_by_band(recording, bands=SCORED):
    alone = (with_readings(recording, band[:, None]) for band in recording.readings.T[bands])
    return np.dstack([spc.reconstruct(each).image for each in alone])


def gains():
    print("| Cube | Order | Gain at noise 4 | At noise 16 |\n|---|---|---|---|")
    for kind in "patches", "shaded", "mixed":
        for order in "scrambled", "sequency":
            cells = []
            for noise in 4, 16:
                found = []
                for seed in SEEDS:
                    recording = captured(scene := cube(kind, seed=seed), noise, order, seed=seed)
                    ours = spc.reconstruct(recording).image[..., SCORED]
                    found.append(decibels(band_by_band(recording), ours, scene[..., SCORED]))
                cells.append(f"{np.mean(found):.1f} dB")
            print(f"| {kind} | {order} | {' | '.join(cells)} |", flush=True)


def rare_material():
    print("\n| Noise | 3x3 material: angle to its spectrum | Band by band | That of its surroundings |")
    print("|---|---|---|---|")
    spectrum, spot = 0.1 + 0.8 * np.exp(-(((np.arange(64) - 40) / 5) ** 2) / 2), np.s_[49:52, 11:14]

    def angle(image, bands=slice(None)):
        found, true = image[spot].mean(axis=(0, 1)), spectrum[bands]
        return np.degrees(np.arccos(found @ true / np.linalg.norm(found) / np.linalg.norm(true)))

    for noise in 1, 4, 16:
        angles = []
        for seed in SEEDS:
            around = angle(scene := cube("shaded", seed=seed))
            scene[spot] = spectrum
            recording = captured(scene, noise, seed=seed)
            angles.append(
                [angle(spc.reconstruct(recording).image), angle(band_by_band(recording), SCORED), around]
            )
        print("| {} | {:.0f}° | {:.0f}° | {:.0f}° |".format(noise, *np.mean(angles, axis=0)), flush=True)


def save_large(budget, folder):
    """Readings are linear in the scene, so those of four materials give those of 2,048 bands."""
    few = captured(cube("shaded", 128, 4) @ np.linalg.inv(materials(4, 4, 0)), 0, budget=budget)
    values, spectra = np.random.default_rng(0).normal(0, 4, (few.exposures, 2048)), materials(4, 2048, 0)
    for row, amounts in zip(values, few.readings, strict=True):
        row += amounts @ spectra
    spc.save(with_readings(few, values), folder)


def large():
    print("\n| 128x128 with 2,048 bands | `spc reconstruct` | Peak memory |\n|---|---|---|")
    for budget in "25%", "100%":
        with tempfile.TemporaryDirectory() as name:
            save_large(budget, run := Path(name, "run"))
            command = sys.executable, "-m", "spc", "reconstruct", run, "-o", Path(name, "cube.npy")
            seconds, megabytes, said = run_measured(*command)
        assert ": supported" in said
        print(f"| {budget} pairs | {seconds:.0f} s | {megabytes / 1000:.2f} GB |", flush=True)


def photons():
    print(
        "\n| Raster | dB on equal weights | On the best of three | True error over `error`, dark | Bright |"
    )
    print("|---|---|---|---|---|")
    for side in 64, 128:
        rows = []
        for seed, name in enumerate(PHOTOGRAPHS):
            scene = photograph(name, side)
            rig = MockRig(scene, seed=seed, bench={"white": 1, "electrons": 3000 / scene.mean()})
            recording = spc.capture(rig, spc.plans.Raster("100%"))
            result, counts = spc.reconstruct(recording), spc.measure(recording)
            unknown = replace(counts, noise=None, noise_law=None)
            even = replace(unknown, noise=np.full_like(counts.noise, rms(counts.noise)))
            rivals = auto.decode(even), auto.decode(unknown), tv.decode(unknown)
            found = [decibels(rival.image, result.image, scene) for rival in rivals]
            parts = scene <= np.quantile(scene, 0.3), scene >= np.quantile(scene, 0.7)
            rows.append(
                [
                    found[0],
                    min(found),
                    *(rms((result.image - scene)[part]) / rms(result.error[part]) for part in parts),
                ]
            )
        cells = [
            f"{np.median(each):.1f} ({min(each):.1f} to {max(each):.1f})" for each in zip(*rows, strict=True)
        ]
        print(f"| {side}x{side} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    for table in gains, rare_material, large, photons:
        table()
