"""A recording while it grows."""

import zlib
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from spc.core.recording import Block, Manifest, Recording
from spc.core.rig import Readings
from spc.errors import RecordingError


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Journal:
    """Collects blocks, readings and events in memory. `FolderJournal` also makes them durable."""

    path: Path | None = None

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.exposures = 0
        self._blocks: list[Block] = []
        self._first_with: dict[tuple[Any, ...], int] = {}
        self._events: list[dict[str, Any]] = []
        self._buffer = Readings.of(np.empty((0, manifest.rig.channels)))

    def expect(self, number: int, block: Block) -> None:
        """Add block `number`, or check it against the one that an earlier attempt stored."""
        same_as = self._first_like(number, block)
        if number == len(self._blocks):
            if same_as is not None:
                block = replace(block, patterns=self._blocks[same_as].patterns)
            self._add_block(block, same_as)
        elif block != self._blocks[number]:
            raise RecordingError(
                f"Cannot resume {self.path}: the plan now asks for other patterns in batch {number + 1} than "
                "were stored. Resume it with the version of spc that began it."
            )

    def _first_like(self, number: int, block: Block) -> int | None:
        """An earlier block with the same patterns, which frames and repeats then share."""
        if self.manifest.frames is None and self.manifest.repeats == 1:
            return None
        checksums = (zlib.crc32(np.ascontiguousarray(each).data) for each in block.patterns.arrays().values())
        first = self._first_with.setdefault((*block.patterns.family, len(block.patterns), *checksums), number)
        return first if first < number and self._blocks[first].patterns == block.patterns else None

    def _add_block(self, block: Block, same_as: int | None) -> None:
        self._blocks.append(block)

    def add(self, readings: Readings) -> None:
        stop, channels = self.exposures + len(readings), self.manifest.rig.channels
        if stop > len(self._buffer):
            # Room for all that is expected costs no memory until it is filled, and saves copying.
            room = max(stop + stop // 2, sum(block.patterns.exposures for block in self._blocks))
            kept, grown = self._buffer[: self.exposures], Readings.of(np.empty((room, channels)))
            grown.values[: len(kept)], grown.flags[: len(kept)] = kept.values, kept.flags
            self._buffer = grown
        self._buffer.values[self.exposures : stop] = readings.values
        self._buffer.flags[self.exposures : stop] = readings.flags
        self.exposures = stop

    def readings(self, start: int, stop: int) -> Readings:
        return self._buffer[start:stop]

    def set_aside(self, start: int, reason: str) -> None:
        """Move the readings from `start` on into the event log, so that their masks are shown again."""
        if start < self.exposures:
            values = self.readings(start, self.exposures).values.tolist()
            self.log("set aside", reason=reason, first=start, readings=values)
            self._truncate(start)

    def _truncate(self, exposures: int) -> None:
        self.exposures = exposures
        self._buffer = self._buffer[:exposures]  # The next add reallocates, so snapshots stay as they were.

    def log(self, event: str, **details: Any) -> None:
        self.keep({"time": now(), "event": event, "exposures": self.exposures, **details})

    def keep(self, event: dict[str, Any]) -> None:
        self._events.append(event)

    def abandon(self) -> None:
        """Undo the beginning of a recording that has no reading yet."""
        if self.exposures:
            raise RecordingError("The rig's readings have become complex, and those before them were real.")

    def sync(self) -> None:
        """Wait until everything added so far would survive a power cut."""

    def finish(self, account: str | None = None) -> None:
        self.log("finished", **({"account": account} if account else {}))

    def recording(self) -> Recording:
        """A snapshot that later readings do not change; another thread may take one."""
        events = tuple(self._events)
        raw = self.readings(0, self.exposures)
        raw.values.flags.writeable = False
        return Recording(
            self.manifest, tuple(self._blocks), raw, is_finished(events, len(raw)), self.path, events
        )


def is_finished(events: tuple[dict[str, Any], ...], exposures: int) -> bool:
    ends = [event for event in events if event.get("event") in ("finished", "extended")][-1:]
    return any(event["event"] == "finished" and event.get("exposures") == exposures for event in ends)
