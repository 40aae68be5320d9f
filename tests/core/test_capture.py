"""Whatever stops a capture, its readings are kept and it resumes to those of an unbroken one."""

import itertools
import random
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import spc
from drivers import FunctionRig, MockRig
from spc.core.rig import Readings, Rig
from spc.plans import Bisect, Columns, Hadamard, Rademacher, Raster, Track

SCENE = spc.scenes.family("kinked", (64, 48), seed=1)
PLANS = [Raster(400), Columns(200), Rademacher(200), Hadamard(200), Bisect(400), Track(400)]


class Trickle(Rig):
    """The mock, one reading at a time, calling `before` ahead of each."""

    def __init__(self, before=lambda index: None):
        self._mock, self._before = MockRig(SCENE, noise=0.15, seed=2), before
        self.info = self._mock.info

    def expose(self, batch):
        readings = Readings.join(list(self._mock.expose(batch)))
        for row in range(len(readings)):
            self._before(batch.start + row)
            yield readings[row : row + 1]


def failing_at(exposure, error):
    def before(index):
        if index == exposure:
            raise error

    return Trickle(before)


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError("loose cable")], ids=repr)
@pytest.mark.parametrize("plan", PLANS, ids=lambda plan: plan.kind)
def test_a_stopped_capture_keeps_every_reading_and_resumes(plan, error, tmp_path):
    unbroken = spc.capture(Trickle(), plan)
    with pytest.raises(type(error)):
        spc.capture(failing_at(101, error), plan, tmp_path)
    stopped = spc.load(tmp_path)
    assert not stopped.complete
    np.testing.assert_array_equal(stopped.readings, unbroken.readings[:101])

    shown = []
    spc.capture(Trickle(shown.append), plan, tmp_path, resume=True)
    resumed = spc.load(tmp_path)
    assert resumed.complete
    assert resumed.blocks == unbroken.blocks
    assert min(shown) >= 100 - 16  # Only a few masks are shown again, to warm the detector up.
    np.testing.assert_array_equal(resumed.readings, unbroken.readings)


def test_301_exposures_give_an_image_from_150_pairs():
    with pytest.raises(OSError) as stop:
        spc.capture(failing_at(301, OSError()), Columns(200))
    recording = stop.value.recording
    assert (recording.exposures, recording.measurements) == (301, 150)
    result = spc.reconstruct(recording, "map")
    assert np.mean((result.image - SCENE) ** 2) < 0.4
    assert "150 measurements" in " ".join(result.notes)


def start_child(plan, folder, prelude=""):
    code = f"""
import time, spc
from spc.plans import *
from tests.core.test_capture import Trickle
{prelude}
print(flush=True)
spc.capture(Trickle(lambda index: time.sleep(0.004)), {plan!r}, {str(folder)!r}, resume=True)
"""
    root = __file__.rsplit("tests", 1)[0]
    child = subprocess.Popen(
        [sys.executable, "-c", code], cwd=root, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    child.stdout.readline()
    return child


def wait_for_readings(folder, count):
    deadline = time.monotonic() + 120
    while (
        not (folder / "readings.csv").exists() or (folder / "readings.csv").read_bytes().count(b"\n") <= count
    ):
        assert time.monotonic() < deadline
        time.sleep(0.001)


@pytest.mark.parametrize("plan", [Columns(400), Bisect(800)], ids=lambda plan: plan.kind)
def test_a_killed_process_resumes_to_the_unbroken_readings(plan, tmp_path):
    moments = random.Random(plan.kind)
    for reached in sorted(moments.sample(range(1, 300), 2)):
        with start_child(plan, tmp_path) as child:
            wait_for_readings(tmp_path, reached)
            with pytest.raises(spc.RecordingError, match="another process"):
                spc.capture(Trickle(), plan, tmp_path, resume=True)
            time.sleep(moments.uniform(0, 0.01))
            child.kill()
        assert child.returncode != 0
        assert reached <= spc.load(tmp_path).exposures < 800
    resumed = spc.capture(Trickle(), plan, tmp_path, resume=True)
    np.testing.assert_array_equal(resumed.readings, spc.capture(Trickle(), plan).readings)


@pytest.mark.skipif(not hasattr(signal, "SIGXFSZ"), reason="needs a limit on file size")
def test_a_full_disk_is_named_and_the_capture_resumes(tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))"
    with start_child(Columns(200), tmp_path, limit) as child:
        assert b"Cannot write to" in child.communicate()[1]
    assert 0 < spc.load(tmp_path).exposures < 400
    resumed = spc.capture(Trickle(), Columns(200), tmp_path, resume=True)
    np.testing.assert_array_equal(resumed.readings, spc.capture(Trickle(), Columns(200)).readings)


def test_each_batch_is_on_disk_before_the_next_is_shown(tmp_path):
    class Checking(Trickle):
        def expose(self, batch):
            assert spc.load(tmp_path).exposures == batch.start
            yield from super().expose(batch)

    assert len(spc.capture(Checking(), Bisect(100), tmp_path).blocks) > 3


@pytest.mark.parametrize("count", [99, 101])
def test_a_wrong_count_gives_both_counts_and_keeps_earlier_batches(count, tmp_path):
    class TwoBatches(spc.plans.Plan):
        budget = 200

        def run(self, shape):
            for _ in range(2):
                yield next(Raster(100).run(shape))

        def describe(self):
            return {"kind": "two batches"}

    class Miscounting(Trickle):
        def expose(self, batch):
            yield Readings.of(np.arange(count if batch.start else 100))

    with pytest.raises(spc.RigError, match=f"{count} readings for 100 masks"):
        spc.capture(Miscounting(), TwoBatches(), tmp_path)
    recording = spc.load(tmp_path)
    assert recording.readings.tolist() == list(range(100))
    assert recording.events[1]["readings"][98] == [98]


def test_nan_from_a_rig_is_refused_by_name(tmp_path):
    answers = itertools.chain([1.0, 2.0], itertools.repeat(np.nan))
    with pytest.raises(spc.RigError, match="NaN or infinity for exposure 2"):
        spc.capture(FunctionRig((2, 2), lambda mask: next(answers)), Raster(4), tmp_path)
    assert spc.load(tmp_path).readings.tolist() == [1, 2]


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize(
    ("rig", "plan", "resume", "message"),
    [
        (MockRig(SCENE), Columns(20), False, "already holds a recording"),
        (MockRig(SCENE), Columns(20, seed=1), True, "plan seed was 0 and is now 1"),
        (MockRig(SCENE), Raster(20), True, "plan kind was 'columns'"),
        (MockRig(SCENE, seed=1), Columns(20), True, "rig setup"),
        (MockRig(-SCENE), Columns(20), True, "rig setup"),
    ],
)
def test_a_run_is_never_overwritten_or_mixed(rig, plan, resume, message, tmp_path):
    spc.capture(MockRig(SCENE), Columns(20), tmp_path)
    before = contents(tmp_path)
    with pytest.raises(spc.RecordingError, match=message):
        spc.capture(rig, plan, tmp_path, resume=resume)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("resume", [False, True])
def test_a_folder_with_other_files_is_left_alone(resume, tmp_path):
    (tmp_path / "readings.csv").write_text("last year's data")
    with pytest.raises(spc.RecordingError, match="not an empty folder"):
        spc.capture(MockRig(SCENE), Raster(4), tmp_path, resume=resume)
    assert contents(tmp_path) == {"readings.csv": b"last year's data"}


def test_many_channels_get_shorter_batches_and_the_same_readings(monkeypatch):
    class Counting(MockRig):
        def expose(self, batch):
            lengths.append(batch.patterns.exposures)
            return super().expose(batch)

    cube, plan, lengths = np.random.default_rng(0).random((4, 4, 5)), spc.plans.Hadamard(16), []
    whole = spc.capture(MockRig(cube, bench="lab"), plan)
    monkeypatch.setattr("spc.acquisition.loop._VALUES_PER_BATCH", 64)
    assert np.array_equal(spc.capture(Counting(cube, bench="lab"), plan).readings, whole.readings)
    assert lengths == [12, 12, 8]
