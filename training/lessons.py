"""What the network is taught. Each lesson yields one loss after another, for ever."""

import math
import random

import numpy as np
import torch

from spc.decoders.imaging.total_variation import TotalVariation
from spc.decoders.network.loop import FINE, ROUGH, restore
from training.scenes import uniform
from training.sensing import FAMILIES

_PIXELS = 128 * 128  # in one batch of the loop


def denoising(net, scenes):
    """Remove white noise."""
    while True:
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

    while True:
        side, lowest, highest = random.choice([(64, 0.04, 0.5), (64, 0.08, 1), (128, 0.008, 0.2)])
        rate = lowest * (highest / lowest) ** random.random()
        x = scenes.draw(_PIXELS // side**2, side)
        sigma = uniform(x, math.log(0.003), math.log(0.3)).exp() * (uniform(x, 0, 1) < 0.5 + rate / 2)
        forward, inverse, key = random.choice(FAMILIES)(side)
        rank = key.flatten().argsort().argsort().view(key.shape) / (rate * key.numel())
        read, held = rank < 1, (rank > 0.3) & (torch.rand(key.shape) < 1 / 8)
        values = forward(x + sigma * torch.randn_like(x))
        fits = [_fit(forward, inverse, values, kept) for kept in (read & ~held, read)]
        pictures = _total_variation(fits[0], x.mean((2, 3), keepdim=True).expand_as(x), rate, sigma)
        # The noise is seldom known exactly.
        told = sigma * uniform(x, -0.15, 0.15).exp()
        for stage, fit in zip((ROUGH, FINE), fits, strict=True):
            pictures = restore(pictures.detach(), stage, rate, told, fit, denoise)
            yield (_errors(pictures, x) + 1e-4).log().mean()


def _errors(pictures, scenes):
    return (pictures - scenes).square().mean((1, 2, 3), keepdim=True)


def _fit(forward, inverse, values, kept):
    return lambda pictures, damping: pictures + inverse((values - forward(pictures)) * kept) / (1 + damping)


def _total_variation(fit, start, rate, sigma):
    """Much the picture that spc's `tv` gives, by ADMM."""
    prior, threshold = TotalVariation(), 0.018 / max(rate, 0.04) ** 0.5
    weight = rate ** (1 / 3) * sigma**3 / (sigma**2 + 3e-4 / rate)
    memory = np.zeros((len(start), prior.memory_size(start.shape[2:])), np.float32)
    thresholds = np.full(len(start), threshold, np.float32)
    pictures, dual = start, 0 * start
    for _ in range(50):
        noisy = pictures + 1.7 * (fit(pictures - dual, weight / threshold) - pictures) + dual
        pictures = torch.from_numpy(prior.shrink(noisy[:, 0].numpy().copy(), thresholds, False, memory))[
            :, None
        ]
        dual = noisy - pictures
    return pictures
