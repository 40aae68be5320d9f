import os
import subprocess
import sys

import numpy as np
import pytest

import spc
from drivers import MockRig

SCENE = spc.scenes.family("smooth", (32, 24))
CLEAN = "rig: {kind: mock, scene: scène.npy, noise: 0.001, seed: 10}\nplan: {kind: columns, budget: 100}\n"


@pytest.fixture
def experiment(tmp_path):
    np.save(tmp_path / "scène.npy", SCENE)

    def write(text, encoding="utf-8"):
        (tmp_path / "experiment.yaml").write_bytes(text.encode(encoding))
        return tmp_path / "experiment.yaml"

    return write


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN, "utf-16"),
        (CLEAN.replace("0.001", "1e-3").replace("100", "1e2").replace("10}", "010}"), "utf-8"),
        (CLEAN.replace("rig", "Rig").replace("columns", "Columns").replace("100", "'100'"), "utf-8"),
    ],
)
def test_yaml_as_people_save_it(cli, experiment, tmp_path, text, encoding):
    run = tmp_path / "Mes données" / "essai 1"
    assert cli("capture", experiment(text, encoding), "-o", run).code == 0
    expected = spc.capture(MockRig(SCENE, 0.001, seed=10), spc.plans.Columns(100))
    np.testing.assert_array_equal(spc.load(run).readings, expected.readings)
    described = cli("info", run).out
    assert all(fact in described for fact in ("complete", "32x24", "columns", "100", "200"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("budget", "budgte"), "unknown key 'budgte': did you mean 'budget'?"),
        (CLEAN.replace("plan", "plna"), "unknown key 'plna': did you mean 'plan'?"),
        (CLEAN.replace("columns", "colums"), "did you mean 'columns'?"),
        (CLEAN.replace("kind: mock", "knid: mock"), "found 'knid'"),
        (CLEAN.replace("100", "many"), "budget: input should be a valid integer"),
        (CLEAN.replace("100", "yes"), "budget"),
        (CLEAN.replace("0.001", "-1"), "noise: input should be greater than or equal to 0"),
        (CLEAN.replace("0.001", "0,15"), "decimals take a point"),
        (CLEAN.replace("budget: 100", "budget:100"), "put a space after the colon"),
        (CLEAN + "plan: {kind: raster, budget: 5}", "line 3: 'plan' is given twice"),
        ("rig:\n\tkind: mock", "spaces, not tabs"),
        ("rig: !!python/object/apply:os.getcwd []", "line 1"),
        (CLEAN.splitlines()[0], "'plan' is missing"),
        ("", "expected the keys"),
        ("a: &a [*a]", "expands to over"),
    ],
)
def test_a_yaml_mistake_names_the_file_and_the_cause(cli, experiment, tmp_path, text, message):
    outcome = cli("capture", experiment(text), "-o", tmp_path / "run")
    assert outcome.code == 1
    assert "experiment.yaml" in outcome.err
    assert message in outcome.err
    assert not (tmp_path / "run").exists()


def test_output_under_a_file_gives_the_reason(cli, experiment, tmp_path):
    outcome = cli("capture", experiment(CLEAN), "-o", tmp_path / "scène.npy" / "run")
    assert outcome.code == 1
    assert "Cannot write to" in outcome.err


def test_a_second_capture_needs_resume(cli, experiment, tmp_path):
    arguments = "capture", experiment(CLEAN), "-o", tmp_path / "run"
    assert [cli(*arguments).code, cli(*arguments).code, cli(*arguments, "--resume").code] == [0, 1, 0]


def test_the_demo_needs_no_display_and_no_opencv(tmp_path):
    code = "import sys; sys.modules['cv2'] = None; from spc.cli.app import main; main(['demo'])"
    environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True)
    errors = [float(line.split("MSE ")[1].split()[0]) for line in printed.splitlines() if "MSE" in line]
    lattice, adaptive, compressive, _ = paper = errors[:4]
    assert adaptive < compressive < lattice < 0.06
    assert all(ours < theirs for ours, theirs in zip(errors[4:], paper, strict=True))
    assert (tmp_path / "spc-demo" / "demo.png").read_bytes().startswith(b"\x89PNG")


def test_spc_imports_beside_a_labs_own_modules(tmp_path):
    for name in ("calibration", "drivers"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the lab module was imported')")
    code = "import spc; [getattr(spc, name) for name in spc.__all__]"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 0


def test_only_our_own_compiling_is_announced_and_only_once():
    code = """
import sys
from spc._support.compiling import njit
for module in None, "theirs", "spc.ours", "spc.ours":
    kernel = lambda: 1
    kernel.__module__ = module
    print(module, file=sys.stderr)
    njit(kernel)()
"""
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr.splitlines()
    assert [line.split()[0] for line in said] == ["None", "theirs", "spc.ours", "Compiling", "spc.ours"]
