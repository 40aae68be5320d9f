"""Pattern families to train on: an orthonormal transform, its inverse, and an order to read it in."""

import math
from functools import cache

import torch
import torch.nn.functional as F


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
    return *_separable(_walsh(side)), k[:, None] + k


def cosines(side):
    k = torch.arange(float(side))
    matrix = F.normalize(torch.cos(math.pi * k[:, None] * (k + 0.5) / side), dim=1)
    return *_separable(matrix), torch.hypot(k[:, None], k)


def scrambled(side):
    order, key = torch.randperm(side * side), torch.rand(side, side)
    (forward, inverse), back = _separable(_walsh(side)), order.argsort()
    key[0, 0] = -1
    return (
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
    return (
        lambda x: forward(torch.einsum("kp,bphw->bkhw", atoms, F.pixel_unshuffle(x, tile)) * signs),
        lambda c: F.pixel_shuffle(torch.einsum("kp,bkhw->bphw", atoms, inverse(c) * signs), tile),
        key,
    )


FAMILIES = (sequency, sequency, sequency, scrambled, scrambled, scrambled, multilevel, multilevel, cosines)
"""Each as often as it is to be drawn."""
