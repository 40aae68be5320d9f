"""python -m training.train denoising|decoding PHOTOS OUT.onnx MINUTES [START.onnx]"""

import copy
import sys
import time

import torch

from training import lessons, network
from training.muon import Muon
from training.scenes import Scenes

_RATES = {"denoising": 3e-3, "decoding": 2e-4}
_REPORT_EVERY = 50


def main(lesson, photos, out, minutes, start=None):
    net = (network.load(start) if start else network.Denoiser()).to(memory_format=torch.channels_last)
    inner = {name: p for name, p in net.named_parameters() if p.ndim == 4 and not name.startswith("leave")}
    muon, average = Muon(list(inner.values())), copy.deepcopy(net)
    adam = torch.optim.AdamW(
        [p for name, p in net.named_parameters() if name not in inner], betas=(0.9, 0.98)
    )
    began, losses = time.monotonic(), []
    for step, loss in enumerate(getattr(lessons, lesson)(net, Scenes(photos)), 1):
        done = (time.monotonic() - began) / (60 * float(minutes))
        rate = _RATES[lesson] * min(1, step / 30, 0.01 + max(1 - done, 0) / 0.8)
        net.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(net.parameters(), 2.0)
        adam.param_groups[0]["lr"] = 0.3 * rate
        adam.step()
        muon.step(rate)
        for mean, latest in zip(average.parameters(), net.parameters(), strict=True):
            mean.data.lerp_(latest.data, max(0.01, 5 / (step + 4)))
        losses.append(loss.item())
        if step % _REPORT_EVERY == 0 or done >= 1:
            mean_loss, busy = sum(losses) / len(losses), time.process_time() / 60
            print(f"{done:.0%}, step {step}, loss {mean_loss:.3f}, {busy:.1f} processor minutes", flush=True)
            network.save(average, out)
            losses = []
        if done >= 1:
            break


if __name__ == "__main__":
    main(*sys.argv[1:])
