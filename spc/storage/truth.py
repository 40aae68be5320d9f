"""The scene that a mock looked at, kept beside its recording for the report. Decoding never reads it."""

from pathlib import Path
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

import numpy as np
from numpy.typing import NDArray

from spc.errors import RecordingError

TRUTH = "truth.npz"
_MOST_VALUES = 1 << 24


def keep(folder: Path, scene: NDArray[np.float64] | None) -> None:
    if scene is not None and scene.size <= _MOST_VALUES:
        np.savez_compressed(folder / TRUTH, scene=scene)


def kept(folder: Path | None) -> NDArray[np.float64] | None:
    if folder is None or not (folder / TRUTH).is_file():
        return None
    try:
        with ZipFile(folder / TRUTH) as archive, archive.open("scene.npy") as member:
            if archive.getinfo("scene.npy").file_size > 9 * _MOST_VALUES:
                raise ValueError("it is larger than any that spc writes")
            return np.lib.format.read_array(member)
    except (BadZipFile, ZlibError, KeyError, ValueError, EOFError) as error:
        raise RecordingError(
            f"{folder / TRUTH} is damaged: {error}. Delete it; the readings do not need it."
        ) from None
