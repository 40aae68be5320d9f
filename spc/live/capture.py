"""`spc capture --live`: the picture as it forms."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from spc.acquisition.loop import Watcher
from spc.core.recording import Recording
from spc.core.rig import SATURATED, Readings
from spc.errors import SpcError
from spc.live.panel import Panel
from spc.live.viewer import viewing
from spc.storage.journal import Journal

if TYPE_CHECKING:
    from spc.live.decoding import Decoding
    from spc.live.film import FilmPainter
    from spc.live.preview import Preview


@contextmanager
def live_view(png: Path) -> Iterator[Watcher]:
    """Yield a `watch` for `spc.capture` that shows the picture in a window or, failing that, in `png`.

    It only notes the journal: the rest happens elsewhere. The last picture is always left in `png`.
    """
    growth = Growth()
    with viewing("spc capture", png, growth.take, Painter()):
        yield growth.watch


class Growth:
    """Hands out a capture piece by piece, as recordings of only the blocks and readings that are new."""

    def __init__(self) -> None:
        self._journal: Journal | None = None
        self._blocks = self._exposures = 0

    def watch(self, journal: Journal) -> None:
        self._journal = journal

    @staticmethod
    def joined(pieces: Sequence[Recording]) -> Recording:
        blocks = tuple(block for piece in pieces for block in piece.blocks)
        return replace(pieces[-1], blocks=blocks, raw=Readings.join([piece.raw for piece in pieces]))

    def take(self) -> Recording | None:
        if self._journal is None or self._journal.exposures <= self._exposures:
            return None
        whole = self._journal.recording()
        piece = replace(whole, blocks=whole.blocks[self._blocks :], raw=whole.raw[self._exposures :])
        self._blocks, self._exposures = len(whole.blocks), whole.exposures
        return piece


class Painter:
    """Joins the pieces again, and draws the capture so far. It `finishes` with a full decoding."""

    def __init__(self, finishes: bool = True) -> None:
        self._finishes = finishes
        self._so_far: Recording | None = None

    @cached_property
    def _preview(self) -> "Preview":
        from spc.live.preview import Preview  # Only the viewer's process pays for loading the decoders.

        return Preview()

    @cached_property
    def _decoding(self) -> "Decoding":
        from spc.live.decoding import Decoding

        return Decoding()

    @cached_property
    def _film(self) -> "FilmPainter":
        from spc.live.film import FilmPainter

        return FilmPainter()

    def __call__(self, piece: Recording) -> Image.Image | None:
        panel = self.panel(piece)
        return None if panel is None else panel.draw()

    def panel(self, piece: Recording) -> Panel | None:
        if piece.manifest.frames:
            return self._film(piece)
        self._so_far = recording = Growth.joined([self._so_far, piece]) if self._so_far else piece
        done, budget = recording.measurements, recording.manifest.plan["budget"] * recording.manifest.repeats
        try:
            learned = self._preview.learned(recording)
            image = self._preview(recording) if learned is None else learned
        except SpcError:  # Too few readings yet.
            return None
        saturated = int((recording.raw.flags & SATURATED).sum())
        line = f"{'preview' if learned is None else 'learned'} from {done:,} of {budget:,} measurements"
        # A decoder would make up the part of the frame that a raster has yet to reach.
        is_last = self._finishes and done >= budget
        is_due = is_last or (learned is None and recording.manifest.plan["kind"] != "raster")
        if is_due and (decoded := self._decoding(recording, last=is_last)):
            image = decoded.result.image
            line = f"{decoded.result.method} from {decoded.measurements:,} of {budget:,} measurements"
        line += f", {saturated:,} SATURATED" if saturated else ""
        return Panel(image, [line], meter=done / budget, alarm=saturated > 0)
