import threading
from dataclasses import replace

import pytest

import spc
from drivers import MockRig
from spc.live import decoding
from tests.dmd.desktop import eventually
from tests.imaging.test_decoders import photograph, rms

SCENE = photograph((32, 32))


@pytest.fixture(scope="module")
def recording():
    return spc.capture(MockRig(SCENE, 0.01), spc.plans.Hadamard(400))


def test_the_picture_is_the_best_decoders_until_it_is_stale(recording, monkeypatch):
    live, part = decoding.Decoding(), replace(recording, raw=recording.raw[:300])
    eventually(lambda: live(part, last=False))
    held_up = threading.Event()
    monkeypatch.setattr(decoding, "reconstruct", lambda *given: held_up.wait() and spc.reconstruct(*given))
    try:
        assert live(recording, last=False) is None
    finally:
        held_up.set()
    monkeypatch.setattr(decoding, "_SLOWEST_SECONDS", 60)
    final = live(recording, last=True)
    assert (final.result.method, final.measurements) == ("learned", 400)
    assert rms(final.result.image, SCENE) < 0.04


def test_a_decoder_that_cannot_keep_up_gives_way_to_a_quicker_one(recording, monkeypatch):
    monkeypatch.setattr(decoding, "_SLOWEST_SECONDS", -1)
    live, asked = decoding.Decoding(), []
    monkeypatch.setattr(decoding, "reconstruct", lambda recording, method: asked.append(method))
    eventually(lambda: [live(recording, last=False), len(asked) == 4][1])
    assert asked == ["auto", "auto", "tv", "tv"]
