"""What in the picture of a scan could as well be a fault."""

from itertools import product

import numpy as np

from spc.core.evidence import FEW, HARMLESS
from spc.reconstruction.judge import clipping
from spc.reconstruction.judge.case import Case
from spc.reconstruction.judge.regression import BULK, Floats, median
from spc.reconstruction.judge.scans import shifts, tones
from spc.reconstruction.judge.scans.lines import Scan

_OUTSTANDING = 3.0
"""The factor by which a flaw stands out of what is like it."""
_UNRELATED = 1.25


def reservation(case: Case) -> str | None:
    """Why the picture of a scan may be wrong, although it shows a scene."""
    scan = Scan(case)
    if _OUTSTANDING * np.var(case.values - tones.without_hum(case).values) > case.values.var():
        return "the scan holds a strong tone, which may be stripes in the scene or hum"
    if clipping.ties_only_at_top(case.values[case.usable], FEW + HARMLESS * len(case.values)):
        return clipping.SUSPECTED
    if _steps_in_mid_line(scan):
        return "the level steps in the middle of a line and stays there, as when the detector's offset jumps"
    if (lines := scan.lines) is None:
        return None
    if not any(finding.kind == "registration" for finding in case.findings):
        for axis, shift, is_steady in shifts.out_of_register(scan):
            which = "rows" if axis else "columns"
            if not is_steady:
                return f"its {which} fall out of register part-way, as after a lost reading"
            if shifts.is_counted(case):
                return f"odd and even {which} are {abs(shift):.1f} pixels out of register"
    if not case.lags.any() and _is_torn(lines):
        return "its lines fall out of step part-way, as after a lost reading"
    if _flies_back(lines):
        return "its first line does not fit the next, as when a mirror is still flying back"
    if _has_lone_points(lines):
        return "a few lone readings stand far out of all around them, and may be points of light or spikes"
    return None


def _steps_in_mid_line(scan: Scan) -> bool:
    """Whether one line's length of a scan lies evenly above or below the last, from part-way along a line.

    An edge of the scene does that only if it crosses the whole frame and moves by just one line.
    """
    values, length = scan.case.values, round(scan.length)
    if not length or scan.is_serpentine:
        return False
    rises = values[length:] - values[:-length]
    counts = np.cumsum(np.append(0, np.sign(rises) * (np.abs(rises) > values.std() / _OUTSTANDING)))
    totals = counts[length:] - counts[:-length]
    starts = np.flatnonzero(np.abs(totals) >= max(np.abs(totals).max(), BULK * length))
    # Over a slope, every stretch rises. A step leaves the lines on both sides of it level.
    around = np.abs(totals.take([starts[:1] - length, starts[-1:] + length], mode="clip"))
    at_a_seam = np.isin(starts + length, scan.seams + 1).any()
    return bool(len(starts) and not at_a_seam and around.max() < BULK * length / 2)


def _flies_back(lines: Floats) -> bool:
    """Whether the first line has a pattern of its own, further from the next than any later one's is."""
    gaps = np.diff(lines, axis=0).std(axis=1)
    first, second = lines[:2].std(axis=1)
    if len(gaps) <= FEW or gaps[0] < min(first, second):  # Then the two have most in common.
        return False
    return bool(min(gaps[0], 2 * first) > _UNRELATED * gaps[FEW:].max())


def _is_torn(lines: Floats) -> bool:
    """Whether the lines after some line go on from those before it only when moved by a pixel."""
    if min(lines.shape) < 2 * FEW:
        return False
    # Two lines on either side each foretell the line between them, whatever the scene's slant.
    down, up = 2 * lines[1:-3] - lines[:-4], 2 * lines[3:-1] - lines[4:]
    still, *moved = (np.abs(down - np.roll(up, by, 1))[:, 1:-1].mean(axis=1) for by in (0, 1, -1))
    return bool((still > _OUTSTANDING * np.maximum(np.minimum(*moved), median(still))).any())


def _has_lone_points(picture: Floats) -> bool:
    """Whether a pixel stands out of all eight neighbours by most of the range of the rest of the picture."""
    padded = np.pad(picture, 1, "reflect")
    around = [np.roll(padded, by, (0, 1))[1:-1, 1:-1] for by in product((-1, 0, 1), repeat=2) if any(by)]
    peaks = np.maximum(picture - np.maximum.reduce(around), np.minimum.reduce(around) - picture)
    low, high = np.quantile(picture, [HARMLESS, 1 - HARMLESS])
    return bool((peaks > np.maximum(BULK * (high - low), _OUTSTANDING * np.ptp(around, axis=0))).any())
