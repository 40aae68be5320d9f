"""What the scene model leaves in the readings: glitches, or something in the scene that it has missed."""

import numpy as np
from scipy.ndimage import label, maximum_filter, minimum_filter, uniform_filter

from spc.core.result import MOST_MISFIT
from spc.decoders.edges.laplace import Fitted, Readings
from spc.decoders.edges.misfit import SHADING, glitches, outlier
from spc.decoders.edges.samples import Floats
from spc.decoders.edges.scene import Scene
from spc.decoders.edges.shading import surface, times_terms

_CELLS, _SHUFFLES = 64, 8
_MOTTLED = 0.1
"""The rms share of the contrast beyond which shading is a picture of its own."""
_MOST_UNEXPLAINED = 0.12
"""The corners of a letter leave under half of this."""
_EVIDENT = 6.0
"""The standard errors by which a patch must stand out. Chance gives about four, somewhere in the frame."""


def misfit(readings: Readings, fitted: Fitted) -> float:
    """As `misfit.misfit`: about 1 if the scene is two levels, and over `MOST_MISFIT` if not."""
    measurements, patchy = readings.measurements, readings.noise_terms[:, 2]
    noise = readings.noise_terms @ (fitted.noise * [1, 1, 0, 1]) + fitted.nonlinear
    variance = noise / (1 - fitted.leverage) + SHADING**2 * patchy
    scores = fitted.held_out / np.sqrt(variance)
    extents, unpaired = (
        measurements.each(ask) for ask in (lambda s: s.extents(), lambda s: s.carries_offset)
    )
    scores[glitches(scores, extents, unpaired, measurements.shape)] = 0
    worst = np.abs(_patches(readings, fitted)).max() / _EVIDENT
    ratios = worst, _mottling(fitted.scene) / _MOTTLED, _unexplained(readings, fitted) / _MOST_UNEXPLAINED
    return float(max(min(scores.std(), 1), outlier(scores), MOST_MISFIT * max(ratios)))


def _unexplained(readings: Readings, fitted: Fitted) -> float:
    """The rms error of a pixel, in contrasts, that the fit takes for noise though the noise was measured."""
    if readings.measurements.noise is None:
        return 0.0
    measured = readings.noise_terms[:, 3]
    # Few twins measure the noise only roughly.
    excess = readings.mean_square(fitted.residual, fitted) - 3 * readings.mean_square(
        np.sqrt(measured), fitted
    )
    return float(np.sqrt(excess) / np.ptp(fitted.scene.picture)) if excess > 0 else 0.0


def _mottling(scene: Scene) -> float:
    """How far either level, where it is seen, lies from a slope of light in the beam, in contrasts."""
    step = np.s_[:: len(scene.cover) // _CELLS + 1, :: len(scene.cover.T) // _CELLS + 1]
    cover, worst = scene.cover[step].ravel(), 0.0
    plane = times_terms(np.ones(scene.cover[step].shape), slice(3)).reshape(3, -1).T
    for level, seen in zip(scene.levels, (cover > 0.5, cover <= 0.5), strict=True):
        values = surface(level, scene.curves.shape)[step].ravel()[seen]
        if len(values) > len(cover) / 100:
            left = values - plane[seen] @ np.linalg.lstsq(plane[seen], values)[0]
            worst = max(worst, left.std(), np.abs(left).max() / 2.5)
    contrast = (scene.contrast / scene.light).flat[scene.rim.pixels].sum() / max(len(scene.rim.pixels), 1)
    return worst / max(abs(float(contrast)), 1e-9)


def with_missed_object(readings: Readings, fitted: Fitted) -> Floats | None:
    """The scene's cover with the other level in the patch that stands out most, if one does."""
    scores, cover = _patches(readings, fitted), fitted.scene.cover
    scores = scores * np.sign(fitted.scene.contrast) * (1 - 2 * cover)
    if scores.max() < _EVIDENT:
        return None
    patches = label(scores > 0.6 * scores.max())[0]
    return np.where(patches == patches.flat[scores.argmax()], 1 - cover, cover)


def _patches(readings: Readings, fitted: Fitted) -> Floats:
    """The residuals' back-projection away from the edges, in standard errors, at its most telling size."""
    shape, weighted = readings.measurements.shape, fitted.kept * fitted.residual / fitted.variance
    signs = np.random.default_rng(0).choice([-1, 1], (_SHUFFLES, len(weighted)))
    pictures = readings.sensing.adjoint(np.vstack([weighted, signs * weighted]).astype(np.float32))
    down, across = step = -(-np.array(shape) // _CELLS)
    cells = np.add.reduceat(
        np.add.reduceat(pictures, range(0, shape[0], down), 1), range(0, shape[1], across), 2
    )
    sides, best = fitted.scene.cover[::down, ::across] > 0.5, np.zeros(cells.shape[1:])
    for size in 2, 4, 8:
        seen, *shuffled = uniform_filter(cells.astype(np.float64), (1, size, size), mode="constant")
        chance = np.mean(np.square(shuffled), axis=0)
        chance = np.maximum(chance, uniform_filter(chance, 8 * size, mode="nearest")) + 1e-9 * chance.max()
        clear = maximum_filter(sides, size + 3) == minimum_filter(sides, size + 3)
        scores = clear * seen / np.sqrt(chance + 1e-300)
        best = np.where(np.abs(scores) > np.abs(best), scores, best)
    return best.repeat(step[0], axis=0).repeat(step[1], axis=1)[: shape[0], : shape[1]]
