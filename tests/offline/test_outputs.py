import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.io import loadmat

import drivers
import spc
from spc.files.exporting.results import save_result

STEP = np.where(np.arange(16)[:, None] < 3 + np.arange(32) // 4, 1.0, 0.1)


@pytest.fixture
def run(tmp_path, letter):
    return spc.capture(drivers.MockRig(letter, noise=0.001), spc.plans.Hadamard(512), tmp_path / "run").path


def read_picture(path):
    """The picture and its settings, by readers that know nothing of spc."""
    if path.suffix == ".npy":
        return np.load(path), path.with_suffix(".npy.json").read_text()
    if path.suffix == ".mat":
        return loadmat(path)["image"], loadmat(path)["settings"][0]
    with Image.open(path) as image:
        if path.suffix == ".tif":
            return np.asarray(image), image.tag_v2[270]
        levels = json.loads(image.text["Description"])
        return np.interp(image, [0, 255], [levels["black"], levels["white"]]), image.text["Description"]


@pytest.mark.parametrize("method", ["auto", "linear", "l1", "tv"])
def test_the_letter_is_upright_in_every_format_with_its_settings(cli, run, letter, tmp_path, method):
    paths = [tmp_path / "Mes données" / "essai 1" / f"f.{suffix}" for suffix in ("npy", "tif", "mat", "png")]
    outcome = cli("reconstruct", run, "--method", method, *(word for path in paths for word in ("-o", path)))
    assert outcome.code == 0, outcome.err
    for path in paths:
        image, settings = read_picture(path)
        assert np.abs(image - letter).max() < 0.05
        assert f"method {json.loads(settings)['method']}" in outcome.out
        assert json.loads(settings)["recording"]["plan"]["budget"] == 512


@pytest.mark.parametrize("method", ["map", "boundary"])
def test_a_boundary_is_upright_as_a_picture_and_as_csv(cli, tmp_path, method):
    spc.capture(drivers.MockRig(STEP, noise=0.01), spc.plans.Columns(512, 32), tmp_path / "run")
    outputs = ["-o", tmp_path / "b.csv", "-o", tmp_path / "b.npy"]
    assert cli("reconstruct", tmp_path / "run", "-m", method, "--levels", 1, 0.1, *outputs).code == 0
    table = np.genfromtxt(tmp_path / "b.csv", delimiter=",", names=True)
    assert np.allclose(table["boundary"], 3 + table["column"] // 4, atol=0.3)
    assert np.abs(np.load(tmp_path / "b.npy") - STEP).mean() < 0.01


def test_a_band_is_written_beside_its_boundary(tmp_path):
    result = spc.Result(STEP, "boundary", boundary=np.array([3, 4.5]), band=np.array([[2, 4], [5, 6]]))
    save_result(result, tmp_path / "b.csv")
    assert (tmp_path / "b.csv").read_text() == "column,boundary,lower,upper\n0,3,2,5\n1,4.5,4,6\n"
    save_result(replace(result, settings={"vertical": True}), tmp_path / "b.csv", force=True)
    assert (tmp_path / "b.csv").read_text().startswith("row,boundary,")


@pytest.mark.parametrize("channels", [2, 3, 5])
def test_channels_are_kept(tmp_path, channels):
    result = spc.Result(np.random.default_rng(0).random((4, 6, channels)), "linear")
    save_result(result, tmp_path / "c.tif")
    save_result(result, tmp_path / "c.png")
    stored = result.image if channels == 3 else np.moveaxis(result.image, 2, 0)
    assert np.allclose(tifffile.imread(tmp_path / "c.tif"), stored)
    with Image.open(tmp_path / "c.png") as image:
        assert (image.size, image.mode) == ((6, 4), "RGB" if channels == 3 else "L")


def test_nothing_is_overwritten_unasked(cli, run, tmp_path):
    (kept := tmp_path / "kept.npy").write_text("mine")
    (tmp_path / "notes.npy.json").write_text("mine")
    before = (run / "readings.csv").read_bytes()
    for arguments, message in (
        (["reconstruct", run, "-o", kept], "--force"),
        (["reconstruct", run, "-o", tmp_path / "notes.npy"], "notes.npy.json already exists"),
        (["reconstruct", run, "-o", kept / "under.npy"], "kept.npy is a file"),
        (["reconstruct", run, "-o", tmp_path / "f.jpg"], ".npy"),
        (["reconstruct", run, "-m", "linear", "-o", tmp_path / "f.csv"], "boundary"),
        (["reconstruct", run, run, "-o", tmp_path / "f.npy"], "Two results"),
        (["reconstruct", run, "-o", run / "readings.csv", "--force"], "part of a recording"),
        (["export", run, "-o", run / "readings.csv", "--force"], "part of a recording"),
    ):
        outcome = cli(*arguments)
        assert outcome.code == 1
        assert message in outcome.err
    assert (kept.read_text(), (run / "readings.csv").read_bytes()) == ("mine", before)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kept.npy", "notes.npy.json", "run"]
    assert cli("reconstruct", run, "-m", "linear", "-o", kept, "--force").code == 0
    assert np.load(kept).shape == (16, 32)


@pytest.mark.parametrize(("jobs", "output", "made"), [(1, "f.npy", "f-{}.npy"), (2, "{run}.npy", "{}.npy")])
def test_one_bad_run_does_not_stop_the_rest(cli, run, letter, tmp_path, jobs, output, made):
    runs = [run, tmp_path / "lost", shutil.copytree(run, tmp_path / "copy")]
    outcome = cli("reconstruct", *runs, "-m", "linear", "--jobs", jobs, "-o", tmp_path / output)
    assert outcome.code == 1
    assert "lost" in outcome.err
    assert "1 of 3 runs failed" in outcome.err
    for name in ("run", "copy"):
        assert np.allclose(np.load(tmp_path / made.format(name)), letter, atol=0.05)


def test_runs_of_one_name_are_told_apart_by_their_folders(cli, run, tmp_path):
    runs = [shutil.copytree(run, tmp_path / day / "run") for day in ("monday", "tuesday")]
    assert cli("reconstruct", *runs, "-m", "linear", "--jobs", 1, "-o", tmp_path / "{run}.png").code == 0
    assert sorted(path.stem for path in tmp_path.glob("*.png")) == ["monday-run", "tuesday-run"]


@pytest.mark.parametrize("plan", ["Raster", "Columns", "Rademacher", "Hadamard"])
@pytest.mark.parametrize(("suffix", "load"), [("npz", np.load), ("mat", loadmat)])
def test_exported_patterns_give_the_values_by_hand(cli, letter, tmp_path, plan, suffix, load):
    recording = spc.capture(drivers.MockRig(letter), getattr(spc.plans, plan)(100), tmp_path / "run")
    assert cli("export", recording.path, "-o", tmp_path / f"run.{suffix}").code == 0
    arrays = dict(load(tmp_path / f"run.{suffix}"))
    assert np.allclose((arrays["patterns"] * letter).sum(axis=(1, 2)), arrays["values"].ravel())
    assert np.array_equal(arrays["readings"].ravel(), recording.readings)


def test_a_csv_export_labels_every_reading_of_a_stopped_run(cli, run, tmp_path):
    whole = spc.load(run)
    spc.save(replace(whole, raw=whole.raw[:301], complete=False), tmp_path / "stopped")
    assert cli("export", tmp_path / "stopped", "-o", tmp_path / "r.csv").code == 0
    rows = list(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))
    assert [float(row["reading"]) for row in rows] == whole.readings[:301].tolist()
    assert [(row["measurement"], row["shown"]) for row in rows[-2:]] == [
        ("149", "complement"),
        ("150", "mask"),
    ]


@pytest.mark.parametrize("image_format", ["png", "bmp"])
def test_another_rig_shows_exported_masks_and_its_readings_import(cli, imported, tmp_path, image_format):
    scene = np.random.default_rng(0).random((4, 8))
    (tmp_path / "plan.yaml").write_text("plan: {kind: hadamard, budget: 32, seed: 5}")
    folder, options = tmp_path / "masks", ["--shape", "4x8", "--mirrors", "20x26", "--format", image_format]
    assert cli("export", tmp_path / "plan.yaml", "-o", folder, *options).code == 0
    light = np.pad(scene.repeat(3, 0).repeat(3, 1) / 9, [(4, 4), (1, 1)], constant_values=7)
    order = csv.DictReader((folder / "order.csv").read_text().splitlines())
    np.savetxt(
        tmp_path / "y.txt", [light[np.asarray(Image.open(folder / row["file"]))].sum() for row in order]
    )
    for source in ([folder], [folder / "masks", "--shape", "4x8", "--pairs"]):
        assert np.allclose(
            spc.reconstruct(imported(tmp_path / "y.txt", *source), "linear").image, scene, atol=0.01
        )


def test_an_adaptive_plan_has_no_masks_to_export(cli, tmp_path):
    (tmp_path / "plan.yaml").write_text("plan: {kind: bisect, budget: 32}")
    outcome = cli("export", tmp_path / "plan.yaml", "-o", tmp_path / "masks", "--shape", "8x8")
    assert outcome.code == 1
    assert "from the readings so far" in outcome.err
