import csv

import numpy as np
import pytest
from PIL import Image
from skimage import data, metrics

import drivers
import spc
from spc.studies.summary import summarise

STUDY = """
shape: [64, 64]
scenes: [smooth, jumps]
noise: 1e-2
budgets: [64, 256, 1024]
trials: 3
strategies:
  - {name: lattice $, plan: {kind: raster}, decoders: [map, linear]}
  - {name: compressive, plan: {kind: columns}, per_column: 16, decoders: map, levels: [-1, 1]}
"""


@pytest.fixture
def study(cli, tmp_path):
    def run(folder, *options, text=STUDY):
        (tmp_path / "study.yaml").write_text(text)
        return cli("study", tmp_path / "study.yaml", "-o", tmp_path / folder, *(options or ("--jobs", 1)))

    return run


def tables(folder):
    return [(folder / name).read_bytes() for name in ("trials.csv", "summary.csv")]


def test_one_core_many_cores_and_a_cluster_agree(study, tmp_path):
    distributed = pytest.importorskip("distributed")
    assert study("one").code == study("two", "--jobs", 2).code == 0
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        assert study("cluster", "--scheduler", cluster.scheduler_address).code == 0
        assert cluster.scheduler.n_tasks > 0
    assert tables(tmp_path / "one") == tables(tmp_path / "two") == tables(tmp_path / "cluster")
    assert len(list(csv.DictReader((tmp_path / "one/trials.csv").open()))) == 2 * 3 * 3 * 3
    assert (tmp_path / "one/plot.png").stat().st_size > 10_000


def test_an_interrupted_study_continues(study, tmp_path):
    study("out")
    whole = tables(tmp_path / "out")
    header, first, rest = whole[0].split(b"\r\n", 2)
    marked = first + b"a mark"
    (tmp_path / "out/trials.csv").write_bytes(b"\r\n".join([header, marked, rest[:700]]))
    assert study("out").code == 0
    assert tables(tmp_path / "out")[0] == b"\r\n".join([header, marked, rest])
    assert "another study" in study("out", text=STUDY.replace("trials: 3", "trials: 4")).err


def test_l1_decodes_columns_exactly_given_enough_clean_projections(study, tmp_path):
    text = """
    {shape: [32, 1], scenes: step, noise: 0, budgets: 28, trials: 4,
     strategies: {name: l1, plan: {kind: columns}, decoders: [column-lasso, column-dantzig]}}"""
    assert study("out", text=text).code == 0
    assert [row["mse"] for row in csv.DictReader((tmp_path / "out/trials.csv").open())] == ["0"] * 8


def test_budgets_can_count_exposures(study, tmp_path):
    study("out", text=STUDY.replace("trials: 3", "trials: 1\ncount: exposures\nnoise_models: exposure"))
    assert all(
        row["exposures"] == row["budget"] for row in csv.DictReader((tmp_path / "out/trials.csv").open())
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("jumps", "jumsp", "did you mean 'jumps'?"),
        ("linear", "liner", "did you mean 'linear'?"),
        ("kind: raster", "kind: raster, budget: 4", "the study sets each plan's budget"),
        ("kind: columns", "kind: columns, colums: 4", "did you mean 'columns'?"),
        ("per_column", "percolumn", "did you mean 'per_column'?"),
        ("lattice $", "'=1+1'", "starts with a letter"),
        ("1024]", "5%]", "all as shares"),
        ("noise: 1e-2", "noise: 0\nnoise_models: photons", "more than 0"),
        ("jumps", "./", "has no pictures"),
        ("trials: 3", "trials: 1e9", "past the limit"),
        ("1024]", "5000]", "at most 4096"),
    ],
)
def test_mistakes_are_named(study, old, new, message):
    outcome = study("out", text=STUDY.replace(old, new))
    assert outcome.code == 1
    assert message in outcome.err


def test_slope_and_interval_match_a_known_law():
    rng = np.random.default_rng(0)
    names = dict.fromkeys(("scene", "noise_model", "noise", "strategy", "decoder", "bench"), "1")
    names |= dict.fromkeys(("exposures", "psnr", "ssim"), "1")
    rows = [
        names | {"trial": str(trial), "budget": str(k), "mse": str(rng.normal(1, 0.2) / np.sqrt(k))}
        for trial in range(400)
        for k in (16, 64, 256)
    ]
    (curve,) = summarise(rows)
    slope_error = np.sqrt(2) * 0.2 / 20 / np.log(16)
    assert curve.slope == pytest.approx(-0.5, abs=3 * slope_error)
    assert np.ptp(curve.slope_interval) == pytest.approx(2 * 1.96 * slope_error, rel=0.15)
    np.testing.assert_allclose(np.ptp(curve.interval, axis=0) / curve.mse, 2 * 1.96 * 0.2 / 20, rtol=0.15)


FOLDER = """
scenes: pictures
noise: 0
budgets: [25%, 50%]
strategies: {name: ordered, plan: {kind: hadamard, order: sequency}, decoders: linear}
"""


def rows_of(file):
    return list(csv.DictReader(file.open(encoding="utf-8")))


def test_a_folder_of_pictures_is_scored_at_shares_of_each_ones_size(study, tmp_path):
    (tmp_path / "pictures").mkdir()
    pictures = {"=1+1.png": data.camera()[::16, ::16], "coins.TIF": data.coins()[:128:8, :128:8]}
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(tmp_path / "pictures" / name)
    (tmp_path / "pictures/Thumbs.db").write_text("not a picture")
    assert study("out", text=FOLDER).code == 0
    rows = rows_of(tmp_path / "out/trials.csv")
    assert [(row["picture"], row["measurements"]) for row in rows] == [
        ("./=1+1.png", "256"), ("./=1+1.png", "512"), ("./coins.TIF", "64"), ("./coins.TIF", "128"),
    ]  # fmt: skip
    truth = pictures["=1+1.png"] / 255
    image = spc.reconstruct(
        spc.capture(drivers.MockRig(truth), spc.plans.Hadamard(256, "sequency")), "linear"
    ).image
    assert float(rows[0]["psnr"]) == pytest.approx(
        metrics.peak_signal_noise_ratio(truth, image, data_range=1), abs=1e-3
    )
    assert float(rows[0]["ssim"]) == pytest.approx(
        metrics.structural_similarity(truth, image, data_range=1), abs=1e-4
    )
    quarter = rows_of(tmp_path / "out/summary.csv")[0]
    assert quarter["budget"] == "25%"
    assert float(quarter["psnr"]) == pytest.approx(
        (float(rows[0]["psnr"]) + float(rows[2]["psnr"])) / 2, abs=1e-3
    )
    assert (tmp_path / "out/plot.pdf").read_bytes().startswith(b"%PDF")
    assert "<svg" in (tmp_path / "out/plot.svg").read_text()
    montage = (tmp_path / "out/montage.png").read_bytes()
    next((tmp_path / "out/thumbnails").iterdir()).unlink()
    assert study("out", text=FOLDER).code == 0 and (tmp_path / "out/montage.png").read_bytes() == montage
    Image.fromarray(data.moon()[:32, :32]).save(tmp_path / "pictures/=1+1.png")
    assert "other code, masks or pictures" in study("out", text=FOLDER).err


def test_photon_noise_follows_its_law_and_a_flawed_bench_is_calibrated(study, tmp_path):
    text = """
    {shape: [16, 16], scenes: jumps, levels: [1, 1], noise: [100, 10000], noise_models: photons,
     budgets: 100%, benches: [ideal, lab], trials: 2,
     strategies: {name: scan, plan: {kind: hadamard}, decoders: linear}}"""
    assert study("out", text=text).code == 0
    errors = {
        (row["bench"], row["noise"]): float(row["mse"]) for row in rows_of(tmp_path / "out/summary.csv")
    }
    # A pair counts all the light once, and the transform gives each pixel that variance over the pixels.
    assert errors["ideal", "100.0"] == pytest.approx(1 / 100, rel=0.2)
    assert errors["ideal", "10000.0"] == pytest.approx(1 / 10000, rel=0.2)
    assert errors["lab", "10000.0"] < 0.002  # The beam alone would leave ten times as much.
