"""A job as it goes: its picture, its prompt, what it has said, and how it ended."""

from collections.abc import Callable, Collection

from nicegui import ui

from spc.cli.lab.jobs import Job, Jobs, State
from spc.cli.lab.page import parts
from spc.cli.lab.pictures import Shown

_POLL_SECONDS = 1 / 40


class Progress:
    """Shows the latest job among `steps`. `changed` is called when that begins, and with each new state."""

    def __init__(
        self, jobs: Jobs, steps: Collection[str], idle: str, changed: Callable[[Job], None] = lambda job: None
    ) -> None:
        self._jobs, self._steps, self._changed = jobs, steps, changed
        self._job: Job | None = None
        self._state: State | None = None
        self._shown: Shown | None = None
        idle_hint = parts.hint(idle)
        with parts.box("lab-stack") as self._whole:
            with ui.row().classes("items-center justify-between full-width"):
                self._title = parts.heading()
                self._stop = parts.button("Stop", jobs.stop)
                self._kill = parts.button("Stop by force", jobs.kill)
            self._problem = parts.message("problem")
            self._prompt = parts.message("lab-prompt")
            self._ready = parts.button("Ready", jobs.answer, main=True)
            self._meter = ui.linear_progress(show_value=False, size="10px").props("instant-feedback")
            self._line = ui.label().classes("lab-line lab-optional")
            self._picture = parts.Picture("The live picture", "lab-pixels lab-live")
            self.extras = parts.box("lab-stack lab-optional")
            self._said = ui.label().classes("lab-text lab-code lab-optional")
            self._repeat = parts.Repeat()
        self._whole.visible = False
        self._show_picture(None)
        idle_hint.bind_visibility_from(self._whole, "visible", value=False)
        ui.timer(_POLL_SECONDS, self._update)

    def _update(self) -> None:
        latest = self._jobs.latest
        if latest is not self._job and latest is not None and latest.step in self._steps:
            self._job, self._state = latest, None
        if (job := self._job) is None:
            return
        if (state := job.state) != self._state:
            self._state = state
            self._show_state(job, state)
            self._changed(job)
        self._problem.text, self._prompt.text, self._said.text = job.problem, job.prompt, job.said.strip()
        self._ready.visible = bool(job.prompt)
        self._meter.visible = state == "running" and not job.prompt
        if job.shown is not self._shown:
            self._show_picture(job.shown)

    def _show_picture(self, shown: Shown | None) -> None:
        """Setting a prop redraws the page even if it is unchanged, so this waits for a new picture."""
        self._shown = shown
        self._picture.show(shown.url if shown else None)
        self._line.text = shown.text if shown else ""
        self._meter.value = (shown and shown.meter) or 0
        self._meter.props(f"color={'negative' if shown and shown.alarm else 'primary'}")
        self._meter.props.set_bool("indeterminate", shown is None or shown.meter is None)

    def _show_state(self, job: Job, state: State) -> None:
        self._whole.visible = True
        self._title.text = job.title if state == "running" else f"{job.title}: {state}"
        self._stop.visible, self._kill.visible = state == "running", state == "stopping"
        self._repeat.show(job.recipe)
