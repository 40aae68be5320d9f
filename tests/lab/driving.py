"""A real `spc lab`, and a browser to drive it with."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

PATIENCE = 120_000
"""Milliseconds. Nothing waits this long unless it has failed, or the first run compiles on a busy machine."""
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_FLAGS = ["--disable-gpu", "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI"]
"""The browser's own windows would cost more than the pages under test."""


@dataclass
class Served:
    folder: Path
    address: str
    process: subprocess.Popen


@contextmanager
def serving(folder):
    command = [sys.executable, "-m", "spc", "lab", folder, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            process.stdout.readline()
            yield Served(Path(folder), process.stdout.readline().strip(), process)
        finally:
            process.terminate()


@contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS)


class User:
    """Does with a tab what a person would, by the words on it."""

    def __init__(self, context, address):
        self.page, self.errors = context.new_page(), []
        self.page.set_default_timeout(PATIENCE)
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.goto(address)
        self.page.wait_for_function("window.did_handshake")

    def go(self, screen):
        self.page.get_by_role("tab", name=screen).click()

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def choose(self, label, option):
        self.page.locator(".q-select", has=self.page.get_by_text(label, exact=True)).click()
        self.page.get_by_role("option", name=option).first.click()
        self.page.get_by_role("listbox").wait_for(state="detached")

    def sees(self, text):
        self.page.get_by_text(text).filter(visible=True).first.wait_for()

    def dismisses(self, text):
        notice = self.page.get_by_role("alert").filter(has_text=text)
        notice.get_by_role("button", name="Close").click()

    def drop(self, *files):
        self.page.locator("input[type=file]").set_input_files(files)


def drag(canvas, shape, start, end):
    """From the middle of one pixel, as (row, column), to that of another."""
    canvas.scroll_into_view_if_needed()
    box, mouse = canvas.bounding_box(), canvas.page.mouse
    for (row, column), act in (start, mouse.down), (end, mouse.up):
        across, down = (column + 0.5) / shape[1], (row + 0.5) / shape[0]
        mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"])
        act()
