"""The live picture of a capture, drawn in a process that yields to the rig and to the page."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import Any

from spc.cli.lab.pictures import Shown, shown
from spc.cli.lab.worker import cause
from spc.core.recording import Recording
from spc.live.background import Background
from spc.live.capture import Growth, Painter

Show = Callable[[Shown | str], None]
"""Takes a picture, or the reason why there is none."""


class Painting:
    """One process serves every capture, since loading the decoders takes as long as a short one."""

    def __init__(self) -> None:
        self._pieces: queue.SimpleQueue[tuple[Show, Recording]] = queue.SimpleQueue()
        self._painter = Background(_paint)
        threading.Thread(target=self._feed, daemon=True).start()

    def add(self, show: Show, piece: Recording) -> None:
        """Pieces with the same `show` are of one capture."""
        self._pieces.put((show, piece))

    def close(self) -> None:
        self._painter.end()

    def _feed(self) -> None:
        current = None
        while True:
            waiting = [self._pieces.get()]
            waiting += [self._pieces.get() for _ in range(self._pieces.qsize())]
            for show, pieces in groupby(waiting, lambda each: each[0]):
                try:
                    self._painter.pipe.send((show != current, Growth.joined([piece for _, piece in pieces])))
                    if (picture := self._painter.pipe.recv()) is not None:
                        show(picture)
                except (EOFError, OSError):
                    show("its process has ended. Start spc lab again to get it back.")
                current = show


def _warm_up() -> None:
    """Paint a small capture, so that the first real one need not wait for the decoders to load."""
    from drivers.mock import MockRig
    from spc import capture, plans, scenes

    recording = capture(MockRig(scenes.family("still-life", (64, 64)), noise=0.01), plans.Auto(400))
    Painter().panel(replace(recording, raw=recording.raw[:300], complete=False))


def _paint(pipe: Any) -> None:
    _warm_up()
    with suppress(EOFError, OSError):
        while True:
            is_new, piece = pipe.recv()
            if is_new:
                painter = Painter(finishes=False)  # That would hold up the next capture's pictures.
            try:
                panel = painter.panel(piece)
                picture: Shown | str | None = None if panel is None else shown(panel)
            except Exception as error:
                picture = cause(error)
            pipe.send(picture)
