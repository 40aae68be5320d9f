"""Wavelengths on the way in, and cubes on the way out."""

import json
import re
import struct

import numpy as np
import pytest
import tifffile
from PIL import Image

import spc
from benchmarks.cubes import cube
from drivers import MockRig
from spc.files.report.spectra import unlike_pixels

CUBE = np.arange(24.0).reshape(2, 3, 4)
RESULT = spc.Result(CUBE, "linear", wavelengths=(450.0, 550.5, 650.0, 750.0), uncertainty=np.sqrt)
READINGS = np.random.default_rng(0).integers(10, 99, (16, 4))


def test_envi_is_as_its_readers_expect(tmp_path):
    spc.save_result(RESULT, tmp_path / "c.hdr")
    header = (tmp_path / "c.hdr").read_text()
    fields = dict(re.findall(r"^(.*?) = (\{[^}]*\}|.*)$", header, re.MULTILINE))
    assert header.startswith("ENVI\n")
    wanted = {
        "lines": "2",
        "samples": "3",
        "bands": "4",
        "data type": "4",
        "byte order": "0",
        "interleave": "bip",
    }
    assert wanted.items() <= fields.items()
    assert json.loads(f"[{fields['wavelength'][1:-1]}]") == [450, 550.5, 650, 750]
    assert (tmp_path / "c.img").read_bytes() == struct.pack("<24f", *range(24))
    assert (tmp_path / "c.error.img").read_bytes() == struct.pack("<24f", *np.sqrt(range(24)))


def test_the_data_of_another_envi_header_is_not_overwritten(tmp_path):
    (tmp_path / "c.img").write_text("mine")
    with pytest.raises(spc.InputError, match=r"c\.img already exists"):
        spc.save_result(RESULT, tmp_path / "c.hdr")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_imagej_finds_labelled_channels(tmp_path):
    spc.save_result(RESULT, tmp_path / "c.tif")
    with Image.open(tmp_path / "c.tif") as stack:
        assert re.match(r"ImageJ=.*\nimages=4\nchannels=4\n", stack.tag_v2[270])
        stack.seek(2)
        np.testing.assert_array_equal(stack, CUBE[..., 2])
    with tifffile.TiffFile(tmp_path / "c.tif") as stack:
        assert stack.imagej_metadata["Labels"][1] == "550.5 nm"
        assert json.loads(stack.imagej_metadata["Info"])["method"] == "linear"
    (tmp_path / "c.tif").unlink()
    spc.save_result(RESULT, tmp_path / "c.tif")  # The error that was left behind is known for ours.


def test_long_wavelengths_look_red_in_whatever_order(tmp_path):
    result = spc.Result(np.eye(3)[None], "linear", wavelengths=(500.0, 700.0, 400.0))
    spc.save_result(result, tmp_path / "c.png")
    with Image.open(tmp_path / "c.png") as picture:
        assert np.asarray(picture).tolist() == [[[0, 255, 0], [255, 0, 0], [0, 0, 255]]]


def table(rows, separator=","):
    return "\n".join(separator.join(map(str, row)) for row in rows)


@pytest.mark.parametrize(
    "text",
    [
        table([["index", "450 nm", "500 nm", "550 nm", "600 nm"], *np.insert(READINGS, 0, range(16), 1)]),
        table([["time", 450, 500, 550, 600], *np.insert(READINGS, 0, range(7, 23), 1)], "\t"),
        table([["0,45 µm", "0,5 µm", "0,55 µm", "0,6 µm"], *READINGS], ";"),
        table([["wl_450", "wl_500", "wl_550", "wl_600"], *READINGS]),
        table([[450, 500, 550, 600], *READINGS]),
        table(np.vstack([[450, 500, 550, 600], READINGS]).T),
    ],
    ids=["units", "bare", "microns", "named", "first row", "first column"],
)
def test_a_table_gives_its_wavelengths(cli, tmp_path, text):
    (tmp_path / "r.csv").write_text(text, "utf-8")
    outcome = cli(
        "import",
        "--readings",
        tmp_path / "r.csv",
        "--patterns",
        "raster",
        "--shape",
        "4x4",
        "-o",
        tmp_path / "run",
    )
    assert "450 to 600 nm" in outcome.out, outcome.err
    recording = spc.load(tmp_path / "run")
    assert recording.manifest.rig.wavelengths == (450, 500, 550, 600)
    np.testing.assert_array_equal(recording.readings, READINGS)


def test_a_loggers_channels_are_no_wavelengths_but_a_variable_may_give_them(cli, tmp_path):
    (tmp_path / "r.csv").write_text(table([["ch101", "ch102", "ch103", "ch104"], *READINGS]))
    np.savez(tmp_path / "r.npz", counts=READINGS, nm=[4e2, 5e2, 6e2, 7e2], few=[1, 2, 3])
    command = "import", "--patterns", "raster", "--shape", "4x4", "--readings"
    assert cli(*command, f"{tmp_path}/r.csv:all", "-o", tmp_path / "a").code == 0
    assert spc.load(tmp_path / "a").manifest.rig.wavelengths is None
    assert cli(*command, tmp_path / "r.npz", "--wavelengths", "nm", "-o", tmp_path / "b").code == 0
    assert spc.load(tmp_path / "b").manifest.rig.wavelengths == (400, 500, 600, 700)
    refused = cli(*command, tmp_path / "r.npz", "--wavelengths", "few", "-o", tmp_path / "c")
    assert "3 wavelengths for 4 channels" in refused.err


@pytest.mark.parametrize("wrong", [[0, 500], [np.nan, 1], ["red", "blue"], [400, 500, 600]])
def test_wrong_wavelengths_are_refused(wrong):
    with pytest.raises(spc.InputError, match="avelengths"):
        MockRig(CUBE, wavelengths=wrong)


def test_the_report_shows_spectra_with_the_wavelengths_of_the_yaml(cli, tmp_path):
    np.save(tmp_path / "cube.npy", cube("patches", 16, 6))
    (tmp_path / "e.yaml").write_text(
        "rig: {kind: mock, scene: cube.npy, shape: [8, 8]}\nwavelengths: [400, 900]\n"
        "plan: {kind: hadamard, budget: 64}"
    )
    assert cli("capture", tmp_path / "e.yaml", "-o", tmp_path / "run").code == 0
    assert spc.reconstruct(spc.load(tmp_path / "run"), "linear").wavelengths == (400, 500, 600, 700, 800, 900)
    assert cli("report", tmp_path / "run", "-m", "linear").code == 0
    assert "<h2>Spectra</h2>" in (tmp_path / "run" / "report.html").read_text("utf-8")


def test_a_rare_material_gets_its_own_curve():
    scene = np.ones((9, 9, 5)) * np.linspace(1, 2, 9)[:, None, None]
    scene[2, 7] = 0, 0, 1, 0, 0
    assert unlike_pixels(scene) == [(8, 0), (2, 7)]


@pytest.mark.parametrize(("colour", "seen"), [("true", [[0.5, 0, 0], [0, 0, 1]]), ("false", [0.1495, 0.114])])
def test_the_mock_resizes_a_picture_and_may_keep_its_colour(cli, tmp_path, colour, seen):
    Image.fromarray(np.uint8([[[255, 0, 0], [0, 0, 0], [0, 0, 255], [0, 0, 255]]] * 2)).save(
        tmp_path / "p.png"
    )
    (tmp_path / "e.yaml").write_text(
        f"rig: {{kind: mock, scene: p.png, shape: [1, 2], colour: {colour}}}\n"
        "plan: {kind: raster, budget: 2}"
    )
    assert cli("capture", tmp_path / "e.yaml", "-o", tmp_path / "run").code == 0
    np.testing.assert_allclose(spc.load(tmp_path / "run").readings, seen, atol=1e-6)
