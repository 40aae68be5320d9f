"""One decoded run: its verdict, the viewer, its notes, and the saving of it."""

from typing import TYPE_CHECKING

import numpy as np
from nicegui import events, ui

from spc.cli.lab import notes, recipes
from spc.cli.lab.decoding import Decoded
from spc.cli.lab.folder import PICTURES
from spc.cli.lab.page import parts
from spc.cli.lab.page.going_on import going_on
from spc.cli.lab.worker import cause
from spc.core.notes import notes_in
from spc.core.result import Result
from spc.storage.folder import Glance, annotate

if TYPE_CHECKING:
    from spc.cli.lab.page.window import Window

_FORMATS = {
    ".png": "PNG: to look at",
    ".tif": "TIFF: values and errors",
    ".npy": "NumPy",
    ".mat": "MATLAB",
    ".hdr": "ENVI",
    ".csv": "CSV of the boundary",
    ".gif": "GIF",
    ".mp4": "MP4",
    ".html": "Report: one HTML file",
}


class RunPicture:
    def __init__(self, window: "Window", request: recipes.Request) -> None:
        self._window, self._lab, self._request, self._run = window, window.lab, request, request.runs[0]
        with parts.box("lab-run"):
            with parts.card(" + ".join(request.runs) + (f" over {request.blank}" if request.blank else "")):
                self._verdict = parts.box("lab-stack")
            self._picture, self._side = ui.card().classes("lab-picture lab-optional"), parts.box("lab-stack")
        with self._verdict:
            parts.hint("Decoding. The first time on a computer, this also compiles.")
            ui.linear_progress(show_value=False).props("indeterminate")
        ui.timer(0, self._decode, once=True)

    async def _decode(self) -> None:
        try:
            decoded, problem = await self._lab.decoding.decoded(self._request), ""
        except Exception as error:
            decoded, problem = None, self._lab.folder.shortened(cause(error))
        if self._verdict.is_deleted:  # Something else has been chosen meanwhile.
            return
        with self._verdict.clear():
            if decoded is None:
                parts.message("problem").text = f"This run does not decode. {problem}"
            else:
                ui.html(decoded.verdict, sanitize=False).classes("lab-stack")
                with self._picture:
                    self._viewer(decoded)
        with self._side:
            if decoded is not None:
                self._saving(decoded)
            self._notes()
            with parts.card("Details"):
                if decoded is not None:
                    ui.html(decoded.details, sanitize=False).classes("lab-details")
                going_on(self._window, self._run)
                if files := self._lab.experiments.of_run(self._run):
                    parts.Repeat("the capture").show(recipes.capture(files, self._run))

    def _viewer(self, decoded: Decoded) -> None:
        def measure(event: events.GenericEventArguments) -> None:
            top, left, height, width = map(int, event.args["detail"])
            mask = np.zeros(decoded.result.image.shape[:2], bool)
            mask[top : top + height, left : left + width] = True
            region = [top, left, *mask[top : top + height, left : left + width].shape]
            with marked.clear():
                if decoded.result.image.ndim == 2 and np.isfinite(decoded.result.image[mask]).any():
                    mean, error = decoded.result.mean(mask)
                    which = "" if decoded.result.frames is None else " in the last frame"
                    text = f"With the pixels' correlations, its mean{which} is {mean:.4g} \u00b1 {error:.2g}."
                    ui.label(text).classes("lab-mean")
                parts.button("Capture this region", lambda: self._window.capture_region(region))

        viewer = ui.element("spc-viewer").on("region", measure, ["detail"])
        viewer.props.update({"src": f"/viewed/{decoded.key}", "data-name": self._run})
        with parts.box("lab-fields") as marked:
            parts.hint("Choose Region and drag, to measure a part or to capture it again.")

    def _saving(self, decoded: Decoded) -> None:
        async def save() -> None:
            name = await self._lab.decoding.save(decoded, suffix.value)
            with saved.clear():
                ui.label(f"Saved as {name} in the folder.").classes("lab-text")
                parts.button("Download", lambda: ui.download.file(self._lab.folder.path(name)))

        def show_recipe() -> None:
            repeat.show(recipes.reconstruct(self._request, f"{PICTURES}/{self._run}-again{suffix.value}"))

        with parts.card("Save"):
            with parts.box("lab-fields"):
                suffix = parts.select("Format", _formats(decoded.result), value=".png", on_change=show_recipe)
                parts.button("Save picture", save, main=True)
            saved = parts.box("lab-fields lab-optional")
            repeat = parts.Repeat()
        show_recipe()

    def _notes(self) -> None:
        shown = notes.typed(notes_in(Glance(self._lab.folder.run(self._run)).events))

        def keep() -> None:
            nonlocal shown
            if changes := notes.changes(shown, field.value):
                annotate(self._lab.folder.run(self._run), changes)
            shown = field.value

        def save() -> None:
            keep()
            ui.notify("The notes are saved.", type="positive")

        with ui.card():
            field = parts.notes_field().on("blur", keep)
            field.value = shown
            with parts.box("lab-fields"):
                parts.button("Save notes", save)


def _formats(result: Result) -> dict[str, str]:
    """Those that can hold it."""
    unfit = {".csv": result.boundary is None and not result.outlines, ".hdr": result.frames is not None}
    return {suffix: name for suffix, name in _FORMATS.items() if not unfit.get(suffix)}
