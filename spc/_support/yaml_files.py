"""YAML files checked against settings classes, with mistakes named by file and key."""

import difflib
import pkgutil
import re
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast, get_args, get_type_hints

import yaml
from pydantic import AfterValidator, BeforeValidator, TypeAdapter, ValidationError, ValidationInfo

from spc._support.own_code import is_own
from spc.errors import InputError

T = TypeVar("T")

_MAX_BYTES = 1 << 20
_MAX_NODES = 100_000


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return (info.context or {}).get("folder", Path()) / path.expanduser()


FilePath = Annotated[Path, AfterValidator(_beside_the_file)]
"""A path that, in a YAML file, is relative to that file."""


class _Loader(yaml.SafeLoader):
    """Reads 1e-3 as a number and 010 as ten, where YAML 1.1 sees text and eight, and refuses doubled keys."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if (name := str(key.value)) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"{key.value!r} is given twice", problem_mark=key.start_mark
                )
            seen.add(name)
        return super().construct_mapping(node, deep)

    def construct_yaml_int(self, node: Any) -> int:
        return int(node.value) if node.value.isdecimal() else super().construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_yaml_int)
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), list("-+.0123456789")
)


class _Dumper(yaml.SafeDumper):
    """Quotes whatever text `_Loader` would take for a number."""

    yaml_implicit_resolvers = _Loader.yaml_implicit_resolvers


def dumped(content: Mapping[str, Any]) -> str:
    """The text of a file that `read` gives back as `content`."""
    return yaml.dump(content, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None)


def read(path: Path, cls: type[T]) -> T:
    """Read the file at `path` as the settings class `cls`, or as it stands if that is `dict`."""
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise InputError("it is over 1 MB, too large for a settings file")
        content = yaml.load(path.read_bytes(), _Loader)
        _refuse_alias_bombs(content)
        if not isinstance(content, dict):
            raise InputError(f"expected the keys {', '.join(sorted(_keys(cls)))}")
        return validate(cls, _lower_case(content), {"folder": path.parent})
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = " (indent with spaces, not tabs)" if "'\\t'" in str(error.problem) else ""
        hint += " (put a Windows path in single quotes)" if "double-quoted" in str(error.context) else ""
        hint += " (retype its no-break spaces)" if "\xa0".encode() in path.read_bytes() else ""
        raise InputError(f"{path}{line}: {error.problem}{hint}.") from error
    except yaml.reader.ReaderError as error:
        raise InputError(f"{path} is not UTF-8 text (byte {error.position}). Save it as UTF-8.") from error
    except RecursionError:
        raise InputError(f"{path} is nested too deeply.") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}.") from error


def _refuse_alias_bombs(content: Any) -> None:
    nodes = [content]
    for node in nodes:
        nodes += node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
        if len(nodes) > _MAX_NODES:
            raise InputError(f"it expands to over {_MAX_NODES:,} values")


def _lower_case(content: Any) -> Any:
    """Our keys ignore case. Notes, and the arguments of a user's own code, stay as they were typed."""
    if not isinstance(content, dict):
        return list(map(_lower_case, content)) if isinstance(content, list) else content
    typed = {"kind" if str(key).lower() == "kind" else key: value for key, value in content.items()}
    if is_own(typed) and len(typed) == len(content):
        return typed
    lowered = {}
    for key, value in content.items():
        if (name := str(key).lower()) in lowered:
            raise InputError(f"{key!r} is given twice")
        lowered[name] = value if name == "notes" else _lower_case(value)
    return lowered


@cache
def _adapter(cls: Any) -> TypeAdapter[Any]:
    """Building one takes longer than checking a calibration with it."""
    return TypeAdapter(cls)


def validate(cls: type[T], content: Any, context: Any = None) -> T:
    try:
        return _adapter(cast(Any, cls)).validate_python(content, context=context)
    except ValidationError as error:
        raise InputError("; ".join(dict.fromkeys(_explain(each, cls) for each in error.errors()))) from None


def _explain(error: Mapping[str, Any], cls: type) -> str:
    key = ".".join(map(str, error["loc"]))
    match error["type"]:
        case "unexpected_keyword_argument":
            name = str(error["loc"][-1])
            hint = " (decimals take a point, not a comma)" if name[:1].isdigit() else ""
            hint += " (put a space after the colon)" if ":" in name else ""
            return f"unknown key {key!r}{hint}: {nearest(name, _keys(cls, error['loc'][:-1]))}"
        case "missing":
            return f"{key!r} is missing"
        case "value_error":
            return f"{key}: {error['ctx']['error']}".removeprefix(": ")
        case _:
            return f"{key}: {error['msg'][0].lower()}{error['msg'][1:]}, not {error['input']!r:.60}"


def _keys(annotation: Any, location: tuple[Any, ...] = ()) -> set[str]:
    """The keys that are valid at `location` within a settings class."""
    if not (isinstance(annotation, type) and is_dataclass(annotation)):
        return set().union(*(_keys(inner, location) for inner in get_args(annotation)))
    hints = get_type_hints(annotation)
    for depth, name in enumerate(location):
        if name in hints:  # Anything else in a location is a list index or the label of a union's member.
            return _keys(hints[name], location[depth + 1 :])
    return {each.name for each in fields(annotation)}


def nearest(word: str, valid: Iterable[str]) -> str:
    choices = sorted(valid)
    guess = "".join(f"did you mean {match!r}? " for match in difflib.get_close_matches(word, choices, 1, 0.5))
    return f"{guess}Valid: {', '.join(choices)}"


def by_kind(kinds: Mapping[str, str]) -> BeforeValidator:
    """For a field annotated `Annotated[Any, by_kind(...)]`: build the settings class that `kind` names.

    Each class is given as "module:Name", so that only the one in use is imported.
    """

    def build(content: Any, info: ValidationInfo) -> Any:
        if is_dataclass(content):
            return content
        if not isinstance(content, dict) or "kind" not in content:
            typo = (
                difflib.get_close_matches("kind", list(map(str, content)), 1)
                if isinstance(content, dict)
                else []
            )
            found = f" (found {typo[0]!r})" if typo else ""
            raise InputError(f"needs a 'kind'{found}, one of: {', '.join(kinds)}")
        kind = str(content["kind"]).lower()
        if kind not in kinds:
            raise InputError(f"unknown kind {content['kind']!r}: {nearest(kind, kinds)}")
        cls = pkgutil.resolve_name(kinds[kind])
        return validate(cls, {key: content[key] for key in content if key != "kind"}, info.context)

    return BeforeValidator(build)
