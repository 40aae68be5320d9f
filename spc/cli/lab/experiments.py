"""The folder's experiment files: the user's, and those that the page writes before each step."""

import re
from contextlib import suppress
from itertools import count
from typing import Any

from spc._support import yaml_files
from spc.cli.experiment import Experiment
from spc.cli.lab.folder import Folder
from spc.errors import InputError, SpcError

Content = dict[str, Any]
"""An experiment file as it is written."""

_MARK = "# Written by spc lab"
_SUFFIXES = (".yaml", ".yml")


class Experiments:
    """A run or a calibration has the file that made it beside it, under the same name."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder

    def of_the_user(self) -> list[str]:
        """The newest first. One that cannot be read is listed too, so that choosing it says why."""
        return [
            name for name in self.folder.files(_SUFFIXES) if not self._is_ours(name) and self._has_rig(name)
        ]

    def read(self, name: str) -> Content:
        yaml_files.read(self.folder.path(name), Experiment)
        return yaml_files.read(self.folder.path(name), dict)

    def checked(self, content: Content) -> Experiment:
        return yaml_files.validate(Experiment, content, {"folder": self.folder.root})

    def write(self, name: str, content: Content) -> str:
        """`name`, which must be new."""
        self.checked(content)
        with self.folder.path(name).open("x", encoding="utf-8") as file:
            file.write(f"{_MARK}.\n{yaml_files.dumped(content)}")
        return name

    def write_current(self, content: Content) -> str:
        """The name of the one file that is rewritten, for steps that leave nothing behind."""
        self.checked(content)
        names = (f"lab{f'-{number}' * (number > 1)}.yaml" for number in count(1))
        name = next(name for name in names if not self.folder.path(name).exists() or self._is_ours(name))
        text = f"{_MARK}, which will rewrite it unless this line is removed.\n{yaml_files.dumped(content)}"
        draft = self.folder.path(f".{name}")  # A job that is aligning may be reading the file.
        draft.write_text(text, "utf-8")
        draft.replace(self.folder.path(name))
        return name

    def of_run(self, run: str) -> list[str]:
        """RUN.yaml, and then RUN.2.yaml and so on for each extension."""
        names: list[str] = []
        while self.folder.path(name := self.version(run, len(names) + 1)).is_file():
            names.append(name)
        return names

    @staticmethod
    def version(run: str, number: int) -> str:
        return f"{run}{f'.{number}' * (number > 1)}.yaml"

    def calibrations(self) -> list[str]:
        return [name for name in self.folder.files((".json",)) if "spc-calibration" in self._start(name)]

    def newest_calibration(self, set_up: Content) -> str | None:
        """Of those that the page made of this rig, and the one that the rig's own file names."""
        named = set_up.get("calibration")
        for name in self.calibrations():
            with suppress(SpcError):
                if name == named or bench_of(self.read(re.sub(r"json$", "yaml", name))) == bench_of(set_up):
                    return name
        return named

    def _is_ours(self, name: str) -> bool:
        return self._start(name).startswith(_MARK)

    def _has_rig(self, name: str) -> bool:
        try:
            return "rig" in yaml_files.read(self.folder.path(name), dict)
        except InputError:
            return True

    def _start(self, name: str) -> str:
        with suppress(OSError), (self.folder.root / name).open("rb") as file:
            return file.read(80).decode(errors="replace")
        return ""


def bench_of(content: Content) -> Content:
    """The rig's keys that a calibration or a measured rate depends on."""
    return {key: value for key, value in content["rig"].items() if key not in ("scene", "real_time")}
