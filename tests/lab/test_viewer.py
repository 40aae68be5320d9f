"""Reports and notebook views in a real browser, with no server and no network."""

import numpy as np
import pytest
from PIL import Image

import spc
from spc.core.result import Known
from spc.files.report import viewing
from spc.files.report.page import page
from tests.lab.driving import PATIENCE, drag

SHAPE = 6, 8
RAMP = np.add.outer(10.0 * np.arange(6), np.arange(8))
"""Each pixel reads as its row and column."""
RECORDING = spc.from_arrays(np.eye(16), np.arange(16), (4, 4))


@pytest.fixture
def opened(context, tmp_path):
    context.set_offline(True)
    tab, errors = context.new_page(), []
    tab.set_default_timeout(PATIENCE)
    tab.on("pageerror", lambda error: errors.append(error))

    def open_(html):
        (tmp_path / "report.html").write_text(html, "utf-8")
        tab.goto((tmp_path / "report.html").as_uri())
        tab.locator("canvas").first.wait_for()
        return tab

    yield open_
    assert errors == []


def saved(tab, button):
    with tab.expect_download() as download:
        tab.get_by_role("button", name=button, exact=True).click()
    return download.value.path()


def table(tab, button, **options):
    return np.loadtxt(saved(tab, button), delimiter=",", **options)


def test_a_cube_answers_for_spots_bands_lines_and_regions(opened):
    cube = RAMP[..., None] + 100 * np.arange(5)
    errors = Known(cube, 0.5 + 0 * cube)
    result = spc.Result(cube, "linear", uncertainty=errors, wavelengths=(500, 510, 520, 530, 540))
    tab = opened(page(RECORDING, result))
    canvas, value = tab.locator("canvas"), tab.locator("#value")
    tab.get_by_label("Band").fill("2")
    drag(canvas, SHAPE, (4, 3), (4, 3))
    assert value.inner_text() == "Row 4, column 3: 243 ± 0.5"
    spectrum = np.column_stack([result.wavelengths, cube[4, 3], [0.5] * 5])
    assert table(tab, "CSV of the plot", skiprows=1) == pytest.approx(spectrum, abs=0.01)
    assert table(tab, "CSV") == pytest.approx(cube[..., 2], abs=0.01)
    assert np.asarray(Image.open(saved(tab, "PNG")))[..., 0] == pytest.approx(RAMP * 255 / 57, abs=1)
    tab.get_by_role("button", name="Line").click()
    drag(canvas, SHAPE, (1, 0), (1, 7))
    assert table(tab, "CSV of the plot", skiprows=1)[:, 1] == pytest.approx(cube[1, :, 2], abs=0.01)
    tab.get_by_role("button", name="Region").click()
    drag(canvas, SHAPE, (2, 2), (0, 0))
    assert value.inner_text().startswith("Mean of 3\N{MULTIPLICATION SIGN}3 pixels: 211 ")
    tab.get_by_label("Zoom in").click()
    tab.get_by_role("button", name="Spot").click()
    drag(canvas, SHAPE, (5, 7), (5, 7))
    assert value.inner_text().startswith("Row 2, column 3: 223")


def test_a_film_stops_at_any_frame_and_fits_a_dark_phone(opened):
    frames = RAMP + 100 * np.arange(3)[:, None, None]
    result = spc.Result(frames[-1], "linear", frames=frames, notes=("</script><b>x</b>",))
    tab = opened(page(RECORDING, result))
    tab.get_by_role("button", name="Play").click()
    tab.get_by_text("frame 0").wait_for()
    tab.get_by_role("button", name="Pause").click()
    tab.get_by_label("Frame", exact=True).fill("1")
    drag(tab.locator("canvas"), SHAPE, (2, 5), (2, 5))
    assert tab.locator("#value").inner_text() == "Row 2, column 5: 125"
    assert tab.get_by_text("</script><b>x</b>").is_visible()
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.emulate_media(color_scheme="dark")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    assert tab.evaluate("getComputedStyle(document.body).color") == "rgb(255, 255, 255)"


def test_each_of_a_notebooks_outputs_gets_a_viewer(opened):
    first, second = (spc.Result(RAMP * sign, "linear")._repr_html_() for sign in (1, -1))
    tab = opened(f"<meta charset=utf-8>{first}")
    # As Jupyter does, to a page that has long been loaded: the HTML goes in, and then its scripts run.
    tab.evaluate(
        "html => document.body.append(document.createRange().createContextualFragment(html))", second
    )
    drag(tab.locator("canvas").nth(1), SHAPE, (1, 2), (1, 2))
    assert tab.locator("#value").nth(1).inner_text() == "Row 1, column 2: -12"


@pytest.mark.parametrize("shape", [(100, 32, 32, 1), (1, 32, 32, 200), (100, 2, 2, 200), (1, 400, 400, 1)])
def test_a_viewers_data_is_thinned_to_its_limit(shape):
    frames = np.random.default_rng(0).random(shape)
    result = spc.Result(
        frames[-1], "linear", frames=frames, uncertainty=Known(0, 1), frame_uncertainty=np.sqrt
    )
    shown = viewing.described(result, most=20_000)
    assert shown["thinned"] and shown["frames"][-1] == len(frames) - 1
    assert len(str(shown)) < 5 * 20_000
