"""The page in a real browser. Each test is a whole visit, since a server takes seconds to start."""

import re
import subprocess
import sys
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image

import drivers
import spc
from tests.lab.driving import User, drag, serving

pytest.importorskip("nicegui", reason="NiceGUI is not installed; it is the extra [lab]")

MARKUP = "<img src=x onerror=document.title='run'> **{{ 6*7 }}**"
LETTER = spc.scenes.letter_f((16, 16))


def status(address, path, **headers):
    connection = HTTPConnection(urlsplit(address).netloc)
    connection.request("GET", path, headers={name.replace("_", "-"): text for name, text in headers.items()})
    with connection.getresponse() as response:
        return response.status


def refuses_strangers(address):
    token = urlsplit(address).query
    socket = "/_nicegui_ws/socket.io/?EIO=4&transport=websocket"
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec_WebSocket_Version": "13"}
    upgrade["Sec_WebSocket_Key"] = "AAAAAAAAAAAAAAAAAAAAAA=="
    assert status(address, "/") == status(address, socket, **upgrade) == 403
    assert status(address, f"{socket}&{token}", Origin="http://example.test", **upgrade) == 403
    assert status(address, f"{socket}&{token}", **upgrade) == 101


def test_from_an_empty_folder_to_a_calibrated_annotated_saved_picture(context, tmp_path, cli):
    folder, requested = tmp_path / "new folder", []
    Image.fromarray((255 * LETTER).astype(np.uint8)).resize((64, 64), Image.Resampling.NEAREST).save(
        tmp_path / "my letter.png"
    )
    (tmp_path / "rig.py").write_text("")
    context.on("request", lambda request: requested.append(request.url))
    with serving(folder) as served:
        refuses_strangers(served.address)
        assert "Another spc lab" in cli("lab", folder, "--no-browser").err
        user = User(context, served.address)
        user.drop(tmp_path / "rig.py")
        user.dismisses("rig.py is not taken")
        user.drop(tmp_path / "my letter.png")
        user.sees("uploads/my letter.png")
        user.choose("Longest side", "16 pixels")
        user.field("Lag, in exposures").press("ArrowRight")
        user.sees("Lag, in exposures: 2")
        user.press("Calibrate")
        user.press("Go on to capture")

        user.field("Notes").fill(f"sample=pear\nkind=os:getcwd\nsize=1e3\nnote={MARKUP}")
        user.choose("Plan", "Hadamard")
        user.field("Budget").fill("many")
        user.sees("A budget is a number")
        user.field("Budget").fill("50 %")
        user.sees("256 exposures, about 0.3 s on the bench. Calibrated by calibration-001.json.")
        user.press("Start")
        user.sees("from 128 of 128 measurements")
        user.press("Look at run-001")
        user.sees("The calibration corrected: the dark level, a lag of 2")
        user.field("Notes").fill(f"sample=quince\nkind=os:getcwd\nsize=1e3\nnote={MARKUP}")
        user.press("Save notes")
        user.sees("The notes are saved")
        user.press("Extend")
        user.sees("Recorded 256 measurements")
        user.press("Look at run-001")

        user.choose("Format", "NumPy")
        user.press("Save picture")
        with user.page.expect_download() as download:
            user.press("Download")
        picture = np.load(download.value.path())
        assert np.array_equal(picture, np.load(folder / "pictures" / "run-001.npy"))
        assert abs(picture - LETTER).mean() < 0.05
        user.press("Region")
        drag(user.page.locator("canvas"), LETTER.shape, (2, 4), (9, 11))
        mean = re.search(r"is (\S+) ±", user.page.locator(".lab-mean").inner_text())[1]
        assert float(mean) == pytest.approx(picture[2:10, 4:12].mean(), rel=1e-3)
        user.press("Capture this region")
        user.sees("Only 8 x 8 pixels from row 2, column 4")
        user.press("Start")
        user.sees("run-002: done")

        user.go("Keep")
        for run in "run-001", "run-002":
            user.page.get_by_alt_text(f"The picture of {run}").wait_for()
        user.field("Search names and notes").fill("QUINCE")
        user.sees("1 run in")
        user.sees(MARKUP)
        user.field("Search names and notes").fill("")
        for run in "run-002", "run-001":
            user.page.get_by_role("checkbox", name=run).click()
        user.press("Compare two")
        user.page.locator("canvas").nth(1).wait_for()
        user.choose("Use it", "as the blank")
        user.sees("run-002 over run-001")
        user.sees("Verdict")
        assert (user.errors, user.page.title()) == ([], "spc lab")
    assert served.process.returncode == 0 or sys.platform == "win32"
    assert {urlsplit(url).netloc for url in requested} <= {urlsplit(served.address).netloc, ""}
    first, second = spc.load(folder / "run-001"), spc.load(folder / "run-002")
    assert first.notes == {"sample": "quince", "kind": "os:getcwd", "size": "1e3", "note": MARKUP}
    assert first.calibration.lag == 2
    assert second.manifest.plan["region"] == [2, 4, 8, 8]


@contextmanager
def served_on_a_pseudo_terminal(file):
    command = [sys.executable, "-m", "spc", "serve", file, "--pty"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


BY_HAND = """
import numpy as np
def expose(mask):
    return mask.sum() + np.random.normal()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pseudo-terminals")
def test_rigs_from_the_folders_files(context, tmp_path):
    folder = tmp_path / "lab"
    folder.mkdir()
    (folder / "by_hand.py").write_text(BY_HAND)
    (folder / "function.yaml").write_text("rig: {kind: 'by_hand:expose', shape: [8, 8]}")
    (folder / "typo.yaml").write_text("rig: {kind: serail}")
    mock = "rig: {kind: mock, scene: letter, shape: [16, 16], noise: 0.01, real_time: true}"
    (tmp_path / "mock.yaml").write_text(mock)
    masks = np.random.default_rng(0).integers(0, 2, (40, 4, 4))
    np.save(tmp_path / "masks.npy", masks)
    np.savetxt(tmp_path / "readings.csv", readings := masks.reshape(40, -1) @ np.arange(16.0))
    with served_on_a_pseudo_terminal(tmp_path / "mock.yaml") as port:
        # A film without end goes on until it is stopped, however slow the browser is.
        text = (
            f"rig: {{kind: serial, port: {port}}}\nplan: {{kind: hadamard, budget: 256}}\nframes: endless\n"
        )
        (folder / "serial.yaml").write_text(text)
        with serving(folder) as served:
            user = User(context, served.address)
            user.choose("Rig", "serial.yaml")
            user.press("Check")
            user.sees("masks arrived in order")
            user.sees("Checking: done")
            user.press("Align")
            user.sees("white: level")
            user.choose("While aligning, show", "focus")
            user.sees("focus: sharpness")
            user.press("Calibrate")
            user.dismisses("Aligning is still going on")
            user.press("Stop")
            user.sees("Aligning: stopped")
            user.go("Capture")
            user.sees("512 exposures a frame")
            user.press("Start")
            user.sees(re.compile(r"frame (?!1,)\d+, by"))
            user.page.close()

            user = User(context, served.address.partition("?")[0])
            user.sees("Capturing frames of 256")
            user.press("Stop")
            user.sees("run-001: done")
            user.go("Set up")
            user.choose("Rig", "typo.yaml")
            user.dismisses("did you mean 'serial'?")
            user.choose("Rig", "function.yaml")
            user.page.get_by_role("checkbox", name="letter F").click()
            user.press("Calibrate")
            user.page.locator(".lab-prompt", has_text="white card").wait_for()
            user.press("Ready")
            user.page.locator(".lab-prompt", has_text="knife edge").wait_for()
            user.press("Stop")
            user.sees("Calibrating: stopped")

            user.go("Keep")
            user.page.get_by_text("Import another").click()
            user.drop(tmp_path / "masks.npy", tmp_path / "readings.csv")
            user.sees("uploads/masks.npy")
            user.sees("uploads/readings.csv")
            user.press("Import")
            user.sees("import-001: done")
            assert user.errors == []
    expected = spc.capture(drivers.MockRig(LETTER, 0.01), spc.plans.Hadamard(256), frames=1)
    assert spc.load(folder / "run-001").readings[:512].tolist() == expected.readings[:512].tolist()
    assert not list(folder.glob("calibration*"))
    assert spc.load(folder / "import-001").readings.tolist() == readings.tolist()
    assert (folder / "serial.yaml").read_text() == text
