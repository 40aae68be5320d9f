"""Readings are not reordered, nor is dropping some advised, unless the patterns bear it out."""

import numpy as np
import pytest

import spc

SCENE = spc.scenes.family("still-life", (16, 16))
Y, X = np.indices(SCENE.shape)
WAVES = [(down, across) for down in range(-4, 5) for across in range(5) if across or down >= 0]
FRINGES = np.array(
    [[1 + np.cos(2 * np.pi * ((a * Y + b * X) / 16 + k / 4)) for k in range(4)] for a, b in WAVES]
)
TABLE = (FRINGES * SCENE).sum(axis=(2, 3)) + np.random.default_rng(0).normal(0, 0.05, (len(WAVES), 4))
MASKS = np.random.default_rng(1).random((300, 16, 16)) < 0.5
LIGHT = (MASKS * SCENE).sum(axis=(1, 2))


@pytest.mark.parametrize("order", ["C", "F"], ids=["phases in turn", "one phase after another"])
@pytest.mark.parametrize("table", [TABLE, TABLE.T], ids=["tall", "wide"])
def test_a_table_of_phase_steps_is_read_in_the_order_of_its_patterns(table, order):
    recording = spc.from_arrays(FRINGES.reshape(-1, 16, 16, order=order), table)
    np.testing.assert_array_equal(recording.readings, TABLE.ravel(order))


def test_the_command_reads_such_a_table_under_its_header(imported, tmp_path):
    numbered = np.column_stack([np.arange(len(TABLE)), TABLE])
    np.savetxt(tmp_path / "steps.csv", numbered, "%.9g", ",", header="k,I0,I90,I180,I270", comments="")
    np.save(tmp_path / "fringes.npy", np.moveaxis(FRINGES.reshape(-1, 16, 16), 0, 2))
    recording = imported(tmp_path / "steps.csv", tmp_path / "fringes.npy")
    np.testing.assert_allclose(recording.readings, TABLE.ravel())


def test_a_table_that_shows_no_order_is_refused():
    with pytest.raises(spc.InputError, match="row by row or column by column"):
        spc.from_arrays(MASKS, np.random.default_rng(2).normal(50, 1, (75, 4)))


def test_truncating_is_advised_only_where_the_first_readings_fit():
    with pytest.raises(spc.InputError, match="--truncate"):
        spc.from_arrays(MASKS, LIGHT[:210])
    for readings in (
        LIGHT[90:],
        LIGHT[::3],
        np.append(np.random.default_rng(3).permutation(LIGHT)[:90], LIGHT),
    ):
        with pytest.raises(spc.InputError, match="do not fit the first patterns") as refusal:
            spc.from_arrays(MASKS, readings)
        assert "truncate" not in str(refusal.value)


@pytest.mark.parametrize("shape", [(31, 33), (36, 20)])
def test_an_exchanged_height_and_width_show_even_in_a_smooth_scene(shape):
    down, across = np.indices(shape)
    scene = np.exp(-((down - 12) ** 2 + (across - 9) ** 2) / 200)
    masks = np.random.default_rng(4).random((scene.size // 4, scene.size)) < 0.5
    right, wrong = (
        spc.measure(spc.from_arrays(masks, masks @ scene.ravel(), each)) for each in (shape, shape[::-1])
    )
    assert (right.verdict, wrong.verdict) == ("supported", "unchecked")
    assert "better as {}x{}".format(*shape) in wrong.notes[-1]


def test_stripes_along_the_rows_are_not_taken_for_an_exchange():
    scene = 1.0 * (np.indices((16, 32))[0] // 3 % 2)
    for seed in range(4):
        masks = np.random.default_rng(seed).random((200, 16, 32)) < 0.5
        assert spc.measure(spc.from_arrays(masks, (masks * scene).sum(axis=(1, 2)))).verdict == "supported"
