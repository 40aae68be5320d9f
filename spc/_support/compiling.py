"""Numba's `njit`, for read-only installs too, with a word to the user who has to wait for the compiler."""

import logging
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numba
from numba.core import caching, event, registry
from numba.core.runtime import rtsys

__all__ = ["njit"]


class _Kernel(registry.CPUDispatcher):
    """After Ctrl-C, Numba raises SystemError from a kernel that returns several arrays."""

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        try:
            return super().__call__(*arguments, **named)
        except SystemError as error:
            cause: BaseException = error
            while cause.__cause__:
                cause = cause.__cause__
            raise cause from None


class _Cache(caching.FunctionCache):
    """Numba's own first imports all that its compiler knows, which is a quarter of a short command.

    Machine code needs only the runtime, and the compiler imports the rest itself when it is called.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def _njit(function: Callable[..., Any] | None = None, *, cache: bool = False, **options: Any) -> Any:
    if function is None:
        return partial(_njit, cache=cache, **options)
    kernel: Any = numba.njit(function, **options)
    try:
        if cache and kernel is not function:
            kernel._cache = _Cache(function)
    except RuntimeError:  # Neither the install nor the home folder can be written to.
        _Announcer.how_often = "on every run, until NUMBA_CACHE_DIR names a folder that can be written to"
    if kernel is not function and function.__annotations__.get("return", Any) not in (None, bool, int, float):
        kernel.__class__ = _Kernel
    return kernel


if TYPE_CHECKING:
    njit = numba.njit
else:
    njit = _njit


class _Announcer(event.Listener):
    announced, how_often = False, "only once"

    def on_start(self, compilation: event.Event) -> None:
        # Other libraries' kernels come here too, and generated ones have no module.
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("spc.") and not self.announced:
            self.announced = True
            logging.getLogger("spc").warning(
                "Compiling for this computer: a few seconds, and %s.", self.how_often
            )

    def on_end(self, compilation: event.Event) -> None:
        pass


class _Interrupter(event.Listener):
    """Python discards a Ctrl-C that falls within one of LLVM's callbacks, so it is raised again."""

    depth, missed = 0, False

    def on_start(self, compilation: event.Event) -> None:
        if not self.depth:
            self._usual, sys.unraisablehook = sys.unraisablehook, self._notice
        self.depth += 1

    def _notice(self, discarded: Any) -> None:
        if discarded.exc_type is KeyboardInterrupt:
            self.missed = True
        else:
            self._usual(discarded)

    def on_end(self, compilation: event.Event) -> None:
        self.depth -= 1
        if not self.depth:
            sys.unraisablehook = self._usual
        if self.missed:
            self.missed = False
            raise KeyboardInterrupt


# A kernel that is found in the disk cache raises no such event.
event.register("numba:compile", _Interrupter())
event.register("numba:compile", _Announcer())
