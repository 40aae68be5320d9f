"""From a file of readings and a source of patterns to a recording."""

import math
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spc.core.patterns import Patterns, merge
from spc.core.recording import Recording
from spc.core.regions import Window
from spc.core.rig import Readings
from spc.errors import InputError
from spc.files.importing import maps, named, photons
from spc.files.importing.conventions import narrowed
from spc.files.importing.frames import Frames, Stack
from spc.files.importing.matching import NAMES, Matching, split_name
from spc.files.importing.refusals import reading
from spc.files.importing.sources import Sources, split
from spc.files.importing.spectra import with_labels
from spc.files.importing.tables import Decimal, read_table
from spc.files.importing.variables import Variable
from spc.storage.folder import MANIFEST, READINGS, load, with_readings


class Binning(NamedTuple):
    """The readings are arrival times in this `unit` of seconds. `photons` names the pattern of each."""

    bins: int
    unit: float
    gate: tuple[float, float] | None = None
    photons: str | None = None


@dataclass
class Import:
    """One import. `readings` and `patterns` are FILE[:NAME]; `trigger` and the like may be a NAME alone."""

    readings: str
    patterns: str
    matching: Matching
    decimal: Decimal | None = None
    trigger: str | None = None
    rows: str | None = None
    wavelengths: str | None = None
    times: Any = None
    pixel_size: str | None = None
    binning: Binning | None = None

    @cached_property
    def _sources(self) -> Sources:
        return Sources(self.decimal, self.matching.notes)

    def recording(self) -> Recording:
        if Path(self.readings).resolve() == Path(self.patterns, READINGS).resolve():
            return self._resaved(Path(self.patterns))
        given = (
            self._sources.column(self.wavelengths, self.readings, "wavelengths") if self.wavelengths else None
        )
        try:
            recording = self._matched()
            recording = with_labels(
                recording, self._sources.wavelengths if given is None else given, self.times, self.pixel_size
            )
        except InputError as error:
            for note in self.matching.notes:
                error.add_note(f"\n{note}")
            raise
        options = ("axis", "column_major", "flip", "trace", "start")
        plan = recording.manifest.plan | {
            "readings": Path(self.readings).name,
            "patterns": Path(self.patterns).name,
            **{name: value for name in options if (value := getattr(self.matching, name))},
            **{name: Path(value).name for name in ("trigger", "rows") if (value := getattr(self, name))},
        }
        return replace(recording, manifest=replace(recording.manifest, plan=plan))

    def stack(self) -> Patterns:
        """The patterns alone, to be shown."""
        source, matching = Path(self.patterns), self.matching
        name, given = split_name(source.name)
        if name in named.ORDERS and not source.exists():
            stacks = matching.named(name)
            stack = stacks[narrowed(list(stacks), given)[0]]
            return named.flipped(stack, matching.flip) if matching.flip else stack
        if (source / MANIFEST).is_file():
            return self._planned(source)[0]
        with ExitStack() as open_files:
            return matching.patterns(self._patterns(open_files), set())[0]

    def _matched(self) -> Recording:
        matching, name = self.matching, split_name(self.patterns)[0]
        if self.trigger:
            matching.trigger, matching.trace = (
                self._sources.column(self.trigger, self.readings, "trigger"),
                True,
            )
        if self.rows:
            matching.rows = self._sources.column(self.rows, self.readings, "row numbers")
        if name in NAMES and not Path(name).is_file():
            return matching.against_name(
                self.patterns, self._readings({math.prod(matching.shape or (1,))}, matching.pairs, name)
            )
        if (Path(self.patterns) / MANIFEST).is_file():
            stack, plan = self._planned(Path(self.patterns))
            weight = plan.get("weight") if plan["kind"] == "import" else None
            readings = self._readings({len(stack)}, stack.coding == "pair")
            return matching.against(stack, readings, plan=plan, weight=weight, region=plan.get("region"))
        with ExitStack() as open_files:
            patterns = self._patterns(open_files)
            return matching.against_array(
                patterns, self._readings({patterns.shape[0], patterns.shape[-1]}, matching.pairs)
            )

    def _resaved(self, folder: Path) -> Recording:
        """A recording whose own readings went through a spreadsheet, and so fail their checksums."""
        with reading(folder / READINGS):
            table = read_table(folder / READINGS, self.decimal, pairs=False).values
            if table.shape[1] < 4 or (table[:, 0] != np.arange(len(table))).any():
                raise InputError("it needs its columns as they were, and its rows in the order of `index`")
        recording = with_readings(folder, Readings.of(np.ascontiguousarray(table[:, 1:-2]), table[:, -2]))
        if recording.channels != table.shape[1] - 3:
            raise InputError(f"{folder / READINGS} needs its {recording.channels + 3} columns as they were.")
        self.matching.notes.append(
            "The readings are taken as they now are: digits that were rounded away are lost."
        )
        return recording

    def _planned(self, folder: Path) -> tuple[Patterns, dict[str, Any]]:
        planned, asked = load(folder), self.matching
        stacks = merge(block.patterns for block in planned.blocks)
        if len(stacks) != 1:
            raise InputError(
                f"{folder} mixes kinds of pattern. Use a folder that spc export made from a plan."
            )
        if asked.shape not in (None, planned.shape) or asked.axis or asked.column_major or asked.flip:
            raise InputError(
                "{} fixes the frame at {}x{}: leave out --shape, --axis, --column-major and --flip.".format(
                    folder, *planned.shape
                )
            )
        window = Window.of(planned.manifest)  # An import has no calibration to turn a region upright.
        return stacks[0], planned.manifest.plan | ({} if window.is_whole else {"region": [*window.mirrors]})

    def _patterns(self, open_files: ExitStack) -> NDArray[Any] | Stack:
        uncounted = (
            self.matching.truncate
            or self.matching.trace
            or bool(self.matching.frames)
            or not self.readings
            or bool(self.rows or self.matching.count)
        )
        return self._sources.patterns(self.patterns, self._could_be_patterns, uncounted, open_files)

    def _could_be_patterns(self, variable: Variable) -> bool:
        stand_in, asked = np.broadcast_to(False, variable.shape), self.matching
        try:
            frames = Frames.of(stand_in, asked.shape, set(), asked.axis, asked.column_major, None)
        except InputError:
            return False
        return len(frames) > 1

    def _pattern_count(self, counts: set[int]) -> int:
        """Of an array's two outer axes, the one that does not count pixels."""
        others = counts - {math.prod(self.matching.shape or ()), *(self.matching.shape or ())}
        return max(others or counts) * (1 + self.matching.pairs)

    def _binned(self, binning: Binning, count: int, name: str) -> NDArray[Any]:
        if binning.photons:
            which, times = (
                self._sources.column(each, self.readings, "photons")
                for each in (binning.photons, self.readings)
            )
            if which.min() > 0 and which.max() < count:
                self.matching.notes.append(
                    f"No photon is numbered 0 or {count:,}, so the list does not show where its numbers "
                    "start. They were taken to start at 0; if they start at 1, subtract 1."
                )
            which = which - (which.max() == count)  # MATLAB and LabVIEW may count from 1.
        else:
            which, times, count = self._of_cells(name)
        counts, middles = photons.histograms(which, times, count, binning.bins, binning.gate)
        self.times = middles * binning.unit
        self.matching.notes.append(
            f"Counted {counts.sum():,.0f} of {len(times):,} photons into {binning.bins} bins."
        )
        return counts

    def _of_cells(self, name: str) -> tuple[NDArray[Any], NDArray[Any], int]:
        """Each photon's exposure and time, and the count of exposures. Only a scan's cells make a picture."""
        asked = self.matching
        with reading(split(self.readings)[0]):
            which, times, shape = photons.of_cells(*split(self.readings))
            size = "x".join(map(str, shape))
            if name == "raster" and len(shape) == 2:
                if asked.shape not in (None, shape):
                    raise InputError(f"its cells are {size}, so give --shape {size}")
                asked.shape, asked.column_major = (shape[0], shape[1]), True
            elif asked.pairs and shape[1:] == (2,):
                which = which % shape[0] * 2 + which // shape[0]
            elif len(shape) > 1 and not (asked.pairs and shape[:-1] == (2,)):
                raise InputError(f"its cells are {size}. Give one row of cells, in the order of the patterns")
        return which, times, math.prod(shape)

    def _readings(self, counts: set[int], pairs: bool, name: str = "") -> NDArray[Any]:
        if self.binning:
            return self._binned(self.binning, self.matching.count or self._pattern_count(counts), name)
        asked = self.matching
        stored = asked.shape and asked.shape[:: -1 if asked.column_major else 1]

        def is_map(shape: tuple[int, ...]) -> bool:
            stand_ins = np.broadcast_to(0.0, shape), np.broadcast_to(0j if name == "fourier" else 0, shape)
            return min(shape, default=0) > 1 and any(
                maps.as_map(each, name, stored) is not None for each in stand_ins
            )

        if asked.count or asked.rows is not None:
            counts = {asked.count or np.size(asked.rows)}  # type: ignore[arg-type]
        counts = counts | {count * (asked.frames or 1) for count in counts}
        return self._sources.readings(self.readings, counts, pairs, asked.trace, is_map)
