"""Regions' means, transmission, pixel sizes, times, complex readings and notes."""

import json
import pickle

import numpy as np
import pytest
import tifffile
from scipy.io import loadmat, savemat
from scipy.ndimage import gaussian_filter
from skimage import data, transform

import spc
from drivers import FunctionRig, MockRig
from spc.core.labels import metres
from spc.plans import Auto, Hadamard

PHOTOGRAPH = transform.resize(data.coins(), (24, 24))
ROWS, COLUMNS = np.indices((24, 24))
DISC = np.hypot(ROWS - 11, COLUMNS - 13) < 6
FIELD = PHOTOGRAPH * np.exp(2j * DISC + 0.5j)


def test_under_a_whole_basis_a_regions_error_is_that_of_its_noise():
    run = spc.capture(MockRig(PHOTOGRAPH[:16, :16], bench={"read_noise": 0.5}), Hadamard(256))
    result = pickle.loads(pickle.dumps(spc.reconstruct(run, "linear")))
    value, error = result.mean(DISC[:16, :16])
    assert value == pytest.approx(result.image[DISC[:16, :16]].mean())
    assert error == pytest.approx(0.5 * np.sqrt(2 / 256 / DISC[:16, :16].sum()), rel=0.15)


def test_regions_intervals_cover_the_truth():
    rng, scores = np.random.default_rng(0), []
    for seed, order in enumerate(["scrambled", "sequency", "multilevel"] * 2):
        rig = MockRig(PHOTOGRAPH, seed=seed, bench={"read_noise": 0.1 + seed // 3})
        result = spc.reconstruct(spc.capture(rig, Hadamard(200, order, seed)))
        for y, x, radius in rng.uniform([4, 4, 2], [20, 20, 8], (20, 3)):
            value, error = result.mean(mask := np.hypot(ROWS - y, COLUMNS - x) < radius)
            scores.append((value - PHOTOGRAPH[mask].mean()) / error)
    assert np.mean(np.abs(scores) < 1.96) > 0.88 and np.std(scores) > 0.5


@pytest.mark.parametrize("mask", [DISC[:5], 1.0 * DISC, DISC & False], ids=["shape", "type", "empty"])
def test_a_meaningless_region_is_refused(mask):
    with pytest.raises(spc.InputError, match="region"):
        spc.Result(PHOTOGRAPH, "own").mean(mask)


def test_the_command_divides_by_a_blank_and_every_file_survives_the_nans(cli, tmp_path):
    for name, scene in ("blank", 1.0 * DISC), ("sample", DISC * PHOTOGRAPH), ("dark", 0.0 * DISC):
        spc.capture(MockRig(scene, bench={"read_noise": 0.01, "white": 1}), Hadamard(1024), tmp_path / name)
    outputs = [
        each for suffix in ("npy", "png", "tif", "mat", "gif") for each in ("-o", tmp_path / f"t.{suffix}")
    ]
    assert cli("reconstruct", tmp_path / "sample", "--reference", tmp_path / "blank", *outputs).code == 0
    np.testing.assert_allclose(np.load(tmp_path / "t.npy"), np.where(DISC, PHOTOGRAPH, np.nan), atol=0.01)
    assert cli("report", tmp_path / "sample", "--reference", tmp_path / "blank").code == 0
    refused = cli(
        "reconstruct", tmp_path / "sample", "--reference", tmp_path / "dark", "-o", tmp_path / "x.npy"
    )
    assert refused.code == 1 and "blank is dark everywhere" in refused.err


@pytest.mark.parametrize(
    "text", ["13.7 um", "13,7 \N{MICRO SIGN}m", "0.0137mm", "1.37e-5", 1.37e-5, " 13700 NM "]
)
def test_a_pixel_size_as_people_type_it(text):
    assert metres(text) == 1.37e-5


@pytest.mark.parametrize("text", [13.7, "13.7 inches", "-1 mm", "0", "um", True])
def test_a_doubtful_pixel_size_is_refused(text):
    with pytest.raises(spc.InputError, match="pixel"):
        metres(text)


def test_a_pixel_size_and_notes_reach_the_files(cli, tmp_path):
    (file := tmp_path / "e.yaml").write_text(
        "rig: {kind: mock, scene: {family: knife, shape: [48, 48], levels: [0.1, 0.9]}}\n"
        "plan: {kind: hadamard, budget: 300}\npixel_size: 20 um\nnotes: {Sample: Razor, pH: 7.5}\n"
    )
    run = tmp_path / "run"
    assert cli("capture", file, "-o", run, "--note", "by=Room 2=B").code == 0
    done = cli("reconstruct", run, "-o", tmp_path / "p.tif", "-o", tmp_path / "p.hdr")
    with tifffile.TiffFile(tmp_path / "p.tif") as tiff:
        assert tiff.pages[0].resolution == (0.05, 0.05) and tiff.imagej_metadata["unit"] == "um"
    assert "pixel size = {2e-05, 2e-05, units=Meters}" in (tmp_path / "p.hdr").read_text()
    edge = json.loads((tmp_path / "p.hdr.json").read_text())["edge"]
    gaussian = np.sqrt(np.log(2) / 2 / (edge["edge_width"] ** 2 + 1 / 12)) / np.pi / 0.02
    assert edge["mtf50_per_mm"] == pytest.approx(gaussian, rel=0.01) and "cycles/mm" in done.out
    assert edge["offset_mm"] == pytest.approx(0.02 * edge["offset"])
    spc.annotate(run, {"pH": "", "mood": "<b>"})
    assert (
        spc.load(run).notes == {"Sample": "Razor", "by": "Room 2=B", "mood": "<b>"} and spc.load(run).complete
    )
    listed = cli("info", run, tmp_path / "missing", run)
    assert listed.code == 1 and listed.out.count("Sample: Razor") == 2 and "missing" in listed.err


@pytest.mark.parametrize("on_disk", [False, True])
def test_a_rig_that_returns_x_and_y_gives_a_complex_picture(on_disk, tmp_path):
    masks = []
    rig = FunctionRig(FIELD.shape, lambda mask: masks.append(mask) or -FIELD[mask].sum())
    recording = spc.capture(rig, Hadamard(1024), tmp_path / "run" if on_disk else None)
    result = spc.reconstruct(spc.load(recording.path) if on_disk else recording)
    np.testing.assert_allclose(result.image, -FIELD, atol=1e-6)
    assert (
        len(masks) == 2048
        and result.error.shape == FIELD.shape
        and result.mean(DISC)[0] == pytest.approx(-FIELD[DISC].mean())
    )
    for suffix in "npy", "tif", "png", "mat":
        spc.save_result(result, tmp_path / f"p.{suffix}")
    np.testing.assert_allclose(
        tifffile.imread(tmp_path / "p.tif"), [np.abs(FIELD), np.angle(-FIELD)], atol=1e-5
    )


def test_auto_and_an_import_decode_noisy_complex_readings(cli, tmp_path):
    rng = np.random.default_rng(0)
    rig = FunctionRig(FIELD.shape, lambda mask: FIELD[mask].sum() + rng.normal(0, 0.02, 2) @ [1, 1j])
    assert np.std(spc.reconstruct(spc.capture(rig, Auto(500))).image - FIELD) < 0.1
    pairs = spc.capture(rig, Hadamard(576, "sequency")).readings @ [1, 1j]
    np.save(tmp_path / "z.npy", pairs.reshape(-1, 2))
    options = "--patterns", "sequency", "--shape", "24x24", "--pairs", "-o", tmp_path / "run"
    assert cli("import", "--readings", tmp_path / "z.npy", *options).code == 0
    assert np.std(spc.reconstruct(spc.load(tmp_path / "run")).image - FIELD) < 0.02
    assert cli("report", tmp_path / "run").code == 0


def test_arrival_and_lifetime_have_their_closed_forms():
    times = np.arange(200) * 0.1
    pulses = np.exp(-((times - np.array([[[5.03], [11.47]]])) ** 2) / 0.5) + 0.2
    np.testing.assert_allclose(
        spc.Result(pulses, "own", times=tuple(times)).arrival, [[5.03, 11.47]], atol=0.01
    )
    decays = np.exp(-(times - 3) / np.array([[[0.7], [9]]])) * (times > 2.99) * [[[1], [0.3]]] + 0.05
    np.testing.assert_allclose(spc.Result(decays, "own", times=tuple(times)).lifetime, [[0.7, 9]], rtol=0.01)


@pytest.mark.parametrize("kind", ["list", "list from 1", "cells"])
def test_photons_are_binned_on_import(kind, cli, tmp_path):
    rng, delays = np.random.default_rng(0), 3000 + 2000 * DISC[:, :20]
    cells = np.empty(delays.shape, object)
    for place in np.ndindex(delays.shape):
        cells[place] = rng.normal(delays[place], 200, rng.poisson(12))
    if kind == "cells":
        savemat(tmp_path / "a.mat", {"times": cells, "other": 1.0})
        source = "--readings", f"{tmp_path}/a.mat:times"
    else:
        pixels = np.repeat(np.arange(cells.size), list(map(len, cells.flat))) + (kind != "list")
        table = np.column_stack([pixels, np.concatenate(cells.ravel())])
        np.savetxt(tmp_path / "a.csv", table, "%d", ",", header="pixel,ps", comments="")
        source = "--readings", f"{tmp_path}/a.csv:ps", "--photons", "pixel"
    options = (
        "--patterns",
        "raster",
        "--shape",
        "24x20",
        "--bins",
        20,
        "--gate",
        2000,
        6000,
        "-o",
        tmp_path / "run",
    )
    assert (done := cli("import", *source, *options)).code == 0, done.err
    assert cli("reconstruct", tmp_path / "run", "-o", tmp_path / "p.mat").code == 0
    assert np.nanmedian(np.abs(loadmat(tmp_path / "p.mat")["arrival"] - 1e-12 * delays)) < 5e-11


def test_a_real_lidars_depth_matches_that_of_the_best_gaussian_blur(shared):
    photons = np.load(shared / "data/lidar/tower.npz")
    (rows, columns), times = np.divmod(photons["pixel"], 160), photons["picoseconds"].astype(float)
    inside, half = (
        (abs(rows - 79.5) < 32) & (abs(columns - 79.5) < 32),
        np.random.default_rng(0).random(len(times)) < 0.5,
    )
    pixels, given, kept = (rows - 48) * 64 + columns - 48, inside & half, inside & ~half
    counts, middles = spc.histograms(pixels[given], times[given], 4096, 32, (5.2e6, 5.26e6))
    cubes = [spc.reconstruct(spc.from_arrays("raster", counts, (64, 64))).image]
    cubes += [
        gaussian_filter(counts.reshape(64, 64, 32), (width, width, 0)) for width in (0.5, 0.7, 1, 1.5, 2, 3)
    ]
    depths = (spc.Result(cube, "own", times=tuple(middles)).arrival.ravel()[pixels[kept]] for cube in cubes)
    ours, *blurs = (np.mean(np.abs(depth - times[kept]) < np.diff(middles)[0]) for depth in depths)
    assert ours > max(blurs) - 0.002 and ours > np.median(blurs) + 0.01


def test_a_rig_in_one_function_can_be_named_in_yaml(cli, tmp_path):
    (tmp_path / "my_bench.py").write_text("def expose(mask):\n    return mask[:2].sum()\n")
    (file := tmp_path / "e.yaml").write_text(
        'rig: {kind: "my_bench:expose", shape: [4, 4]}\nplan: {kind: raster, budget: 16}'
    )
    assert cli("capture", file, "-o", tmp_path / "run").code == 0
    assert sorted(spc.load(tmp_path / "run").readings) == [0] * 8 + [1] * 8
