"""Proof, by light alone, that masks reach the mirrors in order and that their light adds up; and the rate."""

from dataclasses import dataclass
from time import perf_counter
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from calibration.advice import HARMFUL_EDGE_LOSS, ON_EDGE_LOSS
from spc.acquisition import pair_probes
from spc.acquisition.probes import bounded
from spc.core.patterns import Bits, Boxes, Patterns
from spc.core.rig import SATURATED, Readings, Rig, read

_SEQUENCE = [bit == "1" for bit in "1111100011011101010000100101100"]
"""Of maximum length, so it resembles no shifted copy of itself."""
_CODE = np.array([*_SEQUENCE, *np.logical_not(_SEQUENCE), False])
"""Two uploads, the second the first one's complement: each of a DMD's bit planes must show on and off."""
_SHIFTS = range(-2, 9)
_CHANCE = 0.45  # A correlation that noise alone hardly ever reaches.
_CARRY_OVER = 0.05
_CLEAR = 12  # On less off, in median deviations, at which noise alone misreads no mask.
_SAMPLES, _PROVEN = 4, 4.0
_CLIPPED_SHORTFALL, _PINNED_SHORTFALL = 0.8, 0.1
"""The share of a strip's light that all-on must lack. Less will do if all-on alone is free of noise."""
_FIRST_TIMED, _TIMED_SECONDS = 24, 0.5  # A DLPC900 takes as long to upload one mask as 24.


@dataclass(frozen=True)
class Verdict:
    """A warning is something that spc corrects or survives, but that costs quality."""

    grade: Literal["ok", "warning", "failed"]
    finding: str
    advice: str = ""


def rate(rig: Rig, patterns: Patterns) -> float:
    """Exposures a second, uploads and link included, timed on as many of `patterns` as that takes."""
    count = _FIRST_TIMED // patterns.per_pattern
    while True:
        sample, start = patterns[:count], perf_counter()
        read(rig, sample)
        seconds = perf_counter() - start
        if seconds > _TIMED_SECONDS or count >= len(patterns):
            return sample.exposures / seconds
        count *= 4


def prove_order(rig: Rig) -> list[Verdict]:
    """Flash all the mirrors in a known code, and judge what the detector saw."""
    height = rig.info.shape[0]
    levels, clipped = _flash(rig, 0, height)
    # The two levels of a simulated or differential scene can cancel over the frame. Only if its top and the
    # rest prove that, by opposite signs, is an unclear flash no fault of the rig.
    if not _is_clear(levels) and _is_clear((top := _flash(rig, 0, split := -(-height // 4)))[0]):
        rest = _flash(rig, split % height, height - split)[0]
        if np.ptp(rest) and np.corrcoef(top[0], rest)[0, 1] < -_CHANCE:
            levels, clipped = top
    if clipped == len(levels):
        return [Verdict("failed", "Every reading is saturated.", "Lower the gain, or shade the detector.")]
    verdicts = _judge(levels)
    if clipped:
        finding = f"{clipped} of {len(levels)} readings are saturated."
        verdicts.append(Verdict("warning", finding, "Lower the gain or the light until all-on is in range."))
    return verdicts


def _flash(rig: Rig, top: int, rows: int) -> tuple[NDArray[np.float64], int]:
    """The readings of the code on `rows` from `top` down, and how many were saturated."""
    flashes = Boxes.at(rig.info.shape, top, 0, _CODE * rows, _CODE * rig.info.shape[1])
    half = len(flashes) // 2  # In two batches, since a DMD can ignore an upload and play the one before.
    readings = Readings.join([read(rig, flashes[:half]), read(rig, flashes[half:], half)])
    return bounded(readings.values).sum(axis=1), int(np.count_nonzero(readings.flags & SATURATED))


def _aligned(levels: NDArray[np.float64], shift: int) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    shown = np.arange(max(-shift, 0), len(_CODE) - max(shift, 0))
    return _CODE[shown], levels[shown + shift]


def _shift(levels: NDArray[np.float64]) -> int | None:
    """The delay at which the readings best resemble the code, if they do at any."""

    def likeness(shift: int) -> float:
        lit, seen = _aligned(levels, shift)
        return abs(np.corrcoef(lit, seen)[0, 1]) if np.ptp(seen) else 0.0

    best = max(_SHIFTS, key=likeness)
    return best if likeness(best) > _CHANCE else None


def _is_clear(levels: NDArray[np.float64]) -> bool:
    if (shift := _shift(levels)) is None:
        return False
    lit, seen = _aligned(levels, shift)
    off, on = np.median(seen[~lit]), np.median(seen[lit])
    return bool(abs(on - off) > _CLEAR * np.median(np.abs(seen - np.where(lit, on, off))))


def _judge(levels: NDArray[np.float64]) -> list[Verdict]:
    if (shift := _shift(levels)) is None:
        return [_unrelated(levels)]
    lit, seen = _aligned(levels, shift)
    off, on = seen[~lit].mean(), seen[lit].mean()
    share = (seen - off) / (on - off)
    if wrong := np.count_nonzero((share > 0.5) != lit):
        finding = f"{wrong} of {len(lit)} on/off masks were read wrongly."
        advice = (
            "Stepped: lengthen 'settle'. Triggered: check the trigger cable and its ground, and lengthen "
            "'exposure' and 'dark'. If all-on is hardly brighter than all-off, add light or gain. If the "
            "same masks fail each time, a bit plane of the DMD is dead or stuck."
        )
        return [Verdict("failed", finding, advice)]
    finding = f"All {len(lit)} on/off masks arrived in order: off reads {off:.4g}, on {on:.4g}."
    return [Verdict("ok", finding), *_timing(shift, lit, share), *_polarity(off, on)]


def _unrelated(levels: NDArray[np.float64]) -> Verdict:
    if np.ptp(levels) == 0:
        finding = f"The detector reads {levels[0]:.4g} whatever the mirrors do."
    else:
        finding = f"The readings ({levels.min():.4g} to {levels.max():.4g}) do not follow the masks."
    advice = (
        "Check that the source is on, the detector is powered and uncapped, and light from the mirrors "
        "reaches it: `spc align` shows the level. With a screen, check that 'monitor' names the modulator."
    )
    return Verdict("failed", finding, advice)


def _timing(shift: int, lit: NDArray[np.bool_], share: NDArray[np.float64]) -> list[Verdict]:
    if shift < 0:
        finding = f"Readings come {-shift} mask(s) early, so the first trigger is being missed."
        return [Verdict("failed", finding, "Check the trigger's voltage and polarity at the detector.")]
    verdicts = []
    advice = "Lengthen 'settle' or 'exposure', or speed up the detector. `spc calibrate` corrects the rest."
    if shift:
        verdicts.append(Verdict("warning", f"Readings come {shift} mask(s) late.", advice))
    fit = np.column_stack([lit[1:], lit[:-1], np.ones(len(lit) - 1)])
    weights = np.linalg.lstsq(fit, share[1:])[0]
    uncertainty = 2 * np.std(share[1:] - fit @ weights) / np.sqrt(len(fit))
    if weights[1] > _CARRY_OVER + 3 * uncertainty:
        carried = weights[1] / (weights[0] + weights[1])
        verdicts.append(
            Verdict("warning", f"{carried:.0%} of a reading is left from the mask before.", advice)
        )
    return verdicts


def _polarity(off: float, on: float) -> list[Verdict]:
    advice = (
        "Move the detector to the side that on mirrors light; on a lock-in, set the phase. For an inverting "
        "amplifier, `spc calibrate` corrects it."
    )
    return [Verdict("warning", "On mirrors read lower than off mirrors.", advice)] if on < off else []


def prove_light(rig: Rig) -> list[Verdict]:
    """Whether the light of parts adds up: at the top of the detector's range, and under fine masks."""
    shape = height, width = rig.info.shape
    strip = (0, width * 7 // 16, height, -(-width // 8))
    boxes = Boxes(shape, np.array([(0, 0, height, width), strip], np.int32), coding="pair")
    masks = Bits.showing(boxes).joined([Bits.showing(pair_probes.of_edges(shape))])
    # Each mask is held until late readings have come. Going there and back again shows any drift.
    order = np.append(np.arange(len(masks)), np.arange(len(masks))[::-1])
    readings = read(rig, masks[order.repeat(_SHIFTS.stop + _SAMPLES)])
    if (readings.flags & SATURATED).any() or min(shape) < 4:
        return []
    there, back = bounded(readings.values).sum(axis=1).reshape(2, len(masks), -1)[..., -_SAMPLES:]
    levels = np.hstack([there, back[::-1]])
    on, off, narrow, rest, *halves = levels.mean(axis=1)
    error = _PROVEN * 2 * np.sqrt(levels.var(axis=1, ddof=1).mean() / (2 * _SAMPLES)) + 1e-9 * abs(on - off)
    coarse, fine = np.reshape(halves, (2, 2)).sum(axis=1) - 2 * off
    is_pinned = not np.ptp(levels[0]) and np.ptp(levels[4:], axis=1).all()
    shortfall = (narrow - off - (on - rest)) * np.sign(narrow - off) - error
    if shortfall > abs(narrow - off) * (_PINNED_SHORTFALL if is_pinned else _CLIPPED_SHORTFALL):
        finding = "The detector clips without flagging it: the last mirrors add next to nothing to all-on."
        return [
            Verdict("failed", finding, "Lower the gain or the light, and give the detector its 'full_scale'.")
        ]
    if not error < abs(coarse - fine) < abs(coarse) > abs(fine):
        bound = f" (under {2 * error / abs(coarse):.1%})" if 20 < abs(coarse) / error < 2000 else ""
        return [Verdict("ok", f"Fine masks lose no light that can be measured{bound}.")]
    loss = (coarse - fine) / coarse
    finding = f"Fine masks lose light: a checkerboard passes {loss:.1%} less than coarse ones."
    return [Verdict("warning", finding, ON_EDGE_LOSS) if loss > HARMFUL_EDGE_LOSS else Verdict("ok", finding)]
