"""`spc serve`, ports that cannot be opened, and the pytest plugin."""

import errno
import socket
import subprocess
import sys

import numpy as np
import pytest
import serial

import spc
from drivers import MockRig, SerialRig
from drivers.link.listeners import PtyListener
from drivers.link.server import serving
from spc.core.patterns import Boxes
from spc.core.rig import read
from spc.errors import RigError

SCENE = np.random.default_rng(0).random((8, 12))
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pseudo-terminals")


@pytest.fixture
def experiment(tmp_path):
    np.save(tmp_path / "scene.npy", SCENE)
    (tmp_path / "mock.yaml").write_text("rig: {kind: mock, scene: scene.npy, noise: 0.1}")
    return tmp_path / "mock.yaml"


@posix_only
@pytest.mark.parametrize("options", ["--pty --baud 460800", "--listen 0 --faults 0.001"])
def test_serves_one_capture_after_another_and_stops_cleanly(cli, experiment, tmp_path, options):
    command = [sys.executable, "-m", "spc", "serve", experiment, *options.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = server.stdout.readline().strip()
            assert port.startswith(("/dev/", "socket://127.0.0.1:"))
            bench = tmp_path / "bench.yaml"
            bench.write_text(f"rig: {{kind: serial, port: '{port}'}}\nplan: {{kind: columns, budget: 40}}")
            for run in ("first", "second"):
                assert cli("capture", bench, "-o", tmp_path / run).code == 0
        finally:
            server.terminate()
    assert server.returncode == 0
    expected = spc.capture(MockRig(SCENE, 0.1), spc.plans.Columns(40)).readings
    assert spc.load(tmp_path / "second").readings.tolist() == expected.tolist()


@posix_only
def test_a_real_unplugging_is_ridden_out(tmp_path):
    link, plan, servers = tmp_path / "ttyACM0", spc.plans.Rademacher(3000), []

    def plug_in():
        listener = PtyListener()
        servers.append(serving(MockRig(SCENE, 0.1), listener))
        servers[-1].__enter__()
        link.unlink(missing_ok=True)
        link.symlink_to(listener.port)

    def replug_once(journal):
        if len(servers) == 1:
            plug_in()
            servers[0].__exit__(None, None, None)

    plug_in()
    with SerialRig(link) as rig:
        recording = spc.capture(rig, plan, watch=replug_once)
    servers[1].__exit__(None, None, None)
    assert recording.readings.tolist() == spc.capture(MockRig(SCENE, 0.1), plan).readings.tolist()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "one of --port"),
        (["--pty", "--listen", "0"], "one of --port"),
        (["--listen", "a:b"], "HOST:PORT"),
    ],
)
def test_bad_options_are_named(cli, experiment, options, cause):
    outcome = cli("serve", experiment, *options)
    assert outcome.code == 1
    assert cause in outcome.err


def test_a_tcp_port_that_is_taken_or_not_served_is_named(cli, experiment):
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*taken.getsockname())
        assert f"Cannot listen on {address}" in cli("serve", experiment, "--listen", address).err
        with pytest.raises(RigError, match=f"{address}.*spc serve"):
            SerialRig(f"socket://{address}")


@posix_only
def test_what_is_not_a_port_is_named(tmp_path, experiment):
    for port, cause in [
        (tmp_path / "tty", "no such port"),
        (experiment, "Give a serial"),
        ("x://y", "Give a"),
    ]:
        with pytest.raises(RigError, match=f"Cannot open {port}: .*{cause}"):
            SerialRig(port)


@pytest.mark.parametrize(
    ("error", "remedy"),
    [
        ((errno.EACCES, "could not open port"), "dialout"),
        (("could not open port 'COM7': PermissionError(13, 'Zugriff verweigert', None, 5)",), "busy"),
        (("could not open port 'COM7': FileNotFoundError(2, 'Nicht gefunden', None, 2)",), "no such port"),
    ],
)
def test_refusals_come_with_their_remedy(monkeypatch, error, remedy):
    def refuse(port):
        raise serial.SerialException(*error)

    monkeypatch.setattr(serial.Serial, "open", refuse)
    with pytest.raises(RigError, match=f"COM7.*{remedy}"):
        SerialRig("COM7")


def test_an_echo_is_not_an_answer():
    with pytest.raises(RigError, match="without an answer from loop://"):
        SerialRig("loop://", timeout=0.1)


def test_the_plugin_gives_a_users_tests_their_rigs(tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "import spc\n"
        "def test_mine(spc_scene, mock_rig, served_rig):\n"
        "    for rig in mock_rig, served_rig:\n"
        "        assert spc.capture(rig, spc.plans.Raster(1024)).readings.sum() == spc_scene.sum() == 176\n"
    )
    command = [sys.executable, "-m", "pytest"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "1 passed" in done.stdout, done.stdout


def test_windows_error_31_is_not_called_busy(monkeypatch):
    def fail(*_, **__):
        raise serial.SerialException(
            "could not open port 'COM3': PermissionError(13, 'Not functioning.', None, 31)"
        )

    monkeypatch.setattr(serial, "serial_for_url", fail)
    with pytest.raises(RigError, match="fault in the device or its driver"):
        SerialRig("COM3")


def test_a_served_mock_is_calibrated_with_its_card_and_target(cli, spc_serve, tmp_path):
    scene = np.random.default_rng(0).random((16, 16))
    port = spc_serve(MockRig(scene, bench={"preset": "lab", "orientation": "mirrored"}))
    (tmp_path / "rig.yaml").write_text(f"rig: {{kind: serial, port: '{port}'}}")
    assert (outcome := cli("calibrate", tmp_path / "rig.yaml", "-o", tmp_path / "lab.json")).code == 0, (
        outcome.err
    )
    found = spc.Calibration.load(tmp_path / "lab.json")
    assert found.orientation == "mirrored" and found.flat is not None


def test_the_scene_comes_back_after_a_host_that_left_the_card_in_view(spc_serve):
    port, all_on = spc_serve(MockRig(SCENE)), Boxes.at(SCENE.shape, 0, 0, *SCENE.shape)
    with SerialRig(port) as rig:
        rig.stage("blocked")
        assert read(rig, all_on).values.item() == 0
    with SerialRig(port) as rig:
        assert read(rig, all_on).values.item() == pytest.approx(SCENE.sum())
