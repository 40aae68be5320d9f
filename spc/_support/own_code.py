"""A user's own class or function, named in a YAML file as `kind: module:name`."""

import inspect
import pkgutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BeforeValidator, ValidationInfo

from spc.errors import InputError


def load(name: str, folder: Path = Path()) -> Any:
    """The class or function `module:name`, from what is installed or else from `folder`."""
    if (place := str(folder.resolve())) not in sys.path:
        sys.path.append(place)
    try:
        code = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise InputError(f"Cannot load {name}: {error}.") from error
    if not callable(code):
        raise InputError(f"{name} is neither a function nor a class.")
    return code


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
    def by_name(cls) -> BeforeValidator:
        """List this after `by_kind`, so that it runs first and takes any `kind` with a colon."""

        def build(content: Any, info: ValidationInfo) -> Any:
            if not (isinstance(content, dict) and ":" in str(content.get("kind"))):
                return content
            arguments = {key: value for key, value in content.items() if key != "kind"}
            return cls(str(content["kind"]), arguments, (info.context or {}).get("folder", Path()))

        return BeforeValidator(build)
