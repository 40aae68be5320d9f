"""How good a picture is, from random masks that it was made without.

A picture's own `error` rests on a model of the detail that was never read, and can be several dB out. Random
masks weigh every error alike, so what they read beyond the picture and the noise is its squared error.
"""

import numpy as np

from spc._support import seeded
from spc.core.patterns import HadamardRows
from spc.operators.hadamard import next_power_of_two
from spc.plans.multilevel import Floats
from spc.plans.survey import Survey

_FEWEST, _MOST, _PIXELS_EACH = 64, 256, 128
"""They give a standard error of 0.8 to 0.4 dB."""
_MODEL_ERROR = 2.0  # dB, on average


def for_survey(survey: Survey, room: int) -> HadamardRows:
    shape, seed = survey.levels.shape, seeded.stream(survey.levels.seed, 1)
    count = min(int(np.clip(shape[0] * shape[1] // _PIXELS_EACH, _FEWEST, _MOST)), room // 4)
    rows = 1 + seeded.permutation(seed + 1, next_power_of_two(shape[0] * shape[1]) - 1)[:count]
    return HadamardRows(shape, "scrambled", seed, rows.astype(np.uint32), coding=survey.coding)


def estimated_psnr(survey: Survey, witnesses: HadamardRows, values: Floats) -> float:
    """The posterior mean, with `result.psnr` as the prior, which decides where noise drowns the witnesses."""
    from spc.decoders.imaging import general

    if not len(survey):
        return 0.0
    result = general.decode(survey.measurements())
    modelled, picture = result.psnr or 0.0, result.image
    if len(values) < 2 or not picture.any():
        return modelled
    residuals = (values - witnesses.product().forward(picture[None])[0]) * (2 / witnesses.per_pattern)
    candidates = modelled + np.linspace(-40, 40, 801)
    peak = max(picture.max(), 0) - min(picture.min(), 0)
    variances = picture.size * peak**2 * 10 ** (-candidates / 10) + survey.noise
    logs = -(len(values) - 1) / 2 * (np.log(variances) + residuals.var(ddof=1) / variances)
    logs -= np.abs(candidates - modelled) / _MODEL_ERROR
    return float(np.average(candidates, weights=np.exp(logs - logs.max())))
