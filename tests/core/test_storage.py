import io
import json
import shlex
import shutil
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import spc
from drivers import MockRig
from spc.core.rig import Readings
from spc.reconstruction.measuring import assemble
from spc.storage import table

SCENE = spc.scenes.family("smooth", (32, 16))
PLAN = spc.plans.Bisect(60, columns=10, levels=(-1, 1), noise=0.1)
VERSION_1, VERSION_2, VERSION_3 = (Path(__file__).parent / f"format-{version}" for version in (1, 2, 3))


def capture(folder, resume=False):
    return spc.capture(MockRig(SCENE, noise=0.1), PLAN, folder, resume=resume)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return capture(tmp_path_factory.mktemp("original"))


def altered(original, tmp_path_factory, name, change):
    folder = shutil.copytree(original.path, tmp_path_factory.mktemp("altered") / "Mes données" / "essai 1")
    (folder / name).write_bytes(change((folder / name).read_bytes()))
    return folder


@given(arrays(float, st.tuples(st.integers(1, 5), st.integers(1, 3)), elements=st.floats()))
def test_every_float_survives_the_table(values):
    content = table.header(values.shape[1]) + table.encode(Readings.of(values, 1), 0)
    np.testing.assert_array_equal(table.decode(io.BytesIO(content), values.shape[1]).values, values)


@given(st.integers(1, 80), st.integers(0, 200), st.binary(max_size=3), st.booleans())
def test_the_size_of_the_pieces_changes_neither_readings_nor_refusals(piece, place, damage, finished):
    def outcome():
        try:
            return table.decode(io.BytesIO(content), 2, finished).values.tolist()
        except spc.RecordingError as error:
            return str(error)

    content = table.header(2) + table.encode(Readings.of(np.arange(16).reshape(8, 2)), 0)
    content = content[:place] + damage + content[place + 1 :]
    whole = outcome()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table, "_PIECE", piece)
        assert outcome() == whole


@pytest.mark.parametrize("name", ["readings.csv", "patterns.bin", "events.jsonl"])
@given(share=st.floats(0, 0.999), zeros=st.sampled_from([0, 300]))
def test_a_torn_tail_is_trimmed_unless_the_capture_had_finished(
    original, tmp_path_factory, name, share, zeros
):
    zeros *= name != "patterns.bin"  # Zeros under readings that were taken are damage.
    folder = altered(
        original, tmp_path_factory, name, lambda data: data[: int(share * len(data))] + bytes(zeros)
    )
    if name != "events.jsonl":
        if int(share * (size := (original.path / name).stat().st_size)) < size - 1:
            for action in (spc.load, lambda folder: capture(folder, resume=True)):
                with pytest.raises(
                    spc.RecordingError, match=f"{name} is damaged.*finished with .* cut short"
                ):
                    action(folder)
        events = (folder / "events.jsonl").read_text().splitlines(keepends=True)
        (folder / "events.jsonl").write_text("".join(events[:-1]))  # As a crash leaves it, and as advised.
    torn = spc.load(folder)
    np.testing.assert_array_equal(torn.readings, original.readings[: torn.exposures])
    assert capture(folder, resume=True).complete
    for file in ("readings.csv", "patterns.bin"):
        assert (folder / file).read_bytes() == (original.path / file).read_bytes()


@pytest.mark.parametrize("name", ["readings.csv", "patterns.bin"])
@given(share=st.floats(0.02, 0.95), bit=st.integers(0, 7))
def test_a_flipped_bit_in_the_middle_is_reported(original, tmp_path_factory, name, share, bit):
    def flip(data):
        at = int(share * len(data))
        return data[:at] + bytes([data[at] ^ 1 << bit]) + data[at + 1 :]

    folder = altered(original, tmp_path_factory, name, flip)
    damaged = (folder / name).read_bytes()
    for action in (spc.load, lambda folder: capture(folder, resume=True)):
        with pytest.raises(spc.RecordingError, match=f"{name} is damaged"):
            action(folder)
    assert (folder / name).read_bytes() == damaged


def without_line_10(data):
    lines = data.splitlines(keepends=True)
    return b"".join(lines[:9] + lines[10:])


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("readings.csv", without_line_10, "missing or doubled at line 10"),
        ("readings.csv", lambda data: data.replace(b",", b";"), "line 2 does not match"),
        ("manifest.json", lambda data: data[:50], "manifest.json is damaged"),
        ("manifest.json", lambda data: b"[]", "manifest.json is damaged"),
        ("manifest.json", lambda data: data.replace(b'"version": 3', b'"version": 9'), "newer spc"),
        ("manifest.json", lambda data: data.replace(b"   32,", b"   3200000000,"), "past the limit"),
    ],
)
def test_other_damage_is_named(original, tmp_path_factory, name, change, message):
    with pytest.raises(spc.RecordingError, match=message):
        spc.load(altered(original, tmp_path_factory, name, change))


def test_windows_line_ends_change_nothing(original, tmp_path_factory):
    folder = altered(original, tmp_path_factory, "readings.csv", lambda data: data.replace(b"\n", b"\r\n"))
    np.testing.assert_array_equal(spc.load(folder).readings, original.readings)


def test_an_editor_may_drop_or_add_the_last_line_end(original, tmp_path_factory):
    for change in (bytes.rstrip, lambda data: data + b"\n\n"):
        assert spc.load(altered(original, tmp_path_factory, "readings.csv", change)).complete


@pytest.mark.parametrize(
    ("mark", "separator", "encoding"), [(".", ",", "utf-8-sig"), (",", ";", "cp1252"), (".", "\t", "utf-16")]
)
def test_readings_that_a_spreadsheet_saved_have_a_way_back(cli, tmp_path, mark, separator, encoding):
    folder = shutil.copytree(VERSION_1 / "calibrated", tmp_path / "my run")
    before, (names, *rows) = spc.load(folder), (folder / "readings.csv").read_text().split()
    cells = [[f"{float(cell):.10g}".replace(".", mark) for cell in row.split(",")] for row in rows]
    text = "\r\n".join(map(separator.join, [names.split(","), *cells]))
    (folder / "readings.csv").write_bytes(text.encode(encoding))
    outcome = cli("info", folder)
    assert outcome.code == 1 and "spreadsheet" in outcome.err
    advised = shlex.split(outcome.err.partition("are: spc ")[2])[:-1]
    assert cli(*advised, tmp_path / "new").code == 0
    after = spc.load(tmp_path / "new")
    assert (after.manifest, after.blocks, after.complete) == (before.manifest, before.blocks, True)
    assert after.readings == pytest.approx(before.readings, rel=1e-9)


def splitmix(seed, position):
    z = (seed + (position + 1) * 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def read_as_documented(folder):
    """Weights and values, following docs/recording-format.md and using nothing from spc."""
    height, width = json.loads((folder / "manifest.json").read_text())["rig"]["shape"]
    readings = iter(np.loadtxt(folder / "readings.csv", delimiter=",", skiprows=1)[:, 1])
    content = (folder / "patterns.bin").read_bytes()
    while content:
        header_size, array_size, _ = struct.unpack_from("<IQI", content)
        body, content = content[16 : 16 + header_size + array_size], content[16 + header_size + array_size :]
        assert content[:4] == struct.pack("<I", zlib.crc32(body))
        header, payload, content = json.loads(body[:header_size]), body[header_size:], content[4:]
        count = next(iter(header["arrays"].values()))[0]
        for row in range(count):
            weights = np.zeros((height, width))
            if header["kind"] == "boxes":
                weights -= header["coding"] == "pair"
                top, left, rows, columns = struct.unpack_from("<4i", payload, 16 * row)
                weights[top : top + rows, left : left + columns] = 1
            elif header["kind"] == "bits":
                (top, left), (rows, columns) = struct.unpack_from("<2i", payload, 8 * row), header["size"]
                packed = np.frombuffer(payload, "u1", offset=8 * count).reshape(count, -1)[row]
                bits = np.unpackbits(packed)[: rows * columns].reshape(rows, columns)
                off = -1.0 if header["coding"] == "pair" else 0.0
                weights[top : top + rows, left : left + columns] = np.where(bits, 1, off)
            elif header["kind"] == "atoms":
                (atom,) = struct.unpack_from("<H", payload, 2 * row)
                (index,) = struct.unpack_from("<I", payload, 2 * count + 4 * row)
                (down, across), (tall, wide) = header["grid"], header["tile"]
                for r, c in np.ndindex(height, width):
                    y, x = (
                        (2 * r + 1) * down * tall // (2 * height),
                        (2 * c + 1) * across * wide // (2 * width),
                    )
                    tile, cell = y // tall * across + x // wide, y % tall * wide + x % wide
                    flip = atom > 0 and splitmix(header["seed"], atom * down * across + tile) % 2
                    weights[r, c] = ((atom & cell).bit_count() + (index & tile).bit_count() + flip) % 2 == 0
            else:
                (index,) = struct.unpack_from("<I", payload, 4 * row)
                size = 1 << (height * width - 1).bit_length()
                places = sorted(range(size), key=lambda place: splitmix(header["seed"], place))
                if header["layout"] == "grid":
                    places = [(r << (width - 1).bit_length()) + c for r, c in np.ndindex(height, width)]
                weights.flat = [(-1) ** (index & place).bit_count() for place in places[: height * width]]
            value = next(readings) - (next(readings) if header["coding"] == "pair" else 0)
            yield weights, value


@pytest.mark.parametrize("name", ["raster", "columns", "hadamard"])
def test_format_1_reads_as_documented_and_still_opens(name):
    scene = np.arange(15.0).reshape(3, 5)
    weights, values = map(np.array, zip(*read_as_documented(VERSION_1 / name), strict=True))
    np.testing.assert_array_equal((weights * scene).sum(axis=(1, 2)), values)
    recording = spc.load(VERSION_1 / name)
    assert recording.complete
    np.testing.assert_array_equal(assemble(recording).patterns[0].matrix(), weights.reshape(6, 15))
    np.testing.assert_array_equal(assemble(recording).values[:, 0], values)


@pytest.mark.parametrize("name", ["Raster", "Columns", "Hadamard"])
def test_todays_bytes_are_those_of_format_1(name, tmp_path):
    spc.capture(MockRig(np.arange(15.0).reshape(3, 5)), getattr(spc.plans, name)(6), tmp_path)
    for file in ("patterns.bin", "readings.csv"):
        assert (tmp_path / file).read_bytes() == (VERSION_1 / name.lower() / file).read_bytes()


def test_a_format_1_calibration_still_opens_alone_and_in_a_recording():
    recording = spc.load(VERSION_1 / "calibrated")
    assert recording.calibration == spc.Calibration.load(VERSION_1 / "calibration.json")
    assert recording.calibration.lag == 1
    np.testing.assert_array_equal(
        spc.reconstruct(recording, "linear").image > 0.5, spc.scenes.letter_f((8, 8))
    )


def test_format_2_reads_as_documented_and_still_opens():
    scene = np.arange(140.0).reshape(10, 14) % 11
    weights, values = map(np.array, zip(*read_as_documented(VERSION_2 / "auto"), strict=True))
    np.testing.assert_array_equal((weights * scene).sum(axis=(1, 2)), values)
    recording = spc.load(VERSION_2 / "auto")
    assert recording.complete and recording.account.startswith("Auto refined")
    measurements = assemble(recording)
    assert len(measurements) == 108 and measurements.patterns[0].kind == "atoms"
    np.testing.assert_allclose(measurements.operator @ scene.ravel(), measurements.values[:, 0], atol=1e-9)


def test_format_3_reads_as_documented_and_still_opens():
    scene = np.arange(320.0).reshape(16, 20) % 11
    weights, values = map(np.array, zip(*read_as_documented(VERSION_3 / "auto"), strict=True))
    np.testing.assert_array_equal((weights * scene).sum(axis=(1, 2)), values)
    recording = spc.load(VERSION_3 / "auto")
    assert recording.complete and {"witness", "parts"} <= {block.role for block in recording.blocks}
    for measurements in (whole := assemble(recording)), whole.witnesses:
        np.testing.assert_allclose(
            measurements.operator @ scene.ravel(), measurements.values[:, 0], atol=1e-9
        )


def test_a_format_2_calibration_still_opens():
    found = spc.Calibration.load(VERSION_3 / "calibration.json")
    assert (found.power, found.edge_loss, found.coupling) == pytest.approx(
        (0.9025, 0.0931, 0.00995), rel=1e-3
    )
    assert found.dead_channels == (3,) and found.spikes.size == pytest.approx(100, rel=0.01)
    assert found.flicker.frequency == pytest.approx(0.1, abs=0.002)


@pytest.mark.parametrize(("name", "factor"), [("fringes", 1), ("complex", 1 + 2j), ("times", [1, 3, 2])])
def test_format_3_greys_complex_readings_and_times_still_open(name, factor):
    result = spc.reconstruct(spc.load(VERSION_3 / name), "linear")
    scene = np.arange(12).reshape(3, 4) / 12
    np.testing.assert_allclose(result.image, np.multiply.outer(scene, factor), atol=1e-4)
    assert result.times == ((0, 1e-9, 2e-9) if name == "times" else None)


def test_format_3_masks_of_eight_bits_still_open():
    (stack,) = (measurements := assemble(spc.load(VERSION_3 / "uint8"))).patterns
    np.testing.assert_array_equal(stack.matrix(), np.arange(192).reshape(16, 12) ** 2 % 251)
    np.testing.assert_allclose(measurements.values[:, 0], stack.matrix() @ np.arange(12.0))


def test_format_3_notes_and_pixel_size_still_open():
    recording = spc.load(VERSION_3 / "fringes")
    assert recording.notes == {"sample": "Probe ä"}
    assert recording.manifest.rig.pixel_size == pytest.approx(13.7e-6)


def test_a_format_2_calibration_of_blur_and_gamma_still_opens():
    found = spc.Calibration.load(VERSION_3 / "blur-and-gamma.json")
    assert (found.blur, found.gamma) == pytest.approx((1.1939, 2.2), abs=1e-4)


def test_format_2_sinusoids_still_open_as_rows_of_the_fourier_transform():
    scene = np.arange(24.0).reshape(4, 6) % 7
    measurements = assemble(spc.load(VERSION_2 / "sinusoids"))
    (stack,) = measurements.patterns
    assert stack.kind == "sinusoids"
    expected = np.fft.fft2(scene).ravel().view(float)[stack.rows]
    np.testing.assert_allclose(measurements.values[:, 0], expected, atol=1e-9)
    np.testing.assert_allclose(measurements.operator @ scene.ravel(), expected, atol=1e-9)
