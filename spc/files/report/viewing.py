"""A result as the JSON that templates/viewer.js shows, in reports, in Jupyter and in `spc lab`."""

import base64
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc.core.result import Result
from spc.files.exporting import cubes

Floats = NDArray[np.float64]

_MOST_VALUES = 4_500_000
"""With their errors these take 18 MB of a page. Beyond that, frames, bands or pixels are thinned."""
_FEWEST_PLANES = 16
_ENDS = 22
"""Each plane's lowest and highest value and error, as text, take the room of this many values."""


def described(result: Result, most: int = _MOST_VALUES) -> dict[str, Any]:
    """Layers of at most `most` values in all, each a stack shaped (frames, channels, height, width)."""
    film = result.image[None] if result.frames is None else result.frames
    film = film.reshape(len(film), *np.atleast_3d(result.image).shape)
    frame_step, band_step, pixel_step = _steps(film.shape, most // (1 + np.iscomplexobj(film)))
    frames = np.arange(len(film))[::-frame_step][::-1]
    bands = np.arange(0, film.shape[3], band_step)

    def binned(values: NDArray[Any]) -> NDArray[Any]:
        return np.add.reduceat(values, bands, axis=-1) / np.diff([*bands, values.shape[-1]])

    def thinned(pictures: NDArray[Any]) -> NDArray[Any]:
        return binned(pictures[frames[0] % len(pictures) :: frame_step, ::pixel_step, ::pixel_step])

    values, errors = thinned(film), None
    if result.frame_errors is not None:
        errors = thinned(result.frame_errors.reshape(film.shape))
    elif result.error is not None:
        errors = thinned(np.atleast_3d(result.error)[None])
    layers = {"Picture": (values, errors)}
    if np.iscomplexobj(values):
        layers = {"Amplitude": (np.abs(values), errors), "Phase (rad)": (np.angle(values), None)}
    for name, times in ("Arrival (ns)", result.arrival), ("Lifetime (ns)", result.lifetime):
        if times is not None:
            layers[name] = 1e9 * times[None, ::pixel_step, ::pixel_step, None], None
    axis, along = _channel_axis(result)
    thinning = {
        f"one frame in {frame_step}": frame_step,
        f"means of {band_step} bands": band_step,
        f"one row and column in {pixel_step}": pixel_step,
    }
    return {
        "layers": [
            {"name": name, "values": _stack(each, np.uint16), "errors": _stack(error, np.uint8)}
            for name, (each, error) in layers.items()
        ],
        "frames": frames.tolist(),
        "axis": axis,
        "bands": binned(along).tolist(),
        "rgb": result.image.ndim == 3 and not cubes.is_cube(result),
        "step": pixel_step,
        "pixelSize": result.pixel_size,
        "outlines": [np.nan_to_num(each, nan=-1).round(2).tolist() for each in _outlines(result)],
        "band": [] if result.band is None else [_curve(end, result).round(2).tolist() for end in result.band],
        "thinned": ", ".join(text for text, step in thinning.items() if step > 1),
    }


def _steps(shape: tuple[int, ...], most: int) -> tuple[int, int, int]:
    """Between the frames, bands and pixels that are kept. The longer of the first two is thinned first."""
    lengths, steps = np.array([shape[0], shape[3], shape[1], shape[2]]), np.ones(4, int)
    while (kept := -(-lengths // steps))[:2].prod() * (kept[2:].prod() + _ENDS) > most:
        steps[kept[:2].argmax() if kept[:2].max() > _FEWEST_PLANES else slice(2, 4)] += 1
    return int(steps[0]), int(steps[1]), int(steps[2])


def _channel_axis(result: Result) -> tuple[str, Floats]:
    if result.times:
        return "time (ns)", 1e9 * np.array(result.times)
    if result.wavelengths:
        return "wavelength (nm)", np.array(result.wavelengths)
    return "channel", np.arange(np.atleast_3d(result.image).shape[2], dtype=float)


def _outlines(result: Result) -> tuple[Floats, ...]:
    return result.outlines if result.boundary is None else (_curve(result.boundary, result),)


def _curve(boundary: Floats, result: Result) -> Floats:
    """Points as (row, column). A boundary counts pixels, so it ends half a pixel before a centre."""
    points = np.column_stack([boundary - 0.5, np.arange(len(boundary))])
    return points[np.isfinite(boundary)][:, :: -1 if result.settings.get("vertical") else 1]


def _stack(pictures: Floats | None, kind: type[np.uint8 | np.uint16]) -> dict[str, Any] | None:
    """Each plane in whole steps above its lowest value. The highest code is NaN.

    A byte holds the root of that height, so that small errors keep their digits beside large ones.
    """
    if pictures is None:
        return None
    planes, top, power = np.moveaxis(pictures, 3, 1), np.iinfo(kind).max, 1 + (kind is np.uint8)
    low, high = (np.nan_to_num(end.reduce(planes, (2, 3), keepdims=True)) for end in (np.fmin, np.fmax))
    shares = ((planes - low) / np.where(high > low, high - low, 1)) ** (1 / power)
    codes = np.nan_to_num(np.rint(shares * (top - 1)), nan=top).astype(np.dtype(kind).newbyteorder("<"))
    return {
        "shape": planes.shape,
        "top": top,
        "power": power,
        "low": low.ravel().tolist(),
        "high": high.ravel().tolist(),
        "codes": base64.b64encode(codes.tobytes()).decode(),
    }
