"""The one loop that runs every plan on every rig: expose, make durable, reply."""

import os
from collections.abc import Callable, Generator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace

import numpy as np

from spc._support.arguments import as_path, expect
from spc._support.persisting import persisting
from spc.acquisition.extending import extended, remainder
from spc.acquisition.programme import Programme, checked_takes
from spc.core.calibration import Calibration
from spc.core.notes import checked_notes
from spc.core.recording import Block, Frames, Manifest, Recording
from spc.core.regions import Window
from spc.core.rig import SATURATED, Batch, Readings, Rig
from spc.errors import ComplexReadings, InputError, MiscountError, ReadingsLost, RecordingError, RigError
from spc.plans.base import Plan, description_of, sized
from spc.storage import truth
from spc.storage.folder import FolderJournal, is_extended, load
from spc.storage.journal import Journal
from spc.storage.manifest import differences

Watcher = Callable[[Journal], None]

_VALUES_PER_BATCH = 1 << 22
"""A rig may hold a batch's readings several times over, so thousands of channels get shorter batches."""


def capture(
    rig: Rig,
    plan: Plan,
    path: str | os.PathLike[str] | None = None,
    *,
    frames: Frames | None = None,
    repeats: int = 1,
    resume: bool = False,
    extend: bool = False,
    calibration: Calibration | None = None,
    watch: Watcher | None = None,
    notes: Mapping[str, object] | None = None,
) -> Recording:
    """Run `plan` on `rig`, in memory or into the new folder `path`.

    frames:   make a film, with the plan's budget for each frame. An "endless" one ends at Ctrl-C.
    repeats:  show a still scene the same patterns this many times.
    resume:   a stopped capture at `path` goes on from its last reading.
    extend:   a finished one goes on to a larger budget, more frames or more repeats.
    watch:    is called with the journal whenever readings have been added, and must return quickly.
    notes:    what the sample was, and the like, by name. They become `recording.notes`.

    Whatever stops a capture is raised again with a `recording` attribute that holds the readings so far.
    """
    expect(rig, Rig, "info", "expose")
    expect(calibration, Calibration, optional=True)
    noted = checked_notes(notes)
    if (resume or extend) and path is None:
        raise InputError("Only a capture on disk can be resumed or extended: give its path.")
    if calibration is not None:
        calibration.check(rig.info)
    plan = sized(plan, rig.info.shape)
    described = description_of(plan)
    takes = checked_takes(frames, repeats, plan.exposures * rig.info.channels)
    manifest = Manifest(rig.info, described, calibration, *takes)
    was, remaining = None, plan
    earlier: tuple[Block, ...] = ()
    if path is not None and (extend or (resume and is_extended(as_path(path)))):
        stored = load(path)
        if extend and differences(stored.manifest, manifest):
            was, manifest = stored.manifest, extended(stored, manifest, plan)
        else:
            manifest = replace(manifest, extends=stored.manifest.extends)
        if earlier := stored.blocks[: manifest.extends]:
            remaining = remainder(plan, stored, len(earlier))
    window = Window.of(manifest)
    programme = Programme(remaining, window.inner_manifest(), window.inner(earlier))
    blocks = window.placing(programme.blocks())
    first = next(blocks)  # An impossible plan is refused here, before any folder is made.
    with ExitStack() as stack:
        journal = (
            Journal(manifest)
            if path is None
            else stack.enter_context(FolderJournal(as_path(path), manifest, resume or extend, was=was))
        )
        if path is None:
            journal.log("started")
        if noted:
            journal.log("notes", notes=noted)
        try:
            with suppress(*[KeyboardInterrupt] * (manifest.frames == "endless")):
                _run(rig, programme, blocks, first, journal, watch)
            if path is not None:
                truth.keep(as_path(path), getattr(rig, "true_scene", None))
            journal.finish(None if manifest.frames else programme.schedule.account)
        except ComplexReadings:
            journal.abandon()
        except BaseException as error:
            with suppress(RecordingError):  # A full disk must not hide the first cause.
                journal.log("stopped", reason=str(error) or type(error).__name__)
            error.recording = journal.recording()  # type: ignore[attr-defined]
            if path is not None:
                error.add_note(
                    f"{journal.exposures} readings are kept in {path}, and the capture can be resumed."
                )
            raise
        else:
            return journal.recording()
    return capture(
        rig, plan, path, frames=frames, repeats=repeats, calibration=calibration, watch=watch, notes=notes
    )


def _run(
    rig: Rig,
    programme: Programme,
    blocks: Generator[Block, Readings, None],
    block: Block,
    journal: Journal,
    watch: Watcher | None,
) -> None:
    """Replay what the journal already holds to the restarted plan, and expose the rest."""
    start, number, rig_is_cold = 0, 0, True
    gamma = (journal.manifest.calibration and journal.manifest.calibration.gamma) or 1.0

    def expose_the_rest() -> None:
        """The same after a device's restart as after our own, so that both leave the same readings."""
        nonlocal rig_is_cold
        patterns = block.patterns
        done = (journal.exposures - start) // patterns.per_pattern
        resumed_at = start + done * patterns.per_pattern
        journal.set_aside(resumed_at, "a mask and its complement must be read together")
        try:
            if rig_is_cold and resumed_at:
                _warm_up(rig, journal.recording(), programme.schedule.memory, gamma)
            rig_is_cold = False
            step = max(_VALUES_PER_BATCH // (rig.info.channels * patterns.per_pattern), 1)
            for first in range(done, len(patterns), step):
                _expose(rig, Batch(patterns[first : first + step], journal.exposures, gamma), journal, watch)
        except ReadingsLost as error:
            rig_is_cold = True
            journal.log("resumed", reason=str(error))
            raise

    while True:
        journal.expect(number, block)
        stop = start + block.patterns.exposures
        if journal.exposures < stop:
            persisting(expose_the_rest, lambda: journal.exposures)
        try:
            block = blocks.send(journal.readings(start, stop))
        except StopIteration:
            return
        start, number = stop, number + 1


def _warm_up(rig: Rig, so_far: Recording, memory: int, gamma: float) -> None:
    """Show the last masks before a break again, so that a slow detector picks up where it left off."""
    for block, span in so_far.spans() if memory else ():
        skipped = max(so_far.exposures - memory - span.start, 0) // block.patterns.per_pattern
        if skipped < len(block.patterns):
            start = span.start + skipped * block.patterns.per_pattern
            list(rig.expose(Batch(block.patterns[skipped:], start, gamma)))


def _expose(rig: Rig, batch: Batch, journal: Journal, watch: Watcher | None) -> None:
    expected, received = batch.patterns.exposures, 0
    try:
        for readings in rig.expose(batch):
            received += len(readings)
            _store(readings, rig.info.channels, journal, room=batch.start + expected - journal.exposures)
            if watch is not None:
                watch(journal)
        if received != expected:
            raise MiscountError(f"The rig returned {received} readings for {expected} masks.")
    except MiscountError as error:
        journal.set_aside(batch.start, str(error))
        raise
    journal.sync()


def _store(readings: Readings, channels: int, journal: Journal, room: int) -> None:
    if readings.values.shape[1] != channels:
        raise RigError(f"The rig returned {readings.values.shape[1]} channels, but announced {channels}.")
    unusable = ~np.isfinite(readings.values).all(axis=1) & (readings.flags & SATURATED == 0)
    if unusable.any():
        journal.add(readings[: min(int(unusable.argmax()), room)])
        raise RigError(f"The rig returned NaN or infinity for exposure {journal.exposures}.")
    journal.add(readings[:room])
