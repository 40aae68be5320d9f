"""What `spc capture` does around the capture loop: announce, show progress, report."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, cast

from spc import scenes
from spc.acquisition.loop import Watcher, capture
from spc.cli import experiment as experiments
from spc.cli.progress import progress_bar
from spc.core.recording import Frames
from spc.core.rig import Rig
from spc.errors import InputError
from spc.plans.base import Plan, first_batch
from spc.storage.journal import Journal

if TYPE_CHECKING:
    from drivers.mock import MockRig


def run(
    file: Path,
    output: Path,
    resume: bool,
    live: bool,
    extend: bool = False,
    notes: dict[str, str] | None = None,
    watchers: Sequence[Watcher] = (),
) -> None:
    experiment = experiments.read(file)
    if experiment.plan is None:
        raise InputError(f"{file}: 'plan' is missing, as in plan: {{kind: columns, budget: 1024}}.")
    options = experiment.options()
    options["notes"] = options["notes"] | (notes or {})
    with ExitStack() as stack:
        rig = stack.enter_context(experiment.open())
        plan, frames, repeats = experiment.plan_on(rig), options["frames"], options["repeats"]
        takes = None if frames == "endless" else int(frames or repeats)
        # Timing runs the plan, and a user's own may keep state, so it gets one of its own.
        print(_announcement(rig, experiment.plan_on(rig), takes, frames), flush=True)
        progress = stack.enter_context(progress_bar("exposures", takes and takes * plan.exposures))
        watchers = [*watchers, lambda journal: progress(journal.exposures)]
        if live:
            from spc.live.capture import live_view

            watchers.append(stack.enter_context(live_view(output / "live.png")))

        def watch(journal: Journal) -> None:
            for watcher in watchers:
                watcher(journal)

        try:
            recording = capture(rig, plan, output, resume=resume, extend=extend, watch=watch, **options)
        except KeyboardInterrupt:
            print(f"Stopped. The readings so far are in {output}; --resume goes on.", file=sys.stderr)
            raise
    exposures = recording.summary()["exposures"]
    film = "" if recording.frames is None else f"{recording.frames:,} frames, "
    print(f"Recorded {film}{recording.measurements:,} measurements in {output}. Exposures: {exposures}.")
    if recording.account:
        print(recording.account)
    if getattr(experiment.rig, "twin", None):
        print(cast("MockRig", rig).rehearsal(recording))


def _announcement(rig: Rig, plan: Plan, takes: int | None, frames: Frames | None) -> str:
    amount = f"{'up to ' * plan.adaptive}{plan.budget:,} measurements ({plan.exposures:,} exposures)"
    if takes is None:
        return f"Capturing frames of {amount} until Ctrl-C."
    if frames or takes > 1:
        amount = f"{takes:,} {'frames' if frames else 'repeats'} of {amount}"
    if (seconds := _duration(rig, plan)) is None:
        return f"Capturing {amount}."
    seconds *= takes
    duration = f"{seconds:.1f} s" if seconds < 600 else f"{seconds / 60:,.0f} min"
    return f"Capturing {amount}: about {duration} in all."


def _duration(rig: Rig, plan: Plan) -> float | None:
    first = first_batch(plan, rig.info.shape)
    seconds = rig.seconds(first)
    if seconds is None or not plan.adaptive or plan.referenced:
        return seconds and seconds * plan.budget / len(first)
    from drivers.mock import MockRig

    # An adaptive plan's batches depend on the scene, so a typical one stands in for it.
    rehearsal = capture(MockRig(scenes.family("smooth", rig.info.shape), noise=0.15), plan)
    return sum(rig.seconds(block.patterns) or 0 for block in rehearsal.blocks)
