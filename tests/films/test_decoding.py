import pickle
from dataclasses import replace

import numpy as np
import pytest

import drivers
import spc
from spc.plans import Auto, Hadamard
from spc.reconstruction import films
from tests.films import reels

EXPOSURES = 256


def filmed(film, plan=None, frames=None, **mock):
    frames = frames or len(film)
    rig = drivers.FilmRig(film, EXPOSURES * frames // len(film), **mock)
    return spc.capture(rig, plan or Auto(EXPOSURES), frames=frames)


@pytest.mark.parametrize("film", [reels.patch(6), reels.pan(6)])
def test_frames_together_beat_each_frame_alone(film):
    recording = filmed(film)
    result = spc.reconstruct(recording)
    alone = spc.reconstruct(recording.take(3))
    assert (result.verdict, result.frames.shape, result.findings) == ("supported", film.shape, ())
    assert np.array_equal(result.image, result.frames[-1])
    assert reels.psnr(result.frames[3], film[3]) > reels.psnr(alone.image, film[3]) + 3
    assert pickle.loads(pickle.dumps(result)).psnr == pytest.approx(reels.psnr(result.image, film[-1]), abs=4)


def test_a_cut_leaves_no_ghost():
    before, after = reels.photograph("camera", 32), reels.photograph("astronaut", 32)
    found = spc.reconstruct(filmed(np.array([before] * 3 + [after] * 3))).frames
    uncut = spc.reconstruct(filmed(np.array([after] * 3))).frames
    difference = before - after
    assert abs(np.sum((found[3] - uncut[0]) * difference) / np.sum(difference**2)) < 0.04
    assert reels.psnr(found[3], after) > reels.psnr(uncut[0], after) - 1.5


@pytest.mark.parametrize("plan", [Auto(EXPOSURES), Hadamard(EXPOSURES // 2, "sequency")])
def test_light_that_enters_the_scene_is_not_taken_for_drift(plan):
    film = np.tile(reels.photograph("camera", 32) / 2, (96, 1, 1))
    for step, picture in enumerate(film):
        picture[8:24] += 0.5 * np.clip(step / 4 - np.arange(32), 0, 1)
    result = spc.reconstruct(filmed(film, plan, frames=3))
    assert not any(finding.kind == "drift" for finding in result.findings)
    assert result.frames.mean(axis=(1, 2)) == pytest.approx(film[::32].mean(axis=(1, 2)), abs=0.01)


@pytest.mark.parametrize("flaw", [{"lag": 2}, {"settling": 6e-4, "exposure": 1e-3}])
def test_a_flaw_of_the_rig_is_corrected_beyond_the_first_frame(flaw):
    film, plan = reels.pan(3), Hadamard(EXPOSURES // 2)
    flawed, sound = (spc.reconstruct(filmed(film, plan, bench=each), "tv") for each in (flaw, "ideal"))
    assert flawed.findings
    for found, expected, truth in zip(flawed.frames[1:], sound.frames[1:], film[1:], strict=True):
        assert reels.psnr(found, truth) > reels.psnr(expected, truth) - 1


def test_a_frame_that_is_lost_costs_only_itself_and_is_named():
    recording = filmed(reels.pan(4))
    flags = recording.raw.flags.copy()
    flags[EXPOSURES : 2 * EXPOSURES] = 1
    result = spc.reconstruct(replace(recording, raw=spc.Readings(recording.raw.values, flags)), "tv")
    assert result.verdict == "unchecked"
    assert any(note.startswith("Frame 1:") for note in result.notes)
    assert reels.psnr(result.frames[2], reels.pan(4)[2]) > 20


def test_a_dark_film_is_empty():
    result = spc.reconstruct(filmed(np.zeros((3, 16, 16)), bench={"white": 1, "read_noise": 1}))
    assert result.verdict == "empty"
    assert np.ptp(result.frames, axis=(1, 2)).max() == 0


def test_a_long_film_is_decoded_in_windows(monkeypatch):
    from spc.decoders.film import joint

    sizes = []

    def first_values(window):
        sizes.append(len(window))
        return [np.full(each.shape, each.values[0, 0]) for each in window]

    monkeypatch.setattr(joint, "helps", lambda window: True)
    monkeypatch.setattr(joint, "decode", first_values)
    monkeypatch.setattr(films, "_MOST_IN_MEMORY", 0)
    film = np.arange(1, 91.0)[:, None, None] * np.ones((4, 8))
    recording = spc.capture(drivers.FilmRig(film, 32), Hadamard(16), frames=90)
    frames = spc.reconstruct(recording, diagnose=False).frames
    assert not frames.flags.owndata
    assert frames[:, 0, 0] == pytest.approx(film.sum(axis=(1, 2)))
    assert max(sizes) <= 32


def test_channels_share_their_motion():
    grey = reels.pan(3)
    film = np.stack([grey, 1 - grey, 100 * grey], axis=-1)
    frames = spc.reconstruct(filmed(film)).frames
    assert reels.psnr(frames / [1, 1, 100], film / [1, 1, 100]) > 25


def test_moving_points_are_not_smeared():
    film = np.zeros((3, 32, 32))
    for step, picture in enumerate(film):
        picture[[3 + step, 12, 20, 27], [5, 9 + 2 * step, 25 - step, 14]] = 1
    assert spc.reconstruct(filmed(film, Hadamard(EXPOSURES // 2))).frames == pytest.approx(film, abs=0.02)
