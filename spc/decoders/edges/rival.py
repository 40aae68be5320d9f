"""The evidence for a scene without an edge: any picture whose spectrum falls as a photograph's does.

It is Gaussian, so its marginal likelihood has a closed form and costs far less than a general decoder.
"""

import numpy as np

from spc.decoders.edges import sums
from spc.decoders.edges.fitting import Decoded
from spc.decoders.edges.levels import log_likelihood
from spc.decoders.edges.samples import Floats, Samples

_MODES = 120
_FINE_DETAIL = 0.005
"""The variance of each pixel about the modes, as a share of the squared contrast."""
_PER_PARAMETER = 3.0
"""The Occam factor, in nats, of a parameter that was fitted and not integrated out."""


def log_bayes_factor(edge: Decoded) -> float:
    """For two regions against a photograph, on the same readings."""
    problem, model, samples = edge.fit.problem, edge.fit.model, edge.fit.problem.samples
    variance, kept = problem.variance(model), problem.precision(model, edge.above) > 0
    evidence = edge.fit.evidence - _PER_PARAMETER * (1 + 5 * (edge.fit.beam is not None))
    if not model.contrast:
        evidence = log_likelihood(problem.residual(model, 0.0), variance)
    # A glitch is one to both. Its cost stays with the edge, which may have made it one by being wrong.
    evidence += np.log(variance[~kept]).sum() / 2 + sums.WILD**2 / 4 * np.count_nonzero(~kept)
    deviation = np.sqrt(variance + _FINE_DETAIL * model.contrast**2 * samples.runs.mirrors)[kept, None]
    known = np.column_stack([problem.total, samples.unpaired * (not samples.offset_known)])[kept] / deviation
    table = np.column_stack([_modes(samples), problem.signal])[kept] / deviation
    table -= known @ (np.linalg.pinv(known, 1e-9) @ table)
    gram = table.T @ table
    strengths, directions = np.linalg.eigh(gram[:-1, :-1])
    strengths, seen = strengths.clip(0), gram[-1, :-1] @ directions
    amplitudes = np.logspace(-2, 9, 34)[:, None] / (strengths.max(initial=0) or 1)
    squares = gram[-1, -1] - np.sum(seen**2 * amplitudes / (1 + amplitudes * strengths), axis=1)
    # Noise-free readings have the same floor under both.
    floor = np.mean(problem.noise_terms[kept, :3] @ problem.least_noise[:3] / deviation[:, 0] ** 2)
    scale = np.maximum(squares / len(table), floor)
    costs = squares / scale + len(table) * np.log(scale) + np.log1p(amplitudes * strengths).sum(axis=1)
    return float(evidence + costs.min() / 2 + np.log(deviation).sum())


def _modes(samples: Samples) -> Floats:
    """What each run reads from the coarsest cosine pictures, each scaled by one over its frequency."""
    (height, width), runs = samples.shape, samples.runs
    down, across = np.meshgrid(np.arange(min(height, _MODES)), np.arange(min(width, _MODES)))
    frequency = np.hypot(down / height, across / width).ravel()
    chosen = np.argsort(frequency, kind="stable")[1:_MODES]
    down, across = down.ravel()[chosen], across.ravel()[chosen]
    bands = min(height, 3 * down.max(initial=0) + 1)
    vertical = sums.band_weights(samples, bands) @ _cosines(bands, down.max(initial=0))
    running = np.cumsum(np.pad(_cosines(width, across.max(initial=0)), ((1, 0), (0, 0))), axis=0)
    left = runs.column - runs.width // 2
    horizontal = (running[left + runs.width] - running[left]) / np.maximum(runs.width, 1)[:, None]
    return vertical[:, down] * horizontal[:, across] / frequency[chosen]


def _cosines(length: int, highest: int) -> Floats:
    return np.cos(np.pi * np.outer(np.arange(length) + 0.5, np.arange(highest + 1)) / length)
