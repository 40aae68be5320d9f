"""Look: choose a run and how to decode it, alone or with another."""

from typing import TYPE_CHECKING

from nicegui import ui

from spc.cli.lab.page import parts
from spc.cli.lab.page.picture import RunPicture
from spc.cli.lab.recipes import Request
from spc.reconstruction import METHODS

if TYPE_CHECKING:
    from spc.cli.lab.page.window import Window

_USES = {"beside": "side by side", "blank": "as the blank", "combined": "combined, as one scene"}


class Look:
    def __init__(self, window: "Window") -> None:
        self._window, self._lab = window, window.lab
        self._is_refreshing = False
        with ui.card(), parts.box("lab-fields"):
            self._run = parts.select("Run", [], with_input=True)
            self._other = parts.select("Second run", [], with_input=True, clearable=True)
            self._use = parts.select("Use it", _USES, value="beside")
            self._use.bind_visibility_from(self._other, "value", bool)
            self._method = parts.select("Method", list(METHODS), value="auto")
            self._psf = ui.number("Blur to undo", min=0, step=0.1, suffix="pixels")
            self._psf.props(f"{parts.FIELD} debounce=600").tooltip("Left empty, it is the calibration's")
            self._diagnose = ui.checkbox("Correct faults", value=True).props("dense")
        self._pictures = parts.box("lab-stack")
        for field in self._run, self._other, self._use, self._method, self._psf, self._diagnose:
            field.on_value_change(self._show)

    def choose(self, run: str, other: str | None = None) -> None:
        self._set_runs(run, other)

    def refresh(self) -> None:
        self._set_runs(self._run.value, self._other.value)
        self._show()

    def _set_runs(self, run: str | None, other: str | None) -> None:
        runs, self._is_refreshing = self._lab.folder.runs(), True
        self._run.set_options(runs, value=run if run in runs else next(iter(runs), None))
        self._other.set_options(runs, value=other if other in runs else None)
        self._is_refreshing = False

    def _requests(self) -> list[Request]:
        run, other = self._run.value, self._other.value
        use = self._use.value if other else None
        groups = [(run,), (other,)] if use == "beside" else [(run, other) if use == "combined" else (run,)]
        blank = other if use == "blank" else None
        psf = None if self._psf.value is None else float(self._psf.value)
        return [Request(runs, self._method.value, psf, blank, bool(self._diagnose.value)) for runs in groups]

    def _show(self) -> None:
        if self._is_refreshing:
            return
        with self._pictures.clear():
            if self._run.value is None:
                parts.hint("There is no run yet. Capture one, or import one under Keep.")
                return
            requests = self._requests()
            with parts.box("lab-columns lab-pair" if requests[1:] else "lab-single"):
                for request in requests:
                    RunPicture(self._window, request)
