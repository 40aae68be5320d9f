"""The whole calibration, step by step."""

import time
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration import advice, field, optics, response, steadiness
from calibration.showing import show
from calibration.steps import STEPS
from spc._support import seeded
from spc._support.arguments import expect
from spc.acquisition import pair_probes, probes, references
from spc.core.calibration import MAX_LAG, Calibration, Pace
from spc.core.patterns import Bits, HadamardRows, Patterns
from spc.core.rig import SATURATED, Rig
from spc.errors import InputError, RigError
from spc.operators import hadamard
from spc.operators.borders import NEAREST
from spc.storage.journal import now

_NO_GAMMA = "Use more light, and turn off dynamic contrast: even greys gave no gamma."
_NO_EDGE = "Put one bright and one dark half in view: no knife edge was found, so no blur."
_DARK_SAMPLES = 4096
"""Gives the noise to 1.1 %."""
_EXTRA_SECONDS = 30
_BLOCKED_SAMPLES, _STEADY_SAMPLES, _EDGE_PAIRS = 512, 1024, 32
_FLAT_CELLS, _TARGET_CELLS = 64, 32


def calibrate(
    rig: Rig, stage: Callable[[str], object] | None = None, steps: Collection[str] = tuple(STEPS)
) -> Calibration:
    """Measure a rig with whatever still, lit scene is in view.

    With `stage`, also take the `steps` that need another view. `stage(step)` is called before each and must
    return once the bench is as `STEPS[step]` says; `stage("scene")` follows the last. A mock does all that
    itself: `calibrate(mock, mock.stage)`.
    """
    expect(rig, Rig, "info", "expose")
    if unknown := set(steps) - set(STEPS):
        raise InputError(f"There is no calibration step {min(unknown)!r}; choose from {', '.join(STEPS)}.")
    if stage is None or not steps:
        return _measure(rig, lambda step: False)

    def staged(step: str) -> bool:
        if step in steps:
            stage(step)
        return step in steps

    try:
        return _measure(rig, staged)
    finally:
        stage("scene")


def _measure(rig: Rig, staged: Callable[[str], bool]) -> Calibration:
    found, darkness = _dark(rig, _pace(rig))
    trial = response.trial(rig.info.shape)
    # The card gives the best signal, and the headroom for any scene.
    white = staged("white")
    raw = show(rig, trial.masks).raw
    if (fit := response.fit(trial, raw)) is not None:
        found = _with_edge_loss(_with_response(found, fit, rig.info.full_scale), fit, rig)
        if found.edge_loss:  # The rectangles have edges too, which would pass for a curve.
            fit = response.fit(trial.with_edge_loss(found.edge_loss), raw) or fit
            found = _with_response(found, fit, rig.info.full_scale)
        found = replace(found, dead_channels=steadiness.dead_channels(raw.values))
        found = _with_wander(found, darkness[:, fit.channel], fit.channel, rig)
        if rig.info.grey:
            greys = optics.greys(rig.info.shape)
            found = _with(
                found, "gamma", optics.gamma(greys, _light(found, rig, greys, fit.channel)), _NO_GAMMA
            )
        if white:
            found = _with_flat_field(found, rig)
        if staged("target"):
            found = _with_orientation(found, rig)
        if staged("edge"):
            found = _with(found, "blur", optics.blur(rig, found), _NO_EDGE)
        if staged("blocked"):
            found = _with_contrast(found, fit, rig)
    return _advised(found, *advice.on_response(fit, found), *advice.on_optics(found))


def _advised(found: Calibration, *sentences: str) -> Calibration:
    return replace(found, advice=(*found.advice, *sentences))


def _with(found: Calibration, name: str, measured: tuple[float, float] | None, otherwise: str) -> Calibration:
    """With a figure and its error, or else with advice."""
    if measured is None:
        return _advised(found, otherwise)
    figure: dict[str, Any] = {name: measured[0]}
    return replace(found, uncertainty=found.uncertainty | {name: measured[1]}, **figure)


def _all_off(rig: Rig, count: int) -> NDArray[np.float64]:
    """All-off readings, taken once earlier masks have left the detector."""
    raw = show(rig, probes.all_off(rig.info.shape, 2 * MAX_LAG + count)).raw[2 * MAX_LAG :]
    clipped = raw.flags & SATURATED > 0
    if clipped.mean() > 0.5:
        raise RigError(
            "The detector is at the end of its range with all mirrors off. Lower the gain, shut out room "
            "light, or shift the amplifier's offset into the converter's range."
        )
    return raw.values[np.isfinite(raw.values).all(axis=1)]


def _dark(rig: Rig, pace: Pace) -> tuple[Calibration, NDArray[np.float64]]:
    """What all-off readings tell, and those readings."""
    readings = _all_off(rig, _DARK_SAMPLES)
    # A level that is small against its noise takes more readings to know as well, if the rig is quick.
    level, spread = abs(readings.mean()), readings.std(axis=0).mean()
    if (
        spread / 20 < level < 1.5 * spread
        and (affordable := _EXTRA_SECONDS / max(pace.box, 3e-4)) > _DARK_SAMPLES
    ):
        readings = _all_off(rig, int(min(_DARK_SAMPLES * (1.5 * spread / level) ** 2, affordable)))
    dark, noise, spikes, flicker = steadiness.darkness(readings)
    error = float(noise.mean() / np.sqrt(len(readings)))
    found = Calibration(
        rig.info.name,
        rig.info.shape,
        dark=dark.item() if len(dark) == 1 else tuple(dark.tolist()),
        noise=noise.item() if len(noise) == 1 else tuple(noise.tolist()),
        lag=0,
        created=now(),
        responds=False,
        pace=pace,
        uncertainty={"dark": error, "noise": error / 2**0.5},
        advice=tuple(advice.on_darkness(readings.sum(axis=1))),
        spikes=spikes,
        flicker=flicker,
    )
    return found, readings


def _pace(rig: Rig) -> Pace:
    clock = getattr(rig, "virtual_seconds", time.perf_counter)  # A simulated rig keeps its own time.
    shape, pixels, count = rig.info.shape, rig.info.shape[0] * rig.info.shape[1], 48

    def seconds_each(*stacks: Patterns) -> float:
        start = clock()
        exposures = show(rig, *stacks).exposures
        return (clock() - start) / exposures

    rows = np.arange(count, dtype=np.uint32) % hadamard.next_power_of_two(pixels)
    box, ordered, whole_frame = map(
        seconds_each,
        (
            probes.all_off(shape, 2 * count),
            HadamardRows(shape, "scrambled", 0, rows, coding="pair"),
            Bits.whole_frame(shape, seeded.bit_rows(0, 0, count, pixels), "pair"),
        ),
    )
    alone = seconds_each(*[probes.all_off(shape, 1)] * 16)
    batch = max(alone - box, 0) / (1 - 1 / (2 * count))
    return Pace(batch, *(max(each - batch / (2 * count), 0) for each in (box, ordered, whole_frame)))


def _with_response(found: Calibration, fit: response.Response, full_scale: float | None) -> Calibration:
    announced = None if full_scale is None else float(np.copysign(full_scale, fit.all_on))
    return replace(
        found,
        responds=True,
        lag=fit.lag,
        settling=fit.settling,
        compression=fit.compression,
        power=fit.power,
        coupling=fit.coupling,
        shot=fit.shot,
        all_on=fit.all_on,
        ceiling=announced if fit.ceiling is None else fit.ceiling,
        drift=fit.drift,
        uncertainty=found.uncertainty | fit.uncertainty,
        echo=fit.echo,
        levels=fit.levels,
    )


def _light(found: Calibration, rig: Rig, patterns: Patterns, channel: int) -> NDArray[np.float64]:
    """Of each exposure in one channel; NaN where it clipped."""
    raw = show(rig, patterns, probes.all_off(rig.info.shape, found.lag + 1)).raw
    light = found.correct(np.where(raw.flags[:, None] & SATURATED > 0, np.nan, raw.values))
    return light[: patterns.exposures, channel]


def _with_edge_loss(found: Calibration, fit: response.Response, rig: Rig) -> Calibration:
    """From the sums of coarse and fine pairs in turn. It is 0 unless they prove it."""
    probe = pair_probes.of_edges(rig.info.shape)
    # In the order ABBA, which cancels a drift.
    light = _light(found, rig, probe[np.tile([0, 1, 1, 0], _EDGE_PAIRS // 2 + 1)], fit.channel)
    borders = probe.borders(np.ones((1, *probe.shape)), NEAREST)[0] / (4 * np.prod(probe.shape))
    scale = (-1 if found.inverted else 1) * fit.all_on * (borders[1] - borders[0])
    sums = light.reshape(-1, 4, 2).sum(axis=2)[1:]
    if not scale or not np.isfinite(losses := sums @ [1, -1, -1, 1] / 2 / scale).all():
        return found
    loss, error = float(losses.mean()), float(losses.std() / np.sqrt(len(losses)))
    # A coarse converter errs alike each time.
    is_proven = 4 * error + 2 * max(fit.misfit, 0) + 1e-6 < loss < 1
    return replace(found, edge_loss=loss * is_proven, uncertainty=found.uncertainty | {"edge_loss": error})


def _with_wander(found: Calibration, darkness: NDArray[np.float64], channel: int, rig: Rig) -> Calibration:
    """An amplifier that passes only changes shows nothing of a steady source."""
    if found.coupling:
        return found
    light = _light(found, rig, references.visit(rig.info.shape, MAX_LAG + _STEADY_SAMPLES), channel)
    light, dark = light[-_STEADY_SAMPLES:], darkness - darkness.mean()
    return replace(found, wander=steadiness.wander(light, dark)) if np.isfinite(light).all() else found


def _with_flat_field(found: Calibration, rig: Rig) -> Calibration:
    card = field.photograph(rig, found, _FLAT_CELLS)
    if card is None:
        return _advised(found, "Lower the gain and calibrate again: the white card clips, so no flat field.")
    if (measured := field.flat_field(card)) is None:
        return _advised(found, "Use more light: the white card is lost in noise, so no flat field.")
    return replace(found, flat_field=measured[0], uncertainty=found.uncertainty | {"flat_field": measured[1]})


def _with_orientation(found: Calibration, rig: Rig) -> Calibration:
    target = field.photograph(rig, found, _TARGET_CELLS)
    if orientation := target and field.orientation(target, found.flat):
        return replace(found, orientation=orientation)
    return _advised(found, "Fill about half of the view with the letter F, in focus: it was not recognised.")


def _with_contrast(found: Calibration, fit: response.Response, rig: Rig) -> Calibration:
    readings = _all_off(rig, _BLOCKED_SAMPLES)[:, fit.channel]
    blocked, error = float(readings.mean()), float(readings.std() / np.sqrt(len(readings)))
    found = replace(found, blocked=blocked, uncertainty=found.uncertainty | {"blocked": error})
    # Sorted, as a detector may face the light of the off mirrors.
    leaked, passed = sorted([abs(fit.dark - blocked), abs(fit.dark + fit.all_on - blocked)])
    error = float(np.hypot(error, fit.dark_error)) + 1e-7 * passed
    if leaked < 4 * error or passed < 1.05 * leaked + 4 * error:
        return found
    return replace(
        found,
        contrast=passed / leaked,
        uncertainty=found.uncertainty | {"contrast": passed * error / leaked**2},
    )
