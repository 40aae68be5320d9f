"""python -m training.quantise PHOTOS WEIGHTS.onnx OUT.onnx: the file that ships, which computes in 8 bits."""

import random
import sys
import tempfile
from pathlib import Path

import onnx
import onnxruntime
import torch
from onnxruntime import quantization

from training.scenes import Scenes

_LEVELS = 0.008, 0.015, 0.03, 0.06, 0.15, 0.4
_KINDS = ["Conv", "Relu", "Add"]


class Samples(quantization.CalibrationDataReader):
    """Noisy scenes, which show how large each layer's values get."""

    def __init__(self, photos):
        random.seed(0)
        torch.manual_seed(0)
        scenes = Scenes(photos)
        self._batches = (self._noisy(scenes.draw(16, 64), level) for level in _LEVELS)

    @staticmethod
    def _noisy(x, level):
        levels = torch.full((len(x), 1, 1, 1), level)
        return {"noisy": (x + level * torch.randn_like(x)).numpy(), "level": levels.numpy()}

    def get_next(self):
        return next(self._batches, None)


def main(photos, weights, out):
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = widened = str(Path(folder) / "widened.onnx")
        onnxruntime.InferenceSession(weights, options)
        # The first and last layers, and the sums outside the blocks, carry the picture itself.
        outer = [
            node.name
            for node in onnx.load(widened).graph.node
            if node.name.startswith(("/enter", "/leave", "/Add"))
        ]
        # Weights of 7 bits cannot overflow on processors without VNNI, so all give the same picture.
        quantization.quantize_static(
            widened,
            out,
            Samples(photos),
            op_types_to_quantize=_KINDS,
            nodes_to_exclude=outer,
            per_channel=True,
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            calibrate_method=quantization.CalibrationMethod.Percentile,
            extra_options={"CalibPercentile": 99.9999},
        )
    model = onnx.load(out)
    # The runtime lists operator sets that the graph does not use, and older runtimes refuse them.
    used = [each for each in model.opset_import if not each.domain]
    model.ClearField("opset_import")
    model.opset_import.extend(used)
    onnx.save(model, out)


if __name__ == "__main__":
    main(*sys.argv[1:])
