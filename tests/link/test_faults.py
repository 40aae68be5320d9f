"""Bad cables and bad devices, on a virtual clock."""

import random
from dataclasses import replace

import numpy as np
import pytest

import spc
from drivers import MockRig
from drivers.link.device import Device
from drivers.link.messages import Ability, Records, encode
from drivers.link.server import identity_of
from spc.core.patterns import Boxes
from spc.core.rig import read
from spc.errors import RigError
from tests.link.virtual import VirtualPort, Watched

SCENE = np.where(np.arange(16)[:, None] < np.linspace(4, 12, 16), -1.0, 1.0)
MOCK = MockRig(SCENE, 0.15, 1)
PLANS = [
    spc.plans.Raster(150),
    spc.plans.Columns(80),
    spc.plans.Rademacher(60),
    spc.plans.Hadamard(100),
    spc.plans.Bisect(12, columns=4, levels=(-1, 1), noise=0.15),
]
PIXEL = Boxes.at(SCENE.shape, 0, 0)


@pytest.mark.parametrize("first_seed", range(0, 1000, 250))
def test_seeded_fault_runs_end_with_exactly_the_right_readings(tmp_path, first_seed):
    references = [spc.capture(MOCK, plan).readings for plan in PLANS]
    resumed = repeated = 0
    for seed in range(first_seed, first_seed + 250):
        chance, served = random.Random(seed), Watched(MOCK)
        plan, reference = PLANS[seed % len(PLANS)], references[seed % len(PLANS)]
        port = VirtualPort(served, seed, faults=10 ** chance.uniform(-3.5, -2))
        (mishap,) = chance.choices(["none", "unplug", "restart", "gone"], [12, 3, 3, 2])
        rig = port.connect()
        if mishap != "none":
            port.unplug_after, port.outage = chance.randrange(2000), 60 if mishap == "gone" else 3
        if mishap == "restart":
            port.on_unplug = lambda port=port, served=served: port.restart(served)
        path = tmp_path / str(seed) if mishap == "gone" else None
        try:
            recording = spc.capture(rig, plan, path)
        except RigError as error:
            assert mishap == "gone" and "COM7" in str(error), seed
            kept = spc.load(path).readings
            assert kept.tobytes() == reference[: len(kept)].tobytes(), seed
            recording = spc.capture(VirtualPort(MOCK, seed, faults=1e-3).connect(), plan, path, resume=True)
            resumed += 1
        else:
            times_shown = np.bincount(served.shown)
            assert not recording.raw.flags.any(), seed
            assert mishap == "restart" or served.shown == list(range(len(reference))), seed
            repeated += (times_shown > 1).any()
        assert recording.readings.tobytes() == reference.tobytes(), seed
    assert resumed and repeated


def test_a_rig_with_memory_is_not_disturbed_by_faults_or_unplugging():
    port = VirtualPort(MockRig(SCENE + 2, 0.1, bench="harsh"), faults=2e-3)
    port.unplug_after, port.outage = 9000, 8
    plan = spc.plans.Rademacher(500)
    reference = spc.capture(MockRig(SCENE + 2, 0.1, bench="harsh"), plan)
    assert spc.capture(port.connect(), plan).readings.tobytes() == reference.readings.tobytes()
    assert port.back_at > 0


@pytest.mark.parametrize("plan", [PLANS[0], PLANS[2], spc.plans.Track(120)], ids=lambda plan: plan.kind)
@pytest.mark.parametrize("bench", ["lab", "harsh"])
def test_a_restart_leaves_the_readings_of_a_resume(tmp_path, plan, bench):
    def switched_on():
        return MockRig(SCENE + 2, 0.1, bench=bench)

    unbroken, restarts = spc.capture(switched_on(), plan), set()
    for sent in range(900, 2200, 260):
        port = VirtualPort(switched_on())
        port.server.device = Device(replace(identity_of(switched_on()), reading_buffer=24))
        rig, port.unplug_after = port.connect(), sent
        port.on_unplug = lambda port=port: port.restart(switched_on())
        recording = spc.capture(rig, plan)
        (at,) = (event["exposures"] for event in recording.events if event["event"] == "resumed")
        restarts.add(at)
        spc.save(replace(recording, raw=recording.raw[:at], complete=False), tmp_path / str(sent))
        resumed = spc.capture(switched_on(), plan, tmp_path / str(sent), resume=True)
        assert recording.readings.tolist() == resumed.readings.tolist()
        assert recording.raw.flags.tolist() == unbroken.raw.flags.tolist()
        assert recording.readings == pytest.approx(unbroken.readings, abs=0.3)  # One step of the converter.
    assert len(restarts - {0}) > 1


def small_device(port, **changes):
    port.server.device = Device(replace(identity_of(MOCK), **changes))
    return port.connect()


def test_small_buffers_are_respected():
    served, plan = Watched(MOCK), PLANS[2]
    rig = small_device(
        VirtualPort(served, faults=1e-3), largest_piece=64, request_buffer=150, reading_buffer=5
    )
    assert spc.capture(rig, plan).readings.tolist() == spc.capture(MOCK, plan).readings.tolist()
    assert served.shown == list(range(120))
    with pytest.raises(RigError, match="too small"):
        spc.capture(small_device(VirtualPort(MOCK), request_buffer=8), plan)


def test_a_detector_is_not_taken_for_a_rig():
    with pytest.raises(RigError, match="shows no patterns"):
        small_device(VirtualPort(MOCK), abilities=Ability.READS)


def test_junk_an_old_reply_and_two_deaf_seconds_are_ridden_out():
    port, old = VirtualPort(MOCK), encode(Records(1, 0, bytes(9)))
    port.unread, port.deaf_until = b"Booting\xff\r\n" + old + old[:12], 2
    assert read(port.connect(), PIXEL).values == read(MOCK, PIXEL).values


def test_a_board_that_never_answers_is_named():
    port = VirtualPort(MOCK)
    port.deaf_until = np.inf
    with pytest.raises(RigError, match=r"Timed out after 5 s.*COM7"):
        port.connect()


def test_a_board_that_falls_silent_is_given_up_in_bounded_time():
    port = VirtualPort(MOCK)
    rig, port.deaf_until = port.connect(), np.inf
    with pytest.raises(RigError, match="COM7 has stopped answering"):
        read(rig, PIXEL)
    assert 15 <= port.clock.now < 17
    port.deaf_until = 0
    assert read(rig, PIXEL).values == read(MOCK, PIXEL).values


def test_a_rig_that_hangs_behind_a_live_server_is_given_up():
    port = VirtualPort(MOCK)
    port.server.work = lambda: None
    with pytest.raises(RigError, match="delivered nothing for 60 s"):
        read(port.connect(), PIXEL)


def test_a_caller_that_pauses_does_not_time_out():
    port = VirtualPort(MOCK)
    recording = spc.capture(port.connect(reconnect=0), PLANS[2], watch=lambda _: port.clock.sleep(1000))
    assert recording.complete


def test_another_rig_on_the_same_port_is_refused_and_shown_nothing():
    port, other = VirtualPort(MOCK), Watched(MockRig(SCENE, 0.15, 2))
    rig = port.connect()
    port.restart(other)
    for _ in range(2):
        with pytest.raises(RigError, match="Another rig is now on COM7"):
            read(rig, PIXEL)
    assert other.shown == []


def test_a_device_that_restarts_at_every_batch_is_given_up():
    port = VirtualPort(MOCK)

    def brown_out():
        port.restart(MOCK)
        port.server.work = lambda: port.server.device.job.next_batch() and brown_out()

    brown_out()
    with pytest.raises(RigError, match=r"restarted.*keeps happening"):
        read(port.connect(), PIXEL)


def test_the_announced_duration_includes_the_line():
    port, plan = VirtualPort(MockRig(np.ones((64, 64))), baud=115_200), spc.plans.Rademacher(1000)
    rig = port.connect(baud=9600)  # As over USB, the setting says nothing of the real rate.
    announced = sum(map(rig.seconds, plan.run((64, 64))))
    assert announced == pytest.approx(1000 * 512 / 11_520, rel=0.2)


def test_the_announced_duration_includes_the_rig():
    served = Watched(MOCK)
    served.seconds = lambda patterns: 3 + 0.1 * patterns.exposures
    assert VirtualPort(served).connect().seconds(next(PLANS[1].run(SCENE.shape))) == pytest.approx(
        19, rel=0.01
    )


def test_a_pair_costs_the_line_little_more_than_its_bits():
    port = VirtualPort(MockRig(np.ones((1024, 8))))
    spc.capture(port.connect(), spc.plans.Columns(500))
    assert port.written < 1.1 * 500 * 128
