"""Instruments against scripts of literal exchanges, and detectors as YAML files give them."""

from collections import deque

import numpy as np
import pytest
import serial

from drivers.detectors import Instrument
from drivers.detectors.kinds import AnyDetector
from drivers.link.lines import TICK
from spc._support import yaml_files
from spc._support.settings import settings
from spc.core.rig import SATURATED
from spc.errors import InputError, RigError
from tests.link.virtual import VirtualClock


class Script:
    """Expects each (request, *replies) in turn. A number among the replies is a pause in seconds."""

    def __init__(self, *exchanges, unasked=()):
        self.clock, self.exchanges, self._due = VirtualClock(), deque(exchanges), []
        self._send(unasked)

    def _send(self, replies):
        at = max([self.clock.now, *(due for due, _ in self._due)])
        for reply in replies:
            if isinstance(reply, bytes):
                self._due.append((at, reply))
            else:
                at += reply

    def write(self, data):
        request, *replies = self.exchanges.popleft()
        assert data == request
        self._send(replies)

    def read(self, wait=True):
        if wait:
            self.clock.sleep(max(min([TICK, *(at - self.clock.now for at, _ in self._due)]), 1e-6))
        return self._due.pop(0)[1] if self._due and self._due[0][0] <= self.clock.now else b""

    def close(self):
        assert not self.exchanges

    def open(self, profile, **options):
        return Instrument("COM3", profile, opener=lambda port, baud: self, clock=self.clock, **options)


def accepted(commands, query, ending):
    return [
        step for each in commands for step in [(each + ending,), (query + ending, b'0,"No error"' + ending)]
    ]


PM101_NAME = (b"*IDN?\n", b"THORLABS,PM101,M00123456,1.4.0\n")
PM101_SETUP = [
    b"*CLS",
    b"SENS:POW:UNIT W",
    b"SENS:POW:RANG:AUTO 0",
    b"SENS:POW:RANG MAX",
    b"INP:FILT 0",
    b"SENS:AVER 50",
]
PM101_FOUND = {
    b"SENS:POW:UNIT": b"DBM",
    b"SENS:POW:RANG": b"1.2E-04",
    b"SENS:POW:RANG:AUTO": b"1",
    b"INP:FILT": b"1",
    b"SENS:AVER": b"10",
}
PM101 = [
    PM101_NAME,
    *((setting + b"?\n", state + b"\n") for setting, state in PM101_FOUND.items()),
    *accepted(PM101_SETUP, b"SYST:ERR?", b"\n"),
]
PM101_RESTORED = accepted(map(b" ".join, PM101_FOUND.items()), b"SYST:ERR?", b"\n")
POWER = b"MEAS:POW?\n"
SR830 = [(b"OUTX 0\r",), (b"*IDN?\r", b"Stanford_Research_Systems,SR830,s/n00111,ver1.07\r"), (b"*CLS\r",)]


def readings(script, profile, count=1):
    instrument = script.open(profile)
    taken = [instrument.read() for _ in range(count)]
    instrument.close()
    return [(*each.values[0], each.flags[0]) for each in taken]


def test_a_split_reply_is_read_whole():
    script = Script(*PM101, (POWER, b"1.23", 0.4, b"4E-3\n"), *PM101_RESTORED)
    assert readings(script, "pm101") == [(0.001234, 0)]


@pytest.mark.parametrize(("reply", "value"), [(b"9.9E37\r\n", np.inf), (b"-INF\n", -np.inf)])
def test_overload_is_flagged(reply, value):
    assert readings(Script(*PM101, (POWER, reply), *PM101_RESTORED), "pm101") == [(value, SATURATED)]


@pytest.mark.parametrize("reply", [b"1,23\n", b"1.2 mW\n", b"1.\xff3\n"])
def test_a_reply_that_is_not_a_number_is_an_error(reply):
    with pytest.raises(RigError, match="PM101 on COM3 answered"):
        readings(Script(*PM101, (POWER, reply)), "pm101")


def test_a_late_reply_is_not_taken_for_the_next():
    meter = Script(*PM101, (POWER, b"1.", 5.5, b"5\n"), PM101_NAME, (POWER, b"2\n")).open("pm101")
    with pytest.raises(RigError, match=r"did not answer 'MEAS:POW\?' within 5 s"):
        meter.read()
    assert meter.read().values.tolist() == [[2]]


def test_a_meter_is_left_as_it_was_found_even_after_a_reading_that_failed():
    script = Script(*PM101, (POWER, 5.5, b"5\n"), PM101_NAME, *PM101_RESTORED)
    meter = script.open("pm101")
    with pytest.raises(RigError, match="did not answer"):
        meter.read()
    meter.close()
    assert not script.exchanges


def test_boot_text_deafness_and_stray_bytes_are_ridden_out():
    deaf, stray = (b"*IDN?\n",), (POWER, b"1\n4", 0.01, b"2")
    script = Script(
        deaf, deaf, *PM101, stray, (POWER, b"3\n"), *PM101_RESTORED, unasked=[b"\xff\x00boot 1.0\n12"]
    )
    assert readings(script, "pm101", 2) == [(1, 0), (3, 0)]


def test_another_instrument_is_named_and_not_set_up():
    with pytest.raises(RigError, match=r"COM3 did not send the name 'PM101'.*ACME"):
        Script(*[(b"*IDN?\n", b"ACME,LASER\n")] * 5).open("pm101")


def test_a_refused_command_is_named():
    refusal = (b"SENS:WAVE 850\n",), (b"SYST:ERR?\n", b'-113,"Undefined header"\n')
    script = Script(*PM101, *refusal, *PM101_RESTORED)
    with pytest.raises(RigError, match="refused 'SENS:WAVE 850': -113"):
        script.open("pm101", setup=["SENS:WAVE 850"])


def test_keithley_2000():
    setup = b"*CLS|:CONF:VOLT:DC|:SENS:VOLT:DC:RANG 10|:SENS:VOLT:DC:NPLC 1|:FORM:ELEM READ|:INIT:CONT OFF"
    script = Script(
        (b"\x03\r",),
        (b"*IDN?\r", b"KEITHLEY INSTRUMENTS INC.,MODEL 2000,1234567,A19\r"),
        *accepted(setup.split(b"|"), b":SYST:ERR?", b"\r"),
        (b":READ?\r", b"+1.23456789E-03\r", b"\n"),
        (b":READ?\r", b"-2.5E+00VDC,00intchan\n"),
    )
    assert readings(script, "keithley2000", 2) == [(1.23456789e-3, 0), (-2.5, 0)]


def test_sr830_reports_overload_and_an_unlocked_reference():
    stale = (b"LIAS?\r", b"9\r")  # Latched before this mask.
    steps = [
        [stale, (b"OUTP? 1\r", b"-1.5e-6\r"), (b"LIAS?\r", status)] for status in (b"16\r", b"4\r", b"8\r")
    ]
    assert readings(Script(*SR830, *steps[0], *steps[1]), "sr830", 2) == [(-1.5e-6, 0), (-1.5e-6, SATURATED)]
    with pytest.raises(RigError, match="reference is unlocked"):
        readings(Script(*SR830, *steps[2]), "sr830")


def test_sr830_is_found_at_the_rate_that_its_panel_sets():
    deaf, script = Script(*[each[:1] for each in SR830[:2]] * 5), Script(*SR830)
    script.clock = deaf.clock
    Instrument(
        "COM3", "sr830", opener=lambda port, baud: {19200: deaf, 9600: script}[baud], clock=deaf.clock
    ).close()


def test_a_profile_sets_parity_and_stop_bits(tmp_path, monkeypatch):
    opened, original = [], serial.serial_for_url
    monkeypatch.setattr(
        serial,
        "serial_for_url",
        lambda *given, **named: opened.append(original(*given, **named)) or opened[0],
    )
    (tmp_path / "old.yaml").write_text("{name: old, query: 1, data_bits: 7, parity: Even, stop_bits: 2}")
    Instrument("loop://", tmp_path / "old.yaml").close()
    assert (opened[0].baudrate, opened[0].bytesize, opened[0].parity, opened[0].stopbits) == (9600, 7, "E", 2)


def test_a_printing_board_gives_only_what_it_measured_after_the_call():
    # Line n is measured from 0.1 (n - 1) s on, and each arrives in two halves.
    lines = [part for n in range(10, 40) for part in (0.09, b"%d" % (n // 10), 0.01, b"%d\r\n" % (n % 10))]
    script = Script(unasked=[0.9, b"Ready\r\n", *lines])
    board = script.open("lines")
    script.clock.now = 2.07
    assert board.read().values.tolist() == [[23]]


def test_a_slow_board_of_your_own_stays_in_step(tmp_path):
    profile = tmp_path / "two.yaml"
    profile.write_text("{name: two, baud: 9600, query: r, channels: 2, full_scale: 4095}")
    knocks = [(b"r\n", 1.5, b"1 1\n"), (b"r\n", 1.5, b"2 2\n")]
    script = Script(*knocks, (b"r\n", b"r\n", 1.5, b"3, 4\n"), (b"r\n", 1.5, b"5\t4095\n"))
    assert readings(script, profile, 2) == [(3, 4, 0), (5, 4095, SATURATED)]


@settings
class Holder:
    detector: AnyDetector


def described(folder, text):
    (folder / "rig.yaml").write_text(f"detector: {text}")
    return yaml_files.read(folder / "rig.yaml", Holder).detector


def test_profiles_are_built_in_or_beside_the_file(tmp_path):
    assert described(tmp_path, "{kind: SR830, port: COM3}").profile.is_file()
    assert (
        described(tmp_path, "{kind: instrument, port: COM3, profile: a.yaml}").profile == tmp_path / "a.yaml"
    )
    with pytest.raises(InputError, match="did you mean 'pm101'"):
        described(tmp_path, "{kind: pm100, port: COM3}")


def test_your_own_code(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path / "elsewhere")  # Has sys.path put back afterwards.
    (tmp_path / "own_daq.py").write_text(
        "def volts(gain): return [gain, 2 * gain]\ndef text(): return 'x'\nclass Half: name = 'half'"
    )
    detector = described(tmp_path, "{kind: 'own_daq:volts', gain: 3}").open()
    assert (detector.channels, detector.read().values.tolist()) == (2, [[3, 6]])
    for name, cause in [("volts", "gain"), ("amps", "amps"), ("text", "real number"), ("Half", "lacks")]:
        with pytest.raises((InputError, RigError), match=cause):
            described(tmp_path, f"{{kind: 'own_daq:{name}'}}").open()
