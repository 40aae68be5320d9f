"""Whether a scene is two even regions on either side of one edge, so that Track suits it."""

from collections.abc import Generator

import numpy as np

from spc.core.patterns import Boxes, Patterns
from spc.plans.base import Conditions
from spc.plans.multilevel import Floats
from spc.plans.survey import Survey

# In shares of the contrast, beyond the noise.
_ANY_TILE, _USUAL_TILE, _TEXTURE = 0.04, 0.01, 0.08
_SIGMAS = 4.0
_FEWEST_TILES = 4  # along each side
_DIMMEST = 0.2
_SPOTS = 6


def direction(survey: Survey, conditions: Conditions) -> Generator[Patterns, Floats, bool | None]:
    """Given the tiles' means: whether the edge runs from top to bottom, or None if there is no such edge."""
    levels = survey.levels
    if min(levels.grid) < _FEWEST_TILES:
        return None
    picture, sigma = survey.coarse_picture(conditions.level)
    if conditions.flat is not None:
        light = levels.sums(conditions.flat) / levels.sums(np.ones(levels.shape))
        if light.min() < _DIMMEST:
            return None
        picture, sigma = picture / light, sigma / light.min()
    low, high = (np.median(picture[side]) for side in _ends(picture))
    if high - low <= 3 * _SIGMAS * sigma + 1e-9 * abs(high):
        return None
    shares, sigma = (picture - low) / (high - low), sigma / (high - low)
    tolerance, impurity = _ANY_TILE + _SIGMAS * sigma, np.abs(shares - (shares > 0.5))
    pure = impurity < tolerance
    if np.abs(shares - 0.5).max() > 0.5 + tolerance or np.median(impurity) > _USUAL_TILE + 1.5 * sigma:
        return None
    rises = [np.diff(shares, axis=axis) for axis in (0, 1)]
    strengths = [abs(each.mean()) * ((np.sign(each.sum()) * each).min() > -tolerance) for each in rises]
    if not max(strengths):
        return None
    even = yield from _is_even(survey, np.argwhere(pure), _TEXTURE * (high - low), conditions.noise)
    return bool(np.argmax(strengths)) if even else None


def _ends(picture: Floats) -> list[np.ndarray]:
    """The tiles in the lowest and in the highest quarter of the picture's range."""
    reach = np.ptp(picture) / 4
    return [picture <= picture.min() + reach, picture >= picture.max() - reach]


def _is_even(
    survey: Survey, tiles: np.ndarray, most: float, noise: float
) -> Generator[Patterns, Floats, bool]:
    """The mean of a tile hides its texture, so two spots are compared within each of a few."""
    shape, size = survey.levels.shape, np.divide(survey.levels.shape, survey.levels.grid)
    scatter = _SIGMAS * np.sqrt(2 * noise)
    side = int(np.clip(np.ceil(np.sqrt(scatter / most)), 1, max(size.min() // 4, 1)))
    chosen = tiles[np.linspace(0, len(tiles) - 1, _SPOTS).astype(int)]
    first = (chosen + 0.25) * size
    # Unlike distances, so that no one period of stripes escapes.
    second = (
        first + 1 + np.outer(np.linspace(0, 0.25, _SPOTS), size) + np.outer(np.arange(_SPOTS) % 2, [0, 1])
    )
    top, left = np.vstack([first, second]).astype(int).clip(0, np.subtract(shape, side)).T
    values = yield Boxes.at(shape, top, left, side, side)
    if len(values) < 2 * _SPOTS:
        return False
    # One spot may lie on the edge, where that only grazes a tile.
    return bool(np.count_nonzero(np.abs(values[:_SPOTS] - values[_SPOTS:]) > most * side**2 + scatter) < 2)
