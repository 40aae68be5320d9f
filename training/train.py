"""python -m training.train denoising|decoding PHOTOS OUT.onnx BATCHES [START.onnx [SEED]]

The same command again goes on from the checkpoint beside OUT.onnx.
"""

import copy
import random
import sys
import time
from pathlib import Path

import numpy as np
import torch

from training import lessons, network
from training.muon import Muon
from training.scenes import Scenes

_RATES = {"denoising": 3e-3, "decoding": 3e-4}
_SAVE_EVERY = 25


class Training:
    """The network, its running average, which is what is kept, and the two optimisers."""

    def __init__(self, net):
        self.net = net.to(memory_format=torch.channels_last)
        self.average, self.batch = copy.deepcopy(net), torch.zeros((), dtype=int)
        named = dict(net.named_parameters())
        inner = [name for name, p in named.items() if p.ndim == 4 and not name.startswith("leave")]
        self._muon = Muon([named.pop(name) for name in inner])
        self._adam = torch.optim.AdamW(named.values(), betas=(0.9, 0.98))
        # A step of nothing makes Adam's state, so that a checkpoint has somewhere to go.
        self.step(sum(0 * p.sum() for p in net.parameters()), 0.0)

    def step(self, loss, rate):
        self.net.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.net.parameters(), 2.0)
        self._adam.param_groups[0]["lr"] = 0.3 * rate
        self._adam.step()
        self._muon.step(rate)
        for mean, latest in zip(self.average.parameters(), self.net.parameters(), strict=True):
            mean.data.lerp_(latest.data, max(0.005, 5 / (int(self.batch) + 5)))

    def _state(self):
        adam = [tensor for state in self._adam.state.values() for tensor in state.values()]
        return [self.batch, *self.net.parameters(), *self.average.parameters(), *self._muon.momenta, *adam]

    def save(self, path):
        partial = path.with_suffix(".partial.npz")
        np.savez(partial, *(tensor.numpy(force=True) for tensor in self._state()))
        partial.replace(path)

    def resume(self, path):
        with np.load(path) as stored:
            for tensor, values in zip(self._state(), stored.values(), strict=True):
                tensor.data.copy_(torch.as_tensor(values))


def main(lesson, photos, out, batches, start=None, seed=0):
    torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
    torch.manual_seed(int(seed))
    training, scenes = Training(network.load(start) if start else network.Denoiser()), Scenes(photos)
    checkpoint, batches, losses = Path(out).with_suffix(".npz"), int(batches), []
    if checkpoint.exists():
        training.resume(checkpoint)
    for batch in range(int(training.batch) + 1, batches + 1):
        # Each batch has its own seed, so a resumed run draws what an unbroken one would.
        random.seed(f"{seed} {batch}")
        torch.manual_seed(random.getrandbits(63))
        rate = _RATES[lesson] * min(1, batch / 20, 0.01 + (1 - batch / batches) / 0.8)
        for loss in getattr(lessons, lesson)(training.net, scenes):
            training.step(loss, rate)
            losses.append(loss.item())
        training.batch += 1
        if batch % _SAVE_EVERY == 0 or batch == batches:
            training.save(checkpoint)
            network.save(training.average, out)
            minutes = time.process_time() / 60
            print(f"batch {batch}, loss {np.mean(losses):.3f}, {minutes:.1f} processor minutes", flush=True)
            losses = []


if __name__ == "__main__":
    main(*sys.argv[1:])
