"""Decoding many recordings into files, where one bad run does not stop the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from spc._support import own_code
from spc._support.parallel import run_each
from spc.core.recording import Recording
from spc.core.result import Result
from spc.errors import InputError, SpcError
from spc.files.exporting.results import check_target, origin, write_result, written
from spc.reconstruction.pipeline import reconstruct
from spc.storage.folder import load

_PLACEHOLDER = "{run}"


@dataclass(frozen=True)
class Outcome:
    """What became of one run: a `result` that is now in `files`, or an `error`."""

    run: str
    files: list[Path]
    result: Result | None = None
    error: str = ""


def decode_runs(
    runs: Sequence[Path],
    outputs: Sequence[Path],
    options: dict[str, Any],
    force: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    combine: bool = False,
) -> Iterator[Outcome]:
    """Decode each run with `options` for `spc.reconstruct`. All targets are checked before any decoding.

    With `combine`, the runs are of one scene and make one picture.
    """
    groups, names = (
        ([list(runs)], ["+".join(_names(runs))]) if combine else ([[run] for run in runs], _names(runs))
    )
    targets = [[_target(output, name, len(groups) > 1) for output in outputs] for name in names]
    taken: set[str] = set()
    for file in (file for files in targets for file in files):
        check_target(file, force)
        for each in written(file):
            if (name := str(each.resolve()).lower()) in taken:
                raise InputError(f"Two results would be written to {each}. Name each run and output once.")
            taken.add(name)
    # Workers only read, and by absolute path: a cluster's have their own working folders.
    paths = [[run.absolute() for run in group] for group in groups]
    decoded = run_each(partial(_decode, options), paths, jobs, scheduler)
    for group, files, reply in zip(groups, targets, decoded, strict=True):
        run = " + ".join(map(str, group))
        if isinstance(reply, str):
            yield Outcome(run, files, error=reply)
            continue
        try:
            for file in files:
                write_result(reply[0], file, reply[1], force)
        except SpcError as error:
            yield Outcome(run, files, error=str(error))
        else:
            yield Outcome(run, files, reply[0])


def _names(runs: Sequence[Path]) -> list[str]:
    """Each run's name, after as many of its parents' as it takes to tell monday/run from tuesday/run."""
    paths = [run.resolve().parts[1:] for run in runs]
    depth = 1
    while len({parts[-depth:] for parts in paths}) < len(set(paths)):
        depth += 1
    return ["-".join(parts[-depth:]) for parts in paths]


def _target(output: Path, name: str, several: bool) -> Path:
    if _PLACEHOLDER in str(output):
        return Path(str(output).replace(_PLACEHOLDER, name))
    return output.with_name(f"{output.stem}-{name}{output.suffix}") if several else output


def _decode(options: dict[str, Any], runs: list[Path]) -> tuple[Result, dict[str, Any]] | str:
    origins = []

    def opened(run: Path) -> Recording:
        origins.append(origin(recording := load(run)))
        return recording

    try:
        blank: dict[str, Any] = {"reference": load(options["reference"])} if "reference" in options else {}
        with own_code.reported():
            # No recording is kept here, so that its readings can be freed before the decoder needs room.
            result = reconstruct(map(opened, runs), **options | blank)
        _ = result.error  # Worked out here, it need not be by the one process that writes the files.
    except (SpcError, OSError) as error:
        return str(error)
    except Exception as error:  # Not even a fault of ours may cost the other runs.
        return f"Decoding failed with {error!r}."
    return replace(result, summing=None), origins[0] if len(runs) == 1 else {"runs": origins}
