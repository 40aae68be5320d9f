"""The one folder that the page reads and writes."""

import os
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import count
from pathlib import Path

from spc.core.notes import notes_in
from spc.errors import InputError, SpcError
from spc.storage.folder import MANIFEST, Glance

UPLOADS, PICTURES, OWN = "uploads", "pictures", ".spc-lab"
SCENE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".tif", ".tiff", ".npy")
DATA_SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".dat", ".lvm", ".xlsx", ".xlsm"),
    *(".npy", ".npz", ".mat", ".tdms", ".h5", ".hdf5", ".hdf", ".tif", ".tiff"),
)
_LONGEST_STEM = 60


class Folder:
    """Names are relative to it, with forward slashes. Runs and experiment files lie directly in it."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def path(self, name: str | Path) -> Path:
        """Where `name` is, unless that or a link on the way leads out of the folder."""
        if not (path := self.root / name).resolve().is_relative_to(self.root):
            raise InputError(f"{name} leads out of {self.root}, and the page stays within its folder.")
        return path

    def run(self, name: str) -> Path:
        """The same for a recording, whose files may be links too."""
        path = self.path(name)
        for entry in os.scandir(path):
            if entry.is_symlink():
                self.path(Path(name, entry.name))
        return path

    def runs(self) -> list[str]:
        """The newest first. No file is opened."""
        found = []
        for entry in os.scandir(self.root):
            with suppress(OSError):
                if entry.is_dir(follow_symlinks=False) and _is_shown(entry.name):
                    found.append((Path(entry.path, MANIFEST).stat().st_mtime_ns, entry.name))
        return [name for _, name in sorted(found, reverse=True)]

    def search(self, words: str) -> list[str]:
        """The runs that have all the words in their name or notes."""
        wanted = words.casefold().split()

        def matches(run: str) -> bool:
            notes = {}
            with suppress(SpcError, OSError):  # A damaged run is still found by its name.
                notes = notes_in(Glance(self.run(run)).events)
            text = " ".join([run, *(f"{key}={value}" for key, value in notes.items())]).casefold()
            return all(word in text for word in wanted)

        return list(filter(matches, self.runs())) if wanted else self.runs()

    def files(self, suffixes: Collection[str], uploads: bool = False) -> list[str]:
        """The newest first."""
        found = []
        for prefix in ("", f"{UPLOADS}/") if uploads else ("",):
            with suppress(InputError, FileNotFoundError, NotADirectoryError):
                for entry in os.scandir(self.path(prefix)):
                    if entry.name.lower().endswith(tuple(suffixes)) and self._is_offered(entry):
                        found.append((entry.stat().st_mtime_ns, prefix + entry.name))
        return [name for _, name in sorted(found, reverse=True)]

    def _is_offered(self, entry: os.DirEntry[str]) -> bool:
        leads_out = entry.is_symlink() and not Path(os.path.realpath(entry)).is_relative_to(self.root)
        return _is_shown(entry.name) and not leads_out and entry.is_file()

    def numbered(self, stem: str) -> str:
        """STEM-001 or the like, past every number that a file or folder has."""
        taken = (re.match(rf"{stem}-(\d{{1,9}})\b", path.name, re.IGNORECASE) for path in self.root.iterdir())
        return f"{stem}-{max((int(match[1]) for match in taken if match), default=0) + 1:03}"

    def free(
        self, stem: str, suffix: str, files_of: Callable[[Path], list[Path]] = lambda path: [path]
    ) -> str:
        """STEM.SUFFIX, STEM-2.SUFFIX or the like: the first name whose files are all new."""
        names = (f"{stem}{f'-{number}' * (number > 1)}{suffix}" for number in count(1))
        name = next(name for name in names if not any(map(os.path.lexists, files_of(self.root / name))))
        self.path(name).parent.mkdir(exist_ok=True)
        return name

    def room_for_upload(self, given: str, suffixes: Collection[str]) -> str:
        """The name of a new, empty file in uploads/, which is as much like `given` as is safe."""
        stem, dot, suffix = re.split(r"[/\\]", given)[-1].rpartition(".")
        if (suffix := dot + suffix.lower()) not in suffixes:
            raise InputError(f"{given} is not taken here. Its name must end in {', '.join(suffixes)}.")
        stem = re.sub(r"[^\w ()+-]", "_", stem)[:_LONGEST_STEM].strip() or "file"
        name = self.free(f"{UPLOADS}/{stem}", suffix)
        self.path(name).touch(exist_ok=False)
        return name

    def shortened(self, text: str) -> str:
        """A message with its paths as the page names them."""
        return sendable(text.replace(f"{self.root}{os.sep}", ""))


def _is_shown(name: str) -> bool:
    """A name that is not valid Unicode cannot be sent to a browser."""
    return not name.startswith(".") and sendable(name) == name


def sendable(text: str) -> str:
    return text.encode(errors="replace").decode()
