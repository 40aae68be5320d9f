from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageSequence
from scipy.io import loadmat, savemat
from scipy.linalg import hadamard

import drivers
import drivers.film
import spc
from spc.files.report.page import page
from spc.live import film as live
from spc.live.capture import Growth, Painter
from spc.plans import Hadamard
from tests.films import reels
from tests.lab import viewed

FILM = reels.pan(3, 8)
SIGNS = hadamard(64)
VALUES = FILM.reshape(3, 64) @ SIGNS.T
STORED = Path(__file__).parent / "format-2"


@pytest.fixture
def run(cli):
    def succeeding(*arguments):
        outcome = cli(*arguments)
        assert outcome.code == 0, outcome.err
        return outcome.out

    return succeeding


def frames_of(recording):
    return spc.reconstruct(recording, "linear", diagnose=False).frames


@pytest.mark.parametrize("patterns", [SIGNS, "hadamard"])
@pytest.mark.parametrize("readings", [VALUES, VALUES.T, VALUES.ravel()])
def test_frames_are_imported_as_rows_columns_or_one_series(patterns, readings):
    assert frames_of(spc.from_arrays(patterns, readings, (8, 8), frames=3)) == pytest.approx(FILM)


def test_frames_may_have_pairs_or_as_many_channels():
    masks, pixels = SIGNS > 0, FILM.reshape(3, 64)
    pairs = np.stack([pixels @ masks.T, pixels @ ~masks.T], axis=-1)
    assert frames_of(spc.from_arrays(masks, pairs, (8, 8), True, frames=3)) == pytest.approx(FILM)
    colour = spc.from_arrays(SIGNS, np.outer(VALUES, [1, 2, 3]), (8, 8), frames=3)
    assert frames_of(colour) == pytest.approx(FILM[..., None] * [1, 2, 3])


def test_one_trace_may_hold_all_frames():
    masks = np.random.default_rng(0).random((64, 64)) < 0.5
    light = FILM.reshape(3, 64) @ masks.T
    trace, trigger = np.repeat(light, 8), np.tile([0, 1, 1, 1, 1, 0, 0, 0], light.size)
    assert spc.from_arrays(masks, trace, (8, 8), trigger=trigger, frames=3).readings == pytest.approx(
        light.ravel()
    )


@pytest.mark.parametrize(
    ("readings", "frames", "cause"),
    [
        (VALUES.ravel(), 5, "do not make 5"),
        (VALUES.ravel(), 2, "96 readings for 64"),
        (VALUES, 0, "at least 1"),
        (np.where([[0], [0], [1]], np.nan, VALUES), 3, "Frame 3 of 3: Reading 1 is NaN"),
    ],
)
def test_readings_that_are_no_such_film_are_refused(readings, frames, cause):
    with pytest.raises(spc.InputError, match=cause):
        spc.from_arrays(SIGNS, readings, (8, 8), frames=frames)


def test_a_cell_array_imports_and_every_file_holds_the_film(tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    cells = np.empty((1, 3), object)
    cells[0] = [each[:, None] for each in VALUES]
    savemat("saved.mat", {"measall": cells})
    np.save("signs.npy", SIGNS)
    run(
        "import",
        "--readings",
        "saved.mat",
        "--patterns",
        "signs.npy",
        "--shape",
        "8x8",
        "--frames",
        3,
        "-o",
        "run",
    )
    outputs = [word for kind in ("npy", "tif", "mat", "gif", "mp4") for word in ("-o", f"film.{kind}")]
    run("reconstruct", "run", "-m", "linear", "--no-diagnose", *outputs)
    for found in np.load("film.npy"), tifffile.imread("film.tif"), loadmat("film.mat")["frames"]:
        assert found == pytest.approx(FILM, abs=1e-6)
    assert drivers.film.load("film.tif") == pytest.approx(FILM, abs=1e-6)
    with tifffile.TiffFile("film.tif") as stack:
        assert stack.imagej_metadata["frames"] == 3
    grey = 255 * (FILM - FILM.min()) / np.ptp(FILM)
    with Image.open("film.gif") as gif:
        assert np.array([each.convert("L") for each in ImageSequence.Iterator(gif)]) == pytest.approx(
            grey, abs=1
        )
    video = cv2.VideoCapture("film.mp4")
    assert np.array([video.read()[1][32::64, 32::64, 1] for _ in FILM]) == pytest.approx(grey, abs=8)
    run("export", "run", "-o", "run.npz")
    assert np.load("run.npz")["values"][np.load("run.npz")["take"] == 2] == pytest.approx(VALUES[2])


def test_the_real_hand_imports_as_saved(tmp_path, shared, run):
    patterns = f"{shared}/data/screen/peppers32_hadamard_samprate0.50_snr50db.mat:csdata/sensmat"
    readings = shared / "data/screen/touch-hand32x32_22cm_20fps_1912.mat"
    options = "--shape", "32x32", "--column-major", "--frames", 49
    run("import", "--readings", readings, "--patterns", patterns, *options, "-o", tmp_path / "hand")
    hand = spc.load(tmp_path / "hand")
    assert hand.frames == 49
    assert np.array_equal(hand.take(48).readings, loadmat(readings)["measall"][0, 48].ravel())


def test_the_report_plays_the_film():
    recording = spc.from_arrays(SIGNS, VALUES, (8, 8), frames=3)
    shown = viewed.data_of(page(recording, spc.reconstruct(recording, "linear")))
    assert shown["frames"] == [0, 1, 2]
    assert viewed.values_of(shown["layers"][0]["values"])[:, 0] == pytest.approx(FILM, abs=1e-4)


def test_an_experiment_file_films_the_mock_and_extends(tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    np.save("clip.npy", FILM)
    text = "rig: {kind: mock, film: clip.npy, hold: 128}\nplan: {kind: hadamard, budget: 64}\nframes: %d\n"
    for frames, *options in [2], [3, "--extend"]:
        Path("film.yaml").write_text(text % frames)
        assert f"Recorded {frames} frames" in run("capture", "film.yaml", "-o", "run", *options)
    assert frames_of(spc.load("run")) == pytest.approx(FILM)


def test_the_live_view_shows_the_newest_frame_and_forgets_the_rest(monkeypatch):
    film, growth, painter, shown, held = reels.pan(9, 8), Growth(), Painter(), [], []

    def decode(recording, method):
        held.append(recording.exposures)
        result = spc.reconstruct(recording, "linear", diagnose=False)
        shown.append(result.image)
        return result

    def watch(journal):
        growth.watch(journal)
        if journal.exposures in (200, 600, 9 * 128):
            assert painter(growth.take()) is not None

    monkeypatch.setattr(live, "reconstruct", decode)
    spc.capture(reels.logging_rig(film, 128)[0], Hadamard(64), frames=9, watch=watch)
    assert np.array(shown) == pytest.approx(film[[0, 3, 8]])
    assert max(held) < 3 * 128


def stored_experiments():
    """What made each folder in format-2."""
    film, still = np.arange(48.0).reshape(3, 4, 4), np.arange(256.0).reshape(16, 16)
    return {
        "film": (drivers.FilmRig(film, 20), Hadamard(10, "sequency"), {"frames": 3}),
        "repeats": (drivers.MockRig(film[0]), Hadamard(16), {"repeats": 2}),
        "extended": (drivers.MockRig(film[0]), Hadamard(16), {}),
        "recheck": (drivers.MockRig(still), spc.plans.Auto(200), {}),
    }


@pytest.mark.parametrize("name", stored_experiments())
def test_stored_recordings_open_and_hold_what_a_capture_would(name):
    rig, plan, takes = stored_experiments()[name]
    stored = spc.load(STORED / name)
    assert stored.complete
    assert (stored.manifest.frames, stored.manifest.repeats) == (takes.get("frames"), takes.get("repeats", 1))
    assert stored.manifest.extends == (name == "extended")
    assert ("recheck" in {block.role for block in stored.blocks}) == (name == "recheck")
    for block, span in stored.spans():
        assert np.array_equal(
            spc.core.rig.read(rig, block.patterns, span.start).values, stored.raw.values[span]
        )
    if name != "recheck":  # Auto may come to choose otherwise.
        assert np.array_equal(stored.readings, spc.capture(rig, plan, **takes).readings)
