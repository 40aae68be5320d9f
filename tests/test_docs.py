"""The manual and the examples do what they say."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import typer
from PIL import Image
from scipy.io import loadmat, savemat

import calibration
import drivers
import spc
from spc._support import yaml_files
from spc.cli.app import app
from spc.reconstruction import METHODS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(text):
    return re.findall(r"^ *```(\w*)\n(.*?)^ *```", text, re.DOTALL | re.MULTILINE)


def commands(code):
    return [
        shlex.split(line, comments=True)[1:] for line in code.splitlines() if line.strip().startswith("spc ")
    ]


def in_a_fresh_interpreter(code, names):
    """As `exec`, but no name or import of an earlier piece is there."""
    subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | {"PYTHONPATH": str(ROOT)})


def follow(text, cli, run=exec):
    """Save each block that names its file, and run each command and each piece of Python."""
    names = {}
    for language, code in blocks(text):
        if re.match(r"# \S+\.(yaml|py)\n", code):
            Path(code.splitlines()[0][2:]).write_text(code, "utf-8")
        elif language == "python":
            run(code, names)
        for arguments in commands(code):
            outcome = cli(*arguments)
            assert outcome.code == 0, (arguments, outcome.err)
    return names


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text("utf-8")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_tutorial(cli):
    follow(page("tutorial"), cli, in_a_fresh_interpreter)
    letter = spc.scenes.letter_f((32, 32))
    assert abs(np.load("own.npy") - letter).max() < 0.1
    assert spc.load("run").notes == {"sample": "fruit"}
    assert np.genfromtxt("edge.csv", delimiter=",", names=True)["edge_width"][0] == pytest.approx(2, rel=0.1)
    assert spc.compare(spc.scenes.load("letter.png"), letter).psnr > 35
    assert all(
        Path(name).exists() for name in ["plans.png", "run/report.html", "picture.error.tif", "mine.png"]
    )


def test_api(cli):
    names = follow(page("api"), cli)
    assert (abs(names["estimate"] - names["volume"]) > 1).mean() < 0.05


def test_plans(cli):
    names = follow(page("plans"), cli)
    assert abs(names["result"].image - names["scene"]).mean() < 0.02


def test_edges(cli):
    assert follow(page("edges"), cli)["result"].edge_width == pytest.approx(2, rel=0.1)


def test_films(cli):
    names = follow(page("films"), cli)
    assert abs(names["result"].frames - names["pictures"]).mean() < 0.02


def test_spectra(cli):
    names = follow(page("spectra"), cli)
    assert abs(names["result"].image - names["cube"]).mean() < 0.03


def test_numbers(cli):
    names = follow(page("numbers"), cli)
    letter = names["letter"]
    assert (
        names["known"].blur == pytest.approx(1.2, rel=0.05) and np.std(names["sharp"].image - letter) < 0.08
    )
    assert abs(names["value"] - 0.4) < 3 * names["error"] < 0.02 and np.isnan(
        names["transmission"].image[0, -1]
    )
    assert (
        np.std(names["picture"].image - letter)
        < 0.03
        < np.std(names["baseline"].image - letter)
        < letter.std()
    )
    np.testing.assert_allclose(names["lifetime"], (1 + 1.5 * letter) * 1e-9, rtol=0.1)
    np.testing.assert_allclose(names["phase"], letter, atol=0.05)


def test_own_code(cli):
    names = follow(page("own-code"), cli)
    assert abs(names["result"].image - spc.scenes.letter_f((16, 16))).max() < 0.1


def test_solvers(cli):
    solution = follow(page("solvers"), cli)["solution"]
    assert solution.converged
    assert abs(solution.x[:30] - 1).max() < 0.05


def test_studies(cli):
    follow(page("studies"), cli)
    assert Path("small-results/plot.png").exists()


def test_calibration(cli):
    follow(page("calibration").split("```python")[0], cli)
    assert spc.load("run").calibration.lag == 1


def test_matlab(cli):
    letter = spc.scenes.letter_f((12, 16))
    masks = np.random.default_rng(0).random((12, 16, 250)) < 0.5
    savemat("bench.mat", {"masks": masks, "volts": np.tensordot(letter, masks)})
    follow(page("matlab-labview").split("## LabVIEW")[0], cli)
    assert abs(loadmat("picture.mat")["image"] - letter).max() < 0.05
    data = loadmat("run.mat")
    rows = data["patterns"].reshape(250, -1, order="F")  # MATLAB's patterns(:, :)
    np.testing.assert_allclose(rows @ letter.ravel("F"), data["values"].ravel())


def test_labview(cli):
    before, after = page("matlab-labview").split("## LabVIEW")[1].split("Show the pictures")
    follow(before, cli)
    letter = spc.scenes.letter_f((16, 16))
    files = np.genfromtxt("masks/order.csv", str, delimiter=",", skip_header=1)[:, 1]
    masks = [np.asarray(Image.open(Path("masks", file)))[::48, 128:896:48] for file in files]
    np.savetxt("volts.txt", [[1e-6 * letter[mask].sum() for mask in masks]], "%.9e", "\t", "\r\n")
    follow(after, cli)
    assert np.corrcoef(spc.scenes.load("picture.png").ravel(), letter.ravel())[0, 1] > 0.8


def test_the_glossary_has_the_words_that_are_printed():
    rig = drivers.MockRig(spc.scenes.letter_f((8, 8)), bench={"read_noise": 0.1}, pixel_size="1 um")
    known = calibration.calibrate(rig)
    labels = {*known.summary(), *spc.capture(rig, spc.plans.Raster(4)).summary()}
    table = page("diagnosis").split("## Faults")[1].split("\n## ")[0]
    faults = re.findall(r"`([a-z ]+)`", "".join(re.findall(r"(?m)^\|[^|]*", table)))
    terms = {"".join(each).lower() for each in re.findall(r"\*\*(.+?)\*\*|`(.+?)`", page("glossary"))}
    everyday = {"calibrated", "started", "status"}
    words = {*labels, *faults, *METHODS} - everyday
    assert len(words) > 40 and not {word for word in words if not {word, word[:-1]} & terms}


def test_real_recordings(cli, samples):
    for file in samples.glob("data/*/*.mat"):
        shutil.copy(file, ".")
    section = page("importing").split("### Two real recordings")[1].split("\n## ")[0]
    assert follow(section, cli)["cameraman"].shape == (264, 264)


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_every_command_parses_and_every_link_leads_somewhere(file):
    text = file.read_text("utf-8")
    group = typer.main.get_command(app)
    for name, *arguments in (each for _, code in blocks(text) for each in commands(code)):
        group.commands[name].make_context(name, arguments)
    for path, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)\)", text)):
        target = file.parent / path if path else file
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


@pytest.mark.parametrize("name", ["figure1", "lecture", "calibrate", "real_benches"])
def test_examples_draw_their_figures(name, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name, "figures"])
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert list(tmp_path.glob("figures/*.png"))


@pytest.mark.parametrize("file", sorted(ROOT.glob("examples/studies/*.yaml")), ids=lambda file: file.name)
def test_example_studies_run(file, cli):
    shortened = re.sub(
        r"budgets: \[(\d+).*", r"budgets: \1", re.sub(r"trials: \d+", "trials: 1", file.read_text())
    )
    Path("short.yaml").write_text(shortened.replace("[512, 512]", "[128, 128]"))
    assert cli("study", "short.yaml", "--jobs", 1).code == 0
    assert yaml_files.read(file, spc.studies.Study).trials >= 10
