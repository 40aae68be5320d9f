"""The one executor behind studies and many-run decoding: local cores, or a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack
from threading import Thread
from typing import TypeVar

from spc.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

_TASKS_PER_WORKER = 8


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
        yield from joblib.Parallel(min(jobs or joblib.cpu_count(), len(items)), return_as="generator")(tasks)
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
