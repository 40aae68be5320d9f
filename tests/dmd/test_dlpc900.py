import sys

import hid
import numpy as np
import pytest

import spc
from drivers.dmd import DmdRig, Stepped, Triggered
from drivers.modulators import Dlpc900
from spc.core.mirrors import MirrorMap
from spc.core.patterns import Bits
from spc.core.rig import read
from spc.errors import InputError, RigError
from tests.dmd.dlpc900_emulator import SIZES, Dlpc900Emulator
from tests.dmd.table import Table
from tests.rig_contract import SCENE, STACKS, RigContract

FULL_SIZE = MirrorMap.fit((1, 2), (1080, 1920), block=(1080, 960))


def assemble(timing, dmd=1):
    """The scene straddles the middle, where a DLP9000's two controllers meet."""
    table = Table(SCENE, (SIZES[dmd][0] // 2 - 6, SIZES[dmd][1] // 2 - 15), (2, 3))
    emulator = Dlpc900Emulator(table, dmd)
    return DmdRig(SCENE.shape, Dlpc900(emulator), table, timing, block=(2, 3)), emulator, table


def sent(emulator):
    """Every message, with its arbitrary sequence byte set to zero."""
    return [(message[:1] + b"\0" + message[2:]).hex(" ").upper() for message in emulator.messages]


class TestTriggered(RigContract):
    @pytest.fixture
    def rig(self):
        with assemble(Triggered())[0] as rig:
            yield rig


@pytest.mark.parametrize(
    ("timing", "dmd"), [(Stepped(0), 1), (Stepped(0), 2), *((Triggered(), dmd) for dmd in (2, 3, 4, 5))]
)
def test_other_timings_and_two_controllers(timing, dmd):
    with assemble(timing, dmd)[0] as rig:
        patterns = STACKS["hadamard pairs"]
        np.testing.assert_allclose(read(rig, patterns).values[:, 0], (patterns.masks() * SCENE).sum((1, 2)))


def test_commands_are_the_bytes_that_other_drivers_send():
    emulator = Dlpc900Emulator(Table(np.ones((1, 2)), (0, 0), (1080, 960)))
    modulator = Dlpc900(emulator)
    masks = np.zeros((48, 1, 2), bool)
    masks[0, 0, 0] = masks[8, 0, 1] = masks[23, 0, 1] = True
    modulator.upload(masks, FULL_SIZE, 0.001, 0.0012)
    emulator.table.arm(48)
    modulator.start()
    messages = sent(emulator)
    in_order = [
        "40 00 03 00 1B 1A 03",
        "40 00 0E 00 34 1A 19 00 E8 03 00 71 C8 00 00 00 01 08",
        "40 00 08 00 31 1A 30 00 30 00 00 00",
        "C0 00 02 00 00 01",
        "40 00 08 00 2A 1A 00 00 19 11 00 00",
        "40 00 03 00 24 1A 02",
    ]
    assert sorted(in_order, key=messages.index) == in_order
    chunks = [message[:23] for message in messages[messages.index(in_order[-2]) + 1 : -2]]
    assert chunks == ["00 00 FC 01 2B 1A F8 01"] * 8 + ["00 00 5D 01 2B 1A 59 01"]


def test_a_long_batch_is_split_into_sequences_that_fit():
    rig, _, table = assemble(Triggered(exposure=0.001, dark=0.0002))
    masks = np.random.default_rng(1).random((193, *SCENE.shape)) < 0.5
    patterns = Bits.from_masks(masks, "pair")
    with rig:
        np.testing.assert_allclose(read(rig, patterns).values[:, 0], (patterns.masks() * SCENE).sum((1, 2)))
    assert table.sequences == [(384, 0.001, 0.0012), (2, 0.001, 0.0012)]


@pytest.mark.parametrize(
    ("mistake", "complaint"),
    [
        (["34 1A 00 00 68 00 00 71 C8 00 00 00 00 00"], "105 us"),
        (["34 1A 90 01 E8 03 00 71 C8 00 00 00 00 00"], "400"),
        (["2A 1A 00 00 19 11 00 00"], "before the table"),
        (["34 1A 00 00 E8 03 00 71 C8 00 00 00 00 00", "31 1A 01 00 01 00 00 00", "24 1A 02"], "stale image"),
    ],
)
def test_the_emulator_catches_a_driver_that_breaks_the_rules(mistake, complaint):
    emulator = Dlpc900Emulator()
    Dlpc900(emulator)
    with pytest.raises(AssertionError, match=complaint):
        for command in map(bytes.fromhex, mistake):
            emulator.write((bytes([0, 0, 0, len(command), 0]) + command).ljust(65, b"\0"))


@pytest.mark.parametrize("timing", [Triggered(exposure=0.0001), Triggered(dark=0.00005), Triggered(17)])
def test_impossible_timing_is_refused_and_both_devices_released(timing):
    table = Table(SCENE, (0, 0), (1, 1))
    emulator = Dlpc900Emulator(table)
    with pytest.raises(InputError, match=r"0\.000105 to 16\.7 s"):
        DmdRig(SCENE.shape, Dlpc900(emulator), table, timing)
    assert not (emulator.running or emulator.idle) and emulator.closed and table.closed


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"refuse": {0x1A34: 14}}, "TABLE_ENTRY: exposure out of range"),
        ({"refuse": {0x1A2B: 9}}, "image 0: bad compression type"),
        ({"hardware_status": 0x41}, "an aborted sequence"),
    ],
)
def test_a_fault_is_named_and_leaves_the_mirrors_dark(fault, message):
    rig, emulator, _ = assemble(Triggered())
    with rig:
        vars(emulator).update(fault)
        with pytest.raises(RigError, match=message):
            read(rig, STACKS["boxes"])
        assert not (emulator.running or emulator.idle)


@pytest.mark.parametrize(
    ("broken", "message"),
    [({"write": lambda report: -1}, "Lost the DLPC900"), ({"read": lambda *_: []}, "did not answer")],
)
def test_unplugging_keeps_the_readings_so_far(broken, message):
    rig, emulator, table = assemble(Stepped(0))

    def unplug(journal):
        if journal.exposures == 2:
            vars(emulator).update({"write": len} | broken)

    with pytest.raises(RigError, match=message) as failure, rig:
        spc.capture(rig, spc.plans.Raster(60), watch=unplug)
    assert failure.value.recording.exposures == 2
    assert emulator.closed and table.closed


@pytest.mark.parametrize(
    "left",
    [{"standby": True, "parked": True}, {"mode": 3, "idle": True}, {"inverted": True, "blocks": (4, 2)}],
)
def test_undoes_what_another_program_left(left):
    emulator = Dlpc900Emulator(Table(np.ones((1, 2)), (0, 0), (1080, 960)))
    vars(emulator).update(left)
    Dlpc900(emulator).show(FULL_SIZE.expand(np.array([[True, False]])))
    assert emulator.table.held.tolist() == [[True, False]]


@pytest.mark.parametrize("parked", [False, True])
def test_mirrors_are_never_parked_and_are_unparked_only_if_the_status_says_so(parked):
    emulator = Dlpc900Emulator()
    emulator.parked = parked
    Dlpc900(emulator)
    assert [each[4:] for each in emulator.messages if each[4:6] == b"\x09\x06"] == [b"\x09\x06\x00"] * parked


def test_idle_mode_is_asked_for_and_waited_for(monkeypatch):
    emulator, waits = Dlpc900Emulator(Table(np.ones((1, 2)), (0, 0), (1080, 960))), []
    monkeypatch.setattr("time.sleep", waits.append)
    modulator = Dlpc900(emulator, idle_mode=True)
    modulator.idle()
    assert emulator.idle and waits == [3]
    modulator.show(np.zeros(modulator.size, bool))
    assert not emulator.idle


def test_refuses_an_unknown_dmd():
    emulator = Dlpc900Emulator(dmd=6)
    with pytest.raises(RigError, match="DMD type 6"):
        Dlpc900(emulator)
    assert emulator.closed


def test_finds_the_controller_through_hidapi(monkeypatch):
    listed = [
        {"path": b"other interface", "interface_number": 1},
        {"path": b"dlpc900", "interface_number": 0},
    ]
    monkeypatch.setattr(hid, "enumerate", lambda *ids: listed if ids == (0x0451, 0xC900) else [])
    monkeypatch.setattr(hid, "device", Dlpc900Emulator)
    assert Dlpc900().name == "DLPC900 DLP6500"
    listed.append(listed[1])
    with pytest.raises(RigError, match="choose one with 'device', from 0 to 1"):
        Dlpc900()
    listed.clear()
    with pytest.raises(RigError, match="No DLPC900"):
        Dlpc900()
    monkeypatch.setitem(sys.modules, "hid", None)
    with pytest.raises(RigError, match="pip install hidapi"):
        Dlpc900()
