"""A plan of your own: tartans of random rows and columns, each followed by its complement."""

from dataclasses import dataclass

import numpy as np

import spc


@dataclass
class Stripes(spc.plans.Plan):
    budget: int
    seed: int = 0
    exposures_per_measurement = 2

    def run(self, shape):
        random = np.random.default_rng(self.seed)
        height, width = shape
        draws = random.random((self.budget, height + width)) < 0.5
        yield draws[:, :height, None] ^ draws[:, None, height:]  # Bool masks (count, height, width).
