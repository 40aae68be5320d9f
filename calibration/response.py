"""How readings follow masks: lag, settling, linearity, noise against signal, drift and headroom.

Rectangles made of a few cells are shown in random order. Light adds up over cells whatever the scene is,
so all that does not add up is the rig's doing.
"""

from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares
from scipy.signal import lfilter

from spc._support import seeded
from spc._support.limits import Shape
from spc.acquisition import probes
from spc.core.calibration import MAX_LAG
from spc.core.patterns import Boxes
from spc.core.rig import SATURATED, Readings
from spc.operators.borders import NEAREST

Series = NDArray[np.float64]

_EXPOSURES = 1536
_PROOF = 70
"""The drop in chi-squared that proves an effect. It is high, as noise may grow with the mask's area."""
_RESOLUTION = 1e-7
"""Misfit below this share of the signal is rounding."""

# The places of the model's parameters. The light of each cell follows them.
_SETTLING, _COMPRESSION, _BEND, _COUPLING, _HELD = range(5)
_DARK, _DARK_SLOPE, _DRIFT, _DRIFT_CURVE, _LEFT_OVER, _CELLS = range(5, 11)


@dataclass(frozen=True, eq=False)
class Trial:
    """`masks` in the order shown; `cells[i, j]` is 1 where mask i lights cell j."""

    masks: Boxes
    cells: NDArray[np.float64]

    def with_edge_loss(self, loss: float) -> "Trial":
        """With each cell's share of what is lost on a mask's border, if a checkerboard loses this much."""
        _, firsts, which = np.unique(self.cells, axis=0, return_index=True, return_inverse=True)
        distinct = self.masks[firsts]
        alone = self.cells[firsts] * (self.cells[firsts].sum(axis=1) == 1)[:, None]
        pictures = distinct[alone.argmax(axis=0)].lit()
        borders = distinct.borders(pictures / pictures.sum(axis=(1, 2), keepdims=True), NEAREST)
        return Trial(self.masks, self.cells - loss / 8 * borders.T[which.ravel()])


@dataclass(frozen=True)
class Response:
    """The fit, in the units of the readings. See `spc.Calibration` for the fields that it shares.

    channel:  the one that was fitted.
    dark:     its all-off reading with this scene, within `dark_error`.
    clipped:  the share of the test masks that clipped.
    misfit:   the largest error of the model that noise does not explain, as a share of the signal.
    """

    channel: int
    lag: int
    settling: float
    compression: float
    power: float
    coupling: float
    shot: float
    dark: float
    dark_error: float
    all_on: float
    drift: float
    ceiling: float | None
    clipped: float
    misfit: float
    uncertainty: dict[str, float]
    echo: tuple[float, ...]
    levels: tuple[tuple[float, float, float], ...]


def trial(shape: Shape) -> Trial:
    """Every rectangle of a 3x3 grid, with all-off and all-on several times as often as the others."""
    # Odd sizes keep some signal in a cell even if the scene alternates between -1 and +1.
    cuts = [sorted({0, min(n // 3 | 1, n), min(2 * (n // 3 | 1), n), n}) for n in shape]
    spans = list(product(*(combinations(each, 2) for each in cuts)))
    spans += [((0, 0), (0, 0))] * 6 + [((0, shape[0]), (0, shape[1]))] * 3
    order = seeded.permutation(0, _EXPOSURES + MAX_LAG) % len(spans)
    (top, bottom), (left, right) = np.array(spans)[order].transpose(1, 2, 0)[..., None]
    rows, columns = np.array(list(product(cuts[0][:-1], cuts[1][:-1]))).T
    cells = (top <= rows) & (rows < bottom) & (left <= columns) & (columns < right)
    return Trial(Boxes.at(shape, top, left, bottom - top, right - left), cells.astype(float))


def fit(shown: Trial, readings: Readings) -> Response | None:
    """Fit the channel that responds most, or return None if the masks change nothing."""
    values = probes.bounded(readings.values)
    channel = int(np.argmax(values.std(axis=0)))
    raw = values[:, channel]
    centre, scale = np.median(raw), float(np.ptp(raw))
    series, cells = (raw - centre) / (scale or 1), shown.cells[:_EXPOSURES]
    if not scale or (lag := _lag(cells, series)) is None:
        return None
    window = slice(lag, lag + _EXPOSURES)
    seen, flagged = series[window], readings.flags[window] & SATURATED > 0
    clipped = flagged if flagged.any() else _plateau(cells, seen)
    if np.count_nonzero(~clipped) < _EXPOSURES // 10:
        return None
    model, errors = _simplest_model(cells, seen, ~clipped)
    light, residual = cells @ model[_CELLS:], (seen - _predict(model, cells))[~clipped]
    dark_variance = np.mean(residual[~cells[~clipped].any(axis=1)] ** 2)
    strength = np.abs(_settled(model, cells))[~clipped]
    by_mask = [(light[~clipped][showings][0], residual[showings]) for showings in _by_mask(cells[~clipped])]
    at_ceiling = raw[window][clipped & np.isfinite(readings.values[window]).all(axis=1)]
    return Response(
        channel=channel,
        lag=lag,
        settling=float(model[_SETTLING]),
        compression=float(model[_COMPRESSION] / scale),
        power=float(1 + model[_BEND]),
        coupling=float(model[_COUPLING]),
        shot=float(max(np.sum(residual**2 - dark_variance), 0) / strength.sum() * scale),
        dark=float(centre + model[_DARK] * scale),
        dark_error=float(errors[_DARK] * scale),
        all_on=float(model[_CELLS:].sum() * scale),
        drift=float(model[_DRIFT] * 1000 / _EXPOSURES),
        ceiling=float(max(at_ceiling, key=lambda value: abs(value - centre))) if len(at_ceiling) else None,
        clipped=float(clipped.mean()),
        misfit=float(max(abs(r.mean()) - 5 * residual.std() / np.sqrt(len(r)) for _, r in by_mask)),
        uncertainty={
            "settling": float(errors[_SETTLING]),
            "compression": float(errors[_COMPRESSION] / scale),
            "power": float(errors[_BEND]),
            "coupling": float(errors[_COUPLING]),
            "drift": float(errors[_DRIFT] * 1000 / _EXPOSURES),
        },
        echo=_echo(shown.cells @ model[_CELLS:], series, lag),
        levels=tuple(
            (
                float(x * scale),
                float(centre + (_reading(model, x) + r.mean()) * scale),
                float(r.std() * scale),
            )
            for x, r in sorted(by_mask, key=lambda level: level[0])
        ),
    )


def _lag(cells: NDArray[np.float64], series: Series) -> int | None:
    """The shift at which the masks explain most of what the previous reading does not."""
    gains = []
    for lag in range(MAX_LAG + 1):
        now, before = series[lag + 1 : lag + len(cells)], series[lag : lag + len(cells) - 1]
        blind = np.column_stack([np.ones(len(now)), before])
        without, with_masks = (
            np.mean((now - terms @ np.linalg.lstsq(terms, now)[0]) ** 2) + _RESOLUTION**2
            for terms in (blind, np.hstack([blind, cells[1:]]))
        )
        gains.append(len(now) * (without / with_masks - 1))
    return int(np.argmax(gains)) if max(gains) > _PROOF else None


def _plateau(cells: NDArray[np.float64], seen: Series) -> NDArray[np.bool_]:
    """Clipping that the rig did not flag: a repeated extreme reading that should have gone further."""
    for side in (1, -1):
        extreme = side * seen == np.max(side * seen)
        # A detector that reads exactly 0 in the dark has that as its extreme, and is not clipping.
        if 8 <= extreme.sum() <= 0.9 * len(seen) and cells[extreme].any(axis=1).mean() > 0.9:
            expected = _predict(_simplest_model(cells, seen, ~extreme)[0], cells)
            excess = side * (expected - seen)
            if excess[extreme].max() > 0.01 + 5 * excess[~extreme].std():
                return extreme
    return np.zeros(len(seen), bool)


def _settled(model: Series, cells: NDArray[np.float64]) -> Series:
    time, carry = np.linspace(-0.5, 0.5, len(cells)), model[_SETTLING]
    light = (1 + time * (model[_DRIFT] + time * model[_DRIFT_CURVE])) * (cells @ model[_CELLS:])
    return lfilter([1 - carry], [1, -carry], light, zi=[model[_LEFT_OVER]])[0]


def _reading(model: Series, level: Series) -> Series:
    if model[_BEND]:
        level = level * (np.abs(level / model[_CELLS:].sum()) + _RESOLUTION) ** model[_BEND]
    return model[_DARK] + level / np.maximum(1 + model[_COMPRESSION] * np.abs(level), 0.1)


def _predict(model: Series, cells: NDArray[np.float64]) -> Series:
    readings = _reading(model, _settled(model, cells))
    if rate := model[_COUPLING]:
        readings -= lfilter([rate], [1, rate - 1], readings - model[_DARK], zi=[model[_HELD]])[0]
    return readings + model[_DARK_SLOPE] * np.linspace(-0.5, 0.5, len(cells))


def _simplest_model(
    cells: NDArray[np.float64], seen: Series, used: NDArray[np.bool_]
) -> tuple[Series, Series]:
    """Parameters and their standard errors. Each effect stays 0 unless it is proved."""
    model = np.zeros(_CELLS + cells.shape[1])
    free = list(range(_DARK, len(model)))
    linear = np.linalg.lstsq(np.column_stack([np.ones(len(cells)), cells])[used], seen[used])[0]
    model[_DARK], model[_CELLS:] = linear[0], linear[1:]
    best = _refine(model, free, cells, seen, used)
    # A curve has one law, and a power law needs light of one sign. A strong effect can hide a slight one.
    laws = [[_COMPRESSION], *([[_BEND]] if abs(linear[1:].sum()) > 0.9 * np.abs(linear[1:]).sum() else [])]
    contests = set()
    for rivals in ([[_COUPLING, _HELD]], [[_SETTLING]], laws) * 2:
        if any(effect[0] in free for effect in rivals) or (contest := (rivals[0][0], len(free))) in contests:
            continue
        contests.add(contest)
        trials = [(_refine(_nudged(best[0], each), each + free, cells, seen, used), each) for each in rivals]
        tried, effect = min(trials, key=lambda trial: float(np.sum(trial[0][2] ** 2)))
        # A coarse converter errs alike on every showing of a mask, so those are not separate proofs.
        variance = _variance_of_masks(cells[used], tried[2]) if rivals is laws else tried[2].var()
        gain = np.sum(best[2] ** 2 - tried[2] ** 2) / (variance + _RESOLUTION**2)
        if gain > _PROOF and tried[0][_SETTLING] >= 0 and (_COUPLING not in effect or _loses_level(tried[0])):
            best, free = tried, effect + free
    return best[:2]


def _nudged(model: Series, effect: list[int]) -> Series:
    """At a coupling of 0, the level that the amplifier holds would have no effect to be fitted by."""
    return model + (np.arange(len(model)) == _COUPLING) * (_COUPLING in effect) * 10 / _EXPOSURES


def _loses_level(model: Series) -> bool:
    """Whether a steady level would fade within the trial. Slower coupling looks like drift."""
    return bool(model[_COUPLING] * _EXPOSURES > 1)


def _by_mask(cells: NDArray[np.float64]) -> list[NDArray[np.bool_]]:
    """For each distinct mask, which exposures showed it."""
    codes = cells @ 2.0 ** np.arange(cells.shape[1])
    return [codes == code for code in np.unique(codes)]


def _variance_of_masks(cells: NDArray[np.float64], residual: Series) -> float:
    """The variance of a reading, judged by how far the masks' mean residuals stray; at least their own."""
    squares = [showings.sum() * residual[showings].mean() ** 2 for showings in _by_mask(cells)]
    return max(sum(squares) / max(len(squares) - cells.shape[1] - 2, 1), float(residual.var()))


def _refine(
    start: Series, free: list[int], cells: NDArray[np.float64], seen: Series, used: NDArray[np.bool_]
) -> tuple[Series, Series, Series]:
    """Least squares over the `free` parameters: the model, its standard errors and its residuals."""

    def model_with(values: Series) -> Series:
        model = start.copy()
        model[free] = values
        model[[_SETTLING, _BEND, _COUPLING]] = np.clip(
            model[[_SETTLING, _BEND, _COUPLING]], [-0.999, -0.9, 0], 0.999
        )
        return model

    found = least_squares(lambda v: (_predict(model_with(v), cells) - seen)[used], start[free], max_nfev=60)
    errors = np.zeros(len(start))
    errors[free] = np.linalg.norm(np.linalg.pinv(found.jac) * found.fun, axis=1)
    return model_with(found.x), errors, found.fun


def _echo(light: Series, series: Series, lag: int) -> tuple[float, ...]:
    """The response to one mask over the next exposures, by regression that assumes no shape for it."""
    length = lag + 8
    recent = np.lib.stride_tricks.sliding_window_view(light, length)[:, ::-1]
    weights = np.linalg.lstsq(np.column_stack([recent, np.ones(len(recent))]), series[length - 1 :])[0]
    return tuple(np.round(weights[:-1], 6).tolist())
