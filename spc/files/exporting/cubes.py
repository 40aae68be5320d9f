"""Pictures with many channels: as ENVI and ImageJ read them, and in false colour."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spc.core.result import Result
from spc.errors import InputError

_FLOAT32 = 4  # ENVI's number for the type


def is_cube(result: Result) -> bool:
    """Whether the channels are anything but the red, green and blue of a colour picture."""
    return result.image.ndim == 3 and (result.image.shape[2] != 3 or bool(result.wavelengths or result.times))


def in_polar_form(result: Result, with_phase: bool) -> Result:
    """A complex picture as its amplitude, and then its phase in radians as further channels."""

    def polar(pictures: NDArray[Any]) -> NDArray[np.float64]:
        if not with_phase:
            return np.abs(pictures)
        pictures = pictures[..., None] if result.image.ndim == 2 else pictures
        return np.concatenate([np.abs(pictures), np.angle(pictures)], axis=-1)

    frames = None if result.frames is None else polar(result.frames)
    wavelengths = result.wavelengths and result.wavelengths * (1 + with_phase)
    return replace(result, image=polar(result.image), frames=frames, wavelengths=wavelengths)


def imagej_scale(pixel_size: float | None) -> tuple[tuple[float, float] | None, dict[str, str]]:
    """The resolution and the metadata from which ImageJ takes a pixel's size."""
    return ((1e-6 / pixel_size,) * 2, {"unit": "um"}) if pixel_size else (None, {})


def thirds(result: Result) -> list[NDArray[np.intp]]:
    """The channels that are shown as red, green and blue: the longest wavelengths first."""
    order = np.argsort(result.wavelengths or np.arange(result.image.shape[2]))[::-1]
    return np.array_split(order, 3) if len(order) > 2 else [order[:1], order, order[1:]]


def false_colour(result: Result) -> NDArray[np.float64]:
    shares = [np.isin(np.arange(result.image.shape[2]), third) / len(third) for third in thirds(result)]
    return result.image @ np.transpose(shares)


def to_look_at(result: Result) -> NDArray[np.float64]:
    return false_colour(result) if result.wavelengths and is_cube(result) else result.image


def envi_data(path: Path, result: Result) -> None:
    result.image.astype("<f4").tofile(path)


def envi_header(path: Path, result: Result, described: dict[str, Any]) -> None:
    if result.frames is not None:
        raise InputError("An ENVI file holds one picture. Write a film as .npy, .tif or .mat.")
    cube = np.atleast_3d(result.image)
    fields: dict[str, Any] = {
        "description": f"{{Decoded by spc; verdict {result.verdict}}}",
        **dict(zip(("lines", "samples", "bands"), cube.shape, strict=True)),
        "header offset": 0,
        "file type": "ENVI Standard",
        "data type": _FLOAT32,
        "interleave": "bip",
        "byte order": 0,
    }
    if result.wavelengths:
        listed = ",\n ".join(f"{each:.10g}" for each in result.wavelengths)
        fields |= {"wavelength units": "Nanometers", "wavelength": f"{{\n {listed}}}"}
    if result.pixel_size:
        fields["pixel size"] = f"{{{result.pixel_size:.10g}, {result.pixel_size:.10g}, units=Meters}}"
    if result.times:
        fields["band names"] = "{\n " + ",\n ".join(f"{each:.10g} s" for each in result.times) + "}"
    path.write_text("ENVI\n" + "".join(f"{name} = {value}\n" for name, value in fields.items()), "ascii")


def channel_stack(path: Path, result: Result, described: dict[str, Any]) -> None:
    """ImageJ keeps the description for itself, and shows `described` under Image > Show Info."""
    import tifffile

    metadata: dict[str, Any] = {"axes": "CYX", "mode": "grayscale", "Info": json.dumps(described)}
    if result.wavelengths:
        metadata["Labels"] = [f"{each:g} nm" for each in result.wavelengths]
    if result.times:
        metadata["Labels"] = [f"{1e9 * each:.6g} ns" for each in result.times]
    stack = np.moveaxis(np.atleast_3d(result.image), 2, 0).astype(np.float32, order="C")
    resolution, unit = imagej_scale(result.pixel_size)
    tifffile.imwrite(path, stack, imagej=True, metadata=metadata | unit, resolution=resolution)
