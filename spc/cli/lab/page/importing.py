"""Making a run from dropped files."""

from typing import TYPE_CHECKING

from nicegui import ui

from spc.cli.lab.folder import DATA_SUFFIXES
from spc.cli.lab.jobs import Job
from spc.cli.lab.page import parts
from spc.cli.lab.page.progress import Progress
from spc.cli.lab.recipes import Importing
from spc.errors import InputError
from spc.files.importing.matching import NAMES

if TYPE_CHECKING:
    from spc.cli.lab.page.window import Window

_FLAGS = {
    "pairs": "Each mask, then its complement",
    "trace": "Many samples of each exposure",
    "column_major": "Pixels column by column, as in MATLAB",
}


class Importer:
    def __init__(self, window: "Window") -> None:
        self._window, self._lab = window, window.lab
        self._dropped: list[str] = []
        with parts.box("lab-stack"):
            parts.upload(self._lab.folder, "readings and patterns", DATA_SUFFIXES, self._use)
            with parts.box("lab-fields"):
                self._readings = parts.select("Readings", {})
                self._readings_name = _optional("Their variable or column")
                self._patterns = parts.select("Patterns", {})
                self._patterns_name = _optional("Their variable or convention")
            with parts.box("lab-fields"):
                self._shape, self._trigger = _optional("Frame, as 32x64"), _optional("A trace's trigger")
            with parts.box("lab-fields"):
                self._flags = {name: ui.checkbox(label).props("dense") for name, label in _FLAGS.items()}
            with parts.box("lab-fields"):
                parts.button("Import", self._start, main=True)
            idle = "Leave empty what the files can tell. The command spc import has further options."
            self._progress = Progress(self._lab.imports, ("import",), idle, self._changed)

    def refresh(self) -> None:
        files = self._lab.folder.files(DATA_SUFFIXES, uploads=True)
        parts.offer(self._readings, parts.named(files))
        parts.offer(self._patterns, parts.named([*NAMES, *files]))

    def _use(self, name: str) -> None:
        """Of the last two files, the larger is likely to hold the patterns."""
        self.refresh()
        self._dropped = [*self._dropped[-1:], name]
        by_size = sorted(self._dropped, key=lambda each: self._lab.folder.path(each).stat().st_size)
        self._readings.value = by_size[0]
        if by_size[1:] or name.endswith((".mat", ".npz", ".h5", ".hdf5", ".hdf")):
            self._patterns.value = by_size[-1]

    def _start(self) -> None:
        if self._readings.value is None:
            raise InputError("Drop a file of readings first.")
        readings, patterns = (
            ":".join(filter(None, [file.value, name.value.strip()]))
            for file, name in ((self._readings, self._readings_name), (self._patterns, self._patterns_name))
        )
        flags = {name: bool(flag.value) for name, flag in self._flags.items()}
        shape, trigger = self._shape.value.strip(), self._trigger.value.strip()
        self._lab.start_import(Importing(readings, patterns, shape, trigger, **flags))

    def _changed(self, job: Job) -> None:
        with self._progress.extras.clear():
            if job.state == "done" and (run := job.run):
                self._dropped = []
                with parts.box("lab-fields"):
                    parts.button(f"Look at {run}", lambda: self._window.look(run), main=True)
                self._window.refresh()


def _optional(label: str) -> ui.input:
    return ui.input(label).props(parts.FIELD)
