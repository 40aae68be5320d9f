"""How far the scene moved between two runs: their pictures propose a shift, and the readings decide."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.signal import correlate

from spc.core.measurements import Floats, Measurements
from spc.core.patterns.shifted import Displacement, Shifted
from spc.decoders import contest
from spc.operators.shift import Shift

Step = tuple[float, float]

_LEAST_SHARED, _FEWEST_SHARED = 0.5, 64
"""The share of their overlap, and the pixels, that two pictures must still have in common once aligned."""
_SMALLEST = 0.2
"""A shift of fewer pixels blurs a picture no more than undoing it would."""
_STEPS, _FARTHEST = 6, 1.5
"""Of the fit to a fraction of a pixel, which has failed if it strays further than that."""
_CLEAR, _ROUNDING = 2.0, 1e-3
_FLAT_DIRECTION = 0.15
"""Along an edge or stripes, gradients are less than this share of those across, and tell no shift."""


def moved(pictures: Floats, by: Step) -> Floats:
    """Pictures (count, height, width) moved down and right. NaN is what is not known, before and after."""
    shift, known = Shift(pictures.shape[1:], by), np.isfinite(pictures)
    shares = shift.forward(known.astype(float))
    inside = shift.known & (shares > 0.5)
    sums = shift.forward(np.where(known, pictures, 0))
    return np.divide(sums, shares, out=np.full(pictures.shape, np.nan), where=inside)


class View(NamedTuple):
    """A `run`, and its own `picture` with that one's `error`: summed over channels, and NaN where unknown."""

    run: Measurements
    picture: Floats
    error: Floats


def shift_between(first: View, second: View) -> Step | None:
    """How far the scene moved from one run to another; None unless the readings of both bear that out."""
    shared = np.isfinite(first.picture + second.picture)
    if shared.sum() < _FEWEST_SHARED or min(shared.shape) < 2:
        return None
    better, other = sorted((first, second), key=lambda view: -_clarity(view, shared))
    if _clarity(better, shared) < _CLEAR or (by := _fitted(better.picture, other)) is None:
        return None
    back = -by[0], -by[1]
    # The best of so many shifts pays for the choice. And a picture's own errors may resemble a shift, but
    # hardly those of both pictures the same one.
    if (
        _lead(better.picture, by, other).least > np.log(shared.sum())
        and _lead(other.picture, back, better).nats > 0
    ):
        return by if better is first else back
    return None


def _clarity(view: View, shared: NDArray[np.bool_]) -> float:
    """The variance of the picture over that of its error."""
    picture, error = view.picture[shared], view.error[shared]
    return float(picture.var() / (np.mean(error**2 + (_ROUNDING * picture) ** 2) + 1e-300))


def _fitted(picture: Floats, view: View) -> Step | None:
    """The view's own picture gives only the whole pixels, as a coarse one may be off by a fraction."""
    if (whole := _to_the_pixel(picture, view.picture)) is None:
        return None
    by = whole
    for _ in range(_STEPS):
        if (step := _correction(moved(picture[None], by)[0], view.picture, view.run)) is None:
            return None
        by = by[0] + step[0], by[1] + step[1]
    return by if np.hypot(*by) >= _SMALLEST and np.abs(np.subtract(by, whole)).max() <= _FARTHEST else None


def _lead(picture: Floats, by: Step, view: View) -> contest.Lead:
    """That of another run's picture, once moved, over the same where it is, on the view's readings."""
    rivals = np.array([moved(picture[None], by)[0], picture])
    shared = np.isfinite(rivals.sum(axis=0) + view.picture)
    new, old = (_unexplained(view.run, shared, each, view.picture).T for each in rivals)
    return contest.lead(new, old, _ROUNDING * np.nanmax(np.abs(view.picture)))


def _to_the_pixel(earlier: Floats, later: Floats) -> Step | None:
    """The shift with the highest correlation over the pixels that both then know (Padfield)."""
    known = [np.isfinite(each).astype(float) for each in (earlier, later)]
    one, other = (np.nan_to_num(each - np.nanmean(each)) for each in (earlier, later))

    def sums(first: Floats, second: Floats) -> Floats:
        return correlate(second, first, method="fft")

    count = sums(*known).round()
    enough = count >= max(_LEAST_SHARED * np.vdot(*known), _FEWEST_SHARED)
    count = count.clip(1)
    first, second = sums(one, known[1]), sums(known[0], other)
    spreads = (sums(one**2, known[1]) - first**2 / count) * (sums(known[0], other**2) - second**2 / count)
    if not (enough := enough & (spreads > 1e-9 * spreads.max(initial=0))).any():
        return None
    alike = np.where(enough, (sums(one, other) - first * second / count) / np.sqrt(spreads.clip(1e-300)), -1)
    # Of shifts that fit about as well, as along an edge or by a period, the smallest is the likeliest.
    shifts = np.argwhere(1 - alike <= 1.2 * (1 - alike.max()) + 1e-9) - np.subtract(earlier.shape, 1)
    down, right = shifts[np.hypot(*shifts.T).argmin()]
    return float(down), float(right)


def _correction(picture: Floats, own: Floats, run: Measurements) -> Step | None:
    """The Gauss-Newton step that moves a picture towards the run's readings."""
    slopes = np.nan_to_num(np.dstack([np.gradient(picture, axis=axis) for axis in (0, 1)]))
    if (shared := np.isfinite(picture + own)).sum() < _FEWEST_SHARED:
        return None
    gain = np.std(own[shared]) / (np.std(picture[shared]) or 1)
    left, *columns = _unexplained(run, shared, picture, own, -gain * slopes).T
    down, right = np.linalg.lstsq(np.transpose(columns), left, _FLAT_DIRECTION)[0].clip(-1, 1)
    return float(down), float(right)


def _unexplained(
    run: Measurements, shared: NDArray[np.bool_], picture: Floats, own: Floats, changes: Floats | None = None
) -> Floats:
    """The run's summed values at unit norm, less what the `picture` explains at any brightness.

    The run's `own` picture stands in outside the `shared` pixels. Further columns hold the same of what
    each of the `changes` to the picture, shaped (height, width, changes), would add to the values.
    """
    values = run.values.sum(axis=1, keepdims=True) - run.predicted(np.where(shared, 0, np.nan_to_num(own)))
    if changes is not None:
        values = np.column_stack([values, run.predicted(changes * shared[..., None])])
    norms = np.sqrt(run.energy.clip(1e-300))[:, None]
    columns = np.column_stack([run.predicted(np.where(shared, picture, 0)), run.nuisance]) / norms
    return values / norms - columns @ np.linalg.lstsq(columns, values / norms)[0]


def displaced(run: Measurements, by: Step, own: Floats, error: Floats) -> Measurements:
    """The run as readings of the scene before it moved. Its `own` picture accounts for what came into view.

    That picture's `error` there, and what interpolation cannot know of sharp edges, count as noise. Both are
    shaped (channels, height, width), and NaN outside the run's region.
    """
    displacement, seen = Displacement(run.shape, by, run.flat), np.isfinite(own[0])
    lost = np.nan_to_num(moved(moved(own, (-by[0], -by[1])), by) - own)
    wrong = np.where(displacement.known, lost, error) * (1 if run.flat is None else run.flat)
    new = run.sensing.forward(np.where(seen & ~displacement.known, own, 0)).T
    assert run.noise is not None
    return replace(
        run,
        patterns=tuple(Shifted(run.shape, each, displacement, coding=each.coding) for each in run.patterns),
        values=run.values - new,
        noise=np.sqrt(run.noise**2 + np.outer(run.energy, np.mean(wrong[:, seen] ** 2, axis=1))),
    )
