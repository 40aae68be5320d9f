"""Keeping BLAS to one thread.

Its threads spin while they wait for each other. On small matrices they gain nothing, and beside any other
busy program they make a fit a hundred times slower. spc's large products have threads of their own.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any


@contextmanager
def one_blas_thread() -> Iterator[None]:
    with _controller("scipy.linalg" in sys.modules).limit(limits=1, user_api="blas"):
        yield


@cache
def _controller(scipy_is_loaded: bool) -> Any:
    """The search for libraries takes milliseconds, so it is repeated only once SciPy has brought its own."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
