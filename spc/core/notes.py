"""What a user writes down about a run."""

from collections.abc import Iterable, Mapping
from typing import Any

from spc.errors import InputError

_MOST_LETTERS = 100_000


def checked_notes(notes: Mapping[str, object] | None) -> dict[str, Any]:
    """Numbers and truth values as they are, and anything else as text."""
    if notes is None:
        return {}
    if not isinstance(notes, Mapping) or not all(isinstance(name, str) and name.strip() for name in notes):
        raise InputError(f"Notes are named, as in {{'sample': 'A'}}, not {notes!r:.60}.")
    kept = {name: value if type(value) in (int, float, bool) else str(value) for name, value in notes.items()}
    if len(str(kept)) > _MOST_LETTERS:
        raise InputError(f"Notes are limited to {_MOST_LETTERS:,} letters.")
    return kept


def notes_in(events: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """The latest of each, less those that were emptied."""
    written = (event["notes"] for event in events if isinstance(event.get("notes"), dict))
    latest = {name: value for each in written for name, value in each.items()}
    return {name: value for name, value in latest.items() if value != ""}


def parsed(lines: Iterable[str]) -> dict[str, str]:
    """From lines of KEY=VALUE."""
    parts = [line.partition("=") for line in lines if line.strip()]
    if bad := [name for name, equals, _ in parts if not (equals and name.strip())]:
        raise InputError(f"A note is KEY=VALUE, as in sample=A, not {bad[0]!r:.60}.")
    return {name.strip(): value.strip() for name, _, value in parts}
