import json
import re

import numpy as np
import pytest
from PIL import Image
from skimage import data, metrics

import drivers
import spc


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_photograph_is_shrunk_and_each_plan_is_scored(cli, tmp_path):
    Image.fromarray(data.camera()[:256]).save("wide.png")
    outcome = cli(
        "simulate", "wide.png", "--size", 64, "-e", "25%", "-p", "sequency", "-p", "raster", "-m", "linear"
    )
    assert outcome.code == 0 and outcome.out.count("512 exposures") == 2
    truth = data.camera()[:256].reshape(32, 8, 64, 8).mean(axis=(1, 3)) / 255
    image = spc.reconstruct(
        spc.capture(drivers.MockRig(truth), spc.plans.Hadamard(256, "sequency")), "linear"
    ).image
    printed = float(re.search(r"PSNR (\S+) dB", outcome.out)[1])
    assert printed == pytest.approx(metrics.peak_signal_noise_ratio(truth, image, data_range=1), abs=0.01)
    figure = (tmp_path / "simulation.png").read_bytes()
    assert "--force" in cli("simulate").err and (tmp_path / "simulation.png").read_bytes() == figure


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["stil-life"], "built-in scenes"),
        (["missing.jpg"], "Cannot read the scene"),
        (["-e", "0.1"], "a share such as 10%"),
        (["-p", "hadamar"], "no plan 'hadamar'"),
        (["--size", "big"], "96x128"),
        (["--size", "99999"], "past the limit"),
        (["--bench", "mine", "--size", "8"], "no preset"),
        (["-o", "out.txt"], ".png"),
    ],
)
def test_mistakes_are_named(cli, arguments, message):
    outcome = cli("simulate", *arguments)
    assert outcome.code == 1 and message in outcome.err


def test_a_mock_run_is_scored_by_reconstruct_and_by_its_report(cli, tmp_path):
    Image.fromarray(data.astronaut()).save("photo.png")
    (tmp_path / "a.yaml").write_text(
        "{rig: {kind: mock, scene: photo.png, shape: [32, 32]}, plan: {kind: hadamard, budget: 40%}}"
    )
    assert cli("capture", "a.yaml", "-o", "run").code == 0
    outcome = cli("reconstruct", "run", "-o", "out.npy", "--truth", "photo.png", "--weight", 0.01)
    truth = (data.astronaut() @ [0.299, 0.587, 0.114]).reshape(32, 16, 32, 16).mean(axis=(1, 3)) / 255
    score = f"PSNR {metrics.peak_signal_noise_ratio(truth, np.load('out.npy'), data_range=1):.2f} dB"
    assert score in outcome.out and "method tv" in outcome.out
    assert json.loads((tmp_path / "out.npy.json").read_text())["settings"]["weight"] == pytest.approx(0.01)
    assert cli("report", "run", "--weight", 0.01).code == 0
    assert score in (tmp_path / "run/report.html").read_text("utf-8")

    assert "Cannot read" in cli("reconstruct", "run", "-o", "new.npy", "--truth", "none.png").err
    assert not (tmp_path / "new.npy").exists()
    (tmp_path / "run/truth.npz").write_bytes(b"torn")
    assert "truth.npz is damaged" in cli("report", "run", "--weight", 0.01, "--force").err
    assert cli("reconstruct", "run", "-o", "new.npy", "--weight", 0.01).code == 0
