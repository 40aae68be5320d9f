"""Computers as labs have them: a narrow console, nowhere to cache, and an impatient user."""

import io
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from numba.core import caching, event

import spc
from drivers import MockRig
from spc._support.compiling import _Announcer, njit
from spc._support.interrupts import interruptibly
from spc.solvers import descent, pivoting

ROOT = Path(__file__).parents[2]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def record(folder):
    spc.capture(MockRig(np.eye(4)), spc.plans.Raster(16), folder)
    return folder


def test_a_name_that_the_console_cannot_spell_ends_no_batch(cli, tmp_path, monkeypatch):
    runs = [record(tmp_path / name) for name in ("\N{GREEK SMALL LETTER LAMDA}", "plain")]
    monkeypatch.setattr(sys, "stdout", console := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert cli("reconstruct", *runs, "-m", "linear", "-o", tmp_path / "{run}.npy", "--jobs", 1).code == 0
    console.flush()
    assert b"\\u03bb.npy" in console.buffer.getvalue() and (tmp_path / "plain.npy").exists()


def test_a_kernel_runs_where_nothing_can_be_cached(monkeypatch):
    def refuse(self):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    monkeypatch.setattr(_Announcer, "how_often", "")
    assert njit(cache=True)(lambda x: x + 1)(2) == 3
    assert "NUMBA_CACHE_DIR" in _Announcer.how_often


@pytest.fixture
def soon_interrupted():
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    yield lambda: signal.setitimer(signal.ITIMER_REAL, 0.01)
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, before)


@njit(cache=True)
def two_arrays(steps):
    total = 0.0
    for step in range(steps):
        total += np.sin(step)
    return np.full(1, total), np.ones(1)


@posix
@pytest.mark.parametrize("work", [two_arrays, lambda steps: interruptibly(lambda: time.sleep(steps / 1e7))])
def test_ctrl_c_during_compiled_work_is_a_keyboard_interrupt(soon_interrupted, work):
    work(0)
    with pytest.raises(KeyboardInterrupt):
        soon_interrupted()
        work(10_000_000)


def test_a_ctrl_c_that_the_compiler_discards_is_raised_again():
    class Finaliser:
        def __del__(self):
            raise KeyboardInterrupt

    usual = sys.unraisablehook
    with (
        pytest.raises(KeyboardInterrupt),
        event.trigger_event("numba:compile", {"dispatcher": njit(lambda: 0)}),
    ):
        Finaliser()
    assert sys.unraisablehook is usual


def test_pausing_for_ctrl_c_changes_no_solution(monkeypatch):
    random = np.random.default_rng(0)
    A, b = random.normal(size=(60, 120)), random.normal(size=60)
    whole = spc.solvers.basis_pursuit(A, b)
    for module in (descent, pivoting):
        monkeypatch.setattr(module, "WORK_AT_ONCE", 1000)
    assert whole.converged and np.array_equal(spc.solvers.basis_pursuit(A, b).x, whole.x)


@posix
@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_ends_a_batch_without_a_traceback(tmp_path, jobs):
    (tmp_path / "slow.py").write_text(
        "import os, time\ndef decode(m):\n    open(f'{os.getpid()}.pid', 'w').close()\n    time.sleep(60)"
    )
    runs = [record(tmp_path / name) for name in "abc"]
    command = ["reconstruct", *runs, "-m", "slow:decode", "--no-diagnose", "-o", "x.npy", "--jobs", str(jobs)]
    process = subprocess.Popen(
        [sys.executable, "-m", "spc", *command],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while len(list(tmp_path.glob("*.pid"))) < jobs and process.poll() is None:
        time.sleep(0.05)
    os.killpg(process.pid, signal.SIGINT)  # A terminal tells the workers as well.
    assert (process.communicate(timeout=30)[1], process.returncode) == (b"", 130)
