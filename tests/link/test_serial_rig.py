"""SerialRig against a served rig, over a real pseudo-terminal and loopback TCP."""

import threading
import time

import numpy as np
import pytest

import spc
from drivers import FunctionRig, MockRig, SerialRig
from spc.core.patterns import Boxes, Grey
from spc.core.rig import Batch, Readings, Rig, RigInfo, read
from spc.errors import InputError, MiscountError, RigError
from tests.link.virtual import Watched
from tests.rig_contract import SCENE, RigContract

HORIZON = np.where(np.arange(32)[:, None] < np.linspace(8, 24, 24), -1.0, 1.0)


def assert_same(recording, reference):
    assert recording.readings.tobytes() == reference.readings.tobytes()
    assert recording.raw.flags.tolist() == reference.raw.flags.tolist()
    assert recording.manifest.rig == reference.manifest.rig


class TestContract(RigContract):
    @pytest.fixture
    def rig(self, connect):
        return connect(MockRig(SCENE))


@pytest.mark.parametrize("name", ["Raster", "Columns", "Bisect", "Track", "Rademacher", "Hadamard"])
@pytest.mark.parametrize("bench", ["ideal", "harsh"])
def test_every_plan_reads_the_same_as_on_the_mock(connect, name, bench):
    plan, served = getattr(spc.plans, name)(200), Watched(MockRig(HORIZON + 2, 0.15, 3, bench))
    recording = spc.capture(connect(served), plan)
    assert_same(recording, spc.capture(MockRig(HORIZON + 2, 0.15, 3, bench), plan))
    assert served.shown == list(range(recording.exposures))


@pytest.mark.parametrize(("shape", "budget"), [((1024, 1024), 3), ((1, 70_000), 2), ((2, 2, 3000), 180)])
def test_patterns_and_readings_larger_than_a_frame(connect, shape, budget):
    mock, plan = MockRig(np.random.default_rng(0).random(shape)), spc.plans.Rademacher(budget)
    assert_same(spc.capture(connect(mock), plan), spc.capture(mock, plan))


def test_a_bad_cable_changes_nothing(connect):
    served, plan = Watched(MockRig(HORIZON, 0.1)), spc.plans.Rademacher(150)
    recording = spc.capture(connect(served, faults=5e-4, seed=4), plan)
    assert_same(recording, spc.capture(MockRig(HORIZON, 0.1), plan))
    assert served.shown == list(range(300))


@pytest.mark.parametrize("serve", ["tcp"], indirect=True)
def test_a_rig_slower_than_the_timeout_is_not_dead(connect):
    rig = connect(FunctionRig((2, 2), lambda mask: time.sleep(1.2) or 7), timeout=0.8)
    assert read(rig, Boxes.at((2, 2), 0, 0)).values.tolist() == [[7]]


def test_readings_arrive_during_a_batch_and_leaving_it_stops_the_rig(connect):
    seen, shown = threading.Event(), []

    def expose(mask):
        shown.append(mask)
        assert len(shown) == 1 or seen.wait(20)
        time.sleep(0.002)
        return mask.sum()

    rig = connect(FunctionRig((2, 2), expose))
    parts = rig.expose(Batch(Boxes.at((2, 2), np.zeros(10_000), 0)))
    assert len(next(parts)) == 1
    parts.close()
    seen.set()
    assert read(rig, Boxes.at((2, 2), 0, 0, 2, 2)).values.tolist() == [[4]]
    assert len(shown) < 10_000


def test_an_error_arrives_as_text_after_the_readings_before_it(connect):
    def expose(mask):
        if mask[1, 1]:
            raise OSError("la lampe a grillé")
        return 1

    rig = connect(FunctionRig((2, 2), expose))
    with pytest.raises(RigError, match="OSError: la lampe a grillé") as stop:
        spc.capture(rig, spc.plans.Raster(4))
    assert stop.value.recording.readings.tolist() == [1, 1, 1]
    assert len(read(rig, Boxes.at((2, 2), 0, 0))) == 1


@pytest.mark.parametrize("count", [99, 101])
def test_a_served_rig_that_miscounts_leaves_no_reading(connect, count):
    class Slipping(Rig):
        info = RigInfo("slipping", (10, 10))

        def expose(self, batch):
            return (Readings.of([value]) for value in range(count))

    with pytest.raises(MiscountError, match=f"{count} readings for 100 masks") as stop:
        spc.capture(connect(Slipping()), spc.plans.Raster(100))
    assert stop.value.recording.exposures == 0


def test_patterns_that_cannot_be_shown_are_refused(connect):
    rig = connect(MockRig(SCENE))
    for patterns in (
        Grey(SCENE.shape, np.ones((1, 60))),
        Boxes.at((2, 2), 0, 0),
        Boxes.at(SCENE.shape, 0, 10),
    ):
        with pytest.raises(InputError):
            read(rig, patterns)


def test_clients_come_and_go(serve):
    port = serve(MockRig(SCENE))
    for _ in range(3):
        with SerialRig(port) as rig:
            next(rig.expose(Batch(Boxes.at(SCENE.shape, np.zeros(30_000), 0))))
            assert read(rig, Boxes.at(SCENE.shape, 1, 2)).values[0, 0] == pytest.approx(SCENE[1, 2])
    with pytest.raises(RigError, match="closed"):
        read(rig, Boxes.at(SCENE.shape, 1, 2))


def test_a_port_in_use_is_named_as_busy(serve):
    port = serve(MockRig(SCENE))
    with SerialRig(port), pytest.raises(RigError, match=f"{port}.*busy"):
        SerialRig(port, timeout=0.5)
