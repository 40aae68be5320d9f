"""What the page reads, writes and tells the user to type."""

import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import spc
from spc._support import yaml_files
from spc.cli.lab import notes, recipes
from spc.cli.lab.choices import Choices
from spc.cli.lab.decoding import Decoding
from spc.cli.lab.experiments import Experiments
from spc.cli.lab.folder import DATA_SUFFIXES, Folder
from spc.cli.lab.state import Lab

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it needs links and a POSIX shell's quoting")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "lab").mkdir()
    monkeypatch.chdir(tmp_path / "lab")
    return Folder(tmp_path / "lab")


@pytest.fixture
def recording():
    return spc.from_arrays(np.eye(16), np.arange(1.0, 17), (4, 4))


@posix_only
def test_no_name_or_link_leads_out(folder, tmp_path, recording):
    spc.save(recording, tmp_path / "outside")
    spc.save(recording, "inside")
    Path("inside/events.jsonl").unlink()
    Path("inside/events.jsonl").symlink_to(tmp_path / "outside" / "events.jsonl")
    for link in "linked", "uploads":
        Path(link).symlink_to(tmp_path / "outside")
    Path("data.csv").symlink_to(tmp_path / "outside" / "readings.csv")
    assert (folder.runs(), folder.files(DATA_SUFFIXES, uploads=True)) == (["inside"], [])
    for name in "../outside", str(tmp_path / "outside"), "linked", "inside":
        with pytest.raises(spc.InputError, match="leads out"):
            folder.run(name)
    with pytest.raises(spc.InputError, match="leads out"):
        folder.room_for_upload("new.csv", DATA_SUFFIXES)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_in_another_encoding_does_not_reach_the_browser(folder, recording):
    for name in "caf\udce9", "café":
        spc.save(recording, name)
    assert folder.runs() == ["café"]
    assert notes.typed({"from": "caf\udce9"}) == "from=caf?"


def test_uploads_are_data_in_new_files(folder):
    given = ["../../a.CSV", "C:\\data\\a.csv", "<b>:x.npy", ".csv"]
    names = [folder.room_for_upload(name, DATA_SUFFIXES) for name in given]
    assert names == ["uploads/a.csv", "uploads/a-2.csv", "uploads/_b__x.npy", "uploads/file.csv"]
    for name in "rig.py", "rig.yaml", "a.csv.py", "csv":
        with pytest.raises(spc.InputError, match="is not taken"):
            folder.room_for_upload(name, DATA_SUFFIXES)


def test_a_users_files_are_never_replaced(folder):
    for name in "lab.yaml", "RUN-007.yaml":
        Path(name).write_text("rig: mine")
    experiments = Experiments(folder)
    content = Choices().experiment(experiments)
    assert [experiments.write_current(content) for _ in range(2)] == ["lab-2.yaml"] * 2
    assert folder.numbered("run") == "run-008"
    assert sorted(experiments.of_the_user()) == ["RUN-007.yaml", "lab.yaml"]
    assert Path("lab.yaml").read_text() == "rig: mine"


def test_a_method_cannot_name_code(folder, recording):
    spc.save(recording, "run")
    with pytest.raises(spc.InputError, match="no method 'os:getcwd'"):
        Decoding(folder)._decoded(recipes.Request(("run",), "os:getcwd"))


@pytest.mark.parametrize("name", ["readings", "patterns", "trigger"])
def test_an_import_reads_nothing_outside(folder, tmp_path, name):
    for file in Path("inside.csv"), tmp_path / "outside.csv":
        file.write_text("3\n1\n2\n5\n")
    lab = Lab.__new__(Lab)  # Without its processes.
    lab.folder = folder
    files = {"readings": "inside.csv", "patterns": "raster"} | {name: "../outside.csv:1"}
    with pytest.raises(spc.InputError, match="leads out"):
        lab.start_import(recipes.Importing(**files))


def test_a_calibration_follows_the_bench_and_not_the_scene(folder):
    experiments = Experiments(folder)
    experiments.write("calibration-001.yaml", Choices().set_up(experiments))
    spc.Calibration("mock lab", (128, 128), 0.0, 0.0, 0).save("calibration-001.json")
    assert Choices(scene="disc").experiment(experiments)["calibration"] == "calibration-001.json"
    for other in Choices(side=64), Choices(flaws={"lag": 3}), Choices(calibration="none"):
        assert "calibration" not in other.experiment(experiments)


@given(st.text() | st.sampled_from(["1e3", "010", "no", "a: b", "x=1\nx=2\n=3", "kind=os:getcwd"]))
def test_notes_survive_the_page_and_the_experiment_file(text):
    written = notes.parsed(text)
    assert notes.parsed(notes.typed(written)) == written
    assert yaml.load(yaml_files.dumped({"notes": {"a": text}}), yaml_files._Loader) == {"notes": {"a": text}}


@posix_only
@pytest.mark.parametrize("part", recipes.Recipe._fields)
def test_the_command_and_the_python_repeat_each_step(folder, cli, part, capsys):
    def repeat(recipe):
        if part == "python":
            return exec(recipe.python, {})
        for line in recipe.command.splitlines():
            assert cli(*shlex.split(line)[1:]).code == 0
        return None

    experiments, run = Experiments(folder), "-it's $HOME"
    for number, budget in enumerate(["8", "16"], 1):
        choices = Choices(scene="letter", side=4, preset="ideal", plan="hadamard", budget=budget)
        experiments.write(experiments.version(run, number), choices.experiment(experiments))
    repeat(recipes.capture(experiments.of_run(run), run))
    repeat(recipes.reconstruct(recipes.Request((f"{run}-again",), "linear", diagnose=False), "a.npy"))
    np.testing.assert_allclose(np.load("a.npy"), spc.scenes.letter_f((4, 4)), atol=1e-6)
    np.savetxt("a b.csv", np.arange(16.0) * 7 % 16)
    repeat(recipes.importing(recipes.Importing("a b.csv", "raster", "2x8", column_major=True), "import"))
    imported = spc.reconstruct(spc.load("import-again"), "linear", diagnose=False)
    assert imported.image[:, 1] == pytest.approx([14, 5])
    file = experiments.write("calibration.yaml", Choices(side=16).set_up(experiments))
    repeat(recipes.check(file))
    repeat(recipes.calibrate(file, ["blocked"], ["white", "target", "edge"]))
    found = spc.Calibration.load("calibration-again.json")
    assert (found.lag, found.flat_field) == (1, None) and found.blocked is not None
