"""Formats as other programs write them."""

import struct
import sys

import h5py
import numpy as np
import openpyxl
import pytest
import tifffile
from nptdms import ChannelObject, TdmsWriter
from PIL import Image
from scipy import sparse
from scipy.io import savemat

VALUES = np.random.default_rng(1).normal(5, 1, 40)


@pytest.fixture
def files(tmp_path, masks):
    np.save(tmp_path / "masks.npy", masks)
    np.save(tmp_path / "values.npy", VALUES)
    np.save(tmp_path / "pairs.npy", np.column_stack([VALUES, VALUES[::-1]]))
    return tmp_path


def matlab_object():
    """An opaque variable, as MATLAB saves a string or a table: three names and a matrix of references."""

    def element(kind, data):
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    references = element(6, struct.pack("<II", 13, 0)) + element(5, struct.pack("<ii", 1, 1))
    references += element(1, b"") + element(6, struct.pack("<I", 0xDD000000))
    names = b"".join(element(1, name) for name in (b"label", b"MCOS", b"string"))
    return element(14, element(6, struct.pack("<II", 17, 0)) + names + element(14, references))


def test_structs_and_cells_beside_a_matlab_object(files, imported, masks):
    cells = np.empty((1, 40), object)
    cells[0] = list(masks)
    frames = np.array([None, None])
    frames[:] = VALUES, 2 * VALUES
    savemat(
        files / "run.mat", {"run": {"data": {"volts": VALUES}, "who": "me"}, "masks": cells, "frames": frames}
    )
    with (files / "run.mat").open("ab") as file:
        file.write(matlab_object())
    for name, expected in [
        ("run.data.volts", VALUES),
        ("volts", VALUES),
        ("frames{2}", 2 * VALUES),
        ("frames", np.outer(VALUES, [1, 2])),
    ]:
        recording = imported(files / f"run.mat:{name}", files / "run.mat:masks")
        np.testing.assert_array_equal(recording.readings, expected)
        np.testing.assert_array_equal(recording.blocks[0].patterns.lit(), masks)


def test_sparse_matrices_and_cells_of_version_7_3(files, imported, refusal, masks):
    matrix = sparse.csc_array(masks.reshape(40, 24).astype(float))
    with h5py.File(files / "run.mat", "w", userblock_size=512) as file:
        file.create_group("A").attrs.update(MATLAB_class=np.bytes_("double"), MATLAB_sparse=np.uint64(40))
        file["A/data"], file["A/ir"], file["A/jc"] = (
            matrix.data,
            matrix.indices.astype("u8"),
            matrix.indptr.astype("u8"),
        )
        file["#refs#/a"] = VALUES[None]
        file["#refs#/a"].attrs["MATLAB_class"] = np.bytes_("double")
        file["y"] = np.array([[file["#refs#/a"].ref]], h5py.ref_dtype)
    with (files / "run.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    recording = imported(files / "run.mat", files / "run.mat", "--shape", "4x6")
    np.testing.assert_array_equal(recording.blocks[0].patterns.lit(), masks)
    np.testing.assert_array_equal(recording.readings, VALUES)
    with h5py.File(files / "run.mat", "r+") as file:
        file["A/ir"][0] = 10**9
    assert "damaged" in refusal(files / "run.mat", files / "run.mat", "--shape", "4x6")


def test_a_workbook(files, imported, refusal):
    book = openpyxl.Workbook()
    for row in (["Größe, run 3"], [], ["no.", "U (V)"], *enumerate(VALUES.tolist(), 1)):
        book.active.append(row)
    book.create_sheet("Who").append(["operator", "bench 2"])
    book.save(files / "one.xlsx")
    np.testing.assert_allclose(imported(files / "one.xlsx", files / "masks.npy").readings, VALUES, rtol=1e-14)
    book.create_sheet("Notes").append(["gain", 3])
    book.save(files / "two.xlsx")
    assert "Sheet, Who, Notes" in refusal(files / "two.xlsx", files / "masks.npy")
    np.testing.assert_allclose(
        imported(files / "two.xlsx:Sheet!U", files / "masks.npy").readings, VALUES, rtol=1e-14
    )
    book.active["B9"] = None
    book.save(files / "hole.xlsx")
    assert "line 9" in refusal(files / "hole.xlsx:Sheet!", files / "masks.npy")


def test_a_workbook_whose_numbers_are_text_with_decimal_commas(files, imported):
    book = openpyxl.Workbook()
    for index, value in enumerate(VALUES):
        book.active.append([index, f"{value:.4f}".replace(".", ",")])
    book.save(files / "text.xlsx")
    np.testing.assert_allclose(imported(files / "text.xlsx", files / "masks.npy").readings, VALUES, atol=1e-4)


def test_row_numbers_are_never_taken_for_the_readings(files, refusal):
    np.savetxt(files / "rows.csv", np.argsort(VALUES), "%d", header="row", comments="")
    assert "no column of readings" in refusal(files / "rows.csv", files / "masks.npy", "--rows", "row")


def test_tdms(files, imported, refusal):
    with TdmsWriter(files / "run.tdms") as writer:
        for part in np.split(VALUES, 2):
            writer.write_segment(
                [ChannelObject("Scan", "Dev1/ai0", part), ChannelObject("Scan", "Dev1/ai1", -part)]
            )
    np.testing.assert_array_equal(imported(files / "run.tdms:ai1", files / "masks.npy").readings, -VALUES)
    assert "Scan/Dev1/ai0 (40)" in refusal(files / "run.tdms", files / "masks.npy")
    (files / "cut.tdms").write_bytes((files / "run.tdms").read_bytes()[:-5])
    assert "stops short" in refusal(files / "cut.tdms:ai0", files / "masks.npy")


@pytest.mark.parametrize(
    "form", ["tiff_lzw", "group3", "group4", "white 1", "white 8", "white 16", "palette"]
)
def test_white_is_on_however_a_tiff_stores_it(files, imported, masks, form):
    lit, path = masks > 0, files / "masks.tif"
    if form == "palette":
        tifffile.imwrite(
            path,
            1 - masks,
            photometric="palette",
            colormap=np.tile(np.arange(256) == 0, (3, 1)) * np.uint16(65535),
        )
    elif form.startswith("white"):
        black = {"1": True, "8": np.uint8(255), "16": np.uint16(65535)}[form.split()[1]]
        tifffile.imwrite(path, ~lit * black, photometric="miniswhite")
    else:
        first, *rest = map(Image.fromarray, lit)
        first.save(path, save_all=True, append_images=rest, compression=form)
    np.testing.assert_array_equal(
        imported(files / "pairs.npy", path, "--pairs").blocks[0].patterns.lit(), lit
    )


@pytest.mark.parametrize(
    ("kind", "compression"), [(bool, "group4"), (bool, "tiff_lzw"), ("u1", "tiff_lzw"), ("u2", "tiff_lzw")]
)
def test_a_compressed_tiff_that_stores_white_as_zero(files, imported, masks, kind, compression):
    stored = (masks == 0) if kind is bool else (masks == 0) * np.array(np.iinfo(kind).max, kind)
    first, *rest = map(Image.fromarray, stored)
    first.save(files / "masks.tif", save_all=True, append_images=rest, compression=compression)
    with tifffile.TiffFile(files / "masks.tif", mode="r+b") as tiff:
        for page in tiff.pages:
            page.tags["PhotometricInterpretation"].overwrite(0)
    recording = imported(files / "pairs.npy", files / "masks.tif", "--pairs")
    np.testing.assert_array_equal(recording.blocks[0].patterns.lit(), masks > 0)


@pytest.mark.parametrize("printed", [str, repr])
@pytest.mark.parametrize("shape", [(2000,), (1000, 2), (100, 100)])
def test_a_printed_array_with_its_middle_left_out(files, refusal, printed, shape):
    (files / "print.txt").write_text(printed(np.random.default_rng(0).random(shape)))
    assert "left out as '...'" in refusal(files / "print.txt", files / "masks.npy", "--truncate")


def test_hdf5_without_h5py_names_the_package(refusal, tmp_path, monkeypatch):
    (tmp_path / "run.h5").write_bytes(b"\x89HDF\r\n\x1a\n")
    monkeypatch.setitem(sys.modules, "h5py", None)
    assert "pip install h5py" in refusal(tmp_path / "run.h5", "raster", "--shape", "4x6")
