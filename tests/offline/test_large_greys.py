"""Grey masks that are too many for a copy in floats."""

import numpy as np
import pytest
from PIL import Image

import spc
from spc.operators.dense import LargeDense


@pytest.mark.parametrize(
    ("stored", "working", "within"), [("u1", "f4", 1e-6), ("f8", "f4", 5e-5), ("f8", "f8", 1e-14)]
)
@pytest.mark.parametrize("channels", [2, 9])
def test_products_are_those_of_numpy(stored, working, within, channels):
    random = np.random.default_rng(0)
    weights = (255 * random.random((67, 35)) * np.logspace(0, -2, 67)[:, None]).astype(stored)
    weights[5] = 0
    images, values = random.random((channels, 5, 7)), random.random((channels, 67))
    product = LargeDense(weights)
    forward, adjoint = product.forward(images.astype(working)), product.adjoint(values.astype(working))
    assert forward.dtype == adjoint.dtype == working
    np.testing.assert_allclose(forward, images.reshape(channels, -1) @ weights.T, rtol=within)
    np.testing.assert_allclose(adjoint, values @ weights, rtol=within)


@pytest.mark.parametrize(
    ("given", "size"), [("u1", 1), (">u2", 2), ("i2", 4), ("f4", 4), ("i8", 8), ("f8", 8)]
)
def test_greys_are_stored_whole_and_no_wider_than_they_need(imported, tmp_path, given, size):
    masks = (250 * np.random.default_rng(0).random((30, 8, 12))).astype(given)
    np.save(tmp_path / "masks.npy", masks)
    np.save(tmp_path / "light.npy", masks.sum(axis=(1, 2)))
    recording = imported(tmp_path / "light.npy", tmp_path / "masks.npy")
    (block,), exact = recording.blocks, masks.reshape(30, -1).astype(float)
    assert (block.patterns.matrix() == exact).all()
    np.testing.assert_allclose(block.patterns.energy(), (exact**2).sum(axis=1))
    assert (recording.path / "patterns.bin").stat().st_size < size * masks.size + 300


def test_a_deeper_picture_late_in_a_folder_is_not_cut_to_eight_bits(imported, tmp_path, monkeypatch):
    monkeypatch.setattr("spc.files.importing.frames._CHUNK_VALUES", 96)
    random, folder = np.random.default_rng(0), tmp_path / "masks"
    masks = [random.integers(0, top, (8, 12), kind) for top, kind in [(250, "u1")] * 3 + [(60000, "u2")]]
    folder.mkdir()
    for number, mask in enumerate(masks):
        Image.fromarray(mask).save(folder / f"{number}.png")
    np.save(tmp_path / "light.npy", [3.0, 1, 4, 1.5])
    assert (
        imported(tmp_path / "light.npy", folder).blocks[0].patterns.matrix() == np.reshape(masks, (4, -1))
    ).all()


def test_a_recording_does_not_follow_its_array():
    masks = np.random.default_rng(0).random((30, 8, 12))
    recording = spc.from_arrays(masks, masks.sum(axis=(1, 2)))
    masks[:] = 0
    assert recording.blocks[0].patterns.matrix().all()
