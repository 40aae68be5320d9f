"""The controls that resume a stopped run, or extend a finished one."""

from typing import TYPE_CHECKING

from nicegui import ui

from spc.cli.lab.page import parts
from spc.storage.folder import Glance

if TYPE_CHECKING:
    from spc.cli.lab.page.window import Window


def going_on(window: "Window", run: str) -> None:
    """Nothing, if the run has no experiment file beside it."""
    lab, glance = window.lab, Glance(window.lab.folder.run(run))
    if not lab.experiments.of_run(run):
        return
    manifest = glance.manifest
    sizes = {"budget": manifest.plan.get("budget"), "repeats": manifest.repeats}
    if manifest.frames or manifest.repeats > 1:
        sizes = {"frames": manifest.frames} if manifest.frames else {"repeats": manifest.repeats}

    def doubled(what: str) -> str:
        return str(2 * size) if isinstance(size := sizes[what], int) else ""

    def resume() -> None:
        lab.bench.resume(run)
        window.go("Capture")

    def extend() -> None:
        lab.bench.extend(run, what.value, size.value)
        window.go("Capture")

    with parts.box("lab-fields"):
        if not glance.finished:
            parts.button("Resume", resume)
            return
        what = parts.select("Raise its", list(sizes), value=next(iter(sizes)))
        size = ui.input("To", value=doubled(what.value)).props(parts.FIELD)
        what.on_value_change(lambda: size.set_value(doubled(what.value)))
        parts.button("Extend", extend)
