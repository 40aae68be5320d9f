import itertools

import numpy as np
import pytest
import serial
from serial.tools.list_ports_common import ListPortInfo

import drivers
import spc
from calibration import selftest
from drivers import attached
from drivers.dmd import DmdRig, Triggered
from drivers.modulators import Dlpc900
from tests.dmd.dlpc900_emulator import Dlpc900Emulator
from tests.dmd.table import Table

SCENE = np.random.default_rng(0).random((8, 8))


def verdicts(rig):
    found = selftest.prove_order(rig)
    assert all(verdict.advice for verdict in found if verdict.grade != "ok")
    return " ".join(f"{verdict.grade}: {verdict.finding}" for verdict in found)


@pytest.mark.parametrize("seed", range(5))
def test_a_sound_noisy_rig_gets_no_complaint(seed):
    found = selftest.prove_order(drivers.MockRig(SCENE, seed=seed, bench={"read_noise": 3, "offset": 50}))
    assert [verdict.grade for verdict in found] == ["ok"]


@pytest.mark.parametrize(
    ("bench", "expected"),
    [
        ({"lag": 3}, "warning: Readings come 3 mask(s) late"),
        ({"gain": -2}, "warning: On mirrors read lower"),
        ({"settling": 0.0006}, "is left from the mask before"),
        ({"full_scale": 0.2}, "readings are saturated"),
        ({"lost_triggers": [50]}, "were read wrongly"),
        ({"read_noise": 1000}, "do not follow the masks"),
    ],
)
def test_each_fault_of_a_bench_is_named(bench, expected):
    assert expected in verdicts(drivers.MockRig(SCENE, bench=bench))


def test_a_scene_whose_levels_cancel_still_passes():
    scene = spc.scenes.from_boundary([16] * 32, 32, levels=(1, -1))
    assert verdicts(drivers.MockRig(scene, noise=0.15)).startswith("ok: All 63")


def test_a_dead_detector():
    assert verdicts(drivers.FunctionRig((8, 8), lambda mask: 0.25)).startswith(
        "failed: The detector reads 0.25"
    )


def test_a_dmd_that_ignores_an_upload_fails():
    table = Table(SCENE, (536, 956), (1, 1))
    emulator = Dlpc900Emulator(table)
    with DmdRig(SCENE.shape, Dlpc900(emulator), table, Triggered(), block=1) as rig:
        emulator.ignore_images = True
        assert verdicts(rig).startswith("failed")


@pytest.mark.parametrize("stuck", [False, True])
@pytest.mark.parametrize("lag", [0, 3])
def test_any_dead_or_stuck_bit_plane_fails(stuck, lag):
    for planes in [*([plane] for plane in range(24)), [10, 21]]:
        rig = drivers.MockRig(SCENE, bench={"read_noise": 0.5, "lag": lag})

        def expose(batch, sound=rig.expose, planes=planes):
            batch.patterns.boxes[np.isin(np.arange(len(batch.patterns)) % 24, planes), 2:] = 8 * stuck
            return sound(batch)

        rig.expose = expose
        assert verdicts(rig).startswith("failed"), planes


def test_a_dead_plane_of_a_dlpc900_fails():
    table = Table(SCENE, (536, 956), (1, 1))
    play = table.play
    table.play = lambda frames, *times: play((each & (n != 13) for n, each in enumerate(frames)), *times)
    with DmdRig(SCENE.shape, Dlpc900(Dlpc900Emulator(table)), table, Triggered(), block=1) as rig:
        assert verdicts(rig).startswith("failed: 1 of 63")


@pytest.mark.parametrize("failing", [range(31), range(31, 63), range(63), [*range(63), *range(126, 189)]])
@pytest.mark.parametrize("fault", ["dark", "random"])
def test_a_first_flash_that_fails_is_not_forgiven(failing, fault):
    random, count = np.random.default_rng(1), itertools.count()

    def expose(mask):
        lit = (fault == "random" and random.random() < 0.5) if next(count) in failing else mask
        return (SCENE * lit).sum() + random.normal(0, 0.1)

    assert verdicts(drivers.FunctionRig((8, 8), expose)).startswith("failed")


def test_with_no_argument_it_lists_ports_and_opens_none(cli, monkeypatch):
    port = ListPortInfo("COM7")
    port.description = "Arduino Uno"
    monkeypatch.setattr(attached, "comports", lambda: [port])
    monkeypatch.delattr(serial.Serial, "open")
    outcome = cli("check")
    assert outcome.code == 0 and "serial ports: COM7 (Arduino Uno)\n" in outcome.out


@pytest.mark.parametrize(
    ("scene", "code", "verdict"), [(SCENE, 0, "arrived in order"), (0 * SCENE, 1, "  try:")]
)
def test_the_command_reports_rig_rate_and_verdict(cli, tmp_path, scene, code, verdict):
    np.save(tmp_path / "scene.npy", scene)
    (tmp_path / "rig.yaml").write_text(
        "rig: {kind: mock, scene: scene.npy}\nplan: {kind: hadamard, budget: 64}"
    )
    outcome = cli("check", tmp_path / "rig.yaml")
    assert outcome.code == code
    assert all(
        text in outcome.out for text in ("mock", "8x8", "exposures a second", "128 exposures", verdict)
    )


def test_the_rate_counts_exposures_and_all_their_time(monkeypatch):
    rig = drivers.MockRig(SCENE)
    expose, spent = rig.expose, [0.0]

    def slow(batch):
        spent[0] += batch.patterns.exposures / 100
        return expose(batch)

    monkeypatch.setattr(rig, "expose", slow)
    monkeypatch.setattr(selftest, "perf_counter", lambda: spent[0])
    assert selftest.rate(rig, next(spc.plans.Rademacher(10_000).run((8, 8)))) == pytest.approx(100)
    assert spent[0] < 2
