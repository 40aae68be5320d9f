"""A calibration at a glance."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from spc.core.calibration import Calibration


def figure(calibration: Calibration) -> Figure:
    """The response to one mask, linearity, noise against signal and, if measured, the flat field."""
    panels = [_echo, _linearity, _noise, _flat][: 3 if calibration.flat is None else 4]
    drawing = Figure(figsize=(3.4 * len(panels), 3.2), layout="constrained")
    drawing.suptitle(f"{calibration.rig}, {calibration.created}", parse_math=False)
    for draw, axes in zip(panels, drawing.subplots(1, len(panels)), strict=True):
        if calibration.responds:
            draw(axes, calibration)
        else:
            axes.set(title="No response to the masks")
    return drawing


def _echo(axes: Axes, calibration: Calibration) -> None:
    axes.bar(range(len(calibration.echo)), calibration.echo)
    axes.set(xlabel="exposures since the mask", ylabel="share of its light")
    axes.set_title(f"Lag {calibration.lag}, carry-over {calibration.settling:.1%}")


def _linearity(axes: Axes, calibration: Calibration) -> None:
    light, reading, _ = np.transpose(calibration.levels)
    dark, largest = reading[np.abs(light).argmin()], np.abs(light).max()
    line = np.linspace(light.min(), light.max())
    axes.plot(light, 100 * (reading - dark - light) / largest, ".", label="measured")
    axes.plot(line, 100 * (line / (1 + calibration.compression * np.abs(line)) - line) / largest, label="fit")
    axes.set(title="Linearity", xlabel="light", ylabel="error, % of the brightest")
    axes.legend()


def _noise(axes: Axes, calibration: Calibration) -> None:
    light, _, noise = np.transpose(calibration.levels)
    line = np.linspace(light.min(), light.max())
    axes.plot(light, noise, ".")
    axes.plot(line, np.sqrt(np.mean(calibration.noise) ** 2 + calibration.shot * np.abs(line)))
    axes.set(title="Noise against signal", xlabel="light", ylabel="standard deviation", ylim=(0, None))


def _flat(axes: Axes, calibration: Calibration) -> None:
    axes.figure.colorbar(axes.imshow(np.ma.masked_equal(np.asarray(calibration.flat), 0)), ax=axes)
    axes.set_title("Flat field")
