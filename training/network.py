"""The denoiser, and its ONNX file, from which training starts and the shipped file is made."""

import io

import numpy as np
import onnx
import torch
import torch.nn.functional as F
from onnx import helper, numpy_helper
from torch import nn

_HALF = ".half"


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.a = nn.Conv2d(width, width, 3, padding=1)
        self.b = nn.Conv2d(width, width, 3, padding=1, bias=False)
        nn.init.zeros_(self.b.weight)

    def forward(self, x):
        return x + self.b(F.relu(self.a(x)))


def stage(width, count):
    return nn.Sequential(*(Block(width) for _ in range(count)))


class Denoiser(nn.Module):
    """A U-Net for pictures from about 0 to 1, noise levels of 0.008 to 0.7, and sides that 8 divides."""

    def __init__(self, a=32, b=64, c=96):
        super().__init__()
        self.enter = nn.Conv2d(4 + 2, a, 3, padding=1)
        self.down_a, self.to_b = stage(a, 2), nn.Conv2d(a, b, 2, 2)
        self.down_b, self.to_c = stage(b, 2), nn.Conv2d(b, c, 2, 2)
        self.bottom, self.from_c = stage(c, 3), nn.Conv2d(c, 4 * b, 1)
        self.up_b, self.from_b = stage(b, 2), nn.Conv2d(b, 4 * a, 1)
        self.up_a, self.leave = stage(a, 2), nn.Conv2d(a, 4, 3, padding=1)
        self.leave.weight.data *= 0.1

    def forward(self, noisy, level):
        x = F.pixel_unshuffle((noisy - 0.5) / (0.06 + level**2).sqrt(), 2)
        told = torch.cat([level.log() / 1.5 + 1.7, 3 * level], 1) + 0 * x[:, :2]
        a = self.down_a(self.enter(torch.cat([x, told], 1)))
        b = self.down_b(self.to_b(a))
        b = self.up_b(b + F.pixel_shuffle(self.from_c(self.bottom(self.to_c(b))), 2))
        a = self.up_a(a + F.pixel_shuffle(self.from_b(b), 2))
        return noisy + level * F.pixel_shuffle(self.leave(a), 2)


def save(net, path):
    """Weights are stored in half precision, and widened when the file is opened."""
    free = {0: "count", 2: "height", 3: "width"}
    torch.onnx.export(
        net,
        (torch.zeros(2, 1, 16, 16), torch.ones(2, 1, 1, 1)),
        exported := io.BytesIO(),
        input_names=["noisy", "level"],
        output_names=["clean"],
        dynamic_axes={"noisy": free, "level": {0: "count"}, "clean": free},
        opset_version=17,
        dynamo=False,
    )
    model = onnx.load_from_string(exported.getvalue())
    for weights in model.graph.initializer:
        name = weights.name
        halved = numpy_helper.to_array(weights).astype(np.float16)
        weights.CopyFrom(numpy_helper.from_array(halved, name + _HALF))
        model.graph.node.insert(
            0, helper.make_node("Cast", [name + _HALF], [name], to=onnx.TensorProto.FLOAT)
        )
    onnx.save(model, path)


def load(path):
    net, stored = Denoiser(), onnx.load(path).graph.initializer
    net.load_state_dict({w.name.removesuffix(_HALF): torch.tensor(numpy_helper.to_array(w)) for w in stored})
    return net
