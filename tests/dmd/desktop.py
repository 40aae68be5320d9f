"""Eyes and fingers on the X server that the `desktop` fixture provides."""

import ctypes
import time

import numpy as np
from PIL import ImageGrab

from spc.core.rig import Readings


def screenshot(monitor):
    box = (monitor.x, monitor.y, monitor.x + monitor.width, monitor.y + monitor.height)
    return np.asarray(ImageGrab.grab(box))


def picture_in(pixels, shape):
    """Which pixels of a frame are bright in the panel that a screenshot or a PNG holds."""
    rows, columns = np.nonzero((pixels == (0x20, 0x24, 0x28)).all(axis=2))
    if not len(rows):
        return None
    step = 512 / max(shape)
    down, across = (np.rint(268 + step * (np.arange(side) + 0.5 - side / 2)).astype(int) for side in shape)
    return pixels[np.ix_(rows.min() + down, columns.min() + across)][..., 1] > 127


def meter_in(pixels):
    """How much of the panel's bar is green."""
    return (pixels == (0x40, 0xC0, 0x70)).all(axis=2).sum(axis=1).max() / 513


def eventually(condition, seconds=60):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.05)


def press(key, x, y):
    """With no window manager, keys go to the window under the pointer. The key "wheel" turns the wheel."""
    x11, xtest = ctypes.CDLL("libX11.so.6"), ctypes.CDLL("libXtst.so.6")
    x11.XOpenDisplay.restype = ctypes.c_void_p
    display = ctypes.c_void_p(x11.XOpenDisplay(None))
    xtest.XTestFakeMotionEvent(display, 0, x, y, ctypes.c_ulong(0))
    symbol = 0xFF1B if key == "escape" else ord(key[0])
    code = 4 if key == "wheel" else x11.XKeysymToKeycode(display, ctypes.c_ulong(symbol)) & 0xFF
    for down in (1, 0):
        (xtest.XTestFakeButtonEvent if key == "wheel" else xtest.XTestFakeKeyEvent)(
            display, code, down, ctypes.c_ulong(0)
        )
    x11.XCloseDisplay(display)


class ScreenReader:
    """A detector that sums the monitor's real pixels, weighted by a scene that covers it."""

    name, channels, full_scale = "screen reader", 1, None

    def __init__(self, monitor, scene):
        block = np.floor_divide((monitor.height, monitor.width), scene.shape)
        self._monitor, self._weights = monitor, np.kron(scene, np.ones(block)) / (255 * block.prod())

    def read(self):
        return Readings.of([np.sum(screenshot(self._monitor)[..., 1] * self._weights)])

    def close(self):
        pass
