"""A result as a file, with the settings that made it."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc._support.arguments import as_path, expect
from spc.core.recording import Recording
from spc.core.result import Result
from spc.errors import InputError
from spc.files.exporting import films
from spc.files.exporting.output import check_free, check_suffix, drafted
from spc.storage.manifest import software

MAT_BYTES = 1 << 31


def save_result(
    result: Result, path: str | os.PathLike[str], recording: Recording | None = None, force: bool = False
) -> None:
    """Write `result` in the format that the suffix names, noting which `recording` it came from."""
    expect(result, Result)
    expect(recording, Recording, optional=True)
    write_result(result, as_path(path), None if recording is None else origin(recording), force)


def write_result(result: Result, path: Path, source: dict[str, Any] | None, force: bool) -> None:
    check_target(path, force)
    described = {
        "software": software(),
        "verdict": result.verdict,
        "method": result.method,
        "settings": result.settings,
        "fit": result.fit,
        "misfit": result.misfit,
        **({"edge": result.edge} if result.edge else {}),
        "estimated_psnr": result.psnr,
        "messages": result.messages,
        "recording": source,
    }
    with drafted(path) as draft:
        _WRITERS[path.suffix.lower()](draft, result, described)
    for sidecar in _sidecars(path):
        with drafted(sidecar) as draft:
            draft.write_text(json.dumps(described, indent=1) + "\n")
    for beside in _error_files(path) if result.error is not None else ():
        with drafted(beside) as draft:
            errors = Result(np.asarray(result.error), result.method)
            _WRITERS[path.suffix.lower()](draft, errors, described | {"error_of": path.name})


def check_target(path: Path, force: bool) -> None:
    check_suffix(path, _WRITERS)
    check_free(path, force)
    for sidecar in _sidecars(path):
        check_free(sidecar, force or _says(sidecar, b'"software": "spc '))
    for beside in _error_files(path):
        check_free(beside, force or _says(beside, b'"error_of": "') or _has_left_error(path))


def written(path: Path) -> list[Path]:
    """The files that a result written to `path` takes."""
    return [path, *_sidecars(path), *_error_files(path)]


def _sidecars(path: Path) -> list[Path]:
    """NPY, CSV and MP4 have no room for settings, which go into a JSON file beside them."""
    return [path.with_name(f"{path.name}.json")] if path.suffix.lower() in (".npy", ".csv", ".mp4") else []


def _error_files(path: Path) -> list[Path]:
    """Programs expect one picture in an NPY or TIFF file, so its error goes into another."""
    single = path.suffix.lower() in (".npy", ".tif", ".tiff")
    return [path.with_name(f"{path.stem}.error{path.suffix}")] if single else []


def _has_left_error(path: Path) -> bool:
    return any(_says(sidecar, b'"estimated_psnr": ') for sidecar in _sidecars(path))


def _says(path: Path, words: bytes) -> bool:
    """Whether the file is there, and bears the mark of an earlier result."""
    return path.is_file() and words in path.read_bytes()


def origin(recording: Recording) -> dict[str, Any]:
    """What a file says of the recording behind it. Files get passed on, so the folder's path stays out."""
    name = recording.path and recording.path.resolve().name
    return {"name": name, **recording.summary(), "plan": recording.manifest.plan}


def eight_bit(image: NDArray[np.float64]) -> tuple[NDArray[np.uint8], float, float]:
    """A picture to look at, with its black and white levels. Three channels are RGB; others are averaged."""
    shown = image.mean(axis=2) if image.ndim == 3 and image.shape[2] != 3 else image
    known = shown[np.isfinite(shown)]
    black, white = (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)
    scaled = np.nan_to_num((shown - black) / (white - black or 1))
    return np.rint(255 * scaled.clip(0, 1)).astype(np.uint8), black, white


def _npy(path: Path, result: Result, described: dict[str, Any]) -> None:
    np.save(path, result.image if result.frames is None else result.frames)


def _tiff(path: Path, result: Result, described: dict[str, Any]) -> None:
    import tifffile

    if result.frames is not None:
        return films.tiff(path, result.frames, described)
    # 32-bit floats are the widest that ImageJ and most other viewers open.
    tifffile.imwrite(
        path,
        result.image.astype(np.float32),
        photometric="rgb" if result.image.shape[2:] == (3,) else "minisblack",
        planarconfig="contig" if result.image.ndim == 3 else None,
        description=json.dumps(described),
        metadata=None,
    )
    return None


def _mat(path: Path, result: Result, described: dict[str, Any]) -> None:
    from scipy.io import savemat

    arrays = {"image": result.image, "error": result.error, "boundary": result.boundary, "band": result.band}
    present = {name: array for name, array in arrays.items() if array is not None}
    if result.frames is not None:
        if result.frames.nbytes >= MAT_BYTES:
            raise InputError("The film is too large for a MAT file. Write it as .npy or .tif.")
        present["frames"] = result.frames
    if result.outlines:
        present["outlines"] = _numbered(result.outlines)
    savemat(path, {**present, "settings": json.dumps(described)})


def _png(path: Path, result: Result, described: dict[str, Any]) -> None:
    from PIL import Image, PngImagePlugin

    pixels, black, white = eight_bit(result.image)
    text = PngImagePlugin.PngInfo()
    text.add_text("Description", json.dumps({**described, "black": black, "white": white}))
    Image.fromarray(pixels).save(path, pnginfo=text)


def _gif(path: Path, result: Result, described: dict[str, Any]) -> None:
    films.gif(path, result.image[None] if result.frames is None else result.frames, json.dumps(described))


def _mp4(path: Path, result: Result, described: dict[str, Any]) -> None:
    films.mp4(path, result.image[None] if result.frames is None else result.frames)


def _csv(path: Path, result: Result, described: dict[str, Any]) -> None:
    if result.boundary is not None:
        along = "row" if result.settings.get("vertical") else "column"
        columns = {along: np.arange(len(result.boundary)), "boundary": result.boundary}
        if result.band is not None:
            columns |= {"lower": result.band[0], "upper": result.band[1]}
    elif result.outlines:
        columns = dict(zip(("outline", "row", "column"), _numbered(result.outlines).T, strict=True))
    else:
        raise InputError(
            f"A CSV file holds a boundary, and method {result.method} finds none. "
            "Use --method boundary or map, or write the picture as .npy, .tif, .mat or .png."
        )
    table = np.column_stack(np.broadcast_arrays(*columns.values(), *result.edge.values()))
    np.savetxt(path, table, "%.10g", ",", header=",".join([*columns, *result.edge]), comments="")


def _numbered(outlines: tuple[NDArray[np.float64], ...]) -> NDArray[np.float64]:
    return np.vstack([np.insert(points, 0, number, axis=1) for number, points in enumerate(outlines)])


_WRITERS: dict[str, Callable[[Path, Result, dict[str, Any]], None]] = {
    ".npy": _npy,
    ".png": _png,
    ".tif": _tiff,
    ".tiff": _tiff,
    ".mat": _mat,
    ".csv": _csv,
    ".gif": _gif,
    ".mp4": _mp4,
}
