"""What every benchmark shares: a row of the table, and timing."""

import subprocess
import sys
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    work: str
    measured: str


def figure(work, value, unit="", detail=""):
    number = f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return Row(work, f"{number}{unit} ({detail})" if detail else f"{number}{unit}")


def best_time(work, repeats=3):
    """The shortest of `repeats` runs in seconds, after one that warms caches, and the last result."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def run_measured(*command):
    """Run a process to its end; return its seconds, its peak memory in MB and its output (Linux only)."""
    # A child inherits the peak of its parent, so a small process in between does the launching.
    launcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024e-6)"
    )
    done = subprocess.run(
        [sys.executable, "-c", launcher, *map(str, command)], stdout=subprocess.PIPE, text=True, check=True
    )
    output, _, figures = done.stdout.rstrip().rpartition("\n")
    seconds, megabytes = map(float, figures.split())
    return seconds, megabytes, output
