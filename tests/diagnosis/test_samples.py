"""Sample files with known faults, and other people's real recordings."""

import numpy as np
import pytest
from scipy.io import loadmat

import spc
from tests.diagnosis.cases import diagnose, error, kinds


def sample(shared, name):
    patterns, scene, readings = (
        np.loadtxt(shared / "inputs" / f"{each}.csv", delimiter=",") for each in ("patterns", "scene", name)
    )
    return spc.from_arrays(patterns, readings, scene.shape), scene


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("clean", []),
        ("late", ["lag"]),
        ("inverted", ["inverted"]),
        ("dropout", ["dropout"]),
        ("drift", ["drift"]),
    ],
)
def test_faulty_files_give_the_scene_and_name_the_fault(shared, name, expected):
    recording, scene = sample(shared, name)
    result = spc.reconstruct(recording)
    assert error(result.image, scene) < 0.01
    said = " ".join(result.messages).lower()
    assert [word for word in ("lag", "inverted", "dropout", "drift", "clipping") if word in said] == expected


def test_unrelated_readings_are_refused(shared):
    with pytest.raises(spc.MisfitError):
        spc.reconstruct(sample(shared, "unrelated")[0])


def test_the_car_is_supported_as_it_is(shared):
    car = loadmat(shared / "data/car/Car_boat_roi_201_data.mat")
    result = spc.reconstruct(spc.from_arrays(car["vecs"], car["data"], (32, 32)), "linear")
    np.testing.assert_allclose(result.image.ravel(), car["vecs"] @ car["data"][0] / 1024, atol=1e-6)
    assert result.verdict == "supported" and not result.findings


@pytest.mark.parametrize("lag", [0, 1])
def test_the_block_camera_is_in_step_until_it_is_made_late(shared, lag):
    patterns = loadmat(shared / "data/blocks/phi_0_10_1089.mat")["phi"]
    readings = loadmat(shared / "data/blocks/cameraman_cs_meas_0_10.mat")["cs_meas_0_10"].T
    found = diagnose(spc.from_arrays(patterns, np.roll(readings, lag, axis=0), (33, 33)))
    assert kinds(found) == ({"lag"} if lag else set())
    np.testing.assert_array_equal(found.light[:-1], readings[:-1])
