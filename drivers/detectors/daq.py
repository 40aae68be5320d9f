"""Analogue inputs of a National Instruments card."""

from contextlib import AbstractContextManager, suppress
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from drivers.detectors.base import TriggeredDetector
from drivers.detectors.libraries import library, reporting
from spc.core.rig import SATURATED, Readings
from spc.errors import InputError, RigError

Wiring = Literal["default", "rse", "nrse", "diff", "pseudo_diff"]

_TRIGGER_RANGE, _LOW, _HIGH = 5.0, 0.8, 1.4
"""Volts. The thresholds suit logic of 1.8 to 5 V."""
_FEWEST_LIT, _FEWEST_DARK = 4, 2
_MOST_VALUES = 1 << 22
_GRACE_SECONDS, _POLL_SECONDS = 2.0, 0.02
_CLIPPED = 0.999


class NiDaq(TriggeredDetector):
    """Readings are mean volts. `channel` is as NI writes it: Dev1/ai0, or Dev1/ai0:2 for three.

    `trigger` is another analogue input, with the modulator's trigger line on it. Sampling that line beside
    the signal works on every card, and counts the pulses. The first `skip` seconds of each are left out.
    """

    def __init__(
        self,
        channel: str,
        trigger: str | None = None,
        volts: float = 10.0,
        wiring: Wiring = "default",
        rate: float = 10_000.0,
        integration: float = 0.05,
        skip: float = 0.0,
    ) -> None:
        self._daq = daq = library("nidaqmx", "nidaqmx")
        self.name = (
            f"NI-DAQ {channel} ({volts:g} V, {wiring}, {rate:g} Hz, {integration:g} s, skip {skip:g} s)"
        )
        self._label, self._has_trigger = f"NI-DAQ {channel}", bool(trigger)
        self._integration, self._skip = integration, skip
        self._armed, self._period, self._is_open = 0, 0.0, True
        with self._reporting():
            self._task = task = daq.Task()
            try:
                terminals = daq.constants.TerminalConfiguration[wiring.upper()]
                add = task.ai_channels.add_ai_voltage_chan
                add(channel, terminal_config=terminals, min_val=-volts, max_val=volts)
                # The card rounds the range and the rate up to ones that it has.
                ranges = np.array([(each.ai_min, each.ai_max) for each in task.ai_channels])
                self._limits = ranges.T[..., None]
                self.channels, self.full_scale = self._limits.shape[1], float(self._limits[1].min())
                if trigger:
                    wide = max(volts, _TRIGGER_RANGE)  # A card settles more slowly between two ranges.
                    add(trigger, terminal_config=terminals, min_val=-wide, max_val=wide)
                task.timing.cfg_samp_clk_timing(rate)
                self._rate = float(task.timing.samp_clk_rate)
                if integration * self._rate * (self.channels + 1) > _MOST_VALUES:
                    raise InputError(
                        f"{self._label} would take too many samples for one reading. Lower its rate."
                    )
            except BaseException:
                self.close()
                raise

    def _reporting(self) -> AbstractContextManager[None]:
        return reporting(self._label, self._daq.errors.Error)

    def _start(self, mode: str, samples: int) -> None:
        self._task.stop()
        self._task.timing.cfg_samp_clk_timing(
            self._rate, sample_mode=self._daq.constants.AcquisitionType[mode], samps_per_chan=samples
        )
        self._task.start()

    def _samples(self, count: int) -> NDArray[np.float64]:
        """Shaped (inputs, count), with the trigger last."""
        return np.reshape(self._task.read(count, timeout=count / self._rate + _GRACE_SECONDS), (-1, count))

    def _mean(self, samples: NDArray[np.float64]) -> Readings:
        low, high = _CLIPPED * self._limits
        signal = samples[: self.channels]
        return Readings.of(signal.mean(axis=1)[None], SATURATED * ((signal <= low) | (signal >= high)).any())

    def read(self) -> Readings:
        count = max(round(self._integration * self._rate), 2)  # A finite acquisition has at least two.
        with self._reporting():
            self._start("FINITE", count)
            return self._mean(self._samples(count))

    def capacity(self, exposure: float, period: float) -> int:
        if not self._has_trigger:
            raise InputError(
                f"For triggered timing, name the input with the trigger line as {self._label}'s 'trigger'."
            )
        lit, dark = (exposure - self._skip) * self._rate, (period - exposure) * self._rate
        if min(lit - _FEWEST_LIT, dark - _FEWEST_DARK) < -1e-6:
            raise InputError(
                f"At {self._rate:g} samples a second, {self._label} needs exposures of "
                f"{self._skip + _FEWEST_LIT / self._rate:.3g} s and gaps of "
                f"{_FEWEST_DARK / self._rate:.3g} s. Lengthen them, or raise its rate."
            )
        self._period = period
        return max(int(_MOST_VALUES / (period * self._rate * (self.channels + 1))), 1)

    def arm(self, count: int) -> None:
        with self._reporting():
            self._start("CONTINUOUS", round((count * self._period + 2 * _GRACE_SECONDS) * self._rate))
            self._armed, self._before = count, self._samples(2)  # Once these are in, it is listening.
        if self._before[-1].max() > _LOW:
            raise RigError(
                f"{self._label}'s trigger input is high before the sequence. Check its cable, and 'wiring'."
            )

    def collect(self, seconds: float) -> Readings:
        count, self._armed = self._armed, 0
        if not count:
            raise RigError(f"{self._label} must be armed before its readings are collected.")
        parts, edges, taken = [self._before], np.empty(0, np.intp), self._before.shape[1]
        # A stray pulse completes the count early, so the line must then stay low for more than a period.
        quiet = 1.5 * seconds / count * self._rate
        with self._reporting():
            while len(edges) < 2 * count or len(edges) % 2 or taken - edges[-1] < quiet:
                if taken > (seconds + _GRACE_SECONDS) * self._rate:
                    break
                parts.append(self._samples(max(round(_POLL_SECONDS * self._rate), 2)))
                edges = np.append(edges, taken + _edges(parts[-1][-1], len(edges) % 2))
                taken += parts[-1].shape[1]
            self._task.stop()
        # Inputs are converted in turn, so the sample at either edge may be of the dark.
        first, stop = edges[0::2] + 1 + round(self._skip * self._rate), edges[1::2] - 1
        if len(edges) != 2 * count or (stop <= first).any():
            raise RigError(
                f"{self._label} saw {len(first)} trigger pulses for {count} masks, or some too short, so "
                "none of their readings can be trusted. Check the trigger cable and its ground."
            )
        samples = np.hstack(parts)
        return Readings.join(
            [self._mean(samples[:, begin:end]) for begin, end in zip(first, stop, strict=True)]
        )

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            with suppress(self._daq.errors.Error):
                self._task.close()


def _edges(volts: NDArray[np.float64], level: int) -> NDArray[np.intp]:
    """Where a line that was at `level` crosses the far threshold."""
    clear = np.flatnonzero((volts < _LOW) | (volts > _HIGH))
    return clear[np.diff(volts[clear] > _HIGH, prepend=level) != 0]
