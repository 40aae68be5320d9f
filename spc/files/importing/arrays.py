"""Recordings from arrays that another program made."""

from numpy.typing import ArrayLike

from spc._support.limits import Shape
from spc.core.recording import Recording
from spc.files.importing.frames import Axis, Flip
from spc.files.importing.matching import Matching
from spc.files.importing.spectra import with_labels


def from_arrays(
    patterns: ArrayLike | str,
    readings: ArrayLike,
    shape: Shape | None = None,
    pairs: bool = False,
    *,
    truncate: bool = False,
    axis: Axis | None = None,
    column_major: bool = False,
    flip: Flip | None = None,
    trace: bool = False,
    trigger: ArrayLike | None = None,
    start: int | None = None,
    count: int | None = None,
    rows: ArrayLike | None = None,
    wavelengths: ArrayLike | None = None,
    frames: int | None = None,
    times: ArrayLike | None = None,
    pixel_size: float | str | None = None,
) -> Recording:
    """Make a recording from patterns shaped (m, h*w) or (m, h, w), and readings shaped (m,) or (m, channels).

    Complex readings give a complex picture.

    patterns:      may also be a name that `spc import` knows, such as "walsh2d".
    pairs:         each pattern has two readings, mask then complement, in two columns or interleaved.
    truncate:      where the counts differ, keep the leading patterns and readings that have a partner.
    axis:          whether the "first" or "last" axis counts the patterns, where sizes cannot tell.
    column_major:  pixels are stored column by column, as MATLAB's reshape leaves them.
    flip:          mirror the picture: "vertical", "horizontal" or "both".
    trace:         the readings have many samples for each exposure.
    trigger:       the trigger line, sampled beside the trace.
    start:         the sample at which the first exposure begins, where the trace cannot tell.
    count:         only this many patterns were shown, from the first.
    rows:          the number of the pattern that each reading belongs to.
    wavelengths:   of the channels, in nanometres.
    times:         of the channels, in seconds: all, or the first and last.
    pixel_size:    in metres, or as in "13.7 um".
    frames:        the readings are of a film, and the same patterns were shown for each of its frames.
    """
    matching = Matching(
        shape, pairs, truncate, axis, column_major, flip, trace, trigger, start, count, rows, frames
    )
    if isinstance(patterns, str):
        return with_labels(matching.against_name(patterns, readings), wavelengths, times, pixel_size)
    return with_labels(matching.against_array(patterns, readings), wavelengths, times, pixel_size)
