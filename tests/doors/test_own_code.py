"""Users' plans, masks and decoders from YAML files, commands and studies."""

import csv
import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import tifffile
from PIL import Image

import spc
from drivers import MockRig
from drivers.mock import noisy_mock

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples/own"
RIG = "rig: {kind: mock, scene: scene.npy}\n"
MINE = """
import numpy as np, spc

class Cased(spc.plans.Plan):
    def __init__(self, budget, N=0, n=0, Table=None):
        self.budget, self.N, self.n, self.Table = budget, N, n, Table
    def run(self, shape):
        yield np.ones((self.budget, *shape), bool)

class Broken(Cased):
    def run(self, shape):
        yield np.ones(shape, bool)
        yield np.load("absent.npy")

def divide(m):
    return 1 / 0
"""


@pytest.fixture
def lab(scene):
    """A folder that is not the working one."""
    Path("lab").mkdir()
    np.save("lab/scene.npy", scene)
    Path("lab/mine.py").write_text(MINE)

    def write(text):
        Path("lab/it.yaml").write_text(text)
        return "lab/it.yaml"

    return write


def errors(folder):
    rows = csv.DictReader(Path(folder, "summary.csv").read_text().splitlines())
    return {(row["strategy"], row["decoder"], int(row["budget"])): row for row in rows}


@pytest.mark.parametrize("file", ["stripes.py", "ridge.py"])
def test_the_examples_are_short(file):
    assert len((EXAMPLES / file).read_text().splitlines()) < 30


def test_the_examples_from_python_and_from_commands(cli):
    scene = spc.scenes.letter_f((16, 16))
    plan = runpy.run_path(str(EXAMPLES / "stripes.py"))["Stripes"](512, seed=1)
    decode = runpy.run_path(str(EXAMPLES / "ridge.py"))["decode"]
    image = spc.reconstruct(spc.capture(MockRig(scene, 0.01), plan), decode).image
    assert abs(image - scene).max() < 0.1
    method = f"{EXAMPLES}/ridge.py:decode"
    assert cli("capture", EXAMPLES / "experiment.yaml", "-o", "run").code == 0
    assert cli("reconstruct", "run", "--method", method, "-o", "out.npy").code == 0
    assert np.load("out.npy") == pytest.approx(image)
    assert json.loads(Path("out.npy.json").read_text())["method"] == method
    assert cli("report", "run", "--method", method).code == 0
    assert cli("export", EXAMPLES / "experiment.yaml", "--shape", "2x2", "-o", "masks").code == 0
    assert len(list(Path("masks/masks").iterdir())) == 1024


def test_the_examples_in_a_study_with_workers(cli):
    shutil.copytree(EXAMPLES, "own")
    study = Path("own/study.yaml")
    study.write_text(study.read_text().replace("trials: 10", "trials: 1").replace(", tv]", "]"))
    command = [sys.executable, "-m", "spc", "study", study, "--jobs", "2"]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | {"PYTHONPATH": str(ROOT)})
    found = errors("study-results")
    assert float(found["hadamard", "ridge:decode", 512]["mse"]) < 0.01
    few, many = (found["stripes", "ridge:decode", budget] for budget in (128, 512))
    assert float(many["mse"]) < float(few["mse"]) / 3 and many["exposures"] == "512"
    assert cli("study", study, "--jobs", 1).code == 0
    Path("own/ridge.py").write_text(Path("own/ridge.py").read_text().replace("damp=1.0", "damp=20.0"))
    assert "other code" in cli("study", study, "--jobs", 1).err


def test_own_arguments_keep_their_case_and_ours_ignore_it(cli, lab):
    file = lab(
        "RIG: {Kind: Mock, SCENE: scene.npy}\n"
        "Plan: {KIND: mine:Cased, budget: 2, N: 1, n: 2, Table: [{A: {B: 1, b: 2}}]}"
    )
    assert cli("capture", file, "-o", "run").code == 0
    described = {"kind": "Cased", "budget": 2, "N": 1, "n": 2, "Table": [{"A": {"B": 1, "b": 2}}]}
    assert spc.load("run").manifest.plan == described
    assert "given twice" in cli("check", lab(RIG + "plan: {kind: raster, budget: 1, Budget: 2}")).err


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ("mine:Absent, budget: 1", "Cannot load mine:Absent"),
        ("mine:Cased, budget: 1, M: 2", "keyword argument 'M'"),
        ("mine:Cased, budget: many", "needs a `budget`"),
        ("mine:divide, m: 1", "ZeroDivisionError"),
        ("spc.plans:Plan", "abstract"),
        ("mine:Broken, budget: 2", 'mine.py", line 13, in run\n    yield np.load("absent.npy")'),
    ],
)
def test_a_fault_in_an_own_plan_is_named(cli, lab, plan, message):
    outcome = cli("capture", lab(RIG + f"plan: {{kind: {plan}}}"), "-o", "run")
    assert outcome.code == 1 and message in outcome.err and "loop.py" not in outcome.err
    assert ("1 readings are kept" in outcome.err) == ("Broken" in plan)


def test_a_fault_in_an_own_decoder_gives_its_line(cli, lab, scene):
    spc.capture(MockRig(scene), spc.plans.Hadamard(64), "run")
    study = lab(
        "{shape: [8, 8], budgets: 8, trials: 1, "
        "strategies: {name: a, plan: {kind: raster}, decoders: mine:divide}}"
    )
    for command in (
        ("reconstruct", "run", "-m", "lab/mine.py:divide", "-o", "out.npy"),
        ("report", "run", "-m", "lab/mine.py:divide"),
        ("study", study),
    ):
        outcome = cli(*command)
        assert outcome.code == 1 and "line 16, in divide\n    return 1 / 0" in outcome.err
    lab(Path(study).read_text().replace("mine:divide", "linear"))
    assert cli("study", study).code == 0  # A study that failed at once leaves its folder usable.


def folder_of_pictures(path, masks):
    Path(path).mkdir()
    for number, mask in enumerate(masks):
        Image.fromarray(np.kron(mask, np.ones((2, 2), bool))).save(f"{path}/mask{number}.png")


@pytest.mark.parametrize(
    ("source", "write"),
    [
        ("m.npy", np.save),
        ("m.csv", lambda path, masks: np.savetxt(path, masks.reshape(96, -1), "%d", ",")),
        ("m.npz:A", lambda path, masks: np.savez(path, A=masks, B=~masks)),
        ("m.mat", lambda path, masks: scipy.io.savemat(path, {"P": np.moveaxis(masks, 0, 2) * 1.0})),
        ("m.tif", lambda path, masks: tifffile.imwrite(path, masks * np.uint8(255))),
        ("m", folder_of_pictures),
    ],
)
def test_given_reads_what_import_reads(cli, lab, masks, source, write):
    write(f"lab/{source.partition(':')[0]}", masks)
    outcome = cli("capture", lab(RIG + f"plan: {{kind: given, masks: '{source}', pairs: true}}"), "-o", "run")
    assert outcome.code == 0, outcome.err
    assert spc.load("run").manifest.plan == spc.plans.Given(masks, pairs=True).describe()


@pytest.mark.parametrize(("row", "column", "cell"), [(0, 0, ""), (0, 5, "on"), (95, 47, "")])
def test_a_spoilt_first_or_last_mask_is_not_skipped_as_a_title(cli, lab, masks, row, column, cell):
    cells = masks.reshape(96, -1).astype(int).astype(str)
    cells[row, column] = cell
    np.savetxt("lab/m.csv", cells, "%s", ",")
    outcome = cli("capture", lab(RIG + "plan: {kind: given, masks: m.csv}"), "-o", "run")
    assert outcome.code == 1 and f"line {row + 1}" in outcome.err


def test_signed_masks_in_a_file_need_pairs(cli, lab, masks):
    np.save("lab/m.npy", 2 * masks - 1)
    assert "`pairs: true`" in cli("capture", lab(RIG + "plan: {kind: given, masks: m.npy}"), "-o", "run").err


def test_given_masks_and_a_function_in_a_study_from_python(lab, masks):
    def least_squares(m):
        return np.linalg.lstsq(m.operator @ np.eye(48), m.values)[0]

    np.save("m.npy", masks)
    strategies = [
        spc.studies.Strategy(name, {"kind": "given", "masks": given, "pairs": True}, [least_squares])
        for name, given in (("file", "m.npy"), ("array", masks))
    ]
    study = spc.studies.Study(strategies, [40, 192], 0, scenes="lab/scene.npy", count="exposures", trials=1)
    for curve in spc.studies.run(study, noisy_mock, "out", jobs=1):
        assert curve.exposures.tolist() == [40, 192] and curve.mse[0] > 0.01 > 1e-12 > curve.mse[1]
    np.save("m.npy", ~masks)
    with pytest.raises(spc.InputError, match="other code, masks"):
        spc.studies.run(study, noisy_mock, "out", jobs=1)
