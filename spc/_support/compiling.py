"""Numba's `njit`, with a word to the user when a first run has to wait for the compiler."""

import logging

from numba import njit
from numba.core import event

__all__ = ["njit"]


class _Announcer(event.Listener):
    announced = False

    def on_start(self, compilation: event.Event) -> None:
        # Other libraries' kernels come here too, and generated ones have no module.
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("spc.") and not self.announced:
            self.announced = True
            logging.getLogger("spc").warning("Compiling for this computer: a few seconds, and only once.")

    def on_end(self, compilation: event.Event) -> None:
        pass


# A kernel that is found in the disk cache raises no such event.
event.register("numba:compile", _Announcer())
