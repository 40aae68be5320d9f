"""A mock in front of a moving scene."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from drivers.bench.optics import white_level
from drivers.bench.settings import AnyBench, bench_settings
from drivers.mock import MockRig
from spc import scenes
from spc._support.limits import check_size
from spc.core.patterns import Bits, Grey, Patterns
from spc.core.rig import Batch, Readings
from spc.errors import InputError


class FilmRig(MockRig):
    """Plays `pictures` (count, height, width[, channels]) in a loop, each for `hold` exposures.

    With a `hold` shorter than a frame of the capture, the scene moves during that frame.
    The other arguments are those of `MockRig`.
    """

    def __init__(
        self, pictures: ArrayLike, hold: int, noise: float = 0.0, seed: int = 0, bench: AnyBench = "ideal"
    ) -> None:
        film = np.asarray(pictures)
        if film.ndim not in (3, 4) or not len(film):
            raise InputError(f"A film is shaped (pictures, height, width[, channels]), not {film.shape}.")
        if not isinstance(hold, int | np.integer) or hold < 1:
            raise InputError(f"hold is a whole number of exposures, at least 1, not {hold!r}.")
        check_size("The film", 8 * film.size)
        self._film = np.array([scenes.as_scene(picture) for picture in film])
        self._hold = int(hold)
        settings, white = bench_settings(bench), white_level(self._film)
        if settings != bench_settings("ideal"):  # The first picture may be dark.
            settings = replace(settings, white=settings.white or white)
        super().__init__(self._film[0], noise, seed, settings)
        digest = hashlib.sha256(self._film.data).hexdigest()[:12]
        setup = f"film {digest}, hold {hold}, noise {float(noise)}, seed {seed}"
        self.info = replace(self.info, setup=setup)

    @property
    def true_scene(self) -> None:
        """No one picture is the truth of a film."""

    def expose(self, batch: Batch) -> Iterator[Readings]:
        self._elapsed += self._bench_seconds(batch)
        start, stop, parts = batch.start, batch.start + batch.patterns.exposures, []
        while start < stop:
            number = start // self._hold
            end = min((number + 1) * self._hold, stop)
            self.bench.place(self._film[number % len(self._film)])
            for piece in _exposures(batch.patterns, start - batch.start, end - batch.start):
                parts.append(self.bench.expose(piece, start, batch.gamma))
                start += piece.exposures
        yield Readings.join(parts, self.info.channels)


def _exposures(patterns: Patterns, first: int, stop: int) -> Iterator[Patterns]:
    """The exposures from `first` to `stop`, which may part a mask from its complement."""
    each = patterns.per_pattern
    if first % each:
        yield _half(patterns[first // each : first // each + 1], 1)
    if len(whole := patterns[-(-first // each) : stop // each]):
        yield whole
    if stop % each:
        yield _half(patterns[stop // each : stop // each + 1], 0)


def _half(pair: Patterns, which: int) -> Patterns:
    if pair.binary:
        return Bits.from_masks(pair.masks()[[which]])
    return Grey(pair.shape, pair.light()[which].reshape(1, -1), coding="mask")


def load(path: str | os.PathLike[str]) -> NDArray[np.float64]:
    """Read an NPY file as it is, a TIFF stack with whole numbers scaled to at most 1, or a GIF in grey."""
    from PIL import Image, ImageSequence

    try:
        if Path(path).suffix.lower() == ".npy":
            return np.load(path, mmap_mode="r")
        if Path(path).suffix.lower() in (".tif", ".tiff"):
            return _tiff(path)
        with Image.open(path) as film:
            check_size("The film", 8 * film.width * film.height * getattr(film, "n_frames", 1))
            return np.array([each.convert("F") for each in ImageSequence.Iterator(film)], float) / 255
    except (OSError, ValueError, EOFError, Image.DecompressionBombError) as error:
        raise InputError(
            f"Cannot read the film {path}: {getattr(error, 'strerror', None) or error}"
        ) from error


def _tiff(path: str | os.PathLike[str]) -> NDArray[np.float64]:
    import tifffile

    with tifffile.TiffFile(path) as file:
        series = file.series[0]
        check_size("The film", 8 * series.size)
        if series.ndim < 3 or series.axes[0] == "Y":
            raise ValueError("it holds one picture, not a stack")
        film = np.moveaxis(series.asarray(), [series.axes.index("Y"), series.axes.index("X")], [1, 2])
    return film / (np.iinfo(film.dtype).max if film.dtype.kind in "iu" else 1)
