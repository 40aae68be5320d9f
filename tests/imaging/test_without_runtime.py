"""Where onnxruntime will not load, or has no wheel."""

import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from packaging.requirements import Requirement

import drivers
import spc
from spc.decoders.network import denoiser
from spc.live.running import Running

SCENE = spc.scenes.family("still-life", (32, 32))


@pytest.fixture
def broken(tmp_path, monkeypatch):
    (tmp_path / "onnxruntime.py").write_text(
        "raise ImportError('DLL load failed while importing onnxruntime_pybind11_state')"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "onnxruntime", raising=False)
    denoiser._session.cache_clear()


def test_a_picture_is_decoded_with_tv_and_says_what_is_lacking(broken):
    recording = spc.capture(drivers.MockRig(SCENE, 0.01), spc.plans.Hadamard("40%"))
    result = spc.reconstruct(recording)
    assert (result.method, result.verdict) == ("tv", "supported") and spc.compare(result, SCENE).psnr > 24
    assert any("DLL load failed" in note and "Visual C++" in note for note in result.notes)
    with pytest.raises(spc.SpcError, match="needs onnxruntime"):
        spc.reconstruct(recording, "learned")
    assert not Running.suits(SCENE.shape, 1)


def test_a_film_is_decoded_frame_by_frame(broken):
    pictures = np.array([np.roll(SCENE, shift, 1) for shift in range(2)])
    masks = np.random.default_rng(0).random((400, 32, 32)) < 0.5
    readings = np.tensordot(pictures, masks, ((1, 2), (1, 2)))
    result = spc.reconstruct(spc.from_arrays(masks, readings, frames=2))
    alone = spc.reconstruct(spc.from_arrays(masks, readings[1]), "tv")
    np.testing.assert_allclose(result.frames[1], alone.image, atol=1e-4)
    assert any("needs onnxruntime" in note for note in result.notes)


@pytest.mark.parametrize(
    ("python", "system", "machine", "darwin", "wanted"),
    [
        ("3.11", "darwin", "x86_64", 22, True),
        ("3.14", "win32", "AMD64", None, True),
        ("3.14", "darwin", "arm64", 24, True),
        ("3.14", "darwin", "arm64", 22, False),
        ("3.14", "darwin", "x86_64", 24, False),
        ("3.15", "linux", "x86_64", None, False),
    ],
)
def test_it_is_required_only_where_it_has_a_wheel(python, system, machine, darwin, wanted):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))["project"]
    (marker,) = (
        each.marker for each in map(Requirement, project["dependencies"]) if each.name == "onnxruntime"
    )
    computer = {
        "python_version": python,
        "sys_platform": system,
        "platform_machine": machine,
        "platform_version": f"Darwin Kernel Version {darwin}.6.0: root:xnu" if darwin else "10.0.26100",
    }
    assert marker.evaluate(computer) == wanted
