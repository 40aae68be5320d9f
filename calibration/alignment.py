"""What a person aligning a rig looks at: test patterns with their level, and a coarse image to focus on."""

from collections.abc import Callable, Iterator
from itertools import count

import numpy as np
from numpy.typing import NDArray

from spc import scenes
from spc._support.limits import Shape
from spc.acquisition import probes
from spc.core.patterns import Bits
from spc.core.rig import SATURATED, Readings, Rig, read
from spc.live.panel import Panel
from spc.operators import hadamard

Mask = NDArray[np.bool_]


def target(name: str, shape: Shape) -> Mask:
    """White, black, cross, border, checkerboard or f."""
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    from_edge = np.minimum(rows, shape[0] - 1 - rows), np.minimum(columns, shape[1] - 1 - columns)
    line, square = max(min(shape) // 32, 1), max(min(shape) // 8, 1)
    match name:
        case "cross":
            return (from_edge[0] > from_edge[0].max() - line) | (from_edge[1] > from_edge[1].max() - line)
        case "border":
            return np.minimum(*from_edge) < line
        case "checkerboard":
            return (rows // square + columns // square) % 2 == 0
        case "f":
            return scenes.letter_f(shape) > 0
        case _:
            return np.full(shape, {"white": True, "black": False}[name])


def levels(name: str, rig: Rig, hold: Callable[[Mask], Iterator[Readings]] | None = None) -> Iterator[Panel]:
    """Keep a test pattern up and read it without end. `hold` is a way to do so that does not blink."""
    mask = target(name, rig.info.shape)
    patterns, peak = Bits.from_masks(mask[None]), 0.0
    for reading in hold(mask) if hold else (read(rig, patterns, exposure) for exposure in count()):
        level = float(reading.values.flat[np.abs(reading.values).argmax()])
        if reading.flags[0] & SATURATED:
            yield Panel(mask, [f"{name}: SATURATED. Lower the gain or the light."], meter=1, alarm=True)
            continue
        peak = max(peak, level, key=abs)
        full_scale = rig.info.full_scale
        share = f", {abs(level) / full_scale:.0%} of range" if full_scale else ""
        # Against the peak, the bar shows which way a screw must turn however faint the light is.
        yield Panel(mask, [f"{name}: level {level:.4g}, peak {peak:.4g}{share}"], meter=level / (peak or 1))


def sharpness(image: NDArray[np.float64]) -> float:
    """The rms step between neighbouring pixels over the image's rms, which brightness does not change."""
    steps = sum(np.square(np.diff(image, axis=axis)).sum() for axis in (0, 1))
    return float(np.sqrt(steps / (np.square(image).sum() or 1)))


def focus(rig: Rig, side: int) -> Iterator[Panel]:
    """Image the frame in at most `side` x `side` cells without end, a row of Hadamard patterns at a time."""
    probe = probes.lag_probe(rig.info.shape, probes.MAX_LAG_PROBE)
    lag = probes.probed_lag(probe, read(rig, probe).values)
    (down, rows), (across, columns) = (_cells(length, side) for length in rig.info.shape)
    areas = np.outer(np.bincount(rows), np.bincount(columns))
    spectrum, best = np.zeros(areas.shape), 0.0
    for step in count():
        row = step % len(down)
        masks = down[row, rows, None] == across[:, None, columns]
        padded = Bits.from_masks(masks[np.arange(len(masks) + lag) % len(masks)], "pair")
        readings = read(rig, padded, len(probe) + step * padded.exposures)[lag : lag + 2 * len(masks)]
        clipped = bool((readings.flags & SATURATED).any())
        spectrum[row] = padded.values(probes.bounded(readings.values).sum(axis=1))
        image = down.T @ spectrum @ across / areas / areas.size
        if step + 1 < len(down):
            yield Panel(image, [f"focus: first pass, {step + 1} of {len(down)}"], meter=0)
            continue
        figure = sharpness(image)
        best = max(best, figure)
        line = f"focus: sharpness {figure:.3f}, best {best:.3f}{', SATURATED' if clipped else ''}"
        yield Panel(image, [line], meter=figure / (best or 1), alarm=clipped)


def _cells(length: int, side: int) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Along one axis: the Hadamard matrix of its cells, and the cell that each pixel is in."""
    cells = 1 << (min(side, length).bit_length() - 1)
    matrix = hadamard.transform(np.eye(cells))
    coarse_first = np.argsort(hadamard.sign_changes(cells))
    return matrix[coarse_first], np.arange(length) * cells // length
