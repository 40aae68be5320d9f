"""From the recording of a film to its frames, a window at a time."""

import math
import mmap
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby, islice

import numpy as np

from spc._support.blas import one_blas_thread
from spc.core.evidence import FEWEST_READINGS
from spc.core.measurements import Floats, Measurements
from spc.core.recording import Recording
from spc.core.result import Known, Result, Verdict
from spc.decoders.edges.samples import orientation
from spc.decoders.imaging.lattice import Lattice
from spc.errors import InputError, MisfitError
from spc.reconstruction.audit import audited
from spc.reconstruction.takes import Takes

_WINDOW, _WINDOW_VALUES, _MARGIN = 32, 1 << 22, 4
"""The most frames, and values, that are decoded together, and those at each end that only lend detail."""
_MOST_CHANNELS = 4
"""More are a spectrum, which gains more from its other bands than from other frames."""
_MOST_IN_MEMORY = 256 << 20
_UNUSABLE = "its readings cannot be used, so the nearest picture before or after it stands in."

Decoded = tuple[int, Result]


def reconstruct(
    recording: Recording,
    measure: Callable[[Recording], Measurements],
    alone: Callable[[Measurements], Result],
    together: bool,
) -> Result:
    """Each frame is measured and judged as a still picture is, and decoded `together` where that helps.

    The result is that of the last frame, with all the `frames`, and the verdict and messages of all.
    """
    takes, film, done = Takes(recording, "frame"), None, 0
    verdicts: set[Verdict] = set()
    notes: dict[str, list[int]] = {}
    for number, result in _decoded(_measured(takes, measure), alone, together, _jointly):
        film = _room((len(takes), *result.image.shape)) if film is None else film
        film[done:number], film[number] = film[done - 1] if done else result.image, result.image
        if done < number:
            notes.setdefault(_UNUSABLE, []).extend(range(done, number))
        for note in result.notes:
            notes.setdefault(note, []).append(number)
        verdicts, done = verdicts | {result.verdict}, number + 1
    assert film is not None  # With no usable frame, the first one's error has been raised.
    if done < len(film):
        film[done:] = result.image
        notes.setdefault(_UNUSABLE, []).extend(range(done, len(film)))
    unchecked = "unchecked" in verdicts or _UNUSABLE in notes
    said = [takes.about(numbers, note) for note, numbers in notes.items()]
    if (spare := recording.exposures - len(takes) * recording.take_length) > 0:
        said.append(f"The last {spare:,} readings are of a frame that was cut short, and are left out.")
    elif not recording.complete:
        said.append(f"The capture is incomplete: it has {recording.takes:,} whole frames.")
    return replace(
        result,
        frames=film,
        frame_uncertainty=partial(_errors, recording, measure, alone, together),
        verdict="unchecked" if unchecked else "supported" if "supported" in verdicts else "empty",
        findings=takes.findings(),
        notes=tuple(said),
    )


def _errors(
    recording: Recording,
    measure: Callable[[Recording], Measurements],
    alone: Callable[[Measurements], Result],
    together: bool,
    film: Floats,
) -> Floats:
    """Of each frame, or NaN for one without. They are measured again, as a long film could not keep them."""
    from spc.decoders.film import joint

    def jointly(window: list[tuple[int, Measurements]]) -> Iterator[Result]:
        numbers, measured = zip(*window, strict=True)
        for number, error in zip(numbers, joint.errors(measured, film[list(numbers)]), strict=True):
            yield Result(film[number], "film", uncertainty=Known(film[number], error))

    errors = _room(film.shape)
    errors[:] = np.nan
    for number, result in _decoded(_measured(Takes(recording, "frame"), measure), alone, together, jointly):
        errors[number] = np.nan if result.error is None else result.error
    return errors


def _measured(
    takes: Takes, measure: Callable[[Recording], Measurements]
) -> Iterator[tuple[int, Measurements]]:
    """One spoiled frame must not cost the film."""
    first_error, usable = None, False
    for number, take in enumerate(takes):
        try:
            measurements = measure(take)
        except (InputError, MisfitError) as error:
            first_error = first_error or error
            continue
        # What an offset's course took up may as well have been a moving scene's total light.
        takes.found(tuple(finding for finding in measurements.findings if finding.kind != "drift"))
        usable = True
        yield number, measurements
    if first_error and not usable:
        raise first_error


def _decoded(
    measured: Iterable[tuple[int, Measurements]],
    alone: Callable[[Measurements], Result],
    together: bool,
    jointly: Callable[[list[tuple[int, Measurements]]], Iterable[Result]],
) -> Iterator[Decoded]:
    def of_window(window: list[tuple[int, Measurements]], kept: slice) -> list[Decoded]:
        from spc.decoders.film import joint

        if len(window) == 1 or not joint.helps([measurements for _, measurements in window]):
            return [(number, alone(measurements)) for number, measurements in window[kept]]
        return [(number, result) for (number, _), result in zip(window, jointly(window), strict=True)][kept]

    for lattice, run in groupby(measured, lambda each: together and _shared_lattice(each[1])):
        if not lattice:
            yield from ((number, alone(measurements)) for number, measurements in run)
            continue
        size = min(max(_WINDOW_VALUES // math.prod(lattice), 3), _WINDOW)
        margin = min(_MARGIN, size // 3)
        window, first = list(islice(run, size)), 0
        while following := list(islice(run, size - 2 * margin)):
            yield from of_window(window, slice(first, size - margin))
            window, first = window[size - 2 * margin :] + following, margin
        yield from of_window(window, slice(first, None))


def _shared_lattice(measurements: Measurements) -> tuple[int, ...] | None:
    """Neighbouring frames with the same answer are decoded together. Edges have decoders of their own."""
    areas = measurements.each(lambda stack: stack.energy() if stack.solid else np.nan)
    suits = orientation(measurements) is None or areas.max() == 1 == areas.min()
    channels = measurements.values.shape[1]
    if not suits or channels > _MOST_CHANNELS or len(measurements) < FEWEST_READINGS:
        return None
    return None if measurements.verdict == "empty" else (channels, *Lattice(measurements, local=True).shape)


def _jointly(window: list[tuple[int, Measurements]]) -> Iterator[Result]:
    from spc.decoders.film import joint

    film = [measurements for _, measurements in window]
    with one_blas_thread():
        images = joint.decode(film)
    for place, (measurements, image) in enumerate(zip(film, images, strict=True)):
        # Copies of the measurements have none of their caches, which could not be pickled.
        recent = [replace(each) for each in film[max(place - _MARGIN - 1, 0) : place + 1]]
        uncertainty = partial(joint.error, recent, image) if place else None
        result = Result(image, "film", {"window": len(film)}, uncertainty=uncertainty)
        yield audited(result, measurements)


def _room(shape: tuple[int, ...]) -> Floats:
    """A long film lies in a temporary file, which goes when the array does."""
    if (size := 8 * math.prod(shape)) <= _MOST_IN_MEMORY:
        return np.empty(shape)
    with tempfile.TemporaryFile() as file:
        file.truncate(size)
        # Not np.memmap, which joblib would hand between processes by the name that this file lacks.
        return np.frombuffer(mmap.mmap(file.fileno(), size)).reshape(shape)
