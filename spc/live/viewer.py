"""Shows a changing picture from another process.

Drawing then cannot hold up a rig, a desktop that fails cannot take a capture with it, and OpenCV is left to
the screen modulator. The process imports the main module, so a script needs `if __name__ == "__main__"`.
"""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

import numpy as np
from PIL import Image

from spc.live import monitors
from spc.live.background import Background
from spc.live.window import Window, window_problem

News = TypeVar("News")

CLOSED = "closed"
"""The key that is reported when the user closes the window."""

_WINDOW_SECONDS, _PNG_SECONDS = 1 / 60, 1 / 4
_LAST_PICTURE_SECONDS = 30


@contextmanager
def viewing(
    title: str, png: Path, news: Callable[[], News | None], draw: Callable[[News], Image.Image | None]
) -> Iterator[SimpleQueue[str]]:
    """Keep showing `draw(news())` in a window, or failing that in `png`, and yield the keys pressed.

    `news` runs on a thread of this process whenever the viewer is ready for more, and returns None if there
    is none. `draw` runs in the viewer's process. The last picture is always left in `png`.
    """
    keys: SimpleQueue[str] = SimpleQueue()
    finished = threading.Event()
    viewer = Background(_view, title, png, draw)
    ours = viewer.pipe

    def feed() -> None:
        with suppress(EOFError, OSError):  # The viewer has gone, and the rig can do without it.
            first = None
            while first is None:
                last = finished.wait(_WINDOW_SECONDS)
                if (first := news()) is None and last:
                    return
            ours.send(monitors.for_viewing())  # Only now is it certain that the modulator has opened.
            ours.send((first, last))
            while not last:
                key, pause = ours.recv()
                if key:
                    keys.put(key)
                last = finished.wait(pause)
                ours.send((news(), last))
            ours.recv()

    feeder = threading.Thread(target=feed, daemon=True)
    feeder.start()
    try:
        yield keys
    finally:
        finished.set()
        try:
            feeder.join(_LAST_PICTURE_SECONDS)
        finally:
            viewer.end()


def _view(parent: Any, title: str, png: Path, draw: Callable[[Any], Image.Image | None]) -> None:
    with suppress(EOFError, ConnectionError):
        output = _Output(title, png, parent.recv())
        while True:
            news, last = parent.recv()
            start = time.monotonic()
            key = output.update(None if news is None else draw(news), last)
            parent.send((key, output.interval - (time.monotonic() - start)))


class _Output:
    """A window for as long as there can be one, and otherwise the PNG file."""

    def __init__(self, title: str, png: Path, monitor: monitors.Monitor | None) -> None:
        self._png = png
        self._unsaved: Image.Image | None = None
        self._window: Window | None = None
        if monitor is None:
            print(f"No monitor is free for a window, so the picture is kept in {png}.", file=sys.stderr)
        elif problem := window_problem():
            print(f"The picture is kept in {png}, since {problem}.", file=sys.stderr)
        else:
            self._window = Window(title, monitor)

    @property
    def interval(self) -> float:
        return _WINDOW_SECONDS if self._window else _PNG_SECONDS

    def update(self, picture: Image.Image | None, last: bool) -> str:
        key = ""
        self._unsaved = picture or self._unsaved
        if self._window and self._window.place() is None:
            self._window, key = None, CLOSED
        if self._window:
            key = self._window.show(np.asarray(picture)) if picture else self._window.key()
        if self._unsaved and (last or not self._window):
            self._save(self._unsaved)
        return key

    def _save(self, picture: Image.Image) -> None:
        partial = self._png.with_name(f".{self._png.name}.part")  # So that no reader meets half a file.
        try:
            picture.save(partial, "PNG", compress_level=1)
        except OSError as error:
            sys.exit(f"Cannot write {self._png}: {error.strerror}. Going on without a picture.")
        try:
            partial.replace(self._png)
            self._unsaved = None
        except OSError:  # Windows refuses while a program has the file open, so it is tried again.
            partial.unlink()
