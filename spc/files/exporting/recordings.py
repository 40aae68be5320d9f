"""A recording as NPZ, MAT or CSV, and a plan's masks as pictures."""

import csv
import json
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from spc._support.arguments import as_path, expect
from spc._support.limits import check_size
from spc.core.mirrors import MirrorMap
from spc.core.patterns import Patterns
from spc.core.recording import Block, Recording
from spc.errors import InputError
from spc.files.exporting.output import check_free, check_suffix, drafted
from spc.files.exporting.results import MAT_BYTES, origin
from spc.reconstruction.measuring import assemble
from spc.reconstruction.takes import Takes
from spc.storage.folder import save

_CHUNK_PIXELS = 1 << 24
_MAX_FILES = 1 << 20
_ADVICE = "Export the readings as CSV, and read the patterns from the recording itself."


def export_recording(recording: Recording, path: str | os.PathLike[str], force: bool = False) -> None:
    """Write `recording` in the format that the suffix names."""
    expect(recording, Recording)
    path = as_path(path)
    check_suffix(path, _WRITERS)
    check_free(path, force)
    with drafted(path) as draft:
        _WRITERS[path.suffix.lower()](draft, recording)


def chunks(stacks: Iterable[Patterns]) -> Iterator[Patterns]:
    for stack in stacks:
        step = max(_CHUNK_PIXELS // (stack.shape[0] * stack.shape[1]), 1)
        yield from (stack[first : first + step] for first in range(0, len(stack), step))


def _arrays(recording: Recording, format_bytes: float = np.inf) -> dict[str, Any]:
    several = recording.manifest.frames or recording.manifest.repeats > 1
    takes = list(map(assemble, Takes(recording, "take") if several else [recording]))
    stacks = [stack for take in takes for stack in take.patterns]
    values = np.concatenate([take.values for take in takes])
    dtype = np.result_type(*{stack[:1].matrix().dtype for stack in stacks})
    size = len(values) * recording.shape[0] * recording.shape[1] * dtype.itemsize
    check_size("The patterns as one array", size, _ADVICE)
    if size >= format_bytes:
        raise InputError(f"The patterns take {size / 2**30:.1f} GiB, too much for a MAT file. Use NPZ.")
    patterns, first = np.empty((len(values), *recording.shape), dtype), 0
    for chunk in chunks(stacks):
        patterns[first : first + len(chunk)] = chunk.matrix().reshape(-1, *recording.shape)
        first += len(chunk)
    return {
        "patterns": patterns,
        "values": values[:, 0] if recording.channels == 1 else values,
        **({"take": np.repeat(np.arange(len(takes)), list(map(len, takes)))} if several else {}),
        "readings": recording.readings,
        "flags": recording.raw.flags,
        **({"wavelengths": np.array(listed)} if (listed := recording.manifest.rig.wavelengths) else {}),
        "settings": json.dumps(origin(recording)),
    }


def _npz(path: Path, recording: Recording) -> None:
    # Neither format is compressed: deflating random patterns takes over ten times as long as the rest.
    np.savez(path, **_arrays(recording))


def _mat(path: Path, recording: Recording) -> None:
    from scipy.io import savemat

    savemat(path, _arrays(recording, MAT_BYTES), oned_as="column")


def _exposure_labels(blocks: Iterable[Block]) -> Iterator[tuple[int | str, str]]:
    """For each exposure, the number of its measurement (only the plan's have one) and what was shown."""
    number = 0
    for block in blocks:
        parts = ("mask", "complement") if block.patterns.coding == "pair" else (block.patterns.coding,)
        for _ in range(len(block.patterns)):
            yield from ((number, part) if block.role == "measure" else ("", block.role) for part in parts)
            number += block.role == "measure"


def _write_rows(path: Path, header: list[str], rows: Iterable[Iterable[Any]]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(rows)


def _csv(path: Path, recording: Recording) -> None:
    names = (
        ["reading"] if recording.channels == 1 else [f"reading{each}" for each in range(recording.channels)]
    )
    columns = zip(
        _exposure_labels(recording.blocks), recording.raw.values, recording.raw.flags.tolist(), strict=False
    )
    rows = ([index, *label, *values.tolist(), flags] for index, (label, values, flags) in enumerate(columns))
    _write_rows(path, ["exposure", "measurement", "shown", *names, "flags"], rows)


_WRITERS = {".npz": _npz, ".mat": _mat, ".csv": _csv}


def export_masks(
    recording: Recording, mirrors: MirrorMap, folder: Path, suffix: str, show: Callable[[int], None]
) -> None:
    """Write one 1-bit picture per exposure and their order, into a folder that is also the recording."""
    from PIL import Image

    count = sum(block.patterns.exposures for block in recording.blocks)
    if count > _MAX_FILES:
        raise InputError(f"{count:,} masks are past the limit of {_MAX_FILES:,} files.")
    if folder.exists():
        raise InputError(f"{folder} already exists. Choose a new folder.")
    check_free(folder, force=False)
    names = [f"masks/{index:0{len(str(count))}}.{suffix}" for index in range(count)]
    masks = (mask for chunk in chunks(block.patterns for block in recording.blocks) for mask in chunk.masks())
    with drafted(folder) as draft:
        save(recording, draft)
        (draft / "masks").mkdir()
        for done, (name, mask) in enumerate(zip(names, masks, strict=True), 1):
            Image.fromarray(mirrors.expand(mask)).save(draft / name)
            show(done)
        labels = enumerate(_exposure_labels(recording.blocks))
        rows = ([index, names[index], *label] for index, label in labels)
        _write_rows(draft / "order.csv", ["exposure", "file", "measurement", "shown"], rows)
