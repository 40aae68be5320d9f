"""The frames of a film or the repeats of a still scene, each ready to be judged as a capture of its own."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from spc.acquisition import probes
from spc.acquisition.light import is_foreign
from spc.core.recording import Block, Recording
from spc.core.result import Finding
from spc.reconstruction.judge import examine

_LISTED = 6


class Takes:
    """Yields each take in turn. Tell it what the judge `found`, as some faults of one outlast it.

    Only the first take begins in darkness, from which a lag can be seen, so a lag is handed on.
    A slow detector carries the end of one take into the next, which therefore keeps the reading before it.
    """

    def __init__(self, recording: Recording, noun: str) -> None:
        self._recording, self._noun = recording, noun
        self._lag, self._start, self._number, self._take = 0, 0, 0, recording
        self._slow = bool(recording.calibration and recording.calibration.settling)
        self._findings: dict[str, list[tuple[int, Finding]]] = {}

    def __len__(self) -> int:
        """A take that was cut short counts only if it is the first."""
        return max(self._recording.takes, 1)

    def __iter__(self) -> Iterator[Recording]:
        whole = self._recording
        for number in range(len(self)):
            take, start = whole.take(number), max(number * whole.take_length + self._lag, 0)
            stop = start + whole.take_length
            if self._slow and start:
                take, start = (
                    replace(take, blocks=(Block(probes.all_off(whole.shape, 1), "pad"), *take.blocks)),
                    start - 1,
                )
            self._number, self._start, self._take = number, start, replace(take, raw=whole.raw[start:stop])
            yield self._take

    def found(self, findings: tuple[Finding, ...]) -> None:
        for finding in findings:
            moved = replace(finding, exposures=tuple(self._start + each for each in finding.exposures))
            self._findings.setdefault(finding.kind, []).append((self._number, moved))
        kinds = {finding.kind for finding in findings}
        if is_foreign(self._recording):  # Its frames need not have been read one straight after another.
            return
        self._slow |= "settling" in kinds
        if kinds & {"lag", "slip"} and not probes.found_timing(self._take):
            self._lag += int(examine(self._take).lags[-1])

    def findings(self) -> tuple[Finding, ...]:
        """One of each kind, in the words of its first take, with the exposures of all."""
        return tuple(
            Finding(
                kind,
                self.about((number for number, _ in found), found[0][1].message),
                tuple(exposure for _, finding in found for exposure in finding.exposures),
            )
            for kind, found in self._findings.items()
        )

    def about(self, numbers: Iterable[int], message: str) -> str:
        """A message about the first of these takes, which holds for the others in kind."""
        first, *others = sorted(set(numbers))
        if others and len(others) + 1 == len(self):
            return f"Every {self._noun}, as in the first: {message}"
        listed = ", ".join(map(str, others[:_LISTED])) + f" and {len(others) - _LISTED:,} more" * (
            len(others) > _LISTED
        )
        return f"{self._noun.capitalize()} {first}{f' (likewise {listed})' * bool(others)}: {message}"
