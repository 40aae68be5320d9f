"""The one executor behind studies and many-run decoding: local cores, or a Dask cluster."""

import signal
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import TypeVar

from spc._support.interrupts import interrupts_handled_by
from spc.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

_TASKS_PER_WORKER = 8


def run_each(
    function: Callable[[T], R], items: Sequence[T], jobs: int | None = None, scheduler: str | None = None
) -> Iterator[R]:
    """Yield `function(item)` for each item, in order, as results come in.

    `jobs` is the number of local processes (all cores when left out); `scheduler` is a Dask address.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}.")
    if scheduler is None and (jobs == 1 or len(items) < 2):
        yield from map(function, items)
        return
    import joblib

    tasks = [joblib.delayed(function)(item) for item in items]
    if scheduler is None:
        pool = joblib.Parallel(min(jobs or joblib.cpu_count(), len(items)), return_as="generator")
        # Workers inherit deafness to Ctrl-C, and so print no tracebacks: this process hears it and ends them.
        with interrupts_handled_by(signal.SIG_IGN):
            results = pool(tasks)
        try:
            for result in results:  # noqa: UP028 (`yield from` would close it with a warning)
                yield result
        finally:
            with warnings.catch_warnings(action="ignore"):
                results.close()
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            'A Dask cluster needs the extra: pip install ".[dask]" in the spc checkout.'
        ) from None
    with ExitStack() as stack:
        try:
            client = stack.enter_context(Client(scheduler, timeout=10))
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach the Dask scheduler at {scheduler}: {error}") from error
        stack.enter_context(joblib.parallel_config("dask"))
        # Rounds let the caller store results as they come, so that an interruption loses little.
        size = _TASKS_PER_WORKER * max(sum(client.nthreads().values()), 1)
        for first in range(0, len(tasks), size):
            yield from joblib.Parallel(-1)(tasks[first : first + size])
