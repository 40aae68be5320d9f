"""Jobs in their real processes, without a browser."""

import os
from types import SimpleNamespace

import pytest

import drivers
import spc
from spc.cli.lab.bench import Bench
from spc.cli.lab.choices import FILE, Choices
from spc.cli.lab.experiments import Experiments
from spc.cli.lab.folder import Folder
from spc.cli.lab.jobs import Job, Jobs
from spc.cli.lab.recipes import Recipe
from spc.live.capture import Growth, Painter
from spc.storage.folder import Glance
from tests.dmd.desktop import eventually

GATED = """
import os, time
count = 0
def expose(mask):
    global count
    count += 1
    while count > 40 and not os.path.exists("go"):
        time.sleep(0.01)
    return float(mask[:4].sum())
"""


def test_a_capture_is_stopped_and_resumed_and_a_refused_extension_leaves_no_file(tmp_path):
    (tmp_path / "gated.py").write_text(GATED)
    (tmp_path / "rig.yaml").write_text("rig: {kind: 'gated:expose', shape: [8, 8]}\nnotes: {who: me}")
    pieces, choices = [], Choices(rig=FILE + "rig.yaml", plan="hadamard", budget="100%", notes="sample=A")
    jobs = Jobs(tmp_path, SimpleNamespace(add=lambda show, piece: pieces.append(piece)))
    bench = Bench(Experiments(Folder(tmp_path)), choices, jobs)

    def ending():
        eventually(lambda: not jobs.busy, 120)
        return jobs.latest.state

    try:
        bench.capture()
        eventually(lambda: sum(piece.exposures for piece in pieces) == 40, 120)
        with pytest.raises(spc.InputError, match="Capturing run-001 is still going on"):
            bench.capture()
        jobs.stop()
        assert (ending(), Glance(tmp_path / "run-001").finished) == ("stopped", False)
        assert Growth.joined(pieces).readings.tolist() == spc.load(tmp_path / "run-001").readings.tolist()
        (tmp_path / "go").touch()
        spc.annotate(tmp_path / "run-001", {"who": ""})
        bench.resume("run-001")
        assert (ending(), Glance(tmp_path / "run-001").finished) == ("done", True)
        bench.extend("run-001", "budget", "10")
        assert ending() == "failed" and "shorter than it was" in jobs.latest.problem
    finally:
        jobs.close()
    whole = spc.capture(drivers.FunctionRig((8, 8), lambda mask: mask[:4].sum()), spc.plans.Hadamard(64))
    assert spc.load(tmp_path / "run-001").readings.tolist() == whole.readings.tolist()
    assert spc.load(tmp_path / "run-001").notes == {"sample": "A"}
    assert sorted(path.name for path in tmp_path.glob("run*")) == ["run-001", "run-001.yaml"]


class Crash:
    """Ends the process that receives it, as a faulty driver would."""

    def __reduce__(self):
        return os._exit, (7,)


def test_a_process_that_dies_says_so_and_frees_the_rig(tmp_path):
    jobs = Jobs(tmp_path, None)
    jobs.start(Job("check", "Checking", Recipe("", "")), Crash())
    eventually(lambda: not jobs.busy, 120)
    assert (jobs.latest.state, jobs.latest.problem) == ("failed", "Its process ended abruptly, with code 7.")


def test_edge_loss_leaves_no_mark_in_the_live_picture():
    scene = spc.scenes.family("still-life", (64, 64))
    recording = spc.capture(drivers.MockRig(scene, 0.01, bench={"edge_loss": 0.05}), spc.plans.Refine(1500))
    image = Painter().panel(spc.Recording(recording.manifest, recording.blocks, recording.raw[:1400])).image
    assert abs(image - scene).max() < 0.5 and abs(image - scene).mean() < 0.04
