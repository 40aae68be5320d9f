"""Did the scene move during a still capture? A lamp that drifts scales every value, and motion does not."""

import numpy as np

from spc.acquisition.references import References
from spc.core.evidence import CLEAR_SIGMAS, ENOUGH, FEW, HARMLESS, PROOF, excess_nats
from spc.core.recording import Recording
from spc.core.result import Finding
from spc.reconstruction.judge.case import Case
from spc.reconstruction.judge.mending import Mended
from spc.reconstruction.judge.regression import Floats
from spc.reconstruction.judge.scene import QUICK

MOVED = Finding(
    "motion",
    "Motion: the scene moved or changed during the capture, so the picture mixes its states and cannot be "
    "trusted. Hold it still, or take a film with fewer exposures for each frame (frames).",
)
_HARMFUL = 0.05
"""The share of the readings' spread that harms a picture."""
_VALUES_PER_MODE, _DRIFT_DEGREE = 6, 4


def has_moved(account: Mended, recording: Recording, passed: Floats) -> bool:
    case = account.case
    if case.moving or case.shown.solid or case.model.sliding:
        return False
    spans = list(recording.spans()) if any(block.role == "recheck" for block in recording.blocks) else []
    for again, later in spans[::-1]:
        if again.role == "recheck":
            first = next(span for block, span in spans if block.patterns[:1] == again.patterns[:1])
            return _reads_otherwise(account, recording, passed, first.start, later)
    return case.model.whole and case.model.exchangeable and _changes_with_time(case)


def matters(change: float, noise: float, light: Floats) -> bool:
    """Whether readings of this `light` changed by more than noise, or a slight flaw of the bench, would."""
    contrast = max(light.std(), HARMLESS * np.abs(light).mean())
    return bool(change > max(CLEAR_SIGMAS * noise, _HARMFUL * contrast))


def _reads_otherwise(account: Mended, recording: Recording, passed: Floats, first: int, again: slice) -> bool:
    """Whether the coarse patterns that were shown `again` at the end read as they did from `first` on."""
    case = account.case
    series = passed @ case.mixture
    # Both showings begin with the all-on mask, which would outweigh the rest.
    earlier, later = series[first + 1 : first + again.stop - again.start], series[again][1:]
    known = np.isfinite(earlier + later)
    references = References.of(recording, passed)
    if known.sum() < FEW - 1 or (variance := references.variance()) is None:
        return False
    earlier, later = earlier[known], later[known]
    earlier_detail, later_detail = earlier - earlier.mean(), later - later.mean()
    # Where the references still differ, that may be the lamp, or the scene's total light.
    lit = references[references.lit].light @ case.mixture
    least, most = np.sort([1, lit[-1] / (lit[0] or np.inf)])
    gain = np.clip(later_detail @ earlier_detail / (earlier_detail @ earlier_detail + 1e-300), least, most)
    change = later - gain * earlier
    # Less the worst reading, so that one spike proves nothing.
    size = np.delete(change, np.abs(change - np.median(change)).argmax()).std(ddof=1)
    impression = references[references.positions < case.shown.first[0]].first_impression()
    wander = impression.wander + impression.hum
    noise = np.sqrt(2 * (variance @ case.mixture**2 + wander * case.mixture.mean() ** 2))
    if account.coloured:
        noise = np.hypot(noise, np.sqrt(2) * np.std(account.coloured.removed @ case.mixture))
    return matters(size, noise, earlier)


def _changes_with_time(case: Case) -> bool:
    """Random patterns see the same coarse picture early and late: an F test of one that changes steadily."""
    kept = case.usable & (np.arange(len(case.shown)) % -(-len(case.shown) // ENOUGH) == 0)
    kept[0] = False  # It may be the all-on mask.
    seen = case.model.responses[kept, : min(int(kept.sum()) // _VALUES_PER_MODE, QUICK)]
    if (modes := seen.shape[1]) < FEW or not np.ptp(values := case.values[kept]):
        return False
    seen = seen - seen.mean(axis=0)
    times = 2 * case.shown.first[kept] / len(case.read) - 1
    drifts = np.polynomial.legendre.legvander(times, _DRIFT_DEGREE)
    terms = np.column_stack([drifts, seen, times[:, None] * seen[:, 1:]])
    # In the triangle, the last column holds what each term explains beyond those before it, and the rest.
    shares = np.asarray(np.linalg.qr(np.column_stack([terms, values]), "r"))[-modes:, -1] ** 2
    # A large thing that moves shows in a few coarse shapes, and a small one in many.
    for count in *range(FEW, modes - 1, FEW), modes - 1:
        explained, spare = shares[:count].sum(), len(values) - terms.shape[1] + modes - 1 - count
        if excess_nats(explained / count / (shares[count:].sum() / spare + 1e-300), count, spare) > PROOF:
            return matters(np.sqrt(explained / len(values)), 0, case.series[case.shown.first[kept]])
    return False
