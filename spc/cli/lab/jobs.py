"""The near end of a job: its process, and all that it has said, for any tab that cares to look."""

import multiprocessing
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from spc.cli.lab import worker
from spc.cli.lab.painting import Painting
from spc.cli.lab.pictures import Shown
from spc.cli.lab.recipes import Recipe
from spc.errors import InputError

State = Literal["running", "stopping", "done", "stopped", "failed"]

_MOST_LETTERS = 20_000
_CLOSING_SECONDS = 10


@dataclass(eq=False)
class Job:
    """`step` is check, align, calibrate, capture or import. `then` is called once the process has ended."""

    step: str
    title: str
    recipe: Recipe
    run: str | None = None
    then: Callable[["Job"], None] = lambda job: None
    is_stopping: bool = False
    ending: State | None = None
    said: str = ""
    shown: Shown | None = None
    prompt: str = ""
    problem: str = ""
    returned: Any = None

    @property
    def state(self) -> State:
        return self.ending or ("stopping" if self.is_stopping else "running")

    @property
    def active(self) -> bool:
        return self.ending is None

    def show(self, picture: Shown | str) -> None:
        if isinstance(picture, str):
            self.problem = self.problem or f"There is no live picture: {picture}"
        else:
            self.shown = picture


class Jobs:
    """Runs one job at a time."""

    def __init__(self, folder: Path, painting: Painting) -> None:
        self._folder, self._painting = folder, painting
        self.latest: Job | None = None

    @property
    def busy(self) -> bool:
        return self.latest is not None and self.latest.active

    @property
    def doing(self) -> str:
        return self.latest.title if self.latest and self.latest.active else ""

    def refuse_if_busy(self) -> None:
        if self.busy:
            raise InputError(f"{self.doing} is still going on. Stop it, or wait for it to end.")

    def start(self, job: Job, task: Callable[..., Any], *arguments: Any) -> None:
        self.refuse_if_busy()
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=worker.work, args=(theirs, self._folder, task, arguments))
        self._process.start()
        theirs.close()
        self.latest = job
        self._follower = threading.Thread(target=self._follow, args=(job,), daemon=True)
        self._follower.start()

    def order(self, text: str) -> None:
        if self.busy:
            with suppress(OSError):  # It has just ended.
                self._pipe.send(text)

    def answer(self) -> None:
        """The bench is as the prompt asked. A double click must not answer the next prompt too."""
        if self.latest and self.latest.prompt:
            self.latest.prompt = ""
            self.order("ready")

    def stop(self) -> None:
        if self.latest and self.latest.state == "running":
            self.latest.is_stopping = True
            self.order(worker.STOP)

    def kill(self) -> None:
        """For a rig that hangs. A recording keeps every reading that had arrived."""
        if self.busy:
            self._process.kill()

    def close(self) -> None:
        if self.busy:
            self.stop()
            self._follower.join(_CLOSING_SECONDS)
            self.kill()

    def _follow(self, job: Job) -> None:
        ending: State | None = None
        with suppress(EOFError, OSError):
            while ending is None:
                kind, value = self._pipe.recv()
                match kind:
                    case "said":
                        job.said = (job.said + value)[-_MOST_LETTERS:]
                    case "shown":
                        job.show(value)
                    case "piece":
                        self._painting.add(job.show, value)
                    case "ask":
                        job.prompt = value
                    case "failed":
                        ending, job.problem = kind, value
                    case _:
                        ending, job.returned = kind, value
        # The rig is free only once its process has gone, which a driver's stray thread could put off.
        self._process.join(_CLOSING_SECONDS)
        self._process.kill()
        self._process.join()
        if ending is None and job.state == "running":
            ending, job.problem = "failed", f"Its process ended abruptly, with code {self._process.exitcode}."
        try:
            job.then(job)
        finally:
            job.prompt, job.ending = "", ending or "stopped"
