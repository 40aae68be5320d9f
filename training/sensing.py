"""Pattern families and benches to train on."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import torch
import torch.nn.functional as F


@dataclass(frozen=True)
class Rows:
    """An orthonormal transform and its inverse, read in order of `key`.

    gain:  the strength with which each row is read, if they differ.
    scan:  the rows are pixels, all are read, and the noise is that of counted photons.
    """

    forward: Callable
    inverse: Callable
    key: torch.Tensor
    gain: torch.Tensor | None = None
    scan: bool = False

    def read(self, scenes, sigma):
        """Every row's value, with noise whose rms is `sigma`."""
        if self.scan:
            light = scenes - scenes.amin((2, 3), keepdim=True) + 0.02
            photon = sigma**2 / light.mean((2, 3), keepdim=True)
            return scenes - light + photon * torch.poisson(light / photon)
        values = self.forward(scenes) * (1 if self.gain is None else self.gain)
        return values + sigma * torch.randn_like(values)


@cache
def _walsh(n):
    """Rows are ordered by their number of sign changes."""
    h = torch.ones(1, 1)
    while len(h) < n:
        h = torch.kron(torch.tensor([[1.0, 1], [1, -1]]), h)
    return h[(h.diff(dim=1) != 0).sum(1).argsort()] / math.sqrt(n)


def _separable(matrix):
    return lambda x: matrix @ x @ matrix.T, lambda c: matrix.T @ c @ matrix


def sequency(side):
    k = torch.arange(side)
    return Rows(*_separable(_walsh(side)), k[:, None] + k)


def cosines(side):
    k = torch.arange(float(side))
    matrix = F.normalize(torch.cos(math.pi * k[:, None] * (k + 0.5) / side), dim=1)
    return Rows(*_separable(matrix), torch.hypot(k[:, None], k))


def scrambled(side):
    order, key = torch.randperm(side * side), torch.rand(side, side)
    (forward, inverse), back = _separable(_walsh(side)), order.argsort()
    key[0, 0] = -1
    return Rows(
        lambda x: forward(x.flatten(2)[..., order].reshape(x.shape)),
        lambda c: inverse(c).flatten(2)[..., back].reshape(c.shape),
        key,
    )


def multilevel(side, tile=8):
    """Each Walsh atom of a tile, mixed across the tiles by scrambled rows: fewer rows for finer atoms."""
    atoms, k = torch.kron(_walsh(tile), _walsh(tile)), torch.arange(float(tile))
    forward, inverse = _separable(_walsh(side // tile))
    fineness = (0.3 + torch.hypot(k[:, None], k) + 0.25 * torch.minimum(k[:, None], k)) ** 2
    key = fineness.view(-1, 1, 1) * (0.1 + torch.rand(tile**2, side // tile, side // tile))
    signs = torch.randint(2, key.shape) * 2.0 - 1
    key[0, 0, 0], signs[0] = -1, 1
    return Rows(
        lambda x: forward(torch.einsum("kp,bphw->bkhw", atoms, F.pixel_unshuffle(x, tile)) * signs),
        lambda c: F.pixel_shuffle(torch.einsum("kp,bkhw->bphw", atoms, inverse(c) * signs), tile),
        key,
    )


def blurred(side):
    """Cosines through a Gaussian blur of 0.6 to 2.2 pixels."""
    rows = cosines(side)
    return replace(rows, gain=torch.exp(-((random.uniform(0.6, 2.2) * math.pi * rows.key / side) ** 2) / 2))


def speckle(side, band=8):
    """Random mixtures of neighbouring frequencies, fewer and fainter as they get finer than the grain."""
    waves, mixing = blurred(side), torch.kron(_walsh(band), _walsh(band))
    signs = torch.randint(2, (side, side)) * 2.0 - 1

    def by_band(c):
        return F.pixel_unshuffle(c, band)

    gain = by_band(waves.gain[None]).mean(0).expand(band**2, -1, -1)
    key = -gain.log() + 2 * torch.rand(gain.shape)
    key[:, 0, 0] = -1
    return Rows(
        lambda x: torch.einsum("kp,bphw->bkhw", mixing, by_band(waves.forward(x) * signs)),
        lambda c: waves.inverse(F.pixel_shuffle(torch.einsum("kp,bkhw->bphw", mixing, c), band) * signs),
        key,
        gain,
    )


def coloured(side):
    """Whitening noise with a spectrum leaves some mixtures of the rows weaker than others."""
    rows = random.choice([sequency, scrambled, multilevel])(side)
    frequency = torch.rand(rows.key.shape) + 1e-3
    return replace(rows, gain=(1 + random.uniform(0.02, 0.3) / frequency) ** -0.5)


def photons(side):
    return Rows(lambda x: x, lambda c: c, torch.rand(side, side), scan=True)


FAMILIES = (
    5 * [sequency] + 5 * [scrambled] + 7 * [multilevel] + [cosines, blurred, speckle, coloured, photons]
)
"""Each as often as it is to be drawn."""
