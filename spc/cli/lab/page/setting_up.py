"""Set up: choose a rig, then check, align and calibrate it."""

from typing import TYPE_CHECKING

from nicegui import events, ui
from serial.tools.list_ports import comports

from calibration import STEPS
from spc._support.yaml_files import dumped
from spc.cli.commands.align import View
from spc.cli.lab import pictures
from spc.cli.lab.choices import FILE, MOCK, PORT
from spc.cli.lab.jobs import Job
from spc.cli.lab.page import parts
from spc.cli.lab.page.mock import MockControls
from spc.cli.lab.page.progress import Progress

if TYPE_CHECKING:
    from spc.cli.lab.page.window import Window

_BAUDS = (9600, 57600, 115200, 230400, 460800, 921600, 1_000_000, 2_000_000)


class SetUp:
    def __init__(self, window: "Window") -> None:
        self._window, self._lab = window, window.lab
        with parts.box("lab-columns"):
            with parts.card("Rig"):
                self._rig_controls()
            with parts.box("lab-stack"):
                with parts.card("Check, align and calibrate"):
                    self._step_controls()
                with ui.card() as self._progress_card:
                    idle = "What a step finds appears here. None is needed before a first capture."
                    self._progress = Progress(
                        self._lab.rig, ("check", "align", "calibrate"), idle, self._changed
                    )

    def refresh(self) -> None:
        parts.offer(self._rig, self._rigs())
        self._mock.refresh()

    def _rig_controls(self) -> None:
        choices, rigs = self._lab.choices, self._rigs()
        self._rig = parts.select("Rig", {choices.rig: choices.rig} | rigs, value=choices.rig)
        self._rig.on_value_change(self._choose).bind_value_from(choices, "rig").on("popup-show", self.refresh)
        baud = parts.select("Baud", list(_BAUDS)).bind_value(choices, "baud")
        baud.bind_visibility_from(choices, "rig", lambda rig: rig.startswith(PORT))
        self._file = ui.label().classes("lab-text lab-code lab-optional")
        parts.hint("For any other rig, put its experiment file in the folder.")
        self._mock = MockControls(self._lab)
        ui.timer(0, self._show_file, once=True)

    def _step_controls(self) -> None:
        bench = self._lab.bench
        with parts.box("lab-fields"):
            parts.button("Check", bench.check)
            parts.button("Align", lambda: bench.align(view.value))
            view = parts.select("While aligning, show", [each.value for each in View], value=bench.view)
            view.on_value_change(lambda: bench.realign(view.value))
        ui.separator()
        parts.hint(
            "A calibration can also ask you to do these things, one by one. The mock does them itself."
        )
        steps = {step: ui.checkbox(prompt, value=True).props("dense") for step, prompt in STEPS.items()}
        with parts.box("lab-fields"):
            parts.button(
                "Calibrate", lambda: bench.calibrate([step for step in steps if steps[step].value]), True
            )

    def _rigs(self) -> dict[str, str]:
        ports = {
            PORT + port.device: f"Serial port {port.device} ({port.description})"
            for port in sorted(comports())
        }
        files = {FILE + name: name for name in self._lab.experiments.of_the_user()}
        return {MOCK: "Mock: a simulated bench"} | files | ports

    def _choose(self, event: events.ValueChangeEventArguments) -> None:
        if event.value != self._lab.choices.rig:
            self._lab.choices.choose_rig(event.value, self._lab.experiments)
        self._show_file()

    def _show_file(self) -> None:
        self._file.text = ""
        if (rig := self._lab.choices.rig).startswith(FILE):
            self._file.text = dumped(self._lab.experiments.read(rig.removeprefix(FILE))).strip()

    def _changed(self, job: Job) -> None:
        if job.state == "running":
            parts.bring_into_view(self._progress_card)
        with self._progress.extras.clear():
            if job.step == "calibrate" and job.state == "done":
                with parts.box("lab-fields"):
                    ui.label("Captures on this rig will now use this calibration.")
                    parts.button("Go on to capture", lambda: self._window.go("Capture"), main=True)
                plot = pictures.data_url(self._lab.folder.path(job.returned).read_bytes())
                parts.Picture("The calibration's plots", "full-width rounded-borders").show(plot)
