"""The frame around the four screens, and the ways from one to another."""

from importlib.resources import files

from nicegui import ui

from spc.cli.lab.page.capturing import Capture
from spc.cli.lab.page.keeping import Keep
from spc.cli.lab.page.looking import Look
from spc.cli.lab.page.setting_up import SetUp
from spc.cli.lab.state import Lab
from spc.cli.lab.worker import cause

_SCREENS = ("Set up", "Capture", "Look", "Keep")


class Window:
    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        ui.on_exception(self._complain)
        ui.colors(primary="#1f6feb", negative="#cf222e", positive="#1a7f37")
        shared = files("spc.files.report") / "templates"
        for sheet in files(__package__) / "style.css", shared / "verdict.css":
            ui.add_head_html(f"<style>{sheet.read_text('utf-8')}</style>")
        ui.add_head_html(f"<script>{(shared / 'viewer.js').read_text('utf-8')}</script>")
        ui.add_head_html("<script>history.replaceState(null, '', '/')</script>")  # Hides the token.
        with ui.header().classes("lab-header"):
            ui.label("spc lab").classes("lab-heading q-px-md gt-xs")
            with ui.tabs().props("no-caps") as self._tabs:
                for name in _SCREENS:
                    ui.tab(name)
            ui.space()
            ui.label().classes("q-px-md gt-xs").bind_text_from(lab.rig, "doing")
        is_capturing = lab.rig.latest is not None and lab.rig.latest.step == "capture"
        with ui.tab_panels(self._tabs, value="Capture" if is_capturing else "Set up", animated=False):
            with ui.tab_panel("Set up"):
                set_up = SetUp(self)
            with ui.tab_panel("Capture"):
                capture = Capture(self)
            with ui.tab_panel("Look"):
                self._look = Look(self)
            with ui.tab_panel("Keep"):
                keep = Keep(self)
        self._refreshers = dict(
            zip(_SCREENS, (set_up.refresh, capture.refresh, self._look.refresh, keep.refresh), strict=True)
        )
        self._tabs.on_value_change(lambda: ui.run_javascript("scrollTo(0, 0)")).on_value_change(self.refresh)
        ui.timer(0, self.refresh, once=True)

    def refresh(self) -> None:
        """Bring the screen in view up to date with the folder."""
        self._refreshers[str(self._tabs.value)]()

    def is_on(self, screen: str) -> bool:
        return self._tabs.value == screen

    def go(self, screen: str) -> None:
        self._tabs.value = screen

    def look(self, run: str, other: str | None = None) -> None:
        self._look.choose(run, other)
        self.go("Look")

    def capture_region(self, region: list[int]) -> None:
        self.lab.choices.region = region
        self.go("Capture")

    def _complain(self, error: Exception) -> None:
        text = self.lab.folder.shortened(cause(error))
        ui.notify(text, type="negative", multi_line=True, timeout=0, close_button="Close")
