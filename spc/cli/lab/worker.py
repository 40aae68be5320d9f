"""The far end of a job: a process of its own, which a closed tab or a busy page cannot hold up."""

import _thread
import io
import os
import queue
import signal
import threading
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any

from spc._support import own_code
from spc.errors import SpcError

STOP = "stop"
_WAIT_SECONDS = 0.1


class Link(io.TextIOBase):
    """A job's line to the page. What is printed to it appears there."""

    def __init__(self, pipe: Any) -> None:
        self._pipe = pipe
        self._outbox: queue.SimpleQueue[tuple[str, Any] | None] = queue.SimpleQueue()
        self.orders: queue.SimpleQueue[str] = queue.SimpleQueue()
        # Stopping interrupts the main thread, which must not be halfway through a message then.
        self._sender = threading.Thread(target=self._send_all, daemon=True)
        self._sender.start()

    def send(self, kind: str, value: Any = None) -> None:
        self._outbox.put((kind, value))

    def write(self, text: str) -> int:
        self.send("said", "" + text)  # Click tries bytes first, and expects a TypeError.
        return len(text)

    def ask(self, prompt: str) -> None:
        """Return once the user says that the bench is ready."""
        self.send("ask", prompt)
        while True:  # On Windows, only a wait with a limit can be interrupted.
            with suppress(queue.Empty):
                self.orders.get(timeout=_WAIT_SECONDS)
                return

    def listen(self) -> None:
        """Queue the page's orders. To stop is as Ctrl-C, and so is a server that has gone."""
        with suppress(EOFError, OSError):
            while (order := self._pipe.recv()) != STOP:
                self.orders.put(order)
        _thread.interrupt_main()

    def finish(self) -> None:
        self._outbox.put(None)
        self._sender.join()

    def _send_all(self) -> None:
        with suppress(OSError):
            for message in iter(self._outbox.get, None):
                self._pipe.send(message)


def work(pipe: Any, folder: Path, task: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    """Run `task(link, *arguments)` in `folder`. The last message is "done", "stopped" or "failed"."""
    os.chdir(folder)
    link = Link(pipe)
    try:
        signal.signal(signal.SIGINT, _interrupt_once)
        threading.Thread(target=link.listen, daemon=True).start()
        with redirect_stdout(link), redirect_stderr(link), own_code.reported():
            returned = task(link, *arguments)
        signal.signal(signal.SIGINT, _ignore)
        link.send("done", returned)
    except KeyboardInterrupt:
        link.send("stopped")
    except Exception as error:
        signal.signal(signal.SIGINT, _ignore)
        link.send("failed", cause(error))
    link.finish()


def cause(error: BaseException) -> str:
    """What the page says of a failure."""
    text = str(error) if isinstance(error, SpcError | OSError) else f"{type(error).__name__}: {error}"
    return " ".join([text, *getattr(error, "__notes__", ())])


def _interrupt_once(*_: object) -> None:
    """Ctrl-C comes from the terminal and from the server, and the second must not cut short the closing."""
    signal.signal(signal.SIGINT, _ignore)
    raise KeyboardInterrupt


def _ignore(*_: object) -> None:
    pass
