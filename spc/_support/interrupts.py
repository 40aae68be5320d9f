"""Ctrl-C around code that would miss it, or be broken by it."""

import signal
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from threading import Thread, current_thread, main_thread
from typing import Any, TypeVar

R = TypeVar("R")


@contextmanager
def interrupts_handled_by(handler: Any) -> Iterator[None]:
    if current_thread() is not main_thread() or not callable(signal.getsignal(signal.SIGINT)):
        yield  # Ctrl-C does not come here.
        return
    before = signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def interruptibly(work: Callable[[], R]) -> R:
    """Wait for another library's long call where Ctrl-C is heard. Once left, the call ends unobserved."""
    future: Future[R] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    while not wait([future], 0.1).done:  # On Windows, only a wait with a limit can be interrupted.
        pass
    return future.result()
