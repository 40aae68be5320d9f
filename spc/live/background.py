"""A process that draws pictures with what the rig leaves of the processor."""

import ctypes
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_BELOW_NORMAL_PRIORITY = 0x4000


class Background:
    """Runs `work(pipe, *arguments)` on one core, at low priority. `pipe` is the near end of its pipe."""

    def __init__(self, work: Callable[..., None], *arguments: Any) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self._process = context.Process(target=_run, args=(work, theirs, *arguments), daemon=True)
        with _one_thread():
            self._process.start()
        theirs.close()

    def end(self) -> None:
        self._process.terminate()
        self._process.join()


@contextmanager
def _one_thread() -> Iterator[None]:
    """A process started meanwhile computes on one core, and leaves the others to the capture."""
    unset = [name for name in ("OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS") if name not in os.environ]
    os.environ.update(dict.fromkeys(unset, "1"))
    try:
        yield
    finally:
        for name in unset:
            del os.environ[name]


def _run(work: Callable[..., None], *arguments: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then ends this process.
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetPriorityClass(ctypes.c_void_p(-1), _BELOW_NORMAL_PRIORITY)
    else:
        os.nice(5)
    work(*arguments)
