"""One HTML page about a run, which needs no other file and no network."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from spc.core.recording import Recording
from spc.core.result import Result
from spc.files.report import cuts, edge_plots, plots, spectra, viewing
from spc.quality import compare
from spc.storage.manifest import software
from spc.storage.truth import kept

_LONGEST_LIST = 8


def page(recording: Recording, result: Result | None, problem: str = "", truth: Path | None = None) -> str:
    """Without a `result`, the page gives the `problem` in place of the picture.

    The picture is compared with the scene in the file `truth`, or else with the one that a mock left.
    """
    is_of_scene = result is not None and np.isrealobj(result.image) and np.isfinite(result.image).all()
    scene = truth or (kept(recording.path) if is_of_scene else None)
    return render(
        "page.html",
        title=recording.path.resolve().name if recording.path else "Recording",
        software=software(),
        recording=recording,
        result=result,
        problem=problem,
        compared=None if result is None or scene is None else compare(result, scene),
    )


def view(value: object) -> str:
    """What Jupyter shows for a recording or a result."""
    name = "recording" if isinstance(value, Recording) else "result"
    return render(f"{name}.html", **{name: value})


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.globals.update(
        plots=plots, cuts=cuts, edge_plots=edge_plots, viewing=viewing, spectra=spectra
    )
    environment.filters["brief"] = _brief
    return environment


def _brief(value: Any) -> str:
    """A JSON value as text for a table's cell."""
    match value:
        case None:
            return "none"
        case float():
            return f"{value:.5g}"
        case dict():
            return ", ".join(f"{key} {_brief(item)}" for key, item in value.items())
        case list() | tuple() if len(value) > _LONGEST_LIST:
            return f"{len(value)} entries"
        case list() | tuple():
            return f"[{', '.join(map(_brief, value))}]"
    return str(value)
