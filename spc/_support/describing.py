"""Any settings as plain JSON values that differ whenever the settings do."""

import hashlib
import json
import math
import os
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

_LONGEST_LIST = 64


def digest(content: Any) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def plain(value: Any) -> Any:
    """Arrays and long lists become digests, and other objects a name that is the same in every process."""
    match value:
        case np.ndarray() if value.dtype != object:
            return f"{value.dtype} {value.shape} {digest(np.ascontiguousarray(value).view(np.uint8))}"
        case np.ndarray() | np.generic():
            return plain(value.tolist())
        case float() if not math.isfinite(value):
            return str(value)
        case None | str() | int() | float():
            return value
        case os.PathLike():
            return os.fspath(value)
        case Mapping():
            return {str(key): plain(each) for key, each in value.items()}
        case set() | frozenset():
            return plain(sorted(map(plain, value), key=str))
        case list() | tuple():
            items = list(map(plain, value))
            long = len(items) > _LONGEST_LIST
            return f"{len(items)} values {digest(json.dumps(items).encode())}" if long else items
    if hasattr(value, "__qualname__"):
        return value.__qualname__
    if is_dataclass(value):
        return {each.name: plain(getattr(value, each.name, None)) for each in fields(value)}
    text = repr(value)
    return type(value).__qualname__ if " at 0x" in text else text
