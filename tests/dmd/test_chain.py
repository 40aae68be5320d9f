"""Plan, DLPC900 driver, emulator, bench physics, the Uno's firmware, pyserial, recording, picture."""

import sys

import hid
import numpy as np
import pytest

import drivers
import spc
from drivers.dmd import DmdRig, Triggered
from drivers.link.listeners import TcpListener
from drivers.link.server import serving
from drivers.modulators import Dlpc900
from spc import scenes
from tests.dmd.dlpc900_emulator import Dlpc900Emulator
from tests.dmd.table import Table
from tests.link.simulated_uno import SimulatedUno
from tests.rig_contract import SCENE, RigContract

LETTER = scenes.letter_f((8, 16))
COUNTS_PER_PIXEL = 12
FLAWS = {"gain": COUNTS_PER_PIXEL, "offset": 5, "read_noise": 0.05, "contrast": 1000, "ambient": 2}


class WiredTable(Table):
    """Its photodiode and trigger line go to the Uno's pins."""

    def __init__(self, board):
        super().__init__(LETTER, (60, 0), (120, 120), FLAWS)
        self._board = board

    def hold(self, mirrors):
        super().hold(mirrors)
        self._board.light(self.read().values[0, 0])

    def pulse(self, light, exposure, period):
        self._board.play(light.values[:, 0], exposure, period)


@pytest.fixture
def wired(monkeypatch, tmp_path):
    if sys.platform != "linux":
        pytest.skip("simavr runs on Linux")
    with SimulatedUno() as board:
        emulator = Dlpc900Emulator(WiredTable(board))
        monkeypatch.setattr(hid, "enumerate", lambda *ids: [{"path": b"dlpc900", "interface_number": 0}])
        monkeypatch.setattr(hid, "device", lambda: emulator)

        def write(timing, plan):
            (path := tmp_path / "experiment.yaml").write_text(
                "rig:\n  kind: dmd\n  shape: [8, 16]\n  modulator: {kind: dlpc900}\n"
                f"  detector: {{kind: uno, port: {board.port}, integration: 0.001}}\n"
                f"  timing: {timing}\nplan: {plan}"
            )
            return path

        yield write
        assert not emulator.running and emulator.closed


def test_the_whole_chain_takes_a_picture(wired, cli, tmp_path):
    experiment = wired("{kind: triggered, exposure: 0.0003, dark: 0.00011}", "{kind: hadamard, budget: 128}")
    assert cli("capture", experiment, "-o", tmp_path / "run").code == 0
    assert cli("reconstruct", tmp_path / "run", "-o", tmp_path / "picture.npy").code == 0
    np.testing.assert_allclose(np.load(tmp_path / "picture.npy") / COUNTS_PER_PIXEL, LETTER, atol=0.05)


def test_the_same_parts_also_work_stepped(wired, cli, tmp_path):
    experiment = wired("{kind: stepped}", "{kind: hadamard, budget: 4}")
    assert cli("capture", experiment, "-o", tmp_path / "run").code == 0
    expected = spc.capture(drivers.MockRig(LETTER, bench=FLAWS), spc.plans.Hadamard(4)).readings
    np.testing.assert_allclose(spc.load(tmp_path / "run").readings, expected, atol=4)


class TestBehindTheServer(RigContract):
    @pytest.fixture
    def rig(self):
        table, listener = Table(SCENE, (537, 955), (1, 1)), TcpListener("127.0.0.1:0")
        served = DmdRig(SCENE.shape, Dlpc900(Dlpc900Emulator(table)), table, Triggered(), block=1)
        with served, serving(served, listener), drivers.SerialRig(listener.port) as rig:
            assert rig.info == served.info
            yield rig
