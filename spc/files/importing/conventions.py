"""Choosing among the ways in which labs number the same patterns."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from spc.core.patterns import Patterns
from spc.core.recording import Block, Manifest, Recording
from spc.core.rig import Readings, RigInfo
from spc.errors import InputError, MisfitError
from spc.files.importing.readings import TABLE_ORDERS

Words = tuple[str, ...]

_MOST_JUDGED, _MOST_ALIGNED = 4096, 1024


@dataclass(frozen=True, eq=False)
class Matched:
    """Patterns with their readings. `gains` are the factors by which these exceed the file's numbers."""

    stacks: tuple[Patterns, ...]
    raw: Readings
    gains: NDArray[np.float64] | float = 1.0

    def recording(self, **details: object) -> Recording:
        plan = {"kind": "import"} | {key: value for key, value in details.items() if value is not None}
        rig = RigInfo("import", self.stacks[0].shape, self.raw.values.shape[1])
        return Recording(Manifest(rig, plan), tuple(map(Block, self.stacks)), self.raw)


Conventions = dict[Words, Callable[[], Matched]]
"""Each has one word for every respect in which they differ. The most usual comes first."""


def narrowed(conventions: list[Words], given: Words) -> list[Words]:
    if kept := [words for words in conventions if set(given) <= set(words)]:
        return kept
    known = "; ".join(", ".join(dict.fromkeys(each)) for each in zip(*conventions, strict=True)) or "none"
    raise InputError(f"{','.join(given)!r} is not a convention that fits these readings. There are: {known}.")


def choose(conventions: Conventions, given: Words) -> tuple[Words, Matched, str]:
    """The convention under which the readings are likeliest, changing one respect at a time, with a note."""
    allowed = narrowed(list(conventions), given)
    best = allowed[0]
    if len(allowed) == 1:
        return best, conventions[best](), ""
    from spc.reconstruction.judge.regression import CLEAR

    evidence = cache(lambda words: _evidence(conventions[words]()))
    while True:
        rivals = [words for words in allowed if sum(a != b for a, b in zip(words, best, strict=True)) == 1]
        rival = max(rivals or allowed, key=evidence)
        if not evidence(rival) > evidence(best) + CLEAR / 4:
            break
        best = rival
    for other in (words for words in rivals if (set(words) ^ set(best)) == set(TABLE_ORDERS)):
        if not evidence(best) > evidence(other) + CLEAR:
            raise InputError(
                "The table has a reading in each cell, and they do not show whether it was filled row by row "
                "or column by column. Give them as one column, in the order in which they were taken."
            )
    lead, chosen = evidence(best) - evidence(rival), ",".join(best)
    note = f"The readings chose the convention {chosen}, by a log Bayes factor of {lead:,.0f}."
    if not lead > CLEAR:
        note = (
            f"Took the convention {chosen}, but the readings cannot tell it from {','.join(rival)}. "
            "To choose, add it to the patterns' name after a colon."
        )
    return best, conventions[best](), note


def could_fit(conventions: Conventions) -> bool:
    """Whether the judge lets the first readings pass under any of the conventions."""
    from spc.reconstruction.judge import judge

    for make in conventions.values():
        matched = make()
        leading = matched.stacks[0][:_MOST_JUDGED]
        with suppress(MisfitError):
            judge(Matched((leading,), matched.raw[: leading.exposures]).recording())
            return True
    return False


def best_aligned(stacks: list[Patterns], rivals: list[NDArray[np.float64]]) -> int | None:
    """Which series of readings starts with the first pattern of one of `stacks`, if that is clear."""
    from spc.reconstruction.judge.regression import CLEAR

    leading = [stack[:_MOST_ALIGNED] for stack in stacks]

    def evidence(readings: NDArray[np.float64]) -> float:
        raw = Readings.of(readings[: leading[0].exposures])
        of_values = max(_evidence(Matched((stack,), raw)) for stack in leading)
        if leading[0].coding != "pair":
            return of_values
        totals = raw.values.sum(axis=1).reshape(-1, 2).sum(axis=1)  # The same for every true pair.
        return of_values - len(totals) * np.log(np.abs(totals - np.median(totals)).mean() + 1e-300)

    evidences = np.array([evidence(readings) for readings in rivals])
    second, best = np.argsort(evidences)[-2:]
    return int(best) if evidences[best] > evidences[second] + CLEAR else None


def _evidence(matched: Matched) -> float:
    """The judge's log probability of the numbers in the file."""
    from spc.reconstruction.judge.case import Case
    from spc.reconstruction.judge.verdict import FEWEST_PATTERNS
    from spc.reconstruction.scans import Grid
    from spc.reconstruction.shown import Shown

    shown = Shown.of(matched.recording())
    if len(shown) < FEWEST_PATTERNS or not matched.raw.values.any():
        return 0.0
    if shown.scan and (grid := Grid.of(shown.extents)):
        return grid.smoothness(shown.values(matched.raw.values))
    # The largest numbers and some of every size: the same ones under each convention.
    gains = np.broadcast_to(matched.gains, len(shown))
    by_size, kept = (
        np.argsort(-np.abs(shown.values(matched.raw.values)).sum(axis=1) / gains),
        np.zeros(len(shown), bool),
    )
    kept[by_size[: _MOST_JUDGED // 4]] = kept[by_size[:: -(-len(shown) // _MOST_JUDGED)]] = True
    case = Case.of(shown[kept], matched.raw.values, foreign=True)
    return case.fit.evidence + float(np.log(gains[kept] * np.linalg.norm(case.mixture)).sum())
