"""Vendors' libraries, which are extras."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from spc.errors import RigError, SpcError


def library(module: str, *packages: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise RigError(f"This detector needs another package: pip install {' '.join(packages)}") from error


@contextmanager
def reporting(device: str, *errors: type[Exception]) -> Iterator[None]:
    """Turn a library's `errors` into ours, with the device's name."""
    try:
        yield
    except SpcError:
        raise
    except errors as error:
        raise RigError(f"{device}: {' '.join(str(error).split())}") from error
