"""A DMD or projector that the computer sees as a second screen."""

import signal
import sys
import time
from contextlib import ExitStack
from functools import cached_property
from typing import Any

import mss
import numpy as np
from numpy.typing import NDArray

from drivers.modulators.base import Modulator
from spc.errors import RigError
from spc.live import monitors
from spc.live.window import Window, window_problem

_BORDER = 2  # Pixels that OpenCV's full-screen window may be out by.
_SHADES = 8  # How far from black or white a colour profile may move them.
_PAINT_SECONDS = 1.0
_ESCAPE = "\x1b"


class Screen(Modulator):
    """Fills the monitor with this name or model, by default the only one that is not the primary.

    `warm_up` is the seconds to wait on black before the first mask, which a desktop is slow to show.
    With `grey` it shows 256 levels, as a projector or an LCD can.
    """

    def __init__(self, monitor: str | None = None, warm_up: float = 2.0, grey: bool = False) -> None:
        self.grey = grey
        if problem := window_problem():
            raise RigError(f"The screen modulator cannot open its window: {problem}.")
        self._monitor = _choose(monitor)
        if sys.platform == "darwin" and not self._monitor.is_primary:
            raise RigError(
                "On macOS, OpenCV cannot fill a second display. Make the modulator the main display, and "
                "name it as 'monitor'."
            )
        self.size = (self._monitor.height, self._monitor.width)
        self.name = f"screen {self._monitor.model or self._monitor.name}"
        self._window = Window("spc masks", self._monitor, full_screen=True)
        self._shown, self._opened = np.zeros(self.size, np.uint8), ExitStack()
        try:
            self.idle()
            self._window.wait(warm_up)
            self._check_place()
        except BaseException:
            self._window.close()
            raise
        monitors.showing_masks.append(self._monitor)

    def show(self, mirrors: NDArray[Any]) -> None:
        self._check_place()
        self._shown = (
            mirrors * np.uint8(255) if mirrors.dtype == bool else np.rint(255 * mirrors).astype(np.uint8)
        )
        _obey(self._window.show(self._shown))
        deadline = time.monotonic() + _PAINT_SECONDS
        while not self._is_on_screen():
            if time.monotonic() > deadline:
                raise self._spoilt()
            _obey(self._window.key())

    def confirm(self) -> None:
        if not self._is_on_screen():
            raise self._spoilt()
        _obey(self._window.key())  # A window that takes no events is soon marked as not responding.

    def _is_on_screen(self) -> bool:
        """By a screenshot, which shows whatever the window itself cannot know."""
        import cv2

        exact, monitor = self._check_place(), self._monitor
        try:
            box = monitor.x, monitor.y, monitor.x + monitor.width, monitor.y + monitor.height
            seen = np.asarray(self._desktop.grab(box))
        except mss.ScreenShotError as error:
            raise RigError(
                f"Cannot read the masks back from the screen ({error}). On Linux, use X11."
            ) from error
        if seen.shape[:2] != self.size:
            return False
        wrong = cv2.absdiff(cv2.cvtColor(seen, cv2.COLOR_BGRA2GRAY), self._shown)[
            _BORDER:-_BORDER, _BORDER:-_BORDER
        ]
        if not exact:  # Every edge is then a little out.
            wrong = cv2.erode(wrong, np.ones((2 * _BORDER + 1,) * 2, np.uint8))
        return bool(wrong.max() <= _SHADES)

    @cached_property
    def _desktop(self) -> mss.MSS:
        return self._opened.enter_context(mss.MSS())

    def _spoilt(self) -> RigError:
        return RigError(
            f"{monitors.describe(self._monitor)} does not show the mask: its window was zoomed or covered, "
            "or the screen was locked. Keep the pointer and other windows off it, and use --resume."
        )

    def idle(self) -> None:
        if self._window.place() is not None:
            self._window.show(np.zeros(self.size, np.uint8))

    def _check_place(self) -> bool:
        """Whether the window fills the monitor exactly. Raises unless it nearly does."""
        place, monitor = self._window.place(), self._monitor
        if place is None:
            raise RigError("The window that shows the masks was closed.")
        if not np.allclose(
            place, (monitor.x, monitor.y, monitor.width, monitor.height), rtol=0, atol=_BORDER
        ):
            raise RigError(
                "The masks' window is {2}x{3} at ({0}, {1})".format(*place)
                + f", and does not fill {monitors.describe(monitor)}. Set that monitor's scaling to 100 %; "
                "on Linux, use X11 rather than Wayland."
            )
        return place == (monitor.x, monitor.y, monitor.width, monitor.height)

    def close(self) -> None:
        monitors.showing_masks.remove(self._monitor)
        self._opened.close()
        self._window.close()


def _obey(key: str) -> None:
    """Esc acts as Ctrl-C does in the terminal, which gets no keys while the window has the focus."""
    if key == _ESCAPE:
        signal.raise_signal(signal.SIGINT)


def _choose(name: str | None) -> monitors.Monitor:
    attached = monitors.attached()
    if name is None:
        matches = [each for each in attached if not each.is_primary and len(attached) > 1]
    else:
        matches = [
            each for each in attached if name.lower() in (str(each.name).lower(), str(each.model).lower())
        ]
    if len(matches) != 1:
        raise RigError(
            "Cannot tell which monitor is the modulator. Extend the desktop to it, and set 'monitor' to the "
            f"name of one of: {'; '.join(map(monitors.describe, attached)) or 'none found'}."
        )
    return matches[0]
