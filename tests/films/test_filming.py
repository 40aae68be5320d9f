import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import drivers
import spc
from spc.plans import Auto, Columns, Fourier, Given, Hadamard, Rademacher, Raster, Refine, Track
from spc.plans.filming import turn
from tests.films import reels

FILM = reels.pan(6, 16)
MASKS = np.random.default_rng(0).random((40, 16, 16)) < 0.5


def shown(take):
    return {
        mask.tobytes() for block in take.blocks if block.role == "measure" for mask in block.patterns.lit()
    }


@pytest.mark.parametrize("exposures", [2, 51, 205, 700])
def test_auto_takes_exactly_its_exposures_in_every_frame(exposures):
    rig, masks = reels.logging_rig(FILM, exposures)
    recording = spc.capture(rig, Auto(exposures), frames=3)
    assert len(masks) == 3 * exposures
    assert [recording.take(number).exposures for number in range(3)] == [exposures] * 3


@pytest.mark.parametrize(
    "plan",
    [
        Hadamard(40),
        Hadamard(90, "sequency", pairs=False),
        Fourier(60),
        Raster(50),
        Columns(48),
        Track(90),
        Refine(150),
    ],
)
def test_every_frame_is_equally_long(plan):
    rig = drivers.FilmRig(FILM, 70, noise=0.05, bench={"lag": 2})
    recording = spc.capture(rig, plan, frames=4)
    lengths = np.bincount(
        [block.take for block in recording.blocks], [b.patterns.exposures for b in recording.blocks]
    )
    assert recording.frames == 4
    assert lengths.tolist() == [recording.exposures / 4] * 4


@pytest.mark.parametrize("plan", [Hadamard(50, "sequency"), Hadamard(50, "multilevel"), Fourier(50)])
def test_coarse_patterns_stay_and_fine_ones_take_turns(plan):
    rig = drivers.MockRig(FILM[0])
    film = spc.capture(rig, plan, frames=8)
    frames = [shown(film.take(number)) for number in range(8)]
    coarsest = shown(spc.capture(rig, type(plan)(**vars(plan) | {"budget": 20})))
    assert set.intersection(*frames) >= coarsest
    assert len(set.union(*frames)) > 3 * 50


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(0, 99), st.integers(1, 300), st.floats(1, 4))
def test_a_frame_shows_distinct_patterns_of_its_pool(frame, count, factor):
    chosen = turn(frame, count, pool := int(count * factor))
    assert len(set(chosen)) == len(chosen) == count
    assert chosen.min() >= 0
    assert chosen.max() < pool
    if count >= 10 and pool <= 3 * count:
        assert len({each for later in range(8) for each in turn(frame + later, count, pool)}) == pool


def test_the_mock_plays_each_picture_for_its_exposures():
    rig, _ = reels.logging_rig(FILM, 21)  # An odd number parts masks from their complements.
    by_hand = spc.capture(rig, Hadamard(30), frames=2).readings
    assert spc.capture(drivers.FilmRig(FILM, 21), Hadamard(30), frames=2).readings == pytest.approx(by_hand)


@pytest.mark.parametrize("takes", [{"frames": 4}, {"repeats": 4}])
@pytest.mark.parametrize("plan", [Auto(200), Rademacher(60)])
def test_a_stopped_capture_resumes_to_the_same_recording(tmp_path, plan, takes):
    def capture(*path, **options):
        return spc.capture(drivers.FilmRig(FILM, 90, noise=0.1), plan, *path, **takes, **options)

    with pytest.raises(KeyboardInterrupt):
        capture(tmp_path, watch=reels.stopping_at(230))
    with pytest.raises(spc.RecordingError, match="was 4 and is now"):
        spc.capture(drivers.FilmRig(FILM, 90, noise=0.1), plan, tmp_path, resume=True)
    capture(tmp_path, resume=True)
    resumed, whole = spc.load(tmp_path), capture()
    assert resumed.complete
    assert resumed.blocks == whole.blocks
    assert np.array_equal(resumed.readings, whole.readings)


@pytest.mark.parametrize("frames", ["endless", math.inf])
def test_an_endless_film_ends_well_at_ctrl_c(tmp_path, frames):
    rig, _ = reels.logging_rig(FILM, 80)
    spc.capture(rig, Hadamard(40, "sequency"), tmp_path, frames=frames, watch=reels.stopping_at(250))
    recording = spc.load(tmp_path)
    result = spc.reconstruct(recording, "linear")
    assert (recording.complete, recording.exposures, len(result.frames)) == (True, 250, 3)
    assert "last 10 readings" in result.notes[-1]


def test_patterns_that_come_again_are_stored_once(tmp_path):
    spc.capture(drivers.MockRig(FILM[0]), Given(MASKS), tmp_path, frames=20)
    assert (tmp_path / "patterns.bin").stat().st_size < 3 * MASKS.size / 8 + 20 * 50
    assert shown(spc.load(tmp_path).take(-1)) == {mask.tobytes() for mask in MASKS}


@pytest.mark.parametrize(
    "takes",
    [
        {"frames": 0},
        {"frames": 2.5},
        {"frames": True},
        {"repeats": 0},
        {"frames": 2, "repeats": 2},
        {"frames": 10**12},
    ],
)
def test_impossible_counts_are_refused_before_anything_is_made(tmp_path, takes):
    with pytest.raises(spc.InputError, match=r"frames|repeats|limit"):
        spc.capture(drivers.MockRig(FILM[0]), Hadamard(8), tmp_path / "run", **takes)
    assert not (tmp_path / "run").exists()


def test_a_manifest_with_a_bad_count_is_damage(tmp_path):
    spc.capture(drivers.MockRig(FILM[0]), Hadamard(8), tmp_path, frames=2)
    manifest = tmp_path / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"frames": "two"}))
    with pytest.raises(spc.RecordingError, match="frames as 'two'"):
        spc.load(tmp_path)
