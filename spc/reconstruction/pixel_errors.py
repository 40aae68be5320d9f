"""An `error` for results whose decoder gave none, or could not know it."""

from dataclasses import replace
from functools import partial
from pkgutil import resolve_name

import numpy as np

from spc.core.measurements import Floats, Measurements
from spc.core.result import Known, Result
from spc.decoders.witnessed import Witnessed
from spc.errors import InputError
from spc.reconstruction import METHODS, noise


def with_error(result: Result, method: str, measurements: Measurements) -> Result:
    """The error of any picture is its distance from the best one, together with that one's own error."""
    if result.uncertainty is not None:
        return _with_own_noise(result, measurements)
    # The network would make the quick general decoders slow, and tv is a good enough judge of them.
    best = result if method == "auto" else "tv" if method in ("linear", "correlation", "l1", "tv") else "auto"
    # A copy of the measurements has none of their caches, which could not be pickled.
    return replace(result, uncertainty=partial(_against, best, replace(measurements)))


def with_witnesses(result: Result, measurements: Measurements) -> Result:
    """The same result, with its error scaled to what any witnesses show."""
    if measurements.witnesses is None or result.uncertainty is None:
        return result
    return replace(result, uncertainty=Witnessed(result.uncertainty, result.image, measurements.witnesses))


def _with_own_noise(result: Result, measurements: Measurements) -> Result:
    """An unsmoothed picture holds all the noise. If no reading measured that, its smooth parts show it."""
    is_unsmoothed = not np.any(result.settings.get("weight", 1))
    if not is_unsmoothed or measurements.noise is not None or isinstance(result.uncertainty, Known | None):
        return result
    return replace(result, uncertainty=partial(_at_least_noise, result))


def _at_least_noise(result: Result, image: Floats) -> Floats | None:
    error = result.uncertainty and result.uncertainty(image)
    if error is None or (sigma := noise.of_picture(result.image)) is None:
        return error
    # Texture makes this too high, about as much as it makes the decoder's own estimate too low.
    own = np.sqrt(np.mean(np.maximum(error**2 - (image - result.image) ** 2, 0), axis=(0, 1)))
    return np.maximum(error, np.hypot(np.sqrt(sigma * own), image - result.image))


def _against(best: Result | str, measurements: Measurements, image: Floats) -> Floats | None:
    try:
        reference = resolve_name(METHODS[best])(measurements) if isinstance(best, str) else best
    except InputError:  # too large for the better decoder
        return None
    if (uncertainty := _with_own_noise(reference, measurements).uncertainty) is not None:
        return uncertainty(image)
    if reference.band is None:
        return _against("tv", measurements, image)
    return np.hypot(image - reference.image, _of_edge(reference, reference.band, measurements))


def _of_edge(edge: Result, band: Floats, measurements: Measurements) -> Floats:
    """A pixel within the band may have the value of either side, and each side's level has an error too."""
    axes = (1, 0, 2) if edge.settings.get("vertical") else (0, 1, 2)
    image = np.atleast_3d(edge.image).transpose(axes)
    rows, columns = np.arange(len(image))[:, None], np.arange(image.shape[1])
    first, last = np.array([np.floor(band[0]) - 1, np.ceil(band[1])], int).clip(0, len(image) - 1)
    either = np.abs((image - image[first, columns]) * (image - image[last, columns]))
    top = (rows < band.mean(axis=0))[..., None]
    sides = np.array([side.transpose(axes)[..., 0] for side in (top, ~top)], float)
    responses = measurements.sensing.forward(sides)
    precisions = responses**2 @ measurements.sigma**-2.0
    levels = 1 / np.where(precisions > 0, precisions, np.inf)
    variance = either * ((first < rows) & (rows < last))[..., None] + np.where(top, *levels)
    return np.sqrt(variance).transpose(axes).reshape(edge.image.shape)
