"""A bench for vendors' detectors. Each stand-in sits beneath the vendor's real Python library."""

from types import SimpleNamespace
from unittest.mock import create_autospec

import numpy as np
import pyvisa
import seabreeze.spectrometers
from nidaqmx import errors, utils
from nidaqmx._library_interpreter import LibraryInterpreter
from nidaqmx.constants import AcquisitionType, ChannelType, UsageTypeAI
from seabreeze import cseabreeze

from drivers.modulators.base import TriggeredModulator
from tests.rig_contract import SCENE


class Mirrors(TriggeredModulator):
    """Lights `SCENE` in volts, and tells the `eye` that a stand-in has put here."""

    name, size, settle, eye = "mirrors", SCENE.shape, 0, None

    def show(self, mirrors):
        self.eye.see((mirrors * SCENE).sum())

    def capacity(self, exposure, period):
        return 200

    def upload(self, masks, mapping, exposure, period):
        self._sequence = (masks * SCENE).sum(axis=(1, 2)), exposure, period

    def start(self):
        self.eye.play(*self._sequence)

    def finish(self):
        pass

    def close(self):
        pass


class Card:
    """NI's C driver, as nidaqmx's interpreter calls it. Its ranges are 5, 10 and 50 V. ai7 is the trigger."""

    def __init__(self, monkeypatch):
        self.inputs, self.light, self.running, self.cleared, self.pulses = {}, 0.0, False, False, list
        self.interpreter = interpreter = create_autospec(LibraryInterpreter, instance=True)
        for name in (name for name in vars(Card) if hasattr(LibraryInterpreter, name) and name[0] != "_"):
            getattr(interpreter, name).side_effect = getattr(self, name)
        monkeypatch.setattr(utils, "_select_interpreter", lambda *_: interpreter)

    def see(self, light):
        self.light = light

    def play(self, light, exposure, period):
        assert self.running and self.mode == AcquisitionType.CONTINUOUS.value, "not armed"
        starts = self.pulses(self.taken + 17.3 + np.arange(len(light)) * period * self.rate * 1.001)
        self.due = [*zip(starts, np.resize(light, len(starts)), strict=True)]
        self.exposure = exposure * self.rate

    def create_task(self, name):
        self.inputs = {}
        return 1, True

    def create_ai_voltage_chan(self, task, channel, name, wiring, low, high, units, scale):
        if not channel.startswith("Dev1/"):
            raise errors.DaqError("Device identifier is invalid.", -200220)
        for each in utils.unflatten_channel_string(channel):
            self.inputs[each] = min(volts for volts in (5, 10, 50) if volts >= high)

    def get_task_attribute_string(self, task, attribute):
        return {0x1276: "task", 0x1273: ", ".join(self.inputs)}[attribute]

    def get_read_attribute_string(self, task, attribute):
        return {0x1823: ", ".join(self.inputs)}[attribute]

    def get_chan_attribute_int32(self, task, channel, attribute):
        return {0x187F: ChannelType.ANALOG_INPUT, 0x695: UsageTypeAI.VOLTAGE}[attribute].value

    def get_chan_attribute_double(self, task, channel, attribute):
        return {0x17DD: 1, 0x17DE: -1}[attribute] * self.inputs[channel]

    def cfg_samp_clk_timing(self, task, rate, source, edge, mode, samples):
        assert not self.running and samples >= 2
        self.rate, self.mode, self.buffer = 1e6 / (1e6 // rate), mode, samples

    def get_timing_attribute_double(self, task, attribute):
        return {0x1344: self.rate}[attribute]

    def start_task(self, task):
        assert not self.running
        self.running, self.taken, self.due = True, 0, []

    def stop_task(self, task):
        self.running = False

    def clear_task(self, task):
        self.running, self.cleared = False, True

    def read_analog_f64(self, task, count, timeout, fill_mode, into):
        assert self.running and timeout > count / self.rate
        times, finite = self.taken + np.arange(count), self.mode == AcquisitionType.FINITE.value
        self.taken += count
        assert self.taken <= self.buffer or not finite
        signal, trigger = np.full(count, self.light * finite), np.zeros(count)
        for start, light in self.due:
            if start - count < times[0] < start + self.exposure + 1:
                signal[(times >= start) & (times < start + self.exposure)] = light
                trigger[(times + 0.5 >= start) & (times + 0.5 < start + self.exposure)] = (
                    3.3  # Converted later.
                )
        for row, (name, volts) in zip(into.reshape(-1, count), self.inputs.items(), strict=True):
            row[:] = np.clip(trigger if name.endswith("ai7") else signal, -volts, volts)
        return into, count


class Spectrometer:
    """A seabreeze backend's device of 8 pixels from 400 nm. It runs two spectra ahead of its reader."""

    model, serial_number, is_open = "FLAMES", "FLMS001", False

    def __init__(self, monkeypatch):
        self.light, self.queue, self.micros = 0.0, [0.0, 0.0], None
        feature = create_autospec(cseabreeze.SeaBreezeSpectrometerFeature, instance=True)
        feature.get_wavelengths.return_value = 400 + 50.0 * np.arange(8)
        feature.get_maximum_intensity.return_value = 100
        feature.get_integration_time_micros_limits.return_value = 1000, 65_000_000
        feature.get_electric_dark_pixel_indices.return_value = []
        feature.get_intensities.side_effect = self._spectrum
        self.f = SimpleNamespace(spectrometer=feature, nonlinearity_coefficients=None, data_buffer=None)
        backend = SimpleNamespace(SeaBreezeDevice=Spectrometer, SeaBreezeError=cseabreeze.SeaBreezeError)
        monkeypatch.setattr(vars(seabreeze.spectrometers.Spectrometer)["_backend"], "_backend", backend)
        monkeypatch.setattr(seabreeze.spectrometers, "list_devices", lambda: [self])

    def see(self, light):
        self.light = light

    def _spectrum(self):
        self.queue.append(self.light)
        return np.minimum(self.queue.pop(0) * np.array([0.25, 0.75, 1.25, 1.75] * 2), 100)

    def open(self):
        self.is_open = True

    def close(self):
        self.is_open = False


_SIMULATION = """
spec: "1.1"
devices:
  meter:
    eom:
      USB INSTR: {q: "\\n", r: "\\n"}
      ASRL INSTR: {q: "\\n", r: "\\n"}
    error: ERROR
    dialogues:
      - {q: "*IDN?", r: "THORLABS,PM101,M001,1.4.0"}
      - {q: "SYST:ERR?", r: '+0,"No error"'}
      - {q: "*CLS"}
      - {q: "SENS:POW:UNIT?", r: "W"}
      - {q: "SENS:POW:RANG?", r: "MAX"}
      - {q: "SENS:POW:RANG:AUTO?", r: "0"}
      - {q: "INP:FILT?", r: "0"}
      - {q: "SENS:AVER?", r: "50"}
      - {q: "SENS:POW:UNIT W"}
      - {q: "SENS:POW:RANG:AUTO 0"}
      - {q: "SENS:POW:RANG MAX"}
      - {q: "INP:FILT 0"}
      - {q: "SENS:AVER 50"}
    properties:
      power:
        default: 0.0
        getter: {q: "MEAS:POW?", r: "{:.12e}"}
        setter: {q: "LIGHT {:f}"}
        specs: {type: float}
  lock-in:
    eom:
      GPIB INSTR: {q: "\\n", r: "\\n"}
    dialogues:
      - {q: "*IDN?", r: "Stanford_Research_Systems,SR830,s/n00111,ver1.07"}
      - {q: "OUTX 1"}
      - {q: "*CLS"}
      - {q: "OUTP? 1", r: "-1.5e-6"}
      - {q: "LIAS?", r: "0"}
    error: ERROR
resources:
  USB0::0x1313::0x8076::M001::INSTR: {device: meter}
  ASRL3::INSTR: {device: meter}
  GPIB0::8::INSTR: {device: lock-in}
"""


class Meter:
    """pyvisa-sim's instruments. A second session tells the power meter what it sees."""

    resource = "USB0::0x1313::0x8076::M001::INSTR"

    def __init__(self, folder):
        (folder / "bus.yaml").write_text(_SIMULATION)
        self.backend = f"{folder / 'bus.yaml'}@sim"
        self._session = pyvisa.ResourceManager(self.backend).open_resource(
            self.resource, write_termination="\n"
        )

    def see(self, light):
        self._session.write(f"LIGHT {light:.12f}")
