"""Batches of training scenes, with their contrast and gamma varied."""

import numpy as np
import torch

from training.crops import Crops


class Scenes(Crops):
    def draw(self, count, side):
        crops = []
        while len(crops) < count:
            if (crop := self.one(side)) is not None:
                crops.append(crop)
        x = torch.as_tensor(np.stack(crops))[:, None].clamp(0, 1)
        contrast = uniform(x, 0.7, 1.25) * torch.where(uniform(x, 0, 1) < 0.15, -1, 1)
        return (x ** uniform(x, -0.4, 0.4).exp() - 0.5) * contrast + 0.5 + uniform(x, -0.1, 0.1)


def uniform(batch, low, high):
    """One draw for each picture of the batch."""
    return low + (high - low) * torch.rand(len(batch), 1, 1, 1)
