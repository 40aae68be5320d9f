"""From a file of readings and a source of patterns to a recording."""

import math
import os
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape, frame_shape
from spc.core.patterns import Coding, Patterns, merge
from spc.core.recording import Recording
from spc.core.rig import Readings
from spc.errors import InputError
from spc.files.importing import columns, images
from spc.files.importing.arrays import from_arrays, recording_of
from spc.files.importing.containers import CONTAINERS, Variable, read_array
from spc.files.importing.frames import Axis, Flip, Frames, Stack
from spc.files.importing.named import ORDERS, flipped, named_patterns
from spc.files.importing.readings import numbers
from spc.files.importing.refusals import reading
from spc.files.importing.tables import Decimal, Table, read_table
from spc.files.importing.weights import compact
from spc.storage.folder import MANIFEST, READINGS, load, with_readings

_TOO_MANY_TO_SHARE_A_SIGN = 16


@dataclass
class Import:
    """One import. `readings` and `patterns` are FILE[:NAME]; `notes` collects what was inferred."""

    readings: str
    patterns: str
    shape: Shape | None = None
    pairs: bool = False
    truncate: bool = False
    axis: Axis | None = None
    column_major: bool = False
    flip: Flip | None = None
    decimal: Decimal | None = None
    notes: list[str] = field(default_factory=list)
    _taken: tuple[Path, str] | None = None

    def recording(self) -> Recording:
        if Path(self.readings).resolve() == Path(self.patterns, READINGS).resolve():
            return self._resaved(Path(self.patterns))
        try:
            if self.patterns.lower() in ORDERS and not Path(self.patterns).is_file():
                recording = self._against_name(self.patterns.lower())
            elif (Path(self.patterns) / MANIFEST).is_file():
                recording = self._against_plan(Path(self.patterns))
            else:
                recording = self._against_file(*_split(self.patterns))
        except InputError as error:
            for note in self.notes:
                error.add_note(f"\n{note}")
            raise
        plan = recording.manifest.plan | {
            "readings": Path(self.readings).name,
            "patterns": Path(self.patterns).name,
            **{name: value for name in ("axis", "column_major", "flip") if (value := getattr(self, name))},
        }
        return replace(recording, manifest=replace(recording.manifest, plan=plan))

    def stack(self) -> Patterns:
        """The patterns alone, to be shown."""
        source = Path(self.patterns)
        if source.name.lower() in ORDERS and not source.exists():
            return self._named(source.name.lower(), "pair" if self.pairs else "mask")
        if (source / MANIFEST).is_file():
            return self._planned(source)[0]
        with ExitStack() as open_files:
            patterns = self._patterns(*_split(self.patterns), open_files)
            frames = Frames.of(patterns, self.shape, set(), self.axis, self.column_major, self.flip)
            return compact(frames, self.pairs)[0]

    def _resaved(self, folder: Path) -> Recording:
        """A recording whose own readings went through a spreadsheet, and so fail their checksums."""
        with reading(folder / READINGS):
            table = read_table(folder / READINGS, self.decimal, pairs=False).values
            if table.shape[1] < 4 or (table[:, 0] != np.arange(len(table))).any():
                raise InputError("it needs its columns as they were, and its rows in the order of `index`")
        recording = with_readings(folder, Readings.of(np.ascontiguousarray(table[:, 1:-2]), table[:, -2]))
        if recording.channels != table.shape[1] - 3:
            raise InputError(f"{folder / READINGS} needs its {recording.channels + 3} columns as they were.")
        self.notes.append("The readings are taken as they now are: digits that were rounded away are lost.")
        return recording

    def _against_name(self, order: str) -> Recording:
        if self.shape is None:
            raise InputError(f"--patterns {order} needs the frame's --shape HxW.")
        shape = frame_shape(self.shape)
        readings = self._readings({math.prod(shape)}, self.pairs)
        coding: Coding = "pair" if self.pairs else "signed"
        # About half of the sums over +-1 rows are negative; light through 0/1 masks never is.
        one_sign = (readings > 0).all() or (readings < 0).all()
        if not self.pairs and one_sign and readings.size >= _TOO_MANY_TO_SHARE_A_SIGN:
            coding = "mask"
            self.notes.append("All readings have one sign, so the patterns are taken as 0/1 masks.")
        return recording_of(self._named(order, coding), readings, self.truncate)

    def _named(self, order: str, coding: Coding) -> Patterns:
        stack = named_patterns(order, frame_shape(self.shape or ()), coding, self.column_major)
        return flipped(stack, self.flip) if self.flip else stack

    def _against_plan(self, folder: Path) -> Recording:
        stack, plan = self._planned(folder)
        readings = self._readings({len(stack)}, stack.coding == "pair")
        weight = plan.get("weight") if plan["kind"] == "import" else None
        return recording_of(stack, readings, self.truncate, plan=plan, weight=weight)

    def _planned(self, folder: Path) -> tuple[Patterns, dict[str, Any]]:
        planned = load(folder)
        stacks = merge(block.patterns for block in planned.blocks)
        if len(stacks) != 1:
            raise InputError(
                f"{folder} mixes kinds of pattern. Use a folder that spc export made from a plan."
            )
        if self.shape not in (None, planned.shape) or self.axis or self.column_major or self.flip:
            raise InputError(
                "{} fixes the frame at {}x{}: leave out --shape, --axis, --column-major and --flip.".format(
                    folder, *planned.shape
                )
            )
        return stacks[0], planned.manifest.plan

    def _against_file(self, path: Path, name: str | None) -> Recording:
        with ExitStack() as open_files:
            patterns = self._patterns(path, name, open_files)
            return from_arrays(
                patterns,
                self._readings({patterns.shape[0], patterns.shape[-1]}, self.pairs),
                self.shape,
                self.pairs,
                truncate=self.truncate,
                axis=self.axis,
                column_major=self.column_major,
                flip=self.flip,
            )

    def _patterns(self, path: Path, name: str | None, open_files: ExitStack) -> NDArray[Any] | Stack:
        if path.is_dir():
            return images.image_folder(path)
        if path.suffix.lower() in images.TIFF_SUFFIXES:
            return images.tiff_stack(path, open_files)
        with reading(path):
            if path.suffix.lower() not in CONTAINERS:
                uncounted = self.truncate or not self.readings  # So nothing would show up a lost row.
                table = read_table(path, self.decimal, pairs=True, masks=uncounted)
                self._note(path, table.notes)
                return columns.without_labels(table.values)
            name, array = read_array(path, name, self._could_be_patterns)
            self._taken = (path.resolve(), name)
            self._note(path, [f"took {name} as the patterns"] if name else [])
            return np.atleast_2d(numbers(array, "patterns"))

    def _could_be_patterns(self, variable: Variable) -> bool:
        stand_in = np.broadcast_to(False, variable.shape)
        try:
            frames = Frames.of(stand_in, self.shape, set(), self.axis, self.column_major, None)
        except InputError:
            return False
        return len(frames) > 1

    def _readings(self, counts: set[int], pairs: bool) -> NDArray[Any]:
        """The numbers in the readings' file, which belong to one of `counts` patterns."""
        path, name = _split(self.readings)

        def fits(length: int) -> bool:
            return length in counts or length / 2 in counts

        def is_plausible(variable: Variable) -> bool:
            return any(map(fits, variable.shape)) and (path.resolve(), variable.name) != self._taken

        with reading(path):
            if path.suffix.lower() not in CONTAINERS:
                values, notes = columns.measured(read_table(path, self.decimal, pairs), name, pairs)
                one_too_many = fits(len(values) - 1) and not fits(len(values))
                if one_too_many and values[0].tolist() in ([0], [0, 1]):  # As pandas heads unnamed columns.
                    values, notes = values[1:], [*notes, "took the first row for column numbers"]
            else:
                name, array = read_array(path, name, is_plausible)
                values, notes = numbers(array, "readings"), []
                if values.ndim == 2 and min(values.shape) > 1:
                    width = values.shape[1]
                    table = Table(values, [*range(1, width + 1)], [[]] * width, [])
                    values, notes = columns.measured(table, None, pairs)
                notes += [f"took {name} as the readings"] if name else []
        self._note(path, notes)
        return values

    def _note(self, path: Path, notes: list[str]) -> None:
        if notes:
            self.notes.append(f"{path}: {'; '.join(notes)}.")


def _split(source: str) -> tuple[Path, str | None]:
    """FILE:NAME as its parts. Either may hold colons, so the file is the longest part that exists."""
    for end in reversed([index for index, letter in enumerate(source + ":") if letter == ":"]):
        if end and os.path.exists(source[:end]):  # noqa: PTH110 (Path.exists raises on an impossible name)
            return Path(source[:end]), source[end + 1 :] or None
    raise InputError(f"Cannot read {source}: there is no such file or folder.")
