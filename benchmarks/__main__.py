"""Print figures for docs/benchmarks.md: `python -m benchmarks [AREA...]`."""

import sys
from importlib import import_module

AREAS = (
    "headlines",
    "capture",
    "boundary",
    "edges",
    "blur",
    "quoting",
    "solvers",
    "operators",
    "imaging",
    "link",
    "bench",
    "diagnosis",
    "verdicts",
    "dmd",
    "importing",
    "commands",
    "lab",
)

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(AREAS):
        sys.exit(f"No such area: {', '.join(unknown)}. Choose from {', '.join(AREAS)}.")
    for area in sys.argv[1:] or AREAS:
        print(f"\n| {area} | Measured |\n|---|---|")
        for row in import_module(f"benchmarks.{area}").run():
            print(f"| {row.work} | {row.measured} |", flush=True)
