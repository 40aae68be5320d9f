"""Small pieces that several screens use."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from nicegui import events, ui

from spc.cli.lab.folder import Folder
from spc.cli.lab.guard import MOST_UPLOAD_BYTES
from spc.cli.lab.recipes import Recipe
from spc.errors import InputError

FIELD = "outlined dense options-dense"


@contextmanager
def card(title: str) -> Iterator[ui.card]:
    with ui.card() as made:
        heading(title)
        yield made


def box(classes: str) -> ui.element:
    return ui.element().classes(classes)


def heading(text: str = "") -> ui.label:
    return ui.label(text).classes("lab-heading").props("role=heading aria-level=2")


def hint(text: str = "") -> ui.label:
    return ui.label(text).classes("lab-hint")


def message(classes: str = "") -> ui.label:
    """A coloured line, as in the report, that takes no room while it is empty."""
    return ui.label().classes(f"spc-message lab-text lab-optional {classes}")


def button(text: str, action: Callable[..., Any], main: bool = False) -> ui.button:
    return ui.button(text, on_click=action).props(f"no-caps {'unelevated' if main else 'outline'}")


def select(label: str, options: Any, **settings: Any) -> ui.select:
    return ui.select(options, label=label, **settings).props(FIELD)


def offer(choice: ui.select, options: dict[Any, str]) -> None:
    """New options. If the chosen one has gone, the first takes its place."""
    if options != choice.options:
        choice.set_options(
            options, value=choice.value if choice.value in options else next(iter(options), None)
        )


def named(names: Collection[str]) -> dict[Any, str]:
    return {name: name for name in names}


class Picture(ui.element):
    """A bare image, which changes without the fading of Quasar's."""

    def __init__(self, description: str, classes: str = "lab-pixels") -> None:
        super().__init__("img")
        self.classes(classes).props["alt"] = description
        self.show(None)

    def show(self, url: str | None) -> None:
        self.visible = url is not None
        if url != self.props.get("src"):
            self.props["src"] = url


class Repeat(ui.expansion):
    """The command and the Python that repeat a step."""

    def __init__(self, what: str = "this") -> None:
        super().__init__(f"Repeat {what} as a command or in Python")
        with self.props("dense dense-toggle"):
            hint("Run either from within the folder.")
            self._texts = [
                ui.label().classes(f"lab-text lab-code full-width lab-{part}") for part in Recipe._fields
            ]

    def show(self, recipe: Recipe) -> None:
        for label, text in zip(self._texts, recipe, strict=True):
            label.text = text.strip()


def upload(folder: Folder, what: str, suffixes: Collection[str], then: Callable[[str], None]) -> None:
    """A place to drop files. `then` gets each one's name in the folder."""
    limit = f"{MOST_UPLOAD_BYTES >> 20} MB"

    async def keep(event: events.UploadEventArguments) -> None:
        uploader.run_method("removeUploadedFiles")
        name = folder.room_for_upload(event.file.name, suffixes)
        await event.file.save(folder.path(name))
        then(name)

    def refuse() -> None:
        raise InputError(f"That file was not taken: uploads are limited to {limit} each.")

    uploader = ui.upload(
        label=f"Drop {what} here, up to {limit}",
        multiple=True,
        auto_upload=True,
        max_file_size=MOST_UPLOAD_BYTES,
        on_upload=keep,
        on_rejected=refuse,
    )


def bring_into_view(element: ui.element) -> None:
    """On a phone, what a button starts is below the screen."""
    ui.run_javascript(
        f"setTimeout(() => getHtmlElement({element.id})?.scrollIntoView({{block: 'nearest'}}), 100)"
    )


def notes_field() -> ui.textarea:
    field = ui.textarea("Notes", placeholder="Any text, or lines such as sample=A")
    return field.props("outlined dense stack-label rows=3")


def place(region: Sequence[int]) -> str:
    top, left, height, width = region
    return f"{height} x {width} pixels from row {top}, column {left}"
