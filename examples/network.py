"""Train a small network through a plan's operator, and have spc judge it like any decoder.

spc dataset pictures -o set.h5 --size 32 --exposures 512 --bench lab --crops 60
python examples/network.py set.h5
"""

import json
import sys

import h5py
import numpy as np
import torch
from torch import nn

import calibration
import drivers
import spc


class Product(torch.autograd.Function):
    """A SciPy operator on each row of a batch. Its gradient is its transpose."""

    @staticmethod
    def forward(context, rows, operator):
        context.operator = operator
        return torch.as_tensor((operator @ rows.detach().cpu().numpy().T).T).to(rows)

    @staticmethod
    def backward(context, gradient):
        return Product.apply(gradient, context.operator.T), None


class Unrolled(nn.Module):
    """Gradient steps on the readings, with a few convolutions between each and the next."""

    def __init__(self, stages=4, width=24):
        super().__init__()
        self.stages = nn.ModuleList(
            nn.Sequential(
                *(nn.Conv2d(1, width, 3, padding=1), nn.ReLU()),
                *(nn.Conv2d(width, width, 3, padding=1), nn.ReLU()),
                nn.Conv2d(width, 1, 3, padding=1),
            )
            for _ in range(stages)
        )

    def forward(self, values, operator, shape):
        def step(pictures):
            # Rows of +-1 that are orthogonal, as Hadamard's are, are fitted by one step of this length.
            residuals = values - Product.apply(pictures.flatten(1), operator)
            return pictures + Product.apply(residuals, operator.T).view_as(pictures) / operator.shape[1]

        pictures = step(torch.zeros(len(values), 1, *shape))
        for stage in self.stages:
            pictures = step(pictures + stage(pictures))
        return pictures[:, 0]


def trained(path, steps):
    """The network, and the plan whose patterns it has learned."""
    with h5py.File(path) as file:
        settings = json.loads(file.attrs["plan"])
        whole = file["valid"][:].all(axis=1)
        values = torch.as_tensor(file["values"][:][whole] / float(file.attrs["gain"]))
        # The plan's own operator knows nothing of the beam, so the network learns the scene as it is lit.
        lit = torch.as_tensor(file["scenes"][:][whole] * file["flat"][:])
    plan = getattr(spc.plans, settings.pop("kind").title())(**settings)
    operator = spc.operator(plan, lit.shape[1:])

    torch.manual_seed(0)
    network = Unrolled()
    optimiser = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps)
    for _ in range(steps):
        batch = torch.randint(len(lit), (8,))
        loss = nn.functional.mse_loss(network(values[batch], operator, lit.shape[1:]), lit[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return network, plan, tuple(lit.shape[1:])


def decoder(network, plan):
    """The network as a decoder: from measurements to a picture."""

    def unrolled(measurements):
        operator, flat = spc.operator(plan, measurements.shape), measurements.flat
        if len(measurements) != operator.shape[0]:
            raise spc.InputError("Some readings were left out, and the network needs them all.")
        with torch.no_grad():
            values = torch.as_tensor(measurements.values.T, dtype=torch.float32)
            lit = network(values, operator, measurements.shape)[0].numpy()
        return lit if flat is None else np.divide(lit, flat, out=np.zeros(lit.shape), where=flat > 0)

    return unrolled


def main(path, steps=600):
    """Each decoder's verdict and PSNR, on a scene that the network has not seen."""
    network, plan, shape = trained(path, int(steps))
    scene = spc.scenes.family("still-life", shape)
    rig = drivers.MockRig(scene, seed=1, bench="lab")
    recording = spc.capture(rig, plan, calibration=calibration.calibrate(rig, rig.stage))
    scores = {}
    for method in "linear", "tv", decoder(network, plan), "learned":
        result = spc.reconstruct(recording, method)
        scores[result.method] = result.verdict, spc.compare(result, scene, rescale=False).psnr
        print("{}: {}, {:.1f} dB".format(result.method, *scores[result.method]))
    return scores


if __name__ == "__main__":
    main(*sys.argv[1:])
