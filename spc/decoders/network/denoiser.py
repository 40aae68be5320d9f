"""The network, run by ONNX Runtime on pictures of any size."""

import os
from functools import cache
from importlib.resources import files
from itertools import pairwise, product
from typing import Any

import numpy as np
from numba import config
from numpy.typing import NDArray

from spc.decoders.network import own
from spc.errors import SpcError

Singles = NDArray[np.float32]

_STRIDE = 8  # of the network's coarsest level
_TILE = 512
_MARGIN = 64
"""As far as the network reaches."""


class NoRuntime(SpcError):
    """This computer cannot run the network."""


def denoise(pictures: Singles, levels: Singles, turn: int) -> Singles:
    """Remove noise from (count, height, width) pictures, each at its level, seen in one of 8 orientations.

    The network is not quite symmetric, so its errors in different orientations partly cancel.
    A user's own denoiser sees the pictures upright and whole.
    """
    if (denoiser := own.chosen.get()) is not None:
        return denoiser(pictures, levels)
    mirror = slice(None, None, -1 if turn % 8 > 3 else 1)
    turned = np.rot90(pictures[..., mirror], turn, (1, 2))
    count, height, width = turned.shape
    padded = np.pad(turned, ((0, 0), (0, -height % _STRIDE), (0, -width % _STRIDE)), "symmetric")
    clean, together = np.empty_like(padded), max(_TILE**2 // 4 // padded[0].size, 1)
    for first, down, across in product(range(0, count, together), *map(_tiles, padded.shape[1:])):
        some = slice(first, first + together)
        given = {"noisy": padded[some, None, down[0], across[0]], "level": levels[some].reshape(-1, 1, 1, 1)}
        (tile,) = _session(os.getpid()).run(None, {name: np.array(a, "f4") for name, a in given.items()})
        clean[some, down[1], across[1]] = tile[:, 0, down[2], across[2]]
    return np.ascontiguousarray(np.rot90(clean[:, :height, :width], -turn, (1, 2))[..., mirror])


def _tiles(length: int) -> list[tuple[slice, slice, slice]]:
    """For each tile along an axis: what it reads, what it fills, and where that lies within it."""
    count = -(-length // _TILE)
    tiles = []
    for start, stop in pairwise(length // _STRIDE * part // count * _STRIDE for part in range(count + 1)):
        first = max(start - _MARGIN, 0)
        tiles.append((slice(first, stop + _MARGIN), slice(start, stop), slice(start - first, stop - first)))
    return tiles


def runs() -> bool:
    try:
        if own.chosen.get() is None:
            _session(os.getpid())
    except NoRuntime:
        return False
    return True


@cache
def _session(process: int) -> Any:
    """One for each process, because a forked child inherits the session but not its threads."""
    # Unless told otherwise before it loads, the runtime reports its use to its maker.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        import onnxruntime
    except (ImportError, OSError) as error:
        raise NoRuntime(
            f"The network needs onnxruntime, which does not load ({error}). Try 'pip install onnxruntime'; "
            "on Windows it also needs the latest Microsoft Visual C++ Redistributable."
        ) from error
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    weights = (files(__package__) / "denoiser.onnx").read_bytes()
    return onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
