"""The compiled firmware under simavr, against the real driver."""

import numpy as np
import pytest
import serial

from drivers.detectors import Uno
from drivers.link.faults import Faulty
from drivers.link.lines import open_line
from spc.core.rig import SATURATED
from spc.errors import InputError, ReadingsLost, RigError
from tests.link.simulated_uno import SimulatedUno

LEVELS = np.random.default_rng(0).integers(0, 1024, 3000)


@pytest.fixture
def board():
    with SimulatedUno() as board:
        yield board


class Losing:
    """A port that loses the next `lose` bytes from the board."""

    lose = 0

    def __call__(self, port, baud):
        self._line = open_line(port, baud)
        self.write, self.close = self._line.write, self._line.close
        return self

    def read(self, wait=True):
        data = self._line.read(wait)
        data, self.lose = data[self.lose :], max(self.lose - len(data), 0)
        return data


@pytest.fixture
def line():
    return Losing()


@pytest.fixture
def uno(board, line):
    uno = Uno(board.port, integration=0.002, opener=line)
    yield uno
    uno.close()


def sequence(uno, board, levels, count=None, exposure=150e-6, period=200e-6):
    uno.arm(count or len(levels))
    board.play(levels, exposure, period)
    return uno.collect(len(levels) * period)


def test_reads_on_request(uno, board):
    assert (uno.name, uno.full_scale) == ("Arduino Uno", 1023)
    for counts in (0, 192, 219, 1023):
        board.light(counts)
        readings = uno.read()
        assert (readings.values[0, 0], readings.flags[0]) == (counts, SATURATED * (counts == 1023))


@pytest.mark.parametrize(("exposure", "period"), [(150e-6, 200e-6), (50e-6, 160e-6), (140e-6, 160e-6)])
def test_returns_every_triggered_reading_up_to_its_stated_limits(uno, board, exposure, period):
    board.light(500)
    assert uno.capacity(exposure, period) >= 3000
    readings = sequence(uno, board, LEVELS, None, exposure, period)
    assert readings.values[:, 0].tolist() == LEVELS.tolist()
    assert readings.flags.tolist() == (LEVELS == 1023).tolist()


@pytest.mark.parametrize("pulses", [99, 101])
def test_another_count_of_pulses_is_an_error(uno, board, pulses):
    with pytest.raises(RigError, match=f"{pulses} trigger pulses for 100 masks"):
        sequence(uno, board, LEVELS[:pulses], 100)
    assert sequence(uno, board, LEVELS[:5]).values[:, 0].tolist() == LEVELS[:5].tolist()


def test_a_pulse_too_short_to_measure_is_an_error(uno, board):
    with pytest.raises(RigError, match="too short"):
        sequence(uno, board, LEVELS[:3], exposure=15e-6)


@pytest.mark.parametrize(("exposure", "period"), [(20e-6, 1e-3), (2, 3), (60e-6, 100e-6), (1e-3, 1.005e-3)])
def test_timing_that_it_cannot_keep_is_refused(uno, exposure, period):
    with pytest.raises(InputError):
        uno.capacity(exposure, period)


def test_lost_readings_come_from_the_buffer_until_it_is_outrun(uno, board, line):
    uno.arm(128)
    line.lose = 300
    board.play(LEVELS[:128])
    assert uno.collect(0.03).values[:, 0].tolist() == LEVELS[:128].tolist()
    uno.arm(129)
    line.lose = 300
    board.play(LEVELS[:129])
    with pytest.raises(ReadingsLost):
        uno.collect(0.03)


def test_survives_junk_and_a_bad_cable(board):
    with serial.Serial(board.port) as port:
        port.write(np.random.default_rng(1).bytes(3000) + bytes(500))
    uno = Uno(board.port, opener=lambda port, baud: Faulty(open_line(port, baud), 3e-3, 1))
    for levels in LEVELS[:300].reshape(3, 100):
        assert sequence(uno, board, levels).values[:, 0].tolist() == levels.tolist()
    uno.close()
