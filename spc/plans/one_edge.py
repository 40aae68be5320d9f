"""Whether a scene is two even regions on either side of one edge, so that Track suits it."""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from spc.core.measurements import Measurements
from spc.core.patterns import Boxes, Patterns, merge
from spc.plans.base import Conditions, Earlier
from spc.plans.multilevel import Floats, rounded
from spc.plans.survey import Survey
from spc.plans.track import Known

# In shares of the contrast, beyond the noise.
_ANY_TILE, _USUAL_TILE, _TEXTURE = 0.04, 0.01, 0.08
_SIGMAS = 4.0
_CLEAR = 40.0
"""In a coarse picture whose contrast is fewer sigmas than this, a photograph may pass for two regions."""
_FEWEST_ALONG, _FEWEST_TILES = 4, 32
_DIMMEST = 0.2
_MOST_SHADED = 0.4
"""Light that has to fall further than this, and was not calibrated, is more likely part of the scene."""
_SPOTS, _MIXED = 6, 3


def direction(survey: Survey, conditions: Conditions) -> Generator[Patterns, Floats, bool | None]:
    """Given the tiles' means: whether the edge runs from top to bottom, or None if there is no such edge."""
    levels = survey.levels
    if min(levels.grid) < _FEWEST_ALONG or levels.tiles < _FEWEST_TILES:
        return None
    picture, sigma = survey.coarse_picture(conditions.level)
    if conditions.flat is not None:
        light = levels.sums(conditions.flat) / levels.sums(np.ones(levels.shape))
        if light.min() < _DIMMEST:
            return None
        picture, sigma = picture / light, sigma / light.min()
    for light in np.ones(levels.grid), _shading(picture):
        if light.min() > _MOST_SHADED * light.max() and (found := _two_regions(picture, light, sigma)):
            return (
                found.vertical
                if (yield from _spots_agree(survey, found, conditions.noise + conditions.hum))
                else None
            )
    return None


def is_contradicted(queries: Measurements, witnesses: Measurements) -> bool:
    """Whether the edge that these boxes show misses the witnesses by more than its own band allows."""
    from spc.decoders.edges import steps

    solid = queries.each(lambda stack: stack.solid)
    edge = steps.decoded(queries[solid]).result
    assert edge.band is not None
    # Between pixels, or blurred, even a well-known edge is wrong in about one pixel of each column.
    allowed = np.ptp(edge.settings["levels"]) ** 2 * np.sum(np.ptp(edge.band, axis=0) / 4 + 1 / 2)
    allowed += 2 * np.mean(witnesses.sigma**2) + (_USUAL_TILE * 2) ** 2 * np.sum(edge.image**2)
    missed = np.mean((witnesses.values - witnesses.predicted(edge.image)) ** 2)
    return bool(missed > allowed * (1 + _SIGMAS * np.sqrt(2 / len(witnesses))))


def recalled(earlier: Earlier, conditions: Conditions) -> tuple[bool, Known]:
    """Whether the edge that was tracked runs from top to bottom, and where it was found."""
    from spc.decoders.edges import steps

    stacks, values = earlier.patterns, np.concatenate(earlier.values)
    read = Measurements(stacks[0].shape, merge(stacks), values[:, None], conditions.flat)
    found = steps.decoded(read[read.each(lambda stack: stack.solid) & np.isfinite(values)])
    edge, samples = found.result, found.fit.problem.samples
    assert edge.boundary is not None and edge.band is not None
    columns = samples.columns[samples.searched()]
    spread = rounded(np.ptp(edge.band, axis=0)[columns] / 4 + 0.01)
    return samples.transposed, Known(columns, edge.boundary[columns], spread)


class _Regions(NamedTuple):
    """A tile's mean is `light * (low + contrast * share)`, and `impurity` is the share's gap to 0 or 1."""

    vertical: bool
    light: Floats
    low: float
    contrast: float
    impurity: Floats
    tolerance: float


def _two_regions(picture: Floats, light: Floats, sigma: float) -> _Regions | None:
    picture, sigma = picture / light, sigma / light.min()
    low, high = (float(np.median(picture[side])) for side in _ends(picture))
    if high - low <= _CLEAR * sigma + 1e-9 * abs(high):
        return None
    shares, sigma = (picture - low) / (high - low), sigma / (high - low)
    tolerance, impurity = _ANY_TILE + _SIGMAS * sigma, np.abs(shares - (shares > 0.5))
    if np.abs(shares - 0.5).max() > 0.5 + tolerance or np.median(impurity) > _USUAL_TILE + 1.5 * sigma:
        return None
    rises = [np.diff(shares, axis=axis) for axis in (0, 1)]
    strengths = [abs(each.mean()) * ((np.sign(each.sum()) * each).min() > -tolerance) for each in rises]
    if not max(strengths):
        return None
    return _Regions(bool(np.argmax(strengths)), light, low, high - low, impurity, tolerance)


def _shading(picture: Floats) -> Floats:
    """The Gaussian beam under which most tiles have one of two levels, by a robust Gauss-Newton fit."""
    from spc.decoders.edges import shading

    tiles, terms = picture.ravel(), shading.beam_terms((len(picture), len(picture.T)))
    levels = np.array([np.median(picture[side]) for side in _ends(picture)])
    beam, light = np.zeros(shading.BEAM_TERMS), np.ones(len(tiles))
    for width in np.geomspace(0.3, _USUAL_TILE, 12) * (np.ptp(picture) or 1):
        dark = tiles / light <= levels.mean()
        weights = 1 / (1 + ((tiles - light * np.where(dark, *levels)) / width) ** 2)
        levels, beam = shading.refit(tiles, terms, dark, levels, beam, weights)
        light = np.exp(terms @ beam).clip(_DIMMEST, 1 / _DIMMEST)
    return light.reshape(picture.shape)


def _ends(picture: Floats) -> list[np.ndarray]:
    """The tiles in the lowest and in the highest quarter of the picture's range."""
    reach = np.ptp(picture) / 4
    return [picture <= picture.min() + reach, picture >= picture.max() - reach]


def _spots_agree(survey: Survey, regions: _Regions, noise: float) -> Generator[Patterns, Floats, bool]:
    """A tile's mean hides its texture, and cannot tell a mixture of two levels from a third.

    So two spots are compared within each of a few pure tiles, and one is read in each of the most mixed.
    """
    shape, size = survey.levels.shape, np.divide(survey.levels.shape, survey.levels.grid)
    scatter, most = _SIGMAS * np.sqrt(2 * noise), _TEXTURE * regions.contrast
    side = int(np.clip(np.ceil(np.sqrt(scatter / most)), 1, max(size.min() // 4, 1)))
    pure = np.argwhere(regions.impurity < regions.tolerance)
    first = (pure[np.linspace(0, len(pure) - 1, _SPOTS).astype(int)] + 0.25) * size
    # Unlike distances, so that no one period of stripes escapes.
    apart = 1 + np.outer(np.linspace(0, 0.25, _SPOTS), size) + np.outer(np.arange(_SPOTS) % 2, [0, 1])
    mixed = np.divmod(
        np.argsort(-regions.impurity.round(2), axis=None, kind="stable")[:_MIXED], len(regions.light.T)
    )
    places = np.vstack([first, first + apart, np.transpose(mixed) * size + 1])
    top, left = places.astype(int).clip(0, np.subtract(shape, side)).T
    values = yield Boxes.at(shape, top, left, side, side)
    if len(values) < len(places):
        return False
    one, other, lone = np.split(values / side**2, [_SPOTS, 2 * _SPOTS])
    scatter /= side**2
    textured = np.abs(one - other) > most + scatter
    above = lone / regions.light[mixed] - regions.low
    between = np.minimum(above, regions.contrast - above) > 2 * most + scatter / 2
    # A spot may lie on the edge.
    return bool(textured.sum() < 2 and not between.all())
