import numpy as np
import scipy.io

import spc
from spc.decoders.imaging import general
from spc.reconstruction.measuring import assemble


def test_the_car_comes_back_from_two_fifths_of_its_rows(samples):
    car = scipy.io.loadmat(samples / "data/car/Car_boat_roi_201_data.mat")
    patterns = car["vecs"].reshape(-1, 32, 32)
    sequency = np.count_nonzero(np.diff(patterns[:, 0]), axis=1) + np.count_nonzero(
        np.diff(patterns[..., 0]), axis=1
    )
    odds = 1 / (1 + sequency)
    rows = np.random.default_rng(7).choice(1024, 410, replace=False, p=odds / odds.sum())
    image = spc.reconstruct(spc.from_arrays(patterns[rows], car["data"][0, rows], shape=(32, 32)), "l1").image
    assert np.corrcoef(image.ravel(), np.load(samples / "data/car/reference.npy").ravel())[0, 1] > 0.98


def test_the_block_imagers_channels_predict_readings_that_they_were_not_given(samples):
    patterns = scipy.io.loadmat(samples / "data/blocks/phi_0_10_1089.mat")["phi"]
    readings = scipy.io.loadmat(samples / "data/blocks/cameraman_cs_meas_0_10.mat")["cs_meas_0_10"].T[:, ::4]
    image = general.decode(assemble(spc.from_arrays(patterns[9:], readings[9:], shape=(33, 33)))).image
    assert image.shape == (33, 33, readings.shape[1])
    blocks = image.reshape(1089, -1)
    error, error_of_means = (
        np.square(patterns[:9] @ x - readings[:9]).mean() for x in (blocks, 0 * blocks + blocks.mean(0))
    )
    assert error < 0.5 * error_of_means


def test_masks_with_an_unknown_offset_give_the_scene(samples):
    patterns, readings, scene = (
        np.loadtxt(samples / f"inputs/{name}.csv", delimiter=",") for name in ("patterns", "clean", "scene")
    )
    image = general.decode(assemble(spc.from_arrays(patterns, readings, shape=(8, 12)))).image
    assert np.sqrt(np.mean((image - scene) ** 2)) < 0.005
