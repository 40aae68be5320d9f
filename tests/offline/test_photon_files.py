"""Lists and MAT cells of arrival times keep each photon with its pattern."""

import h5py
import numpy as np
import pytest
from scipy.io import savemat

COUNTS = np.random.default_rng(0).integers(0, 5, (4, 6))


def cells_of(counts):
    cells = np.empty(counts.shape, object)
    for place in np.ndindex(counts.shape):
        cells[place] = np.linspace(100, 900, counts[place])
    return cells


def save_as_version_7_3(path, cells):
    with h5py.File(path, "w") as file:
        listed = file.create_dataset("times", cells.shape[::-1], h5py.ref_dtype)
        for number, place in enumerate(np.ndindex(cells.shape)):
            cell = file.create_dataset(f"#refs#/{number}", data=cells[place] if len(cells[place]) else [0, 0])
            cell.attrs["MATLAB_class" if len(cells[place]) else "MATLAB_empty"] = b"double"
            listed[place[::-1]] = cell.ref
    with path.open("r+b") as file:  # Such a file is HDF5 behind 512 bytes of MATLAB's own.
        content = file.read()
        file.seek(0)
        file.write((b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM").ljust(512, b"\0") + content)


@pytest.mark.parametrize("save", [lambda path, cells: savemat(path, {"times": cells}), save_as_version_7_3])
def test_a_scans_cells_are_its_picture(imported, refusal, tmp_path, save):
    save(file := tmp_path / "a.mat", cells_of(COUNTS))
    recording = imported(file, "raster:rows", "--bins", 4)
    picture = recording.blocks[0].patterns.matrix().T @ recording.readings.sum(axis=1)
    assert (picture.reshape(recording.shape) == COUNTS).all()
    assert "give --shape 4x6" in refusal(file, "raster", "--bins", 4, "--shape", "6x4")


@pytest.mark.parametrize("shape", [(1, 24), (12, 2), (2, 12)])
def test_cells_for_masks_leave_the_masks_upright(imported, tmp_path, masks, shape):
    counts = COUNTS.reshape(12, 2).T if shape == (2, 12) else COUNTS.reshape(shape)
    savemat(tmp_path / "a.mat", {"times": cells_of(counts)})
    np.save(tmp_path / "masks.npy", masks[:12])
    recording = imported(tmp_path / "a.mat", tmp_path / "masks.npy", "--bins", 4, "--pairs")
    assert (recording.blocks[0].patterns.lit() == masks[:12]).all()
    assert (recording.readings.sum(axis=1) == COUNTS.ravel()).all()


def test_too_few_cells_are_not_filled_up_with_darkness(refusal, tmp_path, masks):
    savemat(tmp_path / "a.mat", {"times": cells_of(COUNTS.reshape(1, -1))})
    np.save(tmp_path / "masks.npy", masks)
    assert "24 readings for 40 patterns" in refusal(tmp_path / "a.mat", tmp_path / "masks.npy", "--bins", 4)


def test_a_list_that_does_not_show_its_first_number_says_so(cli, tmp_path):
    (tmp_path / "a.csv").write_text("pixel,ps\n3,100\n9,250\n4,900\n")
    options = "--photons", "pixel", "--bins", 4, "--patterns", "raster:rows", "--shape", "4x6"
    outcome = cli("import", "--readings", f"{tmp_path}/a.csv:ps", *options, "-o", tmp_path / "run")
    assert "taken to start at 0" in outcome.out
