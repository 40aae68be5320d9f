"""Lines of a scan that are out of place: all of them, those after a lost reading, or every other one."""

from collections.abc import Iterator

import numpy as np

from spc.core.evidence import CLEAR_SIGMAS, ENOUGH, FEW, HARMLESS, HINT, PROOF, PROOF_SIGMAS, TERM
from spc.core.result import Finding
from spc.decoders import contest
from spc.reconstruction.judge.case import Case, Hypothesis
from spc.reconstruction.judge.paths import cheapest_path
from spc.reconstruction.judge.regression import Floats, Indices, median, spread
from spc.reconstruction.judge.scans.lines import Scan

_MOST_SHIFT, _ENOUGH_LINES = 8, 256
_LEAST_SHIFT = 0.15
"""Lines that are less than this many pixels out of register do a picture no harm."""
_DAMPING = 0.75
"""Central differences flatten slopes, so only this share of the fraction that they give is taken."""
_MENDED = 0.75
"""Moving lines back must leave under this share of the difference between them."""


def late(case: Case) -> Iterator[Hypothesis]:
    """Late or lost readings, which move the seams where the ends of two lines do not agree."""
    scan = Scan(case)
    near, far = spread(scan.steps) + 1e-9, np.sqrt(2) * case.values[_MOST_SHIFT:].std()
    if not scan.length or scan.is_serpentine or near > _MENDED * far or case.lags.any():
        return
    # The log Bayes factor that a step joins unrelated pixels, for each lag and each line.
    unrelated = np.clip((scan.steps / near) ** 2 / 2 - np.log(far / near), -1, HINT)
    reach = _reach(scan.length)
    lags = np.r_[0 : int(scan.length) - reach, -reach:0]
    evidence = unrelated.take(scan.seams + lags[:, None], mode="clip")
    totals, near_lags = evidence.sum(axis=1), np.abs(lags) <= reach
    path = lags[near_lags][cheapest_path(-evidence[near_lags], 2 * PROOF, PROOF)]
    along_path = evidence[path, np.arange(len(path))]
    # A straight edge in the scene looks like a seam too, but it comes with others, and leaves the true one.
    moved = path != 0
    if not moved.any() or evidence[0, moved].sum() > 0:
        return
    first = max(path[0], 0)
    starts_dark = (
        first
        and np.abs(case.values[:first] - case.values[scan.seams[0] + 1 :][:first]).min() > CLEAR_SIGMAS * near
    )
    rival = 2 * totals[~np.isin(lags, path)].max() + PROOF
    if along_path.sum() > (PROOF if starts_dark or not path[0] else max(TERM * len(path), rival)):
        lines = np.searchsorted(scan.seams, np.arange(len(case.shown))).clip(max=len(path) - 1)
        changed = np.diff(path, prepend=path[0]) != 0
        other = case.retimed(path[lines], ~changed[lines])
        # Slanted or repeating structure can feign a seam's path, but only a slip tears the lines apart.
        before, after = (_tears(Scan(each), np.flatnonzero(changed)) for each in (case, other))
        if (after < _MENDED * before).all():
            yield Hypothesis(other, PROOF)


def _reach(length: float) -> int:
    return min(_MOST_SHIFT, int(length) // 4)


def _tears(scan: Scan, lines: Indices) -> Floats:
    """How much the two neighbours of each of these lines differ."""
    if (table := scan.lines) is None:
        return np.full(len(lines), np.nan)
    return np.abs(table.take(lines + 1, 0, mode="clip") - table.take(lines - 1, 0, mode="clip")).sum(axis=1)


def misregistration(picture: Floats) -> tuple[float, bool]:
    """How far the odd rows lie to the right of the even ones, or 0; and whether that holds throughout."""
    if min(picture.shape) < 2 * FEW:
        return 0.0, True
    rows = np.arange(1, len(picture) - 1)[:: (len(picture) // _ENOUGH_LINES) | 1]
    reach = _reach(picture.shape[1])
    around, sides = (picture[rows - 1] + picture[rows + 1])[:, reach:-reach] / 2, np.where(rows % 2, 1, -1)
    shifts, columns = (
        np.array(sorted(range(-reach + 1, reach), key=abs)),
        np.arange(reach, picture.shape[1] - reach),
    )

    def moved(shift: Indices | int) -> Floats:
        return picture[rows[:, None], columns + (shift * sides)[:, None]]

    costs = np.array([np.abs(moved(shift) - around).sum(axis=1) for shift in shifts])
    scale = (
        median(costs.min(axis=0)) / np.sqrt(len(columns))
        + HARMLESS * np.abs(costs - costs[0]).mean()
        + 1e-300
    )
    path = shifts[cheapest_path(((costs - costs.min(axis=0)) / scale).clip(max=HINT), 2 * PROOF, PROOF)]
    if np.ptp(path) > 1:
        return float(np.abs(path).max()), False
    whole = int(np.median(path))
    # A checkerboard is its own neighbour either way, and oblique fringes are a period away.
    for rival in (0, -whole) if whole else ():
        own, other = ((moved(each) - around).reshape(1, -1) for each in (whole, rival))
        if not contest.lead(own, other).wins:
            return 0.0, True
    # What is left, from how each row's misfit follows the slope along it (Lucas and Kanade).
    misfit = moved(whole) - around
    own, others = (moved(whole + 1) - moved(whole - 1)) / 2, np.gradient(around, axis=1) * sides[:, None]
    pulls, stiffness = np.sum(misfit * (own + others), axis=1) / 2, np.sum(own * others)
    # Only lines in register have the benefit of the doubt. A whole pixel is no likelier than any other shift.
    is_out = whole or abs(pulls.sum()) > PROOF_SIGMAS * np.sqrt(2) * pulls.std() * np.sqrt(len(rows))
    fraction = (
        float(np.clip(-pulls.sum() / stiffness * _DAMPING, -_DAMPING, _DAMPING))
        if is_out and stiffness > 0
        else 0.0
    )
    return whole + fraction * (abs(fraction) > _LEAST_SHIFT), True


def out_of_register(scan: Scan) -> Iterator[tuple[int, float, bool]]:
    """Each axis along which every other line is shifted, the shift, and whether it is steady."""
    if scan.picture is not None:
        for axis, picture in (1, scan.picture), (0, scan.picture.T):
            if (found := misregistration(picture))[0]:
                yield axis, *found


def registered(case: Case) -> Iterator[Hypothesis]:
    """Every other line moved back. A serpentine scan that is late has both kinds of line out by half."""
    scan = Scan(case)
    if case.lags.any():
        return
    for axis, shift, is_steady in out_of_register(scan):
        is_shared = scan.is_serpentine and axis == scan.axis
        parts = np.array([-shift / 2, shift / 2] if is_shared else [0, shift])
        if is_steady and not ((parts % 1).any() and is_counted(case)):
            place = f"every other {'row' if axis else 'column'} was {abs(shift):.2g} pixels out of place"
            finding = Finding("registration", f"Registration: {place}, and was moved back.")
            yield Hypothesis(_moved_back(scan, axis, parts).but(finding), PROOF)


def is_counted(case: Case) -> bool:
    """Counts cannot be moved by part of a pixel, as their noise would no longer be Poisson's."""
    return not (case.read[:ENOUGH] % 1).any()


def _moved_back(scan: Scan, axis: int, parts: Floats) -> Case:
    """The account with its even and its odd lines moved back along `axis` by these `parts`."""
    from scipy.ndimage import shift

    case, grid = scan.case, scan.grid
    assert grid is not None
    table = np.zeros((*grid.shape, case.read.shape[1] + 1))
    cells = table.reshape(-1, table.shape[2])
    cells[grid.cells] = np.column_stack([case.read, case.valid])[case.places[0]]
    lines = table if axis else table.swapaxes(0, 1)
    for parity, part in enumerate(parts):
        known = shift(lines[parity::2, :, -1], (0, -round(part)), order=0)
        lines[parity::2] = np.apply_along_axis(shift, 1, lines[parity::2], -part, mode="nearest")
        lines[parity::2, :, -1] = known
    read, valid = case.read.copy(), case.valid.copy()
    read[case.places[0]], valid[case.places[0]] = cells[grid.cells, :-1], cells[grid.cells, -1] > 0
    return case.but(read=read, valid=valid)
