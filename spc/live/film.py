"""The newest frame of a film that is still being taken."""

from dataclasses import replace

from spc.core.recording import Block, Recording
from spc.core.rig import SATURATED, Readings
from spc.errors import SpcError
from spc.live.panel import Panel
from spc.reconstruction.pipeline import reconstruct

_LARGEST_FOR_TV = 1 << 15
"""Values in a frame. Decoding more would take over about a third of a second."""


class FilmPainter:
    """Takes a film piece by piece. It skips frames to keep up, and holds only three however long it runs.

    They are the one being read, the newest whole one, and the first, which alone can show a rig's lag.
    """

    def __init__(self) -> None:
        self._blocks: tuple[Block, ...] = ()
        self._raws: list[Readings] = []
        self._dropped, self._drawn = 0, -1

    def __call__(self, piece: Recording) -> Panel | None:
        film = replace(piece, blocks=self._blocks + piece.blocks, raw=Readings.join([*self._raws, piece.raw]))
        if (old := film.takes - 2) > 0:
            self._dropped, length = self._dropped + old, film.take_length
            blocks = [block for block in film.blocks if not 0 < block.take <= self._dropped]
            raw = Readings.join([film.raw[:length], film.raw[(old + 1) * length :]])
            film = replace(film, blocks=tuple(blocks), raw=raw)
        self._blocks, self._raws = film.blocks, [film.raw]
        newest = film.takes + self._dropped
        if newest == self._drawn:
            return None
        # Until a second frame begins, nothing says that the first has ended.
        self._drawn = newest if film.blocks[-1].take else -1
        values = film.shape[0] * film.shape[1] * film.channels
        try:
            result = reconstruct(film, "tv" if values <= _LARGEST_FOR_TV else "linear")
        except SpcError:  # Too few readings yet.
            return None
        frames, saturated = (
            film.manifest.frames,
            bool((film.raw.flags[-film.take_length :] & SATURATED).any()),
        )
        total = frames if isinstance(frames, int) else None
        line = f"frame {max(newest, 1):,}{f' of {total:,}' if total else ''}, by {result.method} alone"
        meter = newest / total if total else None
        return Panel(result.image, [line + ", SATURATED" * saturated], meter=meter, alarm=saturated)
