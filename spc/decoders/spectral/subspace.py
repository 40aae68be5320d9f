"""The principal components of a table of readings that stand above its noise."""

import numpy as np

from spc.core.measurements import Floats, Measurements

MOST_COMPONENTS = 32
_SKETCH, _POWER_STEPS = MOST_COMPONENTS + 16, 2
_MARGIN = 1.04
"""On the largest singular value of noise: for chance, and for sigmas that are themselves estimates."""
_ROWS_AT_ONCE = 512
_SHORTEST_BLOCK = 4


def detail(measurements: Measurements, rows: Floats) -> tuple[Floats, Floats]:
    """The values over `rows`, less their best fit by the featureless columns; and the amounts of those."""
    plain, table = measurements.featureless / rows[:, None], measurements.values / rows[:, None]
    norms = np.linalg.norm(plain, axis=0).clip(1e-300)
    amounts = np.linalg.pinv(plain / norms, 1e-9) @ table / norms[:, None]
    subtract(table, plain, amounts)
    return table, amounts


def subtract(table: Floats, left: Floats, right: Floats) -> None:
    """`table -= left @ right`, without a second table."""
    for first in range(0, len(table), _ROWS_AT_ONCE):
        table[first : first + _ROWS_AT_ONCE] -= left[first : first + _ROWS_AT_ONCE] @ right


def leading(table: Floats) -> tuple[Floats, Floats]:
    """The largest singular values, and their right vectors as rows (Halko, Martinsson and Tropp)."""
    if table.shape[1] <= 2 * _SKETCH:
        return np.linalg.svd(np.linalg.qr(table, "r"), full_matrices=False)[1:]
    vectors = np.random.default_rng(0).standard_normal((_SKETCH, table.shape[1]))
    for _ in range(1 + _POWER_STEPS):
        span = np.linalg.qr(table @ vectors.T)[0]
        _, strengths, vectors = np.linalg.svd(span.T @ table, full_matrices=False)
    return strengths, vectors


def noise_edge(count: int, channels: int) -> float:
    """No singular value of a table of unit noise is larger (Marchenko and Pastur)."""
    return _MARGIN * (count**0.5 + channels**0.5) + 0.5


def most_components(count: int, channels: int) -> int:
    """More would leave too little of the table to be sure that the rest is noise."""
    return min(MOST_COMPONENTS, channels // 2, count // 4)


def smoothed(spectra: Floats) -> tuple[Floats, Floats]:
    """Rows with unit noise, less that noise as far as they are smooth; and the variance that is left.

    Blocks of cosine coefficients shrink by James and Stein's rule, so a ragged spectrum stays as it is.
    """
    from scipy.fft import dct, idct

    coefficients, first, left = dct(spectra, norm="ortho"), 0, np.zeros(len(spectra))
    while (block := coefficients[:, first : (first := first + max(_SHORTEST_BLOCK, first // 2))]).size:
        size = block.shape[1]
        kept = (1 - (size + (2 * size) ** 0.5) / np.square(block).sum(axis=1).clip(1e-300)).clip(0)
        block *= kept[:, None]
        left += size * kept
    return idct(coefficients, norm="ortho"), left / spectra.shape[1]
