"""Writing files without harming what is already there."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from spc.errors import InputError
from spc.storage.folder import EVENTS, MANIFEST, PATTERNS, READINGS


def check_suffix(path: Path, suffixes: Collection[str]) -> None:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot tell what to write to {path}: end its name in {', '.join(suffixes)}.")


def check_free(path: Path, force: bool) -> None:
    """Refuse a path that cannot or must not be written, before any work is spent on it."""
    real = path.resolve()
    if real.name.lower() in (MANIFEST, PATTERNS, READINGS, EVENTS) and (real.parent / PATTERNS).exists():
        raise InputError(f"{path} is part of a recording, and is never overwritten. Choose another name.")
    if path.is_dir():
        raise InputError(f"{path} is an existing folder. Choose another name.")
    if path.exists() and not force:
        raise InputError(f"{path} already exists. Choose another name, or add --force to replace it.")
    if not (ancestor := next(folder for folder in real.parents if folder.exists())).is_dir():
        raise InputError(f"Cannot write {path}: {ancestor} is a file, not a directory.")


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """Yield a name for a file or folder that becomes `path` only once it is whole."""
    draft = path.with_name(f".draft-{os.getpid()}{path.suffix.lower()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(path)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
