import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

from spc.core.patterns import Bits, Boxes, Grey, HadamardRows
from spc.operators import hadamard
from spc.operators.sensing import Sensing
from spc.operators.walsh import WalshRows

KINDS = ["boxes", "frame", "columns", "flat", "grid", "scrambled", "grey"]


def random_stack(rng, shape, kind, coding):
    height, width = shape
    count = int(rng.integers(1, 20))
    if kind == "boxes":
        sizes = rng.integers(0, 4, (2, count))
        boxes = Boxes.at(shape, rng.integers(0, height, count), rng.integers(0, width, count), *sizes)
        return Boxes(shape, boxes.boxes, coding=coding)
    if kind == "frame":
        return Bits.from_masks(rng.random((count, *shape)) < 0.5, coding)
    if kind == "columns":
        origins = np.stack([np.zeros(count), rng.integers(0, width, count)], axis=1).astype(np.int32)
        bits = np.packbits(rng.random((count, height)) < 0.5, axis=1)
        return Bits(shape, (height, 1), origins, bits, coding=coding)
    if kind == "grey":
        return Grey(shape, rng.normal(size=(count, height * width)))
    rows = rng.integers(0, hadamard.basis(shape, kind, 3).size, count).astype(np.uint32)
    return HadamardRows(shape, kind, 3, rows, coding=coding)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@given(
    shape=st.tuples(st.integers(1, 12), st.integers(1, 12)),
    stacks=st.lists(st.tuples(st.sampled_from(KINDS), st.sampled_from(["mask", "pair"])), min_size=1),
    channels=st.sampled_from([1, 2, 9]),
    shaded=st.booleans(),
)
def test_any_mixture_equals_its_matrix_and_its_transpose(dtype, shape, stacks, channels, shaded):
    rng = np.random.default_rng(0)
    patterns = [random_stack(rng, shape, kind, coding) for kind, coding in stacks]
    flat = rng.random(shape) if shaded else None
    matrix = np.vstack([stack.matrix() for stack in patterns]) * (flat.ravel() if shaded else 1.0)
    images = rng.normal(size=(channels, *shape)).astype(dtype)
    values = rng.normal(size=(channels, len(matrix))).astype(dtype)
    sensing = Sensing(patterns, flat)
    forward, adjoint = sensing.forward(images), sensing.adjoint(values)
    tolerance = 1e3 * np.finfo(dtype).eps
    assert forward.dtype == adjoint.dtype == dtype
    np.testing.assert_allclose(forward, images.reshape(channels, -1) @ matrix.T, atol=tolerance)
    np.testing.assert_allclose(adjoint, (values @ matrix).reshape(images.shape), atol=tolerance)


@pytest.mark.parametrize("size", [1, 2, 4, 8, 64, 128, 256, 512, 1024])
def test_the_fast_transform_is_sylvesters_matrix(size):
    walsh = WalshRows(hadamard.basis((1, size), "flat"), np.arange(size, dtype=np.uint32))
    np.testing.assert_array_equal(walsh.forward(np.eye(size)[:, None]), scipy.linalg.hadamard(size))
