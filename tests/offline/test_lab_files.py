"""Sample files with known faults, and other people's real recordings, from the command line."""

import numpy as np
import pytest
from PIL import Image
from scipy.io import loadmat

import spc


@pytest.fixture
def decode(cli, imported, samples, tmp_path):
    def run(name, *options):
        inputs = samples / "inputs"
        recording = imported(inputs / name, inputs / "patterns.csv", "--shape", "8x12", *options)
        return cli("reconstruct", recording.path, "-o", tmp_path / "out.npy")

    return run


@pytest.mark.parametrize(
    ("name", "options", "scale", "reported"),
    [
        ("clean.csv", [], 1, None),
        ("spreadsheet.csv", [], 1, None),
        ("repr.txt", [], 1, None),
        ("watts.csv", [], 1e-9, None),
        ("pairs-uint16.npy", ["--pairs"], 100, None),
        ("short.csv", ["--truncate"], 1, None),
        ("late.csv", [], 1, "lag"),
        ("inverted.csv", [], 1, "inver"),
        ("dropout.csv", [], 1, "12 readings"),
        ("drift.csv", [], None, "drift"),
    ],
)
def test_each_sample_gives_the_scene(decode, samples, tmp_path, name, options, scale, reported):
    outcome = decode(name, *options)
    assert outcome.code == 0, outcome.err
    findings = spc.measure(spc.load(tmp_path / "imported0")).findings
    faults = [finding.message for finding in findings if finding.kind != "offset"]
    assert (
        any(reported in each.lower() and each in outcome.out for each in faults) if reported else not faults
    )
    image, scene = np.load(tmp_path / "out.npy"), np.loadtxt(samples / "inputs/scene.csv", delimiter=",")
    scale = scale or np.vdot(image, scene) / np.vdot(scene, scene)
    assert np.sqrt(np.mean((image / scale - scene) ** 2)) < 0.02


def test_too_few_readings_are_refused(refusal, samples):
    message = refusal(samples / "inputs/short.csv", samples / "inputs/patterns.csv", "--shape", "8x12")
    assert all(words in message for words in ("313", "320", "--truncate"))


def test_unrelated_readings_give_no_picture_unless_asked(cli, decode, tmp_path):
    outcome = decode("unrelated.csv")
    assert outcome.code == 1
    assert "do not fit" in outcome.err
    assert not (tmp_path / "out.npy").exists()
    assert cli("reconstruct", tmp_path / "imported0", "--no-diagnose", "-o", tmp_path / "out.npy").code == 0


def test_the_car_imports_and_decodes(cli, imported, samples, tmp_path):
    file = samples / "data/car/Car_boat_roi_201_data.mat"
    recording = imported(file, file, "--shape", "32x32")
    assert cli("reconstruct", recording.path, "--method", "l1", "-o", tmp_path / "car.npy").code == 0
    reference = np.load(samples / "data/car/reference.npy")
    assert np.corrcoef(np.load(tmp_path / "car.npy").ravel(), reference.ravel())[0, 1] > 0.98


def test_the_blocks_import_and_assemble_into_the_cameraman(imported, samples):
    folder = samples / "data/blocks"
    files = folder / "cameraman_cs_meas_0_10.mat", folder / "phi_0_10_1089.mat"
    blocks = spc.reconstruct(imported(*files, "--shape", "33x33", "--column-major")).image
    across, down = (loadmat(folder / f"{axis}_blk_ind.mat")[f"{axis}_blk_ind"].ravel() for axis in "xy")
    mosaic = np.zeros((24, 33, across.max(), 33))
    mosaic[24 - down, :, across - 1] = np.moveaxis(blocks, 2, 0)
    picture = np.rot90(mosaic.reshape(24 * 33, -1))[198:462, 297:561]
    reference = np.asarray(Image.open(folder / "reference.png").convert("L"))
    assert np.corrcoef(picture.ravel(), reference.ravel())[0, 1] > 0.95


def likeness(recording, reference):
    image = spc.reconstruct(recording, "linear").image
    return np.corrcoef(image.ravel(), np.load(reference).ravel())[0, 1]


def test_the_raw_trace_of_a_light_sensor_gives_the_hand(imported, samples):
    folder, options = samples / "data/screen", ("--shape", "32x32", "--column-major", "--pairs", "--trace")
    recording = imported(folder / "touch-mannequin32x32_22cm_20fps_317.csv", "walsh2d", *options)
    assert likeness(recording, folder / "mannequin-reference.npy") > 0.9


def test_the_light_sensors_differences_give_the_hand(imported, samples):
    folder, options = samples / "data/screen", ("--shape", "32x32", "--column-major")
    recording = imported(folder / "touch-mannequin32x32_22cm_20fps_317.mat", "walsh2d", *options)
    assert likeness(recording, folder / "mannequin-reference.npy") > 0.99


def test_a_haar_map_needs_no_option(imported, samples):
    recording = imported(samples / "data/haar/Jaszczak_Haar_4_128x128.mat:W", "haar")
    assert recording.manifest.plan["convention"] == "4-level,rising,across,orthonormal"
    assert likeness(recording, samples / "data/haar/reference.npy") > 0.98
