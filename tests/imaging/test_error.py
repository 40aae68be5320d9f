import json
import pickle

import numpy as np
import pytest
import scipy.io
import tifffile

import spc
from drivers import MockRig
from spc.errors import InputError
from spc.plans import Columns, Hadamard
from tests.imaging.test_decoders import photograph, rms

pytestmark = pytest.mark.filterwarnings("error")

SCENE = photograph((64, 64))


def captured(plan, noise, scene=SCENE, folder=None):
    return spc.capture(MockRig(scene, noise=noise), plan, folder)


def ratio(result, scene=SCENE):
    return rms(result.error, 0 * scene) / rms(result.image, scene)


@pytest.mark.parametrize("method", ["tv", "learned"])
@pytest.mark.parametrize(
    ("plan", "noise"),
    [(Hadamard(800), 0), (Hadamard(600, "sequency"), 0), (Hadamard(4096, "sequency"), 0.1)],
    ids=repr,
)
def test_the_error_has_the_right_size_and_place(method, plan, noise):
    result = spc.reconstruct(captured(plan, noise), method)
    assert 1 / 1.5 < ratio(result) < 1.5
    assert result.psnr == pytest.approx(-20 * np.log10(rms(result.image, SCENE)), abs=4)
    doubtful = result.error > np.quantile(result.error, 0.75)
    assert rms(result.image[doubtful], SCENE[doubtful]) > 1.5 * rms(result.image[~doubtful], SCENE[~doubtful])


@pytest.mark.parametrize("plan", [Hadamard(1000, "natural"), Hadamard(10)], ids=repr)
def test_what_the_patterns_are_blind_to_counts_as_error(plan):
    assert 1 / 2 < ratio(spc.reconstruct(captured(plan, 0.01), "tv")) < 2


@pytest.mark.parametrize("noise", [0, 0.1])
def test_the_error_of_a_whole_basis_decoded_linearly_is_its_noise(noise):
    error = spc.reconstruct(captured(Hadamard(4096), noise), "linear").error
    assert rms(error, 0 * error) == pytest.approx(noise, rel=0.15, abs=1e-9)


def test_a_users_decoder_is_told_where_it_went_wrong():
    wrong = SCENE.copy()
    wrong[10:20, 30:40] += 0.5
    error = spc.reconstruct(captured(Hadamard(1500), 0.01), lambda measurements: wrong).error
    assert error[10:20, 30:40].mean() == pytest.approx(0.5, abs=0.05)
    assert error[30:].mean() < 0.05


@pytest.mark.parametrize("method", ["auto", "boundary", "map"])
def test_the_error_of_an_edge_lies_along_it(method):
    scene = spc.scenes.family("kinked", (128, 128))
    result = spc.reconstruct(captured(Columns(300), 0.15, scene), method)
    assert 1 / 2 < ratio(result, scene) < 2
    assert 0 < result.error[[0, -1]].max() < 0.05 * result.error.max()


@pytest.mark.parametrize("method", ["tv", "linear"])
def test_results_pickle_before_and_after_the_error_is_asked_for(method):
    result = spc.reconstruct(captured(Hadamard(300), 0.02, np.dstack([SCENE, 2 * SCENE])[::2, ::2]), method)
    assert "error" not in vars(result)
    before = pickle.dumps(result)
    assert result.error.shape == (32, 32, 2)
    for stored in (before, pickle.dumps(result)):
        np.testing.assert_array_equal(pickle.loads(stored).error, result.error)


def test_the_error_is_written_with_the_picture_and_the_estimate_printed(cli, tmp_path):
    expected = spc.reconstruct(captured(Hadamard(800), 0.01, folder=tmp_path / "run"), "tv")
    outputs = [word for suffix in ("npy", "tif", "mat") for word in ("-o", tmp_path / f"a.{suffix}")]
    command = "reconstruct", tmp_path / "run", "-m", "tv", *outputs
    assert f"estimated PSNR {expected.psnr:.0f} dB" in cli(*command).out
    assert json.loads((tmp_path / "a.npy.json").read_text())["estimated_psnr"] == pytest.approx(expected.psnr)
    np.testing.assert_allclose(np.load(tmp_path / "a.error.npy"), expected.error)
    np.testing.assert_allclose(tifffile.imread(tmp_path / "a.error.tif"), expected.error, rtol=1e-6)
    np.testing.assert_allclose(scipy.io.loadmat(tmp_path / "a.mat")["error"], expected.error)
    for picture in outputs[1::2]:
        picture.unlink()
    assert cli(*command).code == 0


@pytest.mark.parametrize("suffix", ["npy", "tif"])
def test_the_error_never_replaces_someone_elses_file(suffix, tmp_path):
    (theirs := tmp_path / f"a.error.{suffix}").write_text("theirs")
    with pytest.raises(InputError, match=r"a\.error.* already exists"):
        spc.save_result(spc.reconstruct(captured(Hadamard(100), 0), "tv"), tmp_path / f"a.{suffix}")
    assert list(tmp_path.iterdir()) == [theirs] and theirs.read_text() == "theirs"


def test_few_random_rows_are_not_taken_for_blind_ones():
    scene = spc.scenes.family("disc", (128, 128), 2, levels=(0.2, 0.9))
    rig = MockRig(scene, bench={"read_noise": 1, "white": 1})
    result = spc.reconstruct(spc.capture(rig, spc.plans.Hadamard(512)), "tv")
    assert result.psnr == pytest.approx(spc.compare(result, scene).psnr, abs=4)


def test_the_first_rows_of_an_ordered_basis_do_not_overstate_the_error():
    from skimage import data, transform

    scene = transform.resize(data.camera(), (192, 192))
    assert 1 / 1.5 < ratio(spc.reconstruct(captured(Hadamard("2%", "sequency"), 0, scene), "tv"), scene) < 1.5
