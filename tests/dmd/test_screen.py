import sys
import time

import numpy as np
import pytest
from screeninfo import Monitor

import spc
from drivers.dmd import DmdRig, Stepped, Triggered
from drivers.modulators import Screen, screen
from spc import scenes
from spc.core.patterns import Bits
from spc.core.rig import read
from spc.errors import InputError, RigError
from spc.live import monitors
from spc.live.capture import live_view
from spc.live.window import Window
from tests.dmd.conftest import DESK, PROJECTOR
from tests.dmd.desktop import ScreenReader, eventually, picture_in, press, screenshot
from tests.rig_contract import SCENE, STACKS, RigContract

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs an X server")


@pytest.fixture
def quick(desktop, monkeypatch):
    """Skips the trial window, which costs a process."""
    monkeypatch.setattr(screen, "window_problem", lambda: None)


class TestScreen(RigContract):
    @pytest.fixture
    def rig(self, quick, monkeypatch):
        small = Monitor(640, 300, 100, 60, name="small")
        monkeypatch.setattr(monitors, "attached", lambda: [DESK, small])
        with DmdRig(SCENE.shape, Screen(warm_up=0.05), ScreenReader(small, SCENE), Stepped(0)) as rig:
            yield rig


def test_a_letter_f_read_off_the_screen_is_upright_in_the_result_and_the_live_window(desktop, tmp_path):
    letter = scenes.letter_f((8, 16))
    rig = DmdRig(letter.shape, Screen("dlp lcr", 0.1), ScreenReader(PROJECTOR, letter), Stepped(0))

    def watch_until_seen(journal):
        watch(journal)
        if journal.exposures == 50:  # So that the rest is read with both windows open.
            eventually(lambda: screenshot(DESK).any())

    with rig, live_view(tmp_path / "live.png") as watch:
        recording = spc.capture(rig, spc.plans.Hadamard(128), watch=watch_until_seen)
        eventually(lambda: np.array_equal(picture_in(screenshot(DESK), letter.shape), letter > 0))
    np.testing.assert_allclose(spc.reconstruct(recording, "linear").image, letter, atol=1e-6)
    assert (tmp_path / "live.png").is_file()


def test_the_screen_gets_exactly_the_mirrors_and_is_black_after_a_failure(quick):
    mirrors = np.random.default_rng(0).random((160, 320)) < 0.5
    detector = ScreenReader(PROJECTOR, np.ones((1, 1)))
    with DmdRig(mirrors.shape, Screen(warm_up=0.05), detector, Stepped(0)) as rig:
        read(rig, Bits.from_masks(mirrors[None]))
        np.testing.assert_array_equal(screenshot(PROJECTOR), np.dstack([mirrors * 255] * 3))
        detector.read = lambda: 1 / 0
        with pytest.raises(ZeroDivisionError):
            read(rig, Bits.from_masks(mirrors[None]))
        assert not screenshot(PROJECTOR).any()


@pytest.mark.parametrize(
    ("accident", "message"),
    [
        (lambda cv2: cv2.moveWindow("spc masks", 600, 0), "does not fill HDMI-1"),
        (lambda cv2: cv2.destroyAllWindows(), "was closed"),
    ],
)
def test_a_window_that_leaves_its_place_stops_the_capture(quick, accident, message):
    import cv2

    with DmdRig(SCENE.shape, Screen(warm_up=0.05), ScreenReader(PROJECTOR, np.ones((1, 1)))) as rig:
        accident(cv2)
        with pytest.raises(RigError, match=message):
            read(rig, STACKS["boxes"])


@pytest.mark.parametrize("accident", ["zoomed", "covered"])
def test_a_mask_that_is_spoilt_during_a_capture_yields_no_reading(quick, monkeypatch, accident):
    monkeypatch.setattr(screen, "_PAINT_SECONDS", 0.2)
    detector, others = ScreenReader(PROJECTOR, np.ones((1, 1))), []
    plain_read = detector.read

    def read_and_meddle():
        others.append(None)
        if len(others) == 5 and accident == "zoomed":
            press("wheel", 700, 50)
            time.sleep(0.1)
        elif len(others) == 5:
            others[0] = Window("notice", PROJECTOR)
        return plain_read()

    detector.read = read_and_meddle
    with (
        DmdRig((8, 16), Screen(warm_up=0.05), detector, Stepped(0)) as rig,
        pytest.raises(RigError, match="zoomed or covered") as failure,
    ):
        spc.capture(rig, spc.plans.Rademacher(20))
    if others[0]:
        others[0].close()
    assert failure.value.recording.exposures <= 4 + (accident == "zoomed")


def test_a_held_mask_keeps_taking_events_and_escape_stops_it(quick):
    with DmdRig((8, 16), Screen(warm_up=0.05), ScreenReader(PROJECTOR, np.ones((1, 1))), Stepped(0)) as rig:
        held = rig.hold(np.ones((8, 16), bool))
        next(held)
        press("escape", 700, 50)
        with pytest.raises(KeyboardInterrupt):
            eventually(lambda: next(held) is None, 5)


def test_a_window_that_reports_its_pictures_size_as_on_macos_is_still_checked(quick, monkeypatch):
    import cv2

    modulator = Screen(warm_up=0.05)
    monkeypatch.setattr(screen, "_PAINT_SECONDS", 0.1)
    monkeypatch.setattr(cv2, "getWindowImageRect", lambda _: (PROJECTOR.x, PROJECTOR.y, 320, 160))
    cv2.moveWindow("spc masks", 600, 0)
    with pytest.raises(RigError, match="does not show the mask"):
        modulator.show(np.ones(modulator.size, bool))
    modulator.close()


def test_a_second_display_on_macos_is_refused(quick, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(RigError, match="main display"):
        Screen()


def test_no_preview_window_opens_on_the_monitor_with_the_masks(quick, monkeypatch):
    mirrored = Monitor(640, 0, 320, 160, name="laptop", is_primary=True)
    monkeypatch.setattr(monitors, "attached", lambda: [mirrored, PROJECTOR])
    modulator = Screen(warm_up=0.05)
    assert monitors.for_viewing() is None
    modulator.close()
    assert monitors.for_viewing() == mirrored


@pytest.mark.parametrize(("attached", "name"), [([DESK], None), ([DESK, PROJECTOR], "VGA-1")])
def test_never_guesses_the_monitor(quick, monkeypatch, attached, name):
    monkeypatch.setattr(monitors, "attached", lambda: attached)
    with pytest.raises(RigError, match=r"one of: desk \(640x720, primary\)"):
        Screen(name)


def test_finds_the_real_monitor_and_has_no_trigger(xvfb, monkeypatch):
    monkeypatch.setenv("DISPLAY", xvfb)
    (monitor,) = monitors.attached()
    modulator = Screen(monitor.name, warm_up=0.05)
    assert modulator.size == (720, 960)
    with pytest.raises(InputError, match="no trigger output"):
        DmdRig((8, 8), modulator, ScreenReader(monitor, np.ones((1, 1))), Triggered())


def test_no_display_is_an_error_and_not_an_abort(no_display):
    with pytest.raises(RigError, match="no display"):
        Screen()


def test_a_missing_libgl_is_named(tmp_path, monkeypatch):
    (tmp_path / "cv2.py").write_text("raise ImportError('libGL.so.1: cannot open shared object file')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(RigError, match="install libgl1"):
        Screen()
