"""Findings in the user's terms."""

import numpy as np

from spc.core.result import Finding

MOST_LISTED = 6


def worded(finding: Finding, late: int) -> Finding:
    """With the raw readings named, which came `late` exposures after the light that the judge saw."""
    if not finding.exposures:
        return finding
    readings = np.array(finding.exposures) + late
    breaks = np.flatnonzero(np.diff(readings) > 1)
    firsts, lasts = readings[np.append(0, breaks + 1)[:MOST_LISTED]], readings[np.append(breaks, -1)]
    runs = (
        f"{first}-{last}" if last > first else f"{first}" for first, last in zip(firsts, lasts, strict=False)
    )
    more = ", ..." if len(breaks) >= MOST_LISTED else ""
    named = f"{counted(len(readings), 'reading')} ({', '.join(runs)}{more}, counting from 0)"
    return Finding(finding.kind, finding.message.format(readings=named), tuple(readings.tolist()))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
