"""A false-colour picture, and the spectra of its most unlike pixels."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from numpy.typing import NDArray

from spc.core.result import Result
from spc.files.exporting import cubes
from spc.files.exporting.results import eight_bit
from spc.files.report.plots import data_url

_MOST_SPECTRA, _ENOUGH_BANDS = 6, 64
_FAINTEST = 0.03
"""A pixel is not worth a curve if the earlier ones explain all but this share of the first."""


def has_any(result: Result) -> bool:
    return cubes.is_cube(result) and result.verdict != "empty" and np.isrealobj(result.image)


def figure(result: Result) -> str:
    height, width, channels = result.image.shape
    along = np.array(result.wavelengths or range(channels))
    drawn = Figure((9, 3.8), layout="constrained")
    picture, curves = drawn.subplots(1, 2, width_ratios=(2, 3))
    picture.imshow(
        eight_bit(cubes.false_colour(result))[0], aspect="equal" if 1 / 8 <= height / width <= 8 else "auto"
    )
    spans = (f"{along[third].min():.0f}-{along[third].max():.0f}" for third in cubes.thirds(result))
    picture.set_title("red {}, green {}, blue {}".format(*spans), fontsize="medium")
    picture.set(xlabel="column", ylabel="row")
    for number, (row, column) in enumerate(unlike_pixels(result.image), 1):
        spectrum = result.image[row, column]
        (curve,) = curves.plot(along, spectrum, label=f"{number}: row {row}, column {column}")
        if result.error is not None:
            error = result.error[row, column]
            curves.fill_between(along, spectrum - error, spectrum + error, color=curve.get_color(), alpha=0.2)
        picture.plot(column, row, "o", color=curve.get_color(), markeredgecolor="white")
        outline = [withStroke(linewidth=2, foreground="black")]
        picture.annotate(
            str(number),
            (column, row),
            (4, 4),
            textcoords="offset points",
            color="white",
            path_effects=outline,
        )
    curves.set(
        xlabel="wavelength (nm)" if result.wavelengths else "channel", ylabel="light, with its standard error"
    )
    drawn.legend(loc="outside lower right", ncols=3, frameon=False, fontsize="small")
    return data_url(drawn)


def unlike_pixels(cube: NDArray[np.float64]) -> list[tuple[int, int]]:
    """In turn, the pixel that a mixture of the earlier ones explains least (successive projection)."""
    bands = np.unique(np.linspace(0, cube.shape[2], _ENOUGH_BANDS, endpoint=False).astype(int))
    rest = np.add.reduceat(np.nan_to_num(cube), bands, axis=2).reshape(-1, len(bands))
    least = _FAINTEST**2 * np.vecdot(rest, rest).max()
    pixels: list[tuple[int, int]] = []
    for _ in range(_MOST_SPECTRA):
        best = int(np.vecdot(rest, rest).argmax())
        if (energy := rest[best] @ rest[best]) <= least and pixels:
            break
        pixels.append(divmod(best, cube.shape[1]))
        rest = rest - np.outer(rest @ rest[best], rest[best] / (energy or 1))
    return pixels
