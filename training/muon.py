"""Muon (Jordan and others, 2024): momentum whose update is orthogonalised by Newton-Schulz steps."""

import math

import torch


class Muon:
    def __init__(self, kernels):
        shapes = dict.fromkeys(k.shape for k in kernels)
        self._groups = [[k for k in kernels if k.shape == shape] for shape in shapes]
        self.momenta = [torch.zeros(len(g), len(g[0]), g[0][0].numel()) for g in self._groups]

    @torch.no_grad()
    def step(self, rate):
        for group, momentum in zip(self._groups, self.momenta, strict=True):
            gradient = torch.stack([kernel.grad for kernel in group]).flatten(2)
            update = gradient.lerp(momentum.lerp_(gradient, 0.05), 0.95)
            tall = update.shape[1] > update.shape[2]
            u = update.mT if tall else update
            u = u / (u.norm(dim=(1, 2), keepdim=True) + 1e-12)
            for _ in range(5):
                gram = u @ u.mT
                u = torch.baddbmm(
                    u, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), u, beta=3.4445
                )
            stride = rate * 0.2 * math.sqrt(max(u.shape[1:]))
            for kernel, change in zip(group, u.mT if tall else u, strict=True):
                kernel.mul_(1 - 0.05 * rate).sub_(change.reshape(kernel.shape), alpha=stride)
