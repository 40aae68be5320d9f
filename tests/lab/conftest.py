import pytest

from tests.lab import driving


@pytest.fixture(scope="module")
def browser():
    pytest.importorskip("playwright", reason="Playwright is not installed; it is in the test extra")
    if driving.CHROMIUM is None:
        pytest.skip("there is no Chromium on the path (on Debian: apt-get install chromium)")
    with driving.chromium() as launched:
        yield launched


@pytest.fixture
def context(browser):
    with browser.new_context(viewport={"width": 1000, "height": 900}, reduced_motion="reduce") as made:
        yield made
