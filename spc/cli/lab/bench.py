"""The steps that use the rig. Each writes an experiment file, and starts the command's work on it."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from calibration import STEPS
from drivers.mock_settings import MockSettings
from spc.cli.checking import Checked
from spc.cli.lab import recipes, tasks
from spc.cli.lab.choices import Choices, with_budget
from spc.cli.lab.experiments import Content, Experiments, bench_of
from spc.cli.lab.jobs import Job, Jobs
from spc.core.recording import Manifest
from spc.errors import InputError, SpcError
from spc.files.plan_kinds import OwnPlan, plan_for
from spc.storage.folder import Glance


class Bench:
    def __init__(self, experiments: Experiments, choices: Choices, jobs: Jobs) -> None:
        self._experiments, self._choices, self._jobs = experiments, choices, jobs
        self._folder = experiments.folder
        self._checked: dict[str, Checked] = {}
        self.view = "white"

    def check(self) -> None:
        self._jobs.refuse_if_busy()
        content = self._choices.experiment(self._experiments)
        file = self._experiments.write_current(content)

        def remember(job: Job) -> None:
            if job.returned:
                self._checked[_pace_key(content)] = job.returned

        self._jobs.start(Job("check", "Checking", recipes.check(file), then=remember), tasks.check, file)

    def align(self, view: str) -> None:
        self._jobs.refuse_if_busy()
        self.view, file = view, self._experiments.write_current(self._choices.set_up(self._experiments))
        self._jobs.start(Job("align", "Aligning", recipes.align(file)), tasks.align, file, view)

    def realign(self, view: str | None = None) -> None:
        """If the rig is being aligned, go on with another view, or with the set-up as it now is."""
        self.view = view or self.view
        if self._jobs.latest and self._jobs.latest.active and self._jobs.latest.step == "align":
            self._experiments.write_current(self._choices.set_up(self._experiments))
            self._jobs.order(self.view)

    def calibrate(self, steps: Sequence[str]) -> None:
        self._jobs.refuse_if_busy()
        name, content = self._folder.numbered("calibration"), self._choices.set_up(self._experiments)
        file = self._experiments.write(f"{name}.yaml", {"rig": content["rig"]})

        def tidy(job: Job) -> None:
            if not self._folder.path(f"{name}.json").exists():
                self._folder.path(file).unlink()

        recipe = recipes.calibrate(file, steps, [step for step in STEPS if step not in steps])
        job = Job("calibrate", "Calibrating", recipe, then=tidy)
        self._jobs.start(job, tasks.calibrate, file, f"{name}.json", steps)

    def capture(self) -> None:
        self._jobs.refuse_if_busy()
        self._record(self._folder.numbered("run"), self._choices.experiment(self._experiments))

    def resume(self, run: str) -> None:
        files = self._files_of(run)
        job = Job("capture", f"Capturing {run}", recipes.capture(files, run), run)
        self._jobs.start(job, tasks.capture, files[-1], run, True)

    def extend(self, run: str, what: str, typed: str) -> None:
        """`what` is budget, frames or repeats."""
        self._jobs.refuse_if_busy()
        content = self._experiments.read(self._files_of(run)[-1])
        if what == "budget":
            content["plan"] = with_budget(content.get("plan") or {}, typed)
        elif typed.strip().isdecimal():
            content[what] = int(typed)
        else:
            raise InputError(f"Give the new number of {what} as a whole number, not {typed!r}.")
        self._record(run, content)

    def forecast(self) -> str:
        """How much a capture would take, as far as is known without opening the rig or running code."""
        content = self._choices.experiment(self._experiments)
        described = self._experiments.checked(content)
        if described.plan is None:
            raise InputError("This rig has no experiment file with a plan. Choose another plan.")
        known = self._checked.get(_pace_key(content))
        if isinstance(mock := described.rig, MockSettings) and mock.shape and not mock.twin:
            known = Checked(mock.shape, 1 / mock.bench.exposure)
        if known is None or isinstance(described.plan, OwnPlan):
            return "Check the rig to see how long this plan will take."
        exposures = plan_for(described.plan, known.shape).exposures
        if described.frames == "endless":
            return f"{exposures:,} exposures a frame, until it is stopped."
        exposures *= described.frames or described.repeats
        seconds = exposures / known.rate
        duration = f"{seconds:.1f} s" if seconds < 100 else f"{timedelta(seconds=round(seconds))} (h:m:s)"
        return f"{exposures:,} exposures, about {duration} on the bench."

    def _record(self, run: str, content: Content) -> None:
        """A new run, or more of one. Its file stays only if the recording took it up."""
        earlier, before = self._experiments.of_run(run), self._manifest(run)
        file = self._experiments.write(self._experiments.version(run, len(earlier) + 1), content)

        def tidy(job: Job) -> None:
            if self._manifest(run) == before:
                self._folder.path(file).unlink()
                job.run = run if before else None

        job = Job("capture", f"Capturing {run}", recipes.capture([*earlier, file], run), run, tidy)
        self._jobs.start(job, tasks.capture, file, run, False, bool(earlier))

    def _files_of(self, run: str) -> list[str]:
        self._folder.run(run)
        if not (files := self._experiments.of_run(run)):
            raise InputError(f"To go on with {run}, put its experiment file beside it as {run}.yaml.")
        return files

    def _manifest(self, run: str) -> Manifest | None:
        with suppress(SpcError):
            return Glance(self._folder.path(run)).manifest
        return None


def _pace_key(content: Content) -> str:
    """A rig's rate depends on the kind of pattern."""
    return repr((bench_of(content), content.get("plan", {}).get("kind")))
