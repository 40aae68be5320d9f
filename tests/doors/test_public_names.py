import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import calibration
import drivers
import spc

ROOT = Path(__file__).parents[2]


def fresh(code):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    outcome = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=environment)
    assert outcome.returncode == 0, outcome.stderr
    return outcome.stdout


def test_every_dotted_name_in_the_manual_resolves_after_a_plain_import():
    pages = {ROOT / "README.md", *ROOT.glob("docs/*.md")} - {
        ROOT / "docs/architecture.md",
        ROOT / "docs/python.md",
    }
    text = "\n".join(page.read_text("utf-8") for page in pages)
    text = re.sub(r"(?m)^ *from \S+ import .*", "", text)
    names = set(re.findall(r"(?<![\w./-])(?:spc|drivers|calibration)(?:\.[A-Za-z_]\w*)+", text))
    names = sorted(name for name in names if not name.endswith((".json", ".md", ".png", ".py", ".yaml")))
    assert {"spc.live.capture.live_view", "drivers.dmd.Stepped", "drivers.mock.noisy_mock"} < set(names)
    # One name's import must not vouch for another's, so each step is looked for among the lazy names.
    code = f"""
import sys, types, calibration, drivers, spc
for name in {names}:
    found = sys.modules[name.split(".")[0]]
    for part in name.split(".")[1:]:
        holder, found = found, getattr(found, part, print)
        lazy = isinstance(holder, types.ModuleType) and "__getattr__" in vars(holder)
        if found is print or (lazy and isinstance(found, types.ModuleType) and part not in holder.__all__):
            print(name)
"""
    assert fresh(code) == ""


def test_help_shows_real_signatures_before_first_use():
    code = """
import inspect, calibration, drivers, spc
parts = drivers.dmd, drivers.detectors, drivers.modulators
for module in (spc, spc.plans, spc.studies, spc.solvers, drivers, *parts, calibration):
    for name in module.__all__:
        found = getattr(module, name)
        if callable(found) and not (isinstance(found, type) and issubclass(found, Exception)):
            if not getattr(found, "_is_protocol", False) and "*args" in str(inspect.signature(found)):
                print(name)
print(inspect.signature(spc.plans.Columns))
"""
    assert re.fullmatch(
        r"\(budget: int, columns: [^,]+ = None, seed: int = 0, \*, region: .+\)\n", fresh(code)
    )
    assert list(inspect.signature(spc.plans.Given).parameters)[:2] == ["masks", "pairs"]


RIG, PLAN = drivers.MockRig([[1.0, 2.0]]), spc.plans.Raster(2)
RECORDING = spc.capture(RIG, PLAN)
RESULT = spc.Result(RECORDING.readings[None], "none")


@pytest.mark.parametrize("wrong", ["run", Path("run")])
@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda wrong: spc.capture(wrong, PLAN), "a rig"),
        (lambda wrong: spc.capture(RIG, wrong), "a plan"),
        (lambda wrong: spc.capture(RIG, spc.plans.Raster), "a plan"),
        (lambda wrong: spc.capture(RIG, PLAN, calibration=wrong), "a calibration"),
        (lambda wrong: spc.save(wrong, RECORDING), "a recording"),
        (lambda wrong: spc.load(RECORDING), "name of a file"),
        (lambda wrong: spc.measure(wrong), "a recording"),
        (lambda wrong: spc.reconstruct(wrong), "a recording"),
        (lambda wrong: spc.export_recording(wrong, "out.npz"), "a recording"),
        (lambda wrong: spc.save_result(wrong, "out.npy"), "a result"),
        (lambda wrong: spc.save_result(RECORDING, "out.npy"), "a result"),
        (lambda wrong: spc.save_result(RESULT, "out.npy", wrong), "a recording"),
        (lambda wrong: spc.from_arrays(np.eye(4), wrong), "real numbers"),
        (lambda wrong: spc.studies.run(wrong, drivers.mock.noisy_mock, "out"), "a study"),
        (lambda wrong: calibration.calibrate(wrong), "a rig"),
        (lambda wrong: drivers.MockRig(wrong), "scenes.load"),
        (lambda wrong: drivers.TwinRig([[1.0]], wrong), "a calibration"),
        (lambda wrong: drivers.DmdRig((2, 2), wrong, wrong), "a modulator"),
    ],
)
def test_a_name_where_a_value_belongs_is_explained(call, expected, wrong):
    with pytest.raises(spc.InputError, match=expected):
        call(wrong)
    assert not list(Path().iterdir())


def test_saving_keeps_the_events():
    def stop(journal):
        raise KeyboardInterrupt("lunch")

    with pytest.raises(KeyboardInterrupt):
        spc.capture(RIG, PLAN, "run", watch=stop)
    stopped = spc.load("run")
    for number, recording in enumerate([stopped, spc.capture(RIG, PLAN, "run", resume=True), RECORDING]):
        spc.save(recording, f"copy{number}")
        copy = spc.load(f"copy{number}")
        assert copy.events == recording.events and copy.summary() == recording.summary()
