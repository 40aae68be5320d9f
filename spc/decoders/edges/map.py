"""The paper's decoder: the likeliest step in each visited column alone, held across its strip."""

import numpy as np

from spc.core.measurements import Measurements
from spc.core.result import Result
from spc.decoders.edges import fitting
from spc.decoders.edges.levels import Model, Problem
from spc.decoders.edges.refinements import Fit
from spc.decoders.edges.samples import nearest


def decode(measurements: Measurements, levels: tuple[float, float] | None = None) -> Result:
    """`levels` are (top, bottom), and are estimated when left out."""
    return fitting.decode(measurements, "map", levels, _estimate).result


def _estimate(problem: Problem, model: Model) -> fitting.Estimate:
    height, width = problem.samples.shape
    table = problem.log_likelihoods(model)
    ties = table >= table.max(axis=1, keepdims=True) - 1e-6
    kept = problem.samples.searched()
    column, step = np.divmod(np.flatnonzero(ties[kept]), height + 1)
    counts = np.bincount(column)
    middles = step[np.cumsum(counts) - counts // 2 - 1]
    boundary = middles[nearest(problem.samples.columns[kept], width)]
    cover = np.arange(height, dtype=np.int32)[:, None] < boundary.astype(np.int32)
    return fitting.Estimate(Fit(problem, model), boundary.astype(np.float64), cover)
