"""Choosing among the ways in which labs number the same patterns."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from spc.core.evidence import CLEAR, FEWEST_READINGS
from spc.core.patterns import Patterns
from spc.core.recording import Block, Manifest, Recording
from spc.core.rig import Readings, RigInfo
from spc.errors import InputError, MisfitError
from spc.files.importing.readings import TABLE_ORDERS

Words = tuple[str, ...]

_MOST_JUDGED, _MOST_ALIGNED, _MOST_CONTESTED = 4096, 1024, 1 << 16
_MOST_CHALLENGERS = 3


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
    """The convention that best predicts the readings, with a note on how sure that is."""
    allowed = narrowed(list(conventions), given)
    if len(allowed) == 1:
        return allowed[0], conventions[allowed[0]](), ""

    best, leads = _Choice(conventions, allowed).made()
    doubted = [words for words, lead in leads.items() if not lead > CLEAR]
    if any(set(words) ^ set(best) == set(TABLE_ORDERS) for words in doubted):
        raise InputError(
            "The table has a reading in each cell, and they do not show whether it was filled row by row "
            "or column by column. Give them as one column, in the order in which they were taken."
        )
    rival, chosen = min(leads, key=leads.__getitem__), ",".join(best)
    note = f"The readings chose the convention {chosen}, by a log Bayes factor of {leads[rival]:,.0f}."
    if doubted:
        note = (
            f"Took the convention {chosen}, but the readings cannot tell it from {','.join(rival)}. "
            "To choose, add it to the patterns' name after a colon."
        )
    return best, conventions[best](), note


class _Choice:
    """As for a fault of the bench: the judge's stand-in for a scene proposes, and the contest decides."""

    def __init__(self, conventions: Conventions, allowed: list[Words]) -> None:
        self._conventions, self._allowed = conventions, allowed
        self._evidence = cache(lambda words: _evidence(conventions[words]()))

    def made(self) -> tuple[Words, dict[Words, float]]:
        """The winner, and its lead in nats over each of its nearest rivals."""

        best = usual = self._allowed[0]
        while min((leads := self._leads(best)).values()) < -CLEAR / 4:
            best = next(iter(leads))
        matched = self._conventions[best]()
        is_testable = (
            FEWEST_READINGS <= sum(map(len, matched.stacks)) <= _MOST_CONTESTED and matched.raw.values.any()
        )
        if not is_testable or (best == usual and min(leads.values()) > CLEAR):
            return best, leads
        return self._contested(best)

    def _leads(self, best: Words) -> dict[Words, float]:
        """By the stand-in, over those that differ in one respect. The likeliest rival comes first."""
        rivals = [words for words in self._allowed if sum(map(str.__ne__, words, best)) == 1]
        rivals = sorted(
            rivals or [words for words in self._allowed if words != best], key=self._evidence, reverse=True
        )
        return {words: self._evidence(best) - self._evidence(words) for words in rivals}

    def _contested(self, best: Words) -> tuple[Words, dict[Words, float]]:
        from spc.files.importing.contesting import lead

        beaten: dict[Words, float] = {}
        while True:
            leads, incumbent = self._leads(best) | beaten, self._conventions[best]()
            challengers = [words for words in leads if words not in beaten][:_MOST_CHALLENGERS]
            trials = {words: lead(self._conventions[words](), incumbent) for words in challengers}
            winner = max(trials, key=lambda words: trials[words].least, default=None)
            if winner is None or not trials[winner].wins:
                return best, leads | {words: max(leads[words], -each.most) for words, each in trials.items()}
            best, beaten = winner, beaten | {best: trials[winner].nats}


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
    """Which series of readings starts with the first pattern of one of `stacks`, if that is clear.

    The first is the one that the light favours, and no other takes over if it loses the contest.
    """

    leading, evidence = [stack[:_MOST_ALIGNED] for stack in stacks], cache(_evidence)
    raws = [Readings.of(readings[: leading[0].exposures]) for readings in rivals]
    matches = [max((Matched((stack,), raw) for stack in leading), key=evidence) for raw in raws]
    evidences = np.array([evidence(matched) for matched in matches])
    if leading[0].coding == "pair":
        evidences += [_evenness(raw) for raw in raws]
    second, best = np.argsort(evidences)[-2:]
    if not evidences[best] > evidences[second] + CLEAR:
        return None
    if best and len(leading[0]) >= FEWEST_READINGS:
        from spc.files.importing.contesting import lead

        return None if lead(matches[best], matches[0]).loses else int(best)
    return int(best)


def _evenness(raw: Readings) -> float:
    """The log likelihood of the pairs' totals, which are all the same if the pairs are true ones."""
    totals = raw.values.sum(axis=1).reshape(-1, 2).sum(axis=1)
    return -len(totals) * float(np.log(np.abs(totals - np.median(totals)).mean() + 1e-300))


def _evidence(matched: Matched) -> float:
    """The judge's log probability of the numbers in the file."""
    from spc.reconstruction.judge.case import Case
    from spc.reconstruction.scans import Grid
    from spc.reconstruction.shown import Shown

    shown = Shown.of(matched.recording())
    if len(shown) < FEWEST_READINGS or not matched.raw.values.any():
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
