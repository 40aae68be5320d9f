import base64
import io
import re
from dataclasses import replace

import numpy as np
from PIL import Image

import calibration
import drivers
import spc
from spc.core.result import Finding
from spc.core.rig import SATURATED, Readings
from spc.files.report import plots
from tests.lab import viewed


def pictures(html):
    found = re.findall(r"data:image/png;base64,([\w+/=]+)", html)
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(each))).convert("RGB")) for each in found]


def test_the_page_holds_everything_and_needs_nothing(cli, letter, tmp_path):
    rig = drivers.MockRig(letter, noise=0.01)
    spc.capture(rig, spc.plans.Hadamard(300), tmp_path / "run", calibration=calibration.calibrate(rig))
    assert cli("report", tmp_path / "run", "-m", "tv").code == 0
    html = (tmp_path / "run" / "report.html").read_text("utf-8")
    assert len(pictures(html)) == 4
    assert all(
        words in html
        for words in ("Held-out fit <b>", "Estimated PSNR <b>", ">dark<", "budget 300", "<b>tv</b>")
    )
    assert not re.search(r'href=|src="(?!data:)|url\(|@import|import\(|https?:', html)
    assert re.findall("<script[^>]*>", html) == ['<script type="application/json">', "<script>"]
    assert html.index("Verdict") < html.index("The calibration corrected: the dark") < html.index("<img")
    result, (layer,) = spc.reconstruct(spc.load(tmp_path / "run"), "tv"), viewed.data_of(html)["layers"]
    np.testing.assert_allclose(viewed.values_of(layer["values"])[0, 0], result.image, atol=1e-4)
    np.testing.assert_allclose(viewed.values_of(layer["errors"])[0, 0], result.error, rtol=0.02)
    assert "--force" in cli("report", tmp_path / "run").err


def test_a_run_that_does_not_decode_gets_a_page_that_says_why(cli, masks, tmp_path):
    blinded = replace(spc.from_arrays(masks, np.ones(40)), raw=Readings.of(np.full(40, np.inf), SATURATED))
    spc.save(blinded, tmp_path / "run")
    assert cli("report", tmp_path / "run", "-o", tmp_path / "page.html").code == 1
    assert re.search("does not decode.*40 of them saturated", (tmp_path / "page.html").read_text("utf-8"))


def test_flagged_readings_and_boundaries_are_drawn(masks):
    def has(colour, url):
        return (pictures(url)[0] == colour).all(axis=2).any()

    red, orange = (0xD6, 0x27, 0x28), (0xFF, 0x7F, 0x0E)
    recording, result = spc.from_arrays(masks, np.arange(40)), spc.Result(np.eye(4), "map")
    assert not has(red, plots.readings(recording))
    assert has(red, plots.readings(recording, (Finding("dropout", "", (3, 4)),)))
    by_row = spc.Result(np.eye(3, 8), "boundary", {"vertical": True}, boundary=np.full(3, 6.0))
    assert has(orange, plots.picture(by_row))
    assert not has(orange, plots.picture(result))
    assert has(orange, plots.picture(replace(result, boundary=np.arange(4.0), band=np.ones((2, 4)))))


def test_the_viewer_gets_the_boundary_and_its_band_along_the_right_axis():
    band = np.array([[5.0] * 3, [7.0] * 3])
    by_row = spc.Result(np.eye(3, 8), "boundary", {"vertical": True}, boundary=np.full(3, 6.0), band=band)
    shown = viewed.data_of(by_row._repr_html_())
    assert shown["outlines"] == [[[0, 5.5], [1, 5.5], [2, 5.5]]]
    assert [curve[1] for curve in shown["band"]] == [[1, 4.5], [1, 6.5]]


def test_notebook_views_keep_text_as_text(masks):
    recording = spc.from_arrays(masks, np.arange(40))
    recording.manifest.plan["readings"] = "<b>x</b>.csv"
    result = spc.Result(np.eye(4), "linear", notes=("<b>x</b>",))
    for html in (recording._repr_html_(), result._repr_html_()):
        assert len(pictures(html)) == 1
        assert "&lt;b&gt;x" in html
