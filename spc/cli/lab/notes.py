"""Notes as they are typed into the page: lines of NAME=VALUE, among lines of free text."""

import re
from collections.abc import Mapping

from spc.cli.lab.folder import sendable

_FREE = "note"


def parsed(text: str) -> dict[str, str]:
    """Lines that share a name are joined. Those without one are named "note"."""
    lines: dict[str, list[str]] = {}
    for line in filter(None, map(str.strip, text.splitlines())):
        named = re.fullmatch(r"([^=]+?)\s*=\s*(.+)", line)
        name, value = named.groups() if named else (_FREE, line)
        lines.setdefault(name, []).append(value)
    return {name: "\n".join(values) for name, values in lines.items()}


def typed(notes: Mapping[str, object]) -> str:
    lines = (
        line if name == _FREE and "=" not in line else f"{name}={line}"
        for name, value in notes.items()
        for line in str(value).splitlines()
    )
    return sendable("\n".join(lines))


def changes(before: str, after: str) -> dict[str, str]:
    """What `spc.annotate` needs. Notes that were left alone stay out, and so keep their types."""
    old, new = parsed(before), parsed(after)
    return {name: new.get(name, "") for name in old | new if old.get(name) != new.get(name)}
