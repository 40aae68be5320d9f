"""What the network is taught. Each lesson yields the losses of one batch, and each loss makes a step."""

import math
import random

import numpy as np
import torch

from spc.decoders.imaging.total_variation import TotalVariation
from spc.decoders.network.loop import FINE, ROUGH, restore
from training.scenes import uniform
from training.sensing import FAMILIES

_PIXELS = 128 * 128  # in one batch of the loop
_GOOD_ENOUGH = 2e-5  # a squared error, under which a picture has little more to teach


def denoising(net, scenes):
    """Remove white noise."""
    x = scenes.draw(16, 64)
    level = uniform(x, math.log(0.008), math.log(0.7)).exp()
    usual = level**2 / (1 + (level / 0.04) ** 1.1)  # so that every level counts alike
    yield (_errors(net(x + level * torch.randn_like(x), level), x) / usual + 0.1).log().mean()


def decoding(net, scenes):
    """Decode as spc does: from the TV picture with some readings held out, and from there with them all."""

    def denoise(noisy, level, step):
        turned = torch.rot90(noisy.flip(3) if step % 8 > 3 else noisy, step, (2, 3))
        clean = torch.rot90(net(turned.contiguous(), level), -step, (2, 3))
        return clean.flip(3) if step % 8 > 3 else clean

    side, lowest, highest = random.choice([(64, 0.04, 0.5), (64, 0.08, 1.5), (128, 0.008, 0.25)])
    x, rows = scenes.draw(_PIXELS // side**2, side), random.choice(FAMILIES)(side)
    rate = 1 if rows.scan else min(lowest * (highest / lowest) ** random.random(), 1)
    sigma = uniform(x, math.log(0.003), math.log(0.3)).exp()
    if not rows.scan and rows.gain is None:
        sigma = sigma * (uniform(x, 0, 1) < 0.5 + rate / 2)
    rank = rows.key.flatten().argsort().argsort().view(rows.key.shape) / (rate * rows.key.numel())
    read, held = rank < 1, (rank > 0.3) & (torch.rand(rank.shape) < 1 / 8)
    values, gain = rows.read(x, sigma), 1 if rows.gain is None else rows.gain
    fits = [_fit(rows, values, gain * kept) for kept in (read & ~held, read)]
    pictures = _total_variation(fits[0], x.mean((2, 3), keepdim=True).expand_as(x), rate, sigma)
    # The noise is seldom known exactly.
    told = sigma * uniform(x, -0.15, 0.15).exp()
    for stage, fit in zip((ROUGH, FINE), fits, strict=True):
        pictures = restore(pictures.detach(), stage, rate, told, fit, denoise)
        yield (_errors(pictures, x) + _GOOD_ENOUGH).log().mean()


def _errors(pictures, scenes):
    return (pictures - scenes).square().mean((1, 2, 3), keepdim=True)


def _fit(rows, values, gain):
    """The loop's data step, which is exact as the rows are orthogonal. Unread ones have no `gain`."""

    def fit(pictures, damping):
        misfit = values - gain * rows.forward(pictures)
        return pictures + rows.inverse(misfit * gain / (gain**2 + damping + 1e-9))

    return fit


def _total_variation(fit, start, rate, sigma):
    """Much the picture that spc's `tv` gives, by ADMM."""
    prior, threshold = TotalVariation(), 0.018 / max(rate, 0.04) ** 0.5
    weight = rate ** (1 / 3) * sigma**3 / (sigma**2 + 3e-4 / rate)
    memory = np.zeros((len(start), prior.memory_size(start.shape[2:])), np.float32)
    thresholds = np.full(len(start), threshold, np.float32)
    pictures, dual = start, 0 * start
    for _ in range(50):
        noisy = pictures + 1.7 * (fit(pictures - dual, weight / threshold + 1e-3) - pictures) + dual
        shrunk = prior.shrink(noisy[:, 0].numpy(force=True).copy(), thresholds, False, memory)
        pictures = torch.as_tensor(shrunk)[:, None]
        dual = noisy - pictures
    return pictures
