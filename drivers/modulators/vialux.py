"""ViALUX V-modules, through the ALP4lib wrapper around the vendor's library."""

import io
import platform
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drivers.modulators.base import TriggeredModulator, microseconds
from spc.core.mirrors import MirrorMap
from spc.errors import InputError, RigError

_FRAMES_PER_TRANSFER = 16
_MOST_FRAMES = 1024  # Readings are stored a sequence at a time, so sequences are kept short.
_LONGEST_PERIOD = 10.0
_HELD_US = 100_000


class Vialux(TriggeredModulator):
    """A module as timing master. Its synch output is high during each exposure.

    `version` is that of the installed ALP API, `library` its folder, and `device` the module's serial number.
    """

    settle = 0.001

    def __init__(self, version: str = "4.3", library: Path | None = None, device: int | None = None) -> None:
        try:
            import ALP4
        except ImportError as error:
            raise RigError("A ViALUX module needs another package: pip install ALP4lib") from error
        self._alp = ALP4
        self._sequence: Any = None
        if library and platform.system() == "Windows" and Path(library).name.lower() == "x64":
            library = Path(library).parent  # ALP4lib looks in x64 by itself.
        with redirect_stdout(io.StringIO()), self._errors("open the module"):  # ALP4lib prints as it opens.
            try:
                self._dmd = ALP4.ALP4(version, library and str(library))
            except (OSError, ValueError) as error:
                raise RigError(
                    f"Cannot load ViALUX's ALP-{version} library ({error}). Install it, then set 'version' "
                    "to match and 'library' to its folder, which on Windows is called x64."
                ) from error
            self._dmd.Initialize(device)
            self.size = (self._dmd.nSizeY, self._dmd.nSizeX)
            self.name = f"ViALUX {self._dmd.DevInquire(ALP4.ALP_DEVICE_NUMBER)}"

    @contextmanager
    def _errors(self, action: str) -> Iterator[None]:
        try:
            yield
        except self._alp.ALPError as error:
            raise RigError(
                f"ViALUX: cannot {action}. {error} Check its USB cable and power, and close other programs "
                "that use it."
            ) from error

    def capacity(self, exposure: float, period: float) -> int:
        with self._errors("read its limits"):
            self._allocate(1)
            shortest = self._dmd.SeqInquire(self._alp.ALP_MIN_ILLUMINATE_TIME, self._sequence)
            darkest = self._dmd.SeqInquire(self._alp.ALP_MIN_PICTURE_TIME, self._sequence) - shortest
            self.idle()
            room = self._dmd.DevInquire(self._alp.ALP_AVAIL_MEMORY)
        too_fast = microseconds(exposure) < shortest or microseconds(period - exposure) < darkest
        if too_fast or period > _LONGEST_PERIOD:
            raise InputError(
                f"This ViALUX module needs an exposure of at least {shortest / 1e6:f} s and a dark time of "
                f"at least {darkest / 1e6:f} s, together at most {_LONGEST_PERIOD:g} s."
            )
        return min(room, _MOST_FRAMES)

    def show(self, mirrors: NDArray[np.bool_]) -> None:
        with self._errors("show a mask"):
            self._allocate(1)
            self._put(mirrors[None] * np.uint8(255), 0)
            self._dmd.SeqControl(self._alp.ALP_BIN_MODE, self._alp.ALP_BIN_UNINTERRUPTED, self._sequence)
            self._dmd.SetTiming(self._sequence, pictureTime=_HELD_US)
            self._dmd.Run(self._sequence, loop=True)

    def upload(self, masks: NDArray[np.bool_], mapping: MirrorMap, exposure: float, period: float) -> None:
        with self._errors("load a sequence"):
            self._allocate(len(masks))
            for first in range(0, len(masks), _FRAMES_PER_TRANSFER):
                self._put(mapping.expand(masks[first : first + _FRAMES_PER_TRANSFER] * np.uint8(255)), first)
            lit_us = microseconds(exposure)
            period_us = lit_us + microseconds(period - exposure)
            self._dmd.SetTiming(self._sequence, lit_us, period_us, synchDelay=0, synchPulseWidth=lit_us)

    def _allocate(self, count: int) -> None:
        self.idle()
        self._sequence = self._dmd.SeqAlloc(nbImg=count, bitDepth=1)

    def _put(self, frames: NDArray[np.uint8], first: int) -> None:
        """Only the top bit of a byte counts. The library gets a bare pointer, and cannot check sizes."""
        if frames.shape[1:] != self.size:
            raise InputError(f"Frames for this module are shaped {self.size}, not {frames.shape[1:]}.")
        frames = np.ascontiguousarray(frames)
        self._dmd.SeqPut(frames.ctypes.data, self._sequence, first, len(frames), dataFormat="C")

    def start(self) -> None:
        with self._errors("start a sequence"):
            self._dmd.Run(self._sequence, loop=False)

    def finish(self) -> None:
        with self._errors("finish a sequence"):
            self._dmd.Wait()

    def idle(self) -> None:
        with self._errors("stop"):
            self._dmd.Halt()
            if self._sequence is not None:
                sequence, self._sequence = self._sequence, None
                self._dmd.FreeSeq(sequence)

    def close(self) -> None:
        with self._errors("release the module"):
            self._dmd.Free()
