"""Capture: notes, a plan and a budget, and the picture as it forms."""

from typing import TYPE_CHECKING

from nicegui import ui

from spc.cli.lab.choices import AS_IN_FILE, FILE, MOCK, NEWEST, NONE
from spc.cli.lab.jobs import Job
from spc.cli.lab.page import parts
from spc.cli.lab.page.going_on import going_on
from spc.cli.lab.page.progress import Progress
from spc.errors import SpcError

if TYPE_CHECKING:
    from spc.cli.lab.page.window import Window

_PLANS = {
    "auto": "Auto: suits itself to bench and scene",
    "refine": "Refine: follows the detail",
    "hadamard": "Hadamard",
    "fourier": "Fourier",
    "cyclic": "Cyclic: for a budget of 100%",
    "rademacher": "Rademacher: random masks",
    "raster": "Raster: pixel by pixel",
    "track": "Track: one edge",
    "bisect": "Bisect: one edge",
    "columns": "Columns: one edge",
}
_OWN_PLAN = {AS_IN_FILE: "As in the rig's experiment file"}
_ORDERS = ("scrambled", "multilevel", "cake-cutting", "sequency", "russian-doll", "origami", "natural")


class Capture:
    def __init__(self, window: "Window") -> None:
        self._window, self._lab, self._choices = window, window.lab, window.lab.choices
        with parts.box("lab-columns"):
            with parts.card("New run"):
                self._controls()
            with ui.card() as self._progress_card:
                idle = "The picture forms here. Closing this tab does not stop a capture."
                self._progress = Progress(self._lab.rig, ("capture",), idle, self._changed)

    def refresh(self) -> None:
        parts.offer(self._calibration, self._calibrations())
        self._foretell()

    def _controls(self) -> None:
        choices = self._choices
        parts.notes_field().bind_value(choices, "notes")
        self._plan = parts.select("Plan", _PLANS | _OWN_PLAN)
        with parts.box("lab-fields").bind_visibility_from(choices, "plan", lambda plan: plan != AS_IN_FILE):
            budget = ui.input("Budget").props(parts.FIELD).tooltip("A number, or a share of the pixels")
            order = parts.select("Order", list(_ORDERS)).bind_visibility_from(
                choices, "plan", value="hadamard"
            )
            count = ui.number("Takes", min=1, precision=0).props(parts.FIELD)
            takes = parts.select("Takes are", {"repeats": "averaged", "frames": "frames of a film"})
        self._calibration = parts.select("Calibration", self._calibrations())
        for name, field in {
            "plan": self._plan,
            "budget": budget,
            "order": order,
            "count": count,
            "takes": takes,
            "calibration": self._calibration,
        }.items():
            field.bind_value(choices, name).on_value_change(self._foretell)
        with parts.box("lab-fields").bind_visibility_from(choices, "region"):
            ui.label().bind_text_from(
                choices, "region", lambda region: region and f"Only {parts.place(region)}."
            )
            parts.button("Use the whole frame", self._forget_region)
        pace = ui.checkbox("Take as long as the bench would").props("dense").bind_value(choices, "real_time")
        pace.bind_visibility_from(choices, "rig", value=MOCK)
        self._forecast, self._problem = parts.message("calibrated lab-forecast"), parts.message("problem")
        with parts.box("lab-fields"):
            parts.button("Start", self._lab.bench.capture, main=True)

    def _calibrations(self) -> dict[str, str]:
        files = {FILE + name: name for name in self._lab.experiments.calibrations()}
        return {NEWEST: "The newest of this rig", NONE: "None"} | files

    def _forget_region(self) -> None:
        self._choices.region = None
        self._foretell()

    def _foretell(self) -> None:
        self._forecast.text = self._problem.text = ""
        try:
            file = self._choices.calibration_file(self._lab.experiments)
            calibrated = f"Calibrated by {file}." if file else "Not calibrated."
            self._forecast.text = f"{self._lab.bench.forecast()} {calibrated}"
        except (SpcError, OSError) as error:
            self._problem.text = self._lab.folder.shortened(str(error))

    def _changed(self, job: Job) -> None:
        if job.state == "running":
            parts.bring_into_view(self._progress_card)
        with self._progress.extras.clear():
            if not job.active and (run := job.run):
                with parts.box("lab-fields"):
                    parts.button(f"Look at {run}", lambda: self._window.look(run), main=True)
                going_on(self._window, run)
