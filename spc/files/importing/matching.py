"""Giving each reading its pattern."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Integral
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spc._support.limits import Shape, frame_shape
from spc.core.patterns import Coding, Patterns
from spc.core.recording import Recording
from spc.core.rig import Readings
from spc.errors import InputError
from spc.files.importing import films, maps, named
from spc.files.importing.conventions import Conventions, Matched, Words, best_aligned, choose, could_fit
from spc.files.importing.frames import Axis, Flip, Frames, Stack
from spc.files.importing.readings import as_exposures, cell_by_cell, counts, numbers
from spc.files.importing.weights import compact
from spc.storage.journal import now

NAMES = (*named.ORDERS, *maps.BASES)

_TOO_MANY_TO_SHARE_A_SIGN = 16


def split_name(text: str) -> tuple[str, Words]:
    """NAME:WORD,WORD as its parts."""
    name, _, words = text.lower().partition(":")
    return name, tuple(filter(None, map(str.strip, words.split(","))))


def _is_complex(readings: ArrayLike) -> bool:
    return np.iscomplexobj(numbers(readings, "readings", complex_too=True))


@dataclass
class Matching:
    """The options of `spc.from_arrays`. `notes` collects what was inferred."""

    shape: Shape | None = None
    pairs: bool = False
    truncate: bool = False
    axis: Axis | None = None
    column_major: bool = False
    flip: Flip | None = None
    trace: bool = False
    trigger: ArrayLike | None = None
    start: int | None = None
    count: int | None = None
    rows: ArrayLike | None = None
    frames: int | None = None
    notes: list[str] = field(default_factory=list)
    _film: NDArray[Any] | None = None
    _events: tuple[dict[str, Any], ...] = ()

    def __post_init__(self) -> None:
        for name, value, kind in (("axis", self.axis, Axis), ("flip", self.flip, Flip)):
            if value not in (None, *get_args(kind)):
                raise InputError(f"{name} is one of {', '.join(get_args(kind))}, not {value!r}.")
        for name, number, least in (
            ("start", self.start, 0),
            ("count", self.count, 1),
            ("frames", self.frames, 1),
        ):
            if number is not None and not (isinstance(number, Integral) and number >= least):
                raise InputError(f"{name} is a whole number of at least {least}, not {number!r}.")
        self.trace = self.trace or self.trigger is not None or self.start is not None

    def patterns(self, array: ArrayLike | Stack, likely_counts: set[int]) -> tuple[Patterns, float]:
        frames = Frames.of(array, self.shape, likely_counts, self.axis, self.column_major, self.flip)
        return compact(frames, self.pairs)

    def _in_parts(self, match: Callable[[ArrayLike], Recording], readings: ArrayLike) -> Recording:
        """A recording of complex readings, whose real and imaginary parts are channels in turn."""
        values = numbers(readings, "readings", complex_too=True).astype(complex).squeeze()
        if self.trace or self.frames or values.ndim > 2:
            raise InputError("Complex readings are a list, or a table with a row for each exposure.")
        values = values.reshape(-1, 1) if values.ndim < 2 or (self.pairs and values.shape[1] == 2) else values
        recording = match(np.ascontiguousarray(values).view(float))
        rig = replace(recording.manifest.rig, quadrature=True)
        return replace(recording, manifest=replace(recording.manifest, rig=rig))

    def against_array(self, array: ArrayLike | Stack, readings: ArrayLike) -> Recording:
        if _is_complex(readings):
            return self._in_parts(partial(self.against_array, array), readings)
        stack, weight = self.patterns(array, counts(readings if self.trace else self._one_frame(readings)))
        return self.against(stack, readings, weight=None if weight == 1 else weight)

    def against(self, stack: Patterns, readings: ArrayLike, **details: Any) -> Recording:
        """`details` go into the manifest."""
        if _is_complex(readings):
            return self._in_parts(partial(self.against, stack, **details), readings)
        stacks = self._shown({(): stack}, stack.coding == "pair")
        if not self.trace:
            readings = self._one_frame(readings, next(iter(stacks.values())).exposures)
        return self._all_frames(
            self._chosen(self._sequences(stacks, self._cut(readings, stacks)), (), **details)
        )

    def against_name(self, text: str, readings: ArrayLike) -> Recording:
        name, given = split_name(text)
        if name not in NAMES:
            raise InputError(f"No patterns are called {name!r}. The names are {', '.join(NAMES)}.")
        if name not in maps.BASES and _is_complex(readings):
            return self._in_parts(partial(self.against_name, text), readings)
        if self.frames and name in maps.BASES:
            raise InputError(f"A film of {name} coefficients is not read. Import each frame by itself.")
        readings = readings if self.trace else self._one_frame(readings)
        values = numbers(readings, "readings", complex_too=name == "fourier").squeeze()
        step, layers = -1 if self.column_major else 1, None
        if self.rows is None and not (self.trace or self.frames):
            layers = maps.as_map(values, name, self.shape and frame_shape(self.shape)[::step])
        if layers is not None:
            self.shape = layers.shape[:2][::step]
            values = layers.reshape(-1, layers.shape[2])
            if name != "raster":
                if not values.any():
                    raise InputError("The map of coefficients is all zero.")
                self.rows = np.flatnonzero(values.any(axis=1))
                self.notes.append(
                    f"The readings are a map, with {len(self.rows):,} of {len(values):,} places measured."
                )
                values, self.pairs = values[self.rows], layers.shape[2] == 2
        if name in maps.BASES:
            return self._chosen(self._coefficients(name, given, values, layers is not None), given)
        count = self.count
        if name in named.COARSE_TO_FINE and not (count or self.trace) and self.rows is None:
            count = self.count = min(
                max(values.shape, default=1) // (1 + (self.pairs and 2 not in values.shape)) or 1,
                math.prod(self._frame(name)),
            )
        stacks = self.named(name, count)
        if layers is not None and name == "walsh2d":
            stacks = {words: stacks[words] for words in named.WALSH_MAPS}
        stacks = self._shown(stacks, self.pairs, from_zero=layers is not None)
        values = np.asarray(self._cut(values, stacks))
        # About half of the sums over +-1 rows are negative; light through 0/1 masks never is.
        if not self.pairs and name != "raster":
            if ((values > 0).all() or (values < 0).all()) and values.size >= _TOO_MANY_TO_SHARE_A_SIGN:
                self.notes.append("All readings have one sign, so the patterns are taken as 0/1 masks.")
            else:
                stacks = {words: replace(stack, coding="signed") for words, stack in stacks.items()}
        recording = self._chosen(self._sequences(stacks, values), given)
        if self.flip:
            block = replace(
                recording.blocks[0], patterns=named.flipped(recording.blocks[0].patterns, self.flip)
            )
            recording = replace(recording, blocks=(block,))
        return self._all_frames(recording)

    def _one_frame(self, readings: ArrayLike, exposures: int | None = None) -> ArrayLike:
        """Of a film, the frame that varies most, and so says most about the patterns' order."""
        if self.frames is None:
            return readings
        self._film = films.split(readings, self.frames, exposures)
        return max(self._film, key=lambda frame: frame.std() if np.isfinite(frame).all() else 0)

    def _all_frames(self, one: Recording) -> Recording:
        return one if self._film is None else films.joined(one, self._film, self.truncate)

    def named(self, name: str, count: int | None = None) -> dict[Words, Patterns]:
        coding: Coding = "pair" if self.pairs else "mask"
        stacks = named.sequences(name, self._frame(name), self.column_major, count)
        return {words: replace(stack, coding=coding) for words, stack in stacks.items()}

    def _frame(self, name: str) -> Shape:
        if self.shape is None:
            raise InputError(f"--patterns {name} needs the frame's --shape HxW.")
        return frame_shape(self.shape)

    def _places(self, available: int, pairs: bool, from_zero: bool) -> dict[Words, NDArray[np.intp]]:
        """Which of the `available` patterns were shown, for each way of counting that could be meant."""
        if self.rows is None:
            if (self.count or 0) > available:
                raise InputError(f"--count is {self.count:,}, but there are only {available:,} patterns.")
            return {(): np.arange(self.count or available)}
        rows = numbers(self.rows, "row numbers").squeeze()
        if rows.ndim > 1 or (rows != np.round(rows)).any():
            raise InputError("Row numbers are one column of whole numbers.")
        rows = rows.reshape(-1)
        if pairs and np.array_equal(rows[0::2], rows[1::2]):  # One beside each reading.
            rows = rows[0::2]
        firsts = [
            first
            for first in ((0,) if from_zero else (1, 0))
            if first <= rows.min() and rows.max() < available + first
        ]
        if not firsts:
            raise InputError(
                f"The row numbers go from {rows.min():g} to {rows.max():g}, for {available:,} patterns."
            )
        return {
            (f"from-{first}",)[from_zero:]: rows[: self.count].astype(np.intp) - first for first in firsts
        }

    def _shown(
        self, stacks: dict[Words, Patterns], pairs: bool, from_zero: bool = False
    ) -> dict[Words, Patterns]:
        if self.rows is None and self.count is None:
            return stacks
        return {
            words + more: stack[places]
            for words, stack in stacks.items()
            for more, places in self._places(len(stack), pairs, from_zero).items()
        }

    def _cut(self, readings: ArrayLike, stacks: dict[Words, Patterns]) -> ArrayLike:
        if not self.trace:
            return readings
        stack = next(iter(stacks.values()))
        wide = stack[:: len(stack) // 64 + 1].energy().min() > 0.2 * math.prod(stack.shape)
        # A raster that starts late is as good a picture, so its readings cannot say where it starts.
        judge = {"likeliest": partial(best_aligned, list(stacks.values()))} if wide else {}
        bright = wide and stack.coding != "signed"
        count = stack.exposures * (self.frames or 1)
        cut = self._cut_into(readings, count, stack.coding == "pair", bright, **judge)
        return self._one_frame(cut, stack.exposures)

    def _cut_into(
        self, trace: ArrayLike, count: int, pairs: bool, bright: bool, **judge: Any
    ) -> NDArray[np.float64]:
        from spc.files.importing.trace import Run, cut

        cuts = cut(trace, Run(count, pairs, bright, **judge), self.trigger, self.start)
        self.notes.append(cuts.note)
        self._events = ({"time": now(), "exposures": count, **cuts.event},)
        return cuts.readings

    def _sequences(self, stacks: dict[Words, Patterns], readings: ArrayLike) -> Conventions:
        first = next(iter(stacks.values()))
        exposures, pairs = first.exposures, first.coding == "pair"

        def against_each(raw: Readings, *order: str) -> Conventions:
            count = -(-len(raw) // first.per_pattern)
            return {words + order: partial(Matched, (stack[:count],), raw) for words, stack in stacks.items()}

        conventions: Conventions = {}
        for order, cells in ({} if self.frames else cell_by_cell(readings, exposures, pairs)).items():
            conventions |= against_each(as_exposures(cells, exposures, pairs, False), order)
        return conventions or against_each(
            as_exposures(readings, exposures, pairs, self.truncate, lambda raw: could_fit(against_each(raw)))
        )

    def _coefficients(self, name: str, given: Words, values: NDArray[Any], is_map: bool) -> Conventions:
        shape = self._frame(name)
        conventions: Conventions = {}
        if self.count and self.rows is None:
            raise InputError(
                f"Labs scan {name} coefficients in many orders: say which were taken with --rows."
            )
        for words, places in self._places(shape[0] * shape[1], self.pairs, is_map).items():
            allowed = (
                (1,) if np.iscomplexobj(values) else (1 + self.pairs,) if name == "haar" else maps.STEPS[name]
            )
            if self.trace and not self._events:
                (steps, *others) = [
                    each for each in allowed if name == "haar" or f"{each}-step" in given
                ] or allowed
                if others:
                    raise InputError(
                        "To cut a trace, give the number of steps: fourier:3-step or fourier:4-step."
                    )
                values = self._cut_into(values, steps * len(places), self.pairs, bright=name == "fourier")
            if values.size not in [steps * len(places) for steps in allowed]:
                raise InputError(
                    f"There are {values.size:,} readings for {len(places):,} {name} coefficients, which need "
                    f"{' or '.join(map(str, allowed))} each. Give a map whose unmeasured ones are zero, "
                    "or say with --rows where in the map each belongs."
                )
            if not (finite := np.isfinite(values.ravel())).all():
                raise InputError(
                    f"{np.count_nonzero(~finite):,} readings are not finite. Give 0 for an unmeasured one."
                )
            table = (values.T if values.shape[1:] == places.shape != values.shape[:1] else values).reshape(
                len(places), -1
            )
            if self.column_major:
                places = places % shape[0] * shape[1] + places // shape[0]
            found = maps.BASES[name](
                shape, places, table.astype(np.result_type(table, float)), self.flip, given
            )
            conventions |= {each + words: make for each, make in found.items()}
        return conventions

    def _chosen(self, conventions: Conventions, given: Words, **details: Any) -> Recording:
        words, matched, note = choose(conventions, given)
        self.notes += [note] if note else []
        recording = matched.recording(convention=",".join(words) or None, **details)
        return replace(recording, events=self._events)
