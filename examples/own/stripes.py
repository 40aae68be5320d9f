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
        for _ in range(self.budget):
            rows, columns = (random.random(length) < 0.5 for length in shape)
            yield rows[:, None] ^ columns  # One bool mask, or a stack of them.
