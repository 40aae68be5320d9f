"""Naming the file that could not be read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from spc.errors import InputError


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong inside into an error that names `path`."""
    try:
        if path.is_file() and not path.stat().st_size:
            raise InputError("it is empty")
        yield
    except InputError as error:
        raise InputError(f"{path}: {str(error).rstrip('.')}.") from None
    except ModuleNotFoundError as error:
        raise InputError(f"Reading {path} needs another package: pip install {error.name}") from error
    except Exception as error:  # Each format's library has its own ways to fail on a damaged file.
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        kind = path.suffix.lstrip(".").upper() or "text"
        raise InputError(f"{path} is truncated, damaged or not in {kind} format ({error}).") from error
