"""A user's own class or function, named as `module:name`."""

import importlib
import inspect
import pkgutil
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spc.errors import InputError, SpcError

_packages: set[str] = set()


def load(name: str, folder: Path = Path()) -> Any:
    """The class or function `module:name` or `file.py:name`, from what is installed or else from `folder`."""
    module, _, member = name.rpartition(":")
    if module.endswith(".py"):
        folder, module = (folder / module).parent, Path(module).stem
    if (place := str(folder.resolve())) not in sys.path:
        sys.path.append(place)
        importlib.invalidate_caches()
    _packages.add(module.partition(".")[0])
    try:
        with reported():
            code = pkgutil.resolve_name(f"{module}:{member}")
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise InputError(f"Cannot load {name}: {str(error).rstrip('.')}.") from error
    if not callable(code):
        raise InputError(f"{name} is neither a function nor a class.")
    return code


@contextmanager
def reported() -> Iterator[None]:
    """Turn an exception from loaded code into a message that has the user's own lines, and none of ours.

    It is for commands and worker processes. In a script, Python's own traceback serves better.
    """
    try:
        yield
    except Exception as error:
        own = [
            (frame, line)
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_globals.get("__name__", "").partition(".")[0] in _packages - {"spc"}
        ]
        if isinstance(error, SpcError) or not own:
            raise
        lines = traceback.StackSummary.extract(iter(own)).format() + traceback.format_exception_only(error)
        raise InputError(f"Your own code failed:\n{''.join(lines).rstrip()}") from error


def is_own(content: Any) -> bool:
    """Whether a part of a YAML file names code, and so holds that code's arguments."""
    return isinstance(content, dict) and isinstance(kind := content.get("kind"), str) and ":" in kind


@dataclass(frozen=True)
class OwnCode:
    """The name, of something installed or in `folder`, and the other keys, which are its arguments."""

    name: str
    arguments: dict[str, Any]
    folder: Path

    def load(self) -> Any:
        """The callable, once it is known to take these arguments."""
        code = load(self.name, self.folder)
        try:
            inspect.signature(code).bind(**self.arguments)
        except TypeError as error:
            raise InputError(f"{self.name} cannot be called with the keys given: {error}.") from error
        return code

    @classmethod
    def by_name(cls) -> Any:
        """List this after `by_kind`, so that it runs first and takes any `kind` with a colon."""
        from pydantic import BeforeValidator, ValidationInfo  # Commands that read no YAML start without it.

        def build(content: Any, info: ValidationInfo) -> Any:
            if not is_own(content):
                return content
            arguments = {str(key): value for key, value in content.items() if key != "kind"}
            return cls(content["kind"], arguments, (info.context or {}).get("folder", Path()))

        return BeforeValidator(build)
