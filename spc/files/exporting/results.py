"""A result as a file, with the settings that made it."""

import json
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc._support.arguments import as_path, expect
from spc.core.recording import Recording
from spc.core.result import Result
from spc.errors import InputError
from spc.files.exporting import cubes, films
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
        **({"wavelengths": result.wavelengths} if result.wavelengths else {}),
        **({"times": result.times} if result.times else {}),
        **({"pixel_size": result.pixel_size} if result.pixel_size else {}),
        **({"region": result.region} if result.region else {}),
        "estimated_psnr": result.psnr,
        "messages": result.messages,
        "recording": source,
    }
    _write(path, result, described)
    for sidecar in _sidecars(path):
        with drafted(sidecar) as draft:
            draft.write_text(json.dumps(described, indent=1) + "\n")
    for beside in _error_files(path)[:1] if result.error is not None else ():
        errors = Result(
            np.asarray(result.error),
            result.method,
            frames=result.frame_errors,
            wavelengths=result.wavelengths,
            times=result.times,
            pixel_size=result.pixel_size,
        )
        _write(beside, replace(errors, verdict=result.verdict), described | {"error_of": path.name})


def _write(path: Path, result: Result, described: dict[str, Any]) -> None:
    if np.iscomplexobj(result.image) and path.suffix.lower() not in (".npy", ".mat"):
        result = cubes.in_polar_form(result, with_phase=path.suffix.lower() in (".tif", ".tiff", ".hdr"))
    with drafted(path) as draft:
        _WRITERS[path.suffix.lower()](draft, result, described)
        for data in _data_files(path):
            with drafted(data) as data_draft:
                cubes.envi_data(data_draft, result)


def check_target(path: Path, force: bool) -> None:
    check_suffix(path, _WRITERS)
    for file in path, *_data_files(path):
        check_free(file, force)
    for sidecar in _sidecars(path):
        check_free(sidecar, force or _says(sidecar, '"software": "spc '))
    for beside in _error_files(path):
        check_free(beside, force or _says(beside, '"error_of": "') or _has_left_error(path))


def written(path: Path) -> list[Path]:
    """The files that a result written to `path` takes."""
    return [path, *_data_files(path), *_sidecars(path), *_error_files(path)]


def _data_files(path: Path) -> list[Path]:
    """An ENVI header describes the file beside it."""
    return [path.with_suffix(".img")] if path.suffix.lower() == ".hdr" else []


def _sidecars(path: Path) -> list[Path]:
    """Some formats have no room for settings, which go into a JSON file beside them."""
    bare = path.suffix.lower() in (".npy", ".csv", ".mp4", ".hdr")
    return [path.with_name(f"{path.name}.json")] if bare else []


def _error_files(path: Path) -> list[Path]:
    """Programs expect one picture in an NPY, TIFF or ENVI file, so its error goes into another."""
    single = path.suffix.lower() in (".npy", ".tif", ".tiff", ".hdr")
    beside = path.with_name(f"{path.stem}.error{path.suffix}")
    return [beside, *_data_files(beside)] if single else []


def _has_left_error(path: Path) -> bool:
    return any(_says(sidecar, '"estimated_psnr": ') for sidecar in _sidecars(path))


def _says(path: Path, words: str) -> bool:
    """Whether the file is there, and bears the mark of an earlier result. ImageJ's text is in UTF-16."""
    content = path.read_bytes() if path.is_file() else b""
    return words.encode() in content or words.encode("utf-16-le") in content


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
        return films.tiff(path, result.frames, described, result.pixel_size)
    if cubes.is_cube(result) or (result.pixel_size and result.image.ndim == 2):
        return cubes.channel_stack(path, result, described)
    # 32-bit floats are the widest that ImageJ and most other viewers open.
    tifffile.imwrite(
        path,
        result.image.astype(np.float32),
        photometric="rgb" if result.image.shape[2:] == (3,) else "minisblack",
        planarconfig="contig" if result.image.ndim == 3 else None,
        description=json.dumps(described),
        metadata=None,
        resolution=(0.01 / result.pixel_size,) * 2 if result.pixel_size else None,
        resolutionunit="centimeter" if result.pixel_size else None,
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
        if result.frame_errors is not None:
            present["frame_errors"] = result.frame_errors
    if result.wavelengths:
        present["wavelengths"] = np.array(result.wavelengths)
    if result.times:
        present |= {"times": np.array(result.times), "arrival": np.asarray(result.arrival)}
        present["lifetime"] = np.asarray(result.lifetime)
    if result.outlines:
        present["outlines"] = _numbered(result.outlines)
    savemat(path, {**present, "settings": json.dumps(described)})


def _png(path: Path, result: Result, described: dict[str, Any]) -> None:
    from PIL import Image, PngImagePlugin

    pixels, black, white = eight_bit(cubes.to_look_at(result))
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
    ".hdr": cubes.envi_header,
    ".mat": _mat,
    ".csv": _csv,
    ".gif": _gif,
    ".mp4": _mp4,
}
