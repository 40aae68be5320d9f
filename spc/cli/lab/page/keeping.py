"""Keep: the folder's runs as thumbnails, a page at a time."""

from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING

from nicegui import run as threads
from nicegui import ui

from spc.cli.lab import notes
from spc.cli.lab.page import parts
from spc.cli.lab.page.importing import Importer
from spc.cli.lab.worker import cause
from spc.core.notes import notes_in
from spc.errors import SpcError
from spc.storage.folder import Glance

if TYPE_CHECKING:
    from spc.cli.lab.page.window import Window

_PER_PAGE = 24


class Keep:
    def __init__(self, window: "Window") -> None:
        self._window, self._lab = window, window.lab
        self._found: list[str] = []
        self._ticked: list[str] = []
        with ui.card():
            with parts.box("lab-fields"):
                self._search = ui.input("Search names and notes", on_change=self._find)
                self._search.props(f"{parts.FIELD} clearable debounce=250")
                self._compare = parts.button("Compare two", lambda: window.look(*self._ticked))
                self._compare.disable()
            with ui.expansion("Import another program's files") as expansion:
                expansion.on_value_change(Importer(window).refresh)
        self._count = parts.hint().classes("lab-count")
        self._gallery = parts.box("lab-gallery")
        self._pages = ui.pagination(1, 1, on_change=self._show).props("max-pages=6 boundary-numbers")

    def refresh(self) -> None:
        with self._count.parent_slot or self._gallery:
            ui.timer(0, self._find, once=True)

    async def _find(self) -> None:
        words = self._search.value or ""
        found = await threads.io_bound(self._lab.folder.search, words)
        if words != (self._search.value or ""):
            return
        self._found, self._ticked = found, []
        self._compare.disable()
        self._count.text = f"{len(found):,} run{'s' * (len(found) != 1)} in {self._lab.folder.root}"
        self._pages.max = max(-(-len(found) // _PER_PAGE), 1)
        self._pages.visible = self._pages.max > 1
        if self._pages.value == 1:
            await self._show()
        else:
            self._pages.value = 1

    async def _show(self) -> None:
        first = ((self._pages.value or 1) - 1) * _PER_PAGE
        with self._gallery.clear():
            places = {run: self._card(run) for run in self._found[first : first + _PER_PAGE]}
        for run, place in places.items():
            if place.is_deleted or not self._window.is_on("Keep"):
                return
            try:
                url, problem = await self._lab.decoding.thumbnail(run), ""
            except Exception as error:
                url, problem = None, self._lab.folder.shortened(cause(error))
            if not place.is_deleted:
                with place:
                    parts.Picture(f"The picture of {run}").show(url)
                    parts.hint(problem).classes("q-pa-xs lab-optional")

    def _card(self, run: str) -> ui.element:
        """The place for its thumbnail."""
        with ui.card():
            place = parts.box("lab-pixels overflow-hidden").props("role=button tabindex=0")
            for event in "click", "keydown.enter":
                place.on(event, lambda: self._window.look(run), [])
            tick = (
                ui.checkbox(run, value=run in self._ticked)
                .props("dense")
                .classes("text-weight-medium lab-text")
            )
            tick.on_value_change(lambda event: self._tick(run, bool(event.value)))
            with suppress(SpcError, OSError):  # The cause will stand in the thumbnail's place.
                glance = Glance(self._lab.folder.run(run))
                parts.hint(_facts(glance))
                ui.label(notes.typed(notes_in(glance.events))).classes("lab-text")
        return place

    def _tick(self, run: str, is_ticked: bool) -> None:
        self._ticked = [each for each in self._ticked if each != run] + [run] * is_ticked
        self._compare.enabled = len(self._ticked) == 2


def _facts(glance: Glance) -> str:
    facts = [str(glance.manifest.plan["kind"]), "{}x{}".format(*glance.manifest.rig.shape)]
    with suppress(LookupError, TypeError, ValueError):
        facts.append(f"{datetime.fromisoformat(glance.events[0]['time']).astimezone():%d %b %Y %H:%M}")
    return ", ".join(facts + ["unfinished"] * (not glance.finished))
