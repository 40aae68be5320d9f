"""What a job's process does. Each task is the work of a command, and imports only what that needs."""

import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from spc.cli.lab.worker import Link

if TYPE_CHECKING:
    from spc.acquisition.loop import Watcher
    from spc.cli.checking import Checked

_LIVE_SECONDS = 1 / 20
_FOCUS_CELLS = 16


def check(link: Link, file: str) -> "Checked":
    from spc.cli import checking

    return checking.run(Path(file))


def align(link: Link, file: str, view: str) -> None:
    """Each order names a view. The rig is opened again only if its file has changed by then."""
    from spc.cli import aligning, experiment
    from spc.cli.lab.pictures import shown

    while True:
        opened = Path(file).read_bytes()
        with experiment.read(file).open() as rig:
            while Path(file).read_bytes() == opened:
                panels, due = aligning.panels_of(rig, view, _FOCUS_CELLS), 0.0
                while link.orders.empty():
                    began, panel = time.monotonic(), next(panels)
                    if began >= due:
                        link.send("shown", shown(panel))
                        due = began + _LIVE_SECONDS
                    time.sleep(max(began + aligning.SHORTEST_STEP - time.monotonic(), 0))
                view = link.orders.get()


def calibrate(link: Link, file: str, output: str, steps: Collection[str]) -> str:
    """The name of the plot."""
    from calibration import STEPS
    from spc.cli import calibrating

    plot = calibrating.run(
        Path(file), Path(output), lambda step, _: step in steps, lambda step: link.ask(STEPS[step])
    )
    print(f"Wrote {output}.")
    return plot.name


def capture(link: Link, file: str, run: str, resume: bool = False, extend: bool = False) -> None:
    from spc.cli import capturing, experiment
    from spc.core.notes import notes_in
    from spc.storage.folder import Glance

    notes = None
    if resume or extend:  # Notes that were edited since must not go back to the file's.
        notes = dict.fromkeys(experiment.read(file).notes or (), "") | notes_in(Glance(Path(run)).events)
    with _sending_pieces(link) as watch:
        capturing.run(Path(file), Path(run), resume, False, extend, notes, [watch])


def command(link: Link, arguments: list[str]) -> None:
    from spc.cli.app import app

    app(arguments, prog_name="spc", standalone_mode=False)


@contextmanager
def _sending_pieces(link: Link) -> Iterator["Watcher"]:
    """Yield a watcher that only notes the journal. A thread sends what is new in it."""
    from spc.live.capture import Growth

    growth, finished = Growth(), threading.Event()

    def send() -> None:
        last = False
        while not last:
            last = finished.wait(_LIVE_SECONDS)
            if (piece := growth.take()) is not None:
                link.send("piece", piece)

    sender = threading.Thread(target=send, daemon=True)
    sender.start()
    try:
        yield growth.watch
    finally:
        finished.set()
        sender.join()
