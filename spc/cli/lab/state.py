"""All that outlasts a tab of the browser."""

import typer

from spc.cli.commands.import_ import size
from spc.cli.lab import recipes, tasks
from spc.cli.lab.bench import Bench
from spc.cli.lab.choices import FILE, Choices
from spc.cli.lab.decoding import Decoding
from spc.cli.lab.experiments import Experiments
from spc.cli.lab.folder import Folder
from spc.cli.lab.jobs import Job, Jobs
from spc.cli.lab.painting import Painting
from spc.errors import InputError
from spc.files.importing.matching import NAMES
from spc.files.importing.sources import split


class Lab:
    def __init__(self, folder: Folder) -> None:
        self.folder, self.experiments, self.choices = folder, Experiments(folder), Choices()
        if files := self.experiments.of_the_user():
            self.choices.choose_rig(FILE + files[0], self.experiments)
        self._painting = Painting()
        self.rig, self.imports = Jobs(folder.root, self._painting), Jobs(folder.root, self._painting)
        self.bench = Bench(self.experiments, self.choices, self.rig)
        self.decoding = Decoding(folder)

    def start_import(self, wanted: recipes.Importing) -> None:
        self._confine(wanted.readings)
        if wanted.patterns.partition(":")[0] not in NAMES:
            self._confine(wanted.patterns)
        if wanted.trigger:  # It may be a column's name, or a file's.
            self.folder.path(wanted.trigger.partition(":")[0])
            self.folder.path(wanted.trigger)
        try:
            size(wanted.shape or None)
        except typer.BadParameter as error:
            raise InputError(f"For the frame, {error.message}") from None
        run = self.folder.numbered("import")
        job = Job("import", f"Importing {run}", recipes.importing(wanted, run), run)
        self.imports.start(job, tasks.command, wanted.arguments(run))

    def close(self) -> None:
        self.rig.close()
        self.imports.close()
        self._painting.close()

    def _confine(self, source: str) -> None:
        self.folder.path(split(str(self.folder.root / source))[0])
