"""A knife edge's spread function and modulation transfer function."""

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.special import ndtr

from spc.core.result import Result
from spc.decoders.edges.scene import PIXEL
from spc.files.report.plots import data_url

_NOISIEST = 0.15
"""The measured transfer function is drawn for as long as its standard error is under this."""


def transfer(edge_spread: NDArray[np.float64], frequency: NDArray[np.float64]) -> NDArray[np.float64]:
    """The MTF at these cycles per pixel, and its standard error: the spectrum of the profile's rises."""
    distance, profile, error = edge_spread
    waves = np.exp(-2j * np.pi * np.outer(frequency, (distance[1:] + distance[:-1]) / 2))
    # Binning and differencing each average over one step.
    waves /= np.sinc(frequency * np.median(np.diff(distance)))[:, None] ** 2
    by_bin = np.diff(np.pad(waves, ((0, 0), (1, 1))), axis=1)
    spectrum = np.abs(waves @ np.diff(profile)), np.sqrt(np.abs(by_bin) ** 2 @ error**2 / 2)
    return np.stack(spectrum) / (profile[-1] - profile[0])


def profile(result: Result) -> str:
    assert result.edge_spread is not None and result.edge_width is not None
    distance, shares, error = result.edge_spread
    width = np.sqrt(result.edge_width**2 + PIXEL)
    figure = Figure((9, 3.2), layout="constrained")
    spread, modulation = figure.subplots(1, 2)
    smooth = np.linspace(distance[0], distance[-1], 200)
    spread.errorbar(distance, shares, error, fmt=".", label="measured")
    spread.plot(smooth, ndtr(smooth / width), label=f"Gaussian of {result.edge_width:.2f} pixels")
    spread.set(
        title="Edge-spread function", xlabel="pixels from the edge", ylabel="share of the brighter level"
    )
    spread.legend(frameon=False, loc="upper left")
    frequency = np.linspace(0, min(0.5, 0.6 / width), 100)
    measured, deviation = transfer(result.edge_spread, frequency)
    shown = np.cumsum(deviation > _NOISIEST) == 0
    modulation.plot(frequency[shown], measured[shown], label="measured, with its standard error")
    modulation.fill_between(frequency, measured - deviation, measured + deviation, where=shown, alpha=0.3)
    if (lost := np.cumsum((measured < 2 * deviation) | ~shown) > 0).any():
        modulation.axvspan(frequency[lost][0], frequency[-1], color="grey", alpha=0.2, label="only noise")
    gaussian = np.exp(-2 * (np.pi * result.edge_width * frequency) ** 2) * np.sinc(frequency)
    modulation.plot(frequency, gaussian, label="that Gaussian, and the pixel")
    modulation.legend(frameon=False, loc="upper right")
    modulation.set(title="MTF", xlabel="cycles per pixel", ylabel="modulation", ylim=(0, 1.1))
    return data_url(figure)
