import shutil
import subprocess
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spc
from drivers.detectors import FunctionDetector
from drivers.dmd import DmdRig, Stepped, Triggered, pacing
from drivers.modulators import Dlpc900, Modulator
from spc.cli import experiment
from spc.core.mirrors import MirrorMap
from spc.core.rig import REPEATED, Batch, read
from spc.errors import InputError, ReadingsLost, RigError
from tests.dmd.dlpc900_emulator import Dlpc900Emulator
from tests.dmd.table import Table
from tests.rig_contract import SCENE, STACKS, RigContract

EXAMPLES = Path(__file__).parents[2] / "examples"


class Shutters(Modulator):
    name, size, settle = "shutters", (12, 30), 0

    def __init__(self, table):
        self._table = table

    def show(self, mirrors):
        self._table.hold(mirrors)

    def close(self): ...


def triggered(capacity=1000):
    table = Table(SCENE, (537, 955), (1, 1))
    table.capacity = lambda *timing: capacity
    return DmdRig(SCENE.shape, Dlpc900(Dlpc900Emulator(table)), table, Triggered(), block=1), table


class TestStepped(RigContract):
    @pytest.fixture
    def rig(self):
        table = Table(SCENE, (0, 5), (2, 2))
        with DmdRig(SCENE.shape, Shutters(table), table) as rig:
            yield rig


@pytest.mark.parametrize(
    ("placement", "rows"),
    [
        ({}, ["1122330", "1122330", "4455660", "4455660"]),
        ({"block": (1, 2), "flip_x": True}, ["0000000", "3322110", "6655440", "0000000"]),
        ({"region": (2, 4, 2, 3), "flip_y": True}, ["0000000", "0000000", "0000456", "0000123"]),
        ({"transpose": True, "flip_x": True}, ["0041000", "0052000", "0063000", "0000000"]),
    ],
)
def test_placement(placement, rows):
    mirrors = MirrorMap.fit((2, 3), (4, 7), **placement).expand(np.array([[1, 2, 3], [4, 5, 6]]))
    assert ["".join(map(str, row)) for row in mirrors] == rows


@given(st.tuples(*[st.integers(1, 12)] * 2), st.tuples(*[st.integers(12, 60)] * 2), st.booleans())
def test_every_pixel_gets_the_same_and_largest_block(shape, size, transpose):
    mapping = MirrorMap.fit(shape, size, transpose=transpose)
    labels = mapping.expand(1 + np.arange(shape[0] * shape[1]).reshape(shape))
    side = mapping.block[0]
    assert set(np.bincount(labels.ravel())[1:]) == {side * side}
    with pytest.raises(InputError, match="do not fit"):
        MirrorMap.fit(shape, size, block=side + 1, transpose=transpose)


def test_a_lost_pulse_is_an_error_with_both_counts_and_earlier_sequences_are_kept():
    rig, table = triggered(capacity=10)
    with rig, pytest.raises(RigError, match="9 readings for 10 masks") as failure:
        spc.capture(rig, spc.plans.Raster(60), watch=lambda journal: setattr(table, "lose_pulses", 1))
    np.testing.assert_allclose(failure.value.recording.readings, SCENE.T.ravel()[:10])


@pytest.mark.parametrize("losses", [2, 3])
def test_a_sequence_whose_readings_are_lost_is_played_again_twice(losses):
    rig, table = triggered()
    collect = table.collect

    def lossy(seconds):
        if len(table.sequences) <= losses:
            raise ReadingsLost("gone")
        return collect(seconds)

    table.collect = lossy
    with rig:
        if losses == 3:
            with pytest.raises(ReadingsLost):
                list(rig.expose(Batch(STACKS["boxes"])))
        else:
            assert read(rig, STACKS["boxes"]).flags.tolist() == [REPEATED] * 5


def test_stepping_waits_between_showing_and_reading(monkeypatch):
    table, steps = Table(SCENE, (0, 5), (2, 2)), []
    modulator = Shutters(table)
    modulator.show = lambda mirrors: steps.append("on" if mirrors.any() else "off")
    table.read = lambda: steps.append("read") or spc.Readings.of([0])
    monkeypatch.setattr(pacing, "sleep", steps.append)
    with DmdRig(SCENE.shape, modulator, table, Stepped(0.25)) as rig:
        read(rig, STACKS["boxes"][:2])
    assert steps == ["on", 0.25, "read", "on", 0.25, "read", "off"]


def test_a_held_mask_is_uploaded_once_even_on_a_triggered_rig():
    rig, table = triggered()
    with rig:
        levels = [readings.values[0, 0] for readings in islice(rig.hold(SCENE > 0.5), 3)]
    assert levels == pytest.approx([SCENE[SCENE > 0.5].sum()] * 3) and not table.sequences


def test_a_detector_with_no_trigger_input_is_refused():
    with pytest.raises(InputError, match="no trigger input"):
        DmdRig((8, 8), Dlpc900(Dlpc900Emulator()), FunctionDetector(lambda: 0), Triggered())


def test_the_announced_time_includes_the_upload():
    """24 random 64x64 patterns are 21,013 bytes, or 0.33 s at one report a millisecond."""
    with DmdRig((64, 64), Dlpc900(Dlpc900Emulator()), Table(SCENE, None, None), Triggered()) as rig:
        seconds = rig.seconds(next(spc.plans.Rademacher(1200).run((64, 64))))
    assert seconds == pytest.approx(100 * 0.33 + 2400 * (0.0025 + 0.002), rel=0.05)


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("rigs/*.yaml")), ids=lambda path: path.stem)
def test_example_files_are_valid(path):
    assert experiment.read(path).plan.budget


@pytest.fixture
def own_rig(tmp_path):
    """The example modulator on a file, and a detector that reads the left half of that file."""
    shutil.copy(EXAMPLES / "own_modulator.py", tmp_path)
    (frame := tmp_path / "fb").write_bytes(bytes(8 * 16 * 4))
    (tmp_path / "left_half.py").write_text(
        "import numpy as np\n"
        "def read(path): return np.fromfile(path, 'u1').reshape(8, 16, 4)[:, :8].sum() / (255 * 16)\n"
    )

    def write(**changes):
        keys = {
            "shape": "4x8",
            "modulator": f"{{kind: 'own_modulator:FrameBuffer', rows: 8, columns: 16, device: '{frame}'}}",
            "detector": f"{{kind: 'left_half:read', path: '{frame}'}}",
            "timing": "{kind: stepped, settle: 0}",
        } | changes
        lines = [f"  {key}: {value}" for key, value in keys.items()]
        (path := tmp_path / "rig.yaml").write_text(
            "\n".join(["rig:", "  kind: dmd", *lines, "plan: {kind: raster, budget: 32}"])
        )
        return path

    return write


def test_own_modulator_from_yaml_to_recording(cli, own_rig, tmp_path):
    assert cli("capture", own_rig(mirrors="{flip_x: true}"), "-o", tmp_path / "run").code == 0
    assert spc.load(tmp_path / "run").readings.tolist() == [0] * 16 + [1] * 16
    assert cli("check", own_rig()).code == 0
    assert not any((tmp_path / "fb").read_bytes())


def test_a_script_that_never_closes_its_rig_still_leaves_the_mirrors_idle(own_rig, tmp_path):
    script = (
        "import pathlib, sys, numpy; from spc.cli import experiment;"
        "rig = experiment.read(pathlib.Path(sys.argv[1])).rig.open();"
        "print(next(rig.hold(numpy.ones((4, 8), bool))).values[0, 0])"
    )
    assert subprocess.check_output([sys.executable, "-c", script, own_rig()], text=True) == "16.0\n"
    assert not any((tmp_path / "fb").read_bytes())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"shape": "[9, 9]"}, "9x9 pixels of 1x1 mirrors each do not fit on 8x16"),
        ({"mirrors": "{region: [0, 9, 8, 8]}"}, "does not lie on 8 rows of 16 mirrors"),
        ({"mirrors": "{flipx: true}"}, "did you mean 'flip_x'"),
        ({"timing": "{kind: triggered}"}, "no trigger output"),
        ({"timing": "{kind: stepped, settle: 100}"}, "times are in seconds"),
        ({"modulator": "{kind: dlp900}"}, "did you mean 'dlpc900'"),
        ({"modulator": "{kind: 'own_modulator:FrameBuffer'}"}, "'rows'"),
        ({"modulator": "{kind: 'own_modulator:Path'}"}, "must subclass"),
        ({"modulator": "{kind: 'nowhere:Mine'}"}, "No module named 'nowhere'"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(cli, own_rig, tmp_path, change, message):
    outcome = cli("capture", own_rig(**change), "-o", tmp_path / "run")
    assert outcome.code == 1 and message in outcome.err
    assert not (tmp_path / "run").exists()
