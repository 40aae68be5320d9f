"""The folder that holds a recording: reading it, and appending to it safely."""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, Self, TypeVar

import numpy as np

from spc._support.arguments import as_path, expect
from spc._support.limits import check_size
from spc.core.notes import checked_notes
from spc.core.recording import Block, Manifest, Recording
from spc.core.rig import Readings
from spc.errors import RecordingError
from spc.storage import blocks, manifest, table
from spc.storage.journal import Journal, is_finished, now

MANIFEST, PATTERNS, READINGS, EVENTS = "manifest.json", "patterns.bin", "readings.csv", "events.jsonl"
_LOCK, _DRAFT = ".lock", ".manifest.draft"
_SECONDS_BETWEEN_SYNCS = 1.0
_VALUES_PER_WRITE = 1 << 16

T = TypeVar("T")


def load(path: str | os.PathLike[str]) -> Recording:
    """Open a recording, finished or not. Nothing on disk is changed."""
    recording, _ = _read(as_path(path))
    covered = sum(block.patterns.exposures for block in recording.blocks)
    if covered < recording.exposures:  # The pattern file stops short; resuming makes the rest again.
        return replace(recording, raw=recording.raw[:covered], complete=False)
    return recording


def annotate(path: str | os.PathLike[str], notes: Mapping[str, object]) -> None:
    """Add to the notes of a recording, or change them. Empty text removes one."""
    folder, noted = as_path(path), checked_notes(notes)
    _parse(folder / MANIFEST, manifest.decode)
    with lock(folder), (folder / EVENTS).open("a+b") as events:
        events.seek(max(events.tell() - 1, 0))
        ending = b"" if events.read() in (b"", b"\n") else b"\n"
        events.write(ending + json.dumps({"time": now(), "event": "notes", "notes": noted}).encode() + b"\n")


class Glance:
    """What a recording says of itself, without its patterns or readings. Each part is read when asked for."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @cached_property
    def manifest(self) -> Manifest:
        return _parse(self._folder / MANIFEST, manifest.decode)

    @cached_property
    def events(self) -> tuple[dict[str, Any], ...]:
        return _parse(self._folder / EVENTS, _events) if (self._folder / EVENTS).is_file() else ()

    @property
    def finished(self) -> bool:
        """As far as its log can tell."""
        return is_finished(self.events, max((event.get("exposures", 0) for event in self.events), default=0))


def is_extended(folder: Path) -> bool:
    return (folder / MANIFEST).is_file() and _parse(folder / MANIFEST, manifest.decode).extends > 0


def with_readings(folder: Path, raw: Readings) -> Recording:
    """The recording in `folder`, with `raw` in the place of a readings file that no longer opens."""
    recording = _read(folder, raw)[0]
    if len(raw) > (covered := sum(block.patterns.exposures for block in recording.blocks)):
        raise RecordingError(f"{folder} has patterns for {covered:,} exposures, not {len(raw):,}.")
    return replace(recording, path=None)


def save(recording: Recording, path: str | os.PathLike[str]) -> None:
    """Write a recording into a new folder."""
    expect(recording, Recording)
    with FolderJournal(
        as_path(path), recording.manifest, resume=False, dated=bool(recording.events)
    ) as journal:
        for number, block in enumerate(recording.blocks):
            journal.expect(number, block)
        journal.add(recording.raw)
        journal.sync()
        for event in recording.events:
            if event.get("event") != "finished" or (
                recording.complete and is_finished((event,), journal.exposures)
            ):
                journal.keep(event)
        if recording.complete and not journal.recording().complete:
            journal.finish()


def lock(folder: Path) -> AbstractContextManager[Any]:
    """Hold a folder against other writers. The system lets go when the process ends, however it ends."""
    import filelock  # It brings in asyncio, which readers need not wait for.

    try:
        return filelock.FileLock(folder / _LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise RecordingError(f"{folder} is in use: another process is writing to it.") from None


def _read(folder: Path, given: Readings | None = None) -> tuple[Recording, int]:
    """Everything that is whole, and how many bytes of the pattern file that takes."""
    if not (folder / MANIFEST).is_file():
        reason = f"it has no {MANIFEST}" if folder.exists() else "there is no such folder"
        raise RecordingError(f"{folder} is not a recording: {reason}.")
    described = _parse(folder / MANIFEST, manifest.decode)
    # In the reverse of the order of writing, so that a capture in progress reads consistently.
    events = _parse(folder / EVENTS, _events) if (folder / EVENTS).exists() else ()
    last = next((event for event in events[::-1] if event.get("event") != "notes"), {})
    promised = last.get("exposures", 0) if last.get("event") == "finished" else 0

    def readings(file: BinaryIO) -> Readings:
        try:
            raw = table.decode(file, described.rig.channels, finished=promised > 0)
        except table.Rewritten as error:
            raise RecordingError(
                f"{error}, as after a spreadsheet has saved it. Put the original back. Failing that, this "
                f'takes the numbers as they now are: spc import --readings "{folder / READINGS}" '
                f'--patterns "{folder}" -o NEW'
            ) from None
        _refuse_if_short(len(raw), promised)
        return raw

    def patterns(content: memoryview) -> tuple[list[Block], int]:
        stored, size = blocks.decode(content, described.rig.shape, len(raw))
        _refuse_if_short(sum(block.patterns.exposures for block in stored), promised)
        return stored, size

    raw = _parse(folder / READINGS, readings, lambda file: file) if given is None else given
    _refuse_if_short(len(raw), promised)
    # Into writable memory, in which large arrays can stay.
    stored, size = _parse(folder / PATTERNS, patterns, lambda file: np.fromfile(file, np.uint8).data)
    raw.values.flags.writeable = False
    return Recording(described, tuple(stored), raw, is_finished(events, len(raw)), folder, events), size


def _refuse_if_short(found: int, promised: int) -> None:
    if found < promised:
        raise RecordingError(
            f"the capture finished with {promised:,} exposures, but the file is cut short or altered after "
            f"{found:,}. Copy it again from the original. To use what is left, "
            f"delete the last line of {EVENTS} that says finished"
        )


def _whole(file: BinaryIO) -> bytes:
    return file.read()


def _parse(file: Path, decode: Callable[[Any], T], read: Callable[[BinaryIO], Any] = _whole) -> T:
    """`read` turns the open file into what `decode` takes."""
    try:
        check_size(f"Loading {file}", file.stat().st_size // 2)
        with file.open("rb") as opened:
            return decode(read(opened))
    except OSError as error:
        raise RecordingError(f"Cannot read {file}: {error.strerror}.") from error
    except RecordingError as error:
        raise RecordingError(f"{file} is damaged or unreadable: {error}.") from None
    except (ValueError, KeyError, TypeError) as error:
        raise RecordingError(f"{file} is damaged or unreadable: {error!r}.") from error


def _events(content: bytes) -> tuple[dict[str, Any], ...]:
    events = []
    for line in content.splitlines():
        with suppress(ValueError, TypeError):  # A torn line of the log costs no reading.
            events.append(dict(json.loads(line)))
    return tuple(events)


class FolderJournal(Journal):
    """A journal that writes through to a folder, which it keeps locked against a second writer."""

    path: Path

    def __init__(
        self, path: Path, described: Manifest, resume: bool, dated: bool = False, was: Manifest | None = None
    ) -> None:
        """`dated` is for a recording that began elsewhere, and brings its own events.

        A recording that `was` a shorter experiment is extended to the `described` one.
        """
        super().__init__(described)
        self.path = path
        self._synced = time.monotonic()
        with self._writing(), ExitStack() as stack:
            self._refuse_overwriting(resume)
            path.mkdir(parents=True, exist_ok=True)
            stack.enter_context(lock(path))
            self._refuse_overwriting(resume)  # Another writer may have finished in between.
            stored = self._stored(was or described) if (path / MANIFEST).exists() else None
            self._files = {
                name: stack.enter_context((path / name).open("ab", buffering=0))
                for name in (PATTERNS, READINGS, EVENTS)
            }
            if stored is None:
                self._create()
                if not dated:
                    self.log("started")
            else:
                self._take_over(*stored)
                if was is not None:
                    self._describe((path / MANIFEST).read_bytes())
                    self.log("extended", plan=was.plan, frames=was.frames, repeats=was.repeats)
            self._open = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._open, suppress(RecordingError):
            self.sync()

    def _refuse_overwriting(self, resume: bool) -> None:
        if (self.path / MANIFEST).exists():
            if not resume:
                raise RecordingError(
                    f"{self.path} already holds a recording. Resume it, or choose a new folder."
                )
        elif self.path.exists():
            # A capture that was killed while making its folder leaves only these, with no data in them.
            leftovers = (_LOCK, _DRAFT, PATTERNS, READINGS, EVENTS)
            if not self.path.is_dir() or any(
                file.name not in leftovers or (file.stat().st_size and file.name not in (_LOCK, _DRAFT))
                for file in self.path.iterdir()
            ):
                raise RecordingError(f"{self.path} exists and is not an empty folder. Choose a new one.")

    def _stored(self, expected: Manifest) -> tuple[Recording, int]:
        recording, pattern_bytes = _read(self.path)
        if changes := manifest.differences(recording.manifest, expected):
            raise RecordingError(
                f"Cannot resume {self.path}, as the experiment has changed: {'; '.join(changes)}."
            )
        return recording, pattern_bytes

    def _create(self) -> None:
        self._describe()
        self._truncate(0)

    def _describe(self, earlier: bytes | None = None) -> None:
        with (self.path / _DRAFT).open("wb") as draft:
            draft.write(manifest.encode(self.manifest, earlier))
            draft.flush()
            os.fsync(draft.fileno())
        (self.path / _DRAFT).replace(self.path / MANIFEST)
        if os.name == "posix":  # New names are durable only once their folder is; Windows has no such call.
            folder = os.open(self.path, os.O_RDONLY)
            with suppress(OSError):  # Some network file systems refuse it.
                os.fsync(folder)
            os.close(folder)

    def _take_over(self, stored: Recording, pattern_bytes: int) -> None:
        self._blocks, self._events = list(stored.blocks), list(stored.events)
        super().add(stored.raw)
        self._files[PATTERNS].truncate(pattern_bytes)
        self._truncate(stored.exposures)
        if (self.path / EVENTS).read_bytes()[-1:] not in (b"", b"\n"):
            self._write(EVENTS, [b"\n"])
        self.log("resumed")

    def _add_block(self, block: Block, same_as: int | None) -> None:
        self._write(PATTERNS, blocks.encode(block, same_as), durable=True)
        super()._add_block(block, same_as)

    def add(self, readings: Readings) -> None:
        step = max(_VALUES_PER_WRITE // self.manifest.rig.channels, 1)
        for first in range(0, len(readings), step):
            part = readings[first : first + step]
            self._write(READINGS, [table.encode(part, self.exposures)])
            super().add(part)
        if time.monotonic() - self._synced > _SECONDS_BETWEEN_SYNCS:
            self.sync()

    def _truncate(self, exposures: int) -> None:
        with self._writing(), (self.path / READINGS).open("rb") as written:
            self._files[READINGS].truncate(table.length(written, exposures) if exposures else 0)
        self._write(READINGS, [] if exposures else [table.header(self.manifest.rig.channels)], durable=True)
        super()._truncate(exposures)

    def abandon(self) -> None:
        super().abandon()
        with self._writing():
            (self.path / MANIFEST).unlink()
            for file in self._files.values():
                file.truncate(0)

    def keep(self, event: dict[str, Any]) -> None:
        super().keep(event)
        self._write(EVENTS, [json.dumps(event).encode() + b"\n"], durable=True)

    def sync(self) -> None:
        self._write(READINGS, [], durable=True)
        self._synced = time.monotonic()

    def _write(self, name: str, pieces: Iterable[bytes | memoryview], durable: bool = False) -> None:
        with self._writing():
            for piece in pieces:
                rest = memoryview(piece)
                while rest:
                    rest = rest[self._files[name].write(rest) :]
            if durable:
                os.fsync(self._files[name].fileno())

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise RecordingError(f"Cannot write to {self.path}: {error.strerror}.") from error
