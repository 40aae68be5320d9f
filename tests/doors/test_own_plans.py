import json
from dataclasses import dataclass, field

import numpy as np
import pytest
import scipy.linalg

import spc
from drivers import DmdRig, MockRig
from drivers.detectors import FunctionDetector
from drivers.modulators import Modulator
from spc.core.patterns import Bits, Boxes, Grey, Patterns
from spc.plans import Given, Plan
from tests.link.virtual import VirtualPort, Watched


class Listed(Plan):
    budget = 1

    def __init__(self, *batches):
        self._batches, self._replies = batches, []

    def run(self, shape):
        for batch in self._batches:
            self._replies.append((yield batch))


@dataclass
class Weighted(Plan):
    budget: int
    masks: np.ndarray
    extra: dict = field(default_factory=lambda: {1: np.float32(2), "a": {float("nan")}, "f": np.sin})

    def run(self, shape):
        yield from self.masks[: self.budget]


class Undecorated(Plan):
    threshold = 0.5

    def __init__(self, budget):
        self.budget, self.random = budget, np.random.default_rng(0)

    def run(self, shape):
        yield self.random.random((self.budget, *shape)) < self.threshold


@dataclass(frozen=True, eq=False)
class Discs(Patterns):
    kind = "boxes"
    radii: np.ndarray

    def lit(self):
        return np.hypot(*np.indices(self.shape)) < self.radii[:, None, None]


class Rings(Discs):
    def region(self):
        return Discs(self.shape, self.radii + 2).lit()


def stopped(rig, plan, path):
    def stop(journal):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        spc.capture(rig, plan, path, watch=stop)


@pytest.mark.parametrize(
    "form", [np.asarray, np.float32, lambda masks: 255 * masks.astype("u1"), np.ndarray.tolist]
)
@pytest.mark.parametrize("pairs", [False, True])
def test_given_masks_are_shown_as_they_are(scene, masks, form, pairs):
    plan = Given(form(masks), pairs)
    recording = spc.capture(MockRig(scene), plan, "run")
    shown = np.stack([masks, ~masks], axis=1).reshape(-1, 6, 8) if pairs else masks
    assert recording.readings == pytest.approx((shown * scene).sum(axis=(1, 2)))
    assert spc.load("run").manifest.plan == Given(masks, pairs).describe()
    assert plan.exposures == len(shown)
    assert (recording.path / "patterns.bin").stat().st_size < 96 * (6 + 8) + 250


def test_given_masks_decode_and_a_basis_is_recognised(scene, masks):
    assert spc.reconstruct(spc.capture(MockRig(scene), Given(masks, True))).image == pytest.approx(
        scene, abs=0.01
    )
    plan = Given(scipy.linalg.hadamard(64).reshape(64, 8, 8), pairs=True)
    assert plan.patterns.orthogonal


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda masks: Given(masks * 1.5), "go from 0 to 1.5"),
        (lambda masks: Given(np.where(masks, 1, np.nan)), "hold nan"),
        (lambda masks: Given(2 * masks - 1), "as pairs"),
        (lambda masks: Given("masks.npy"), "not 'masks.npy'"),
        (lambda masks: Given(masks[:0]), "0 masks"),
        (lambda masks: Given(masks, budget=97), "cannot be 97"),
        (lambda masks: Given(masks.swapaxes(1, 2)), r"\(8, 6\), but the frame is \(6, 8\)"),
        (lambda masks: Listed(masks[:, :5]), r"Listed .* \(5, 8\), but the frame is \(6, 8\)"),
        (lambda masks: Listed(Boxes.at((8, 8), 0, 0)), "but the frame"),
        (lambda masks: Listed(Boxes.at((6, 8), 5, 0, 2, 1)), r"\(5, 0, 2, 1\) leaves"),
        (lambda masks: Listed(Boxes((6, 8), np.array([[-1, 0, 1, 1]]), coding="pair")), "leaves"),
        (lambda masks: Listed(Boxes((6, 8), np.array([[0.5, 0, 1, 1]]))), "whole numbers"),
        (lambda masks: Listed(Boxes((6, 8), np.array([0, 0, 1, 1]))), "do not fit"),
        (lambda masks: Listed(Bits((6, 8), (6, 1), np.array([[0, 8]]), np.zeros((1, 1), "u1"))), "leaves"),
        (lambda masks: Listed(Bits.whole_frame((6, 8), np.zeros((1, 2), "u1"))), "do not fit"),
        (lambda masks: Listed(Grey((6, 8), np.ones((1, 48)))), "grey"),
        (lambda masks: Listed(), "no patterns"),
        (lambda masks: Weighted(None, masks), "needs a `budget`"),
    ],
)
def test_what_cannot_be_shown_is_refused_before_anything_is(scene, masks, tmp_path, make, message):
    rig = Watched(MockRig(scene))
    with pytest.raises(spc.InputError, match=message):
        spc.capture(rig, make(masks), "run")
    assert not rig.shown and not (tmp_path / "run").exists()


@pytest.mark.parametrize("kind", [Discs, Rings])
@pytest.mark.parametrize("coding", ["mask", "pair"])
def test_an_own_kind_of_pattern_is_stored_as_bits(scene, kind, coding):
    patterns = kind((6, 8), np.arange(1.0, 6), coding=coding)
    spc.capture(MockRig(scene), plan := Listed(patterns), "run")
    (block,) = spc.load("run").blocks
    assert block.patterns.kind == "bits" and np.array_equal(block.patterns.masks(), patterns.masks())
    assert plan._replies[0] == pytest.approx(patterns.matrix() @ scene.ravel())


def test_a_plan_may_reuse_its_array_and_skip_a_batch(scene):
    class Walking(Plan):
        budget = 3

        def run(self, shape):
            box = Boxes.at(shape, 0, 0)
            for left in range(3):
                box.boxes[0, 1] = left
                yield box
                yield np.zeros((0, *shape), bool)

    blocks = spc.capture(MockRig(scene), Walking()).blocks
    assert [block.patterns.boxes[0, 1] for block in blocks] == [0, 1, 2]


def test_resuming_notices_any_changed_setting(scene, masks):
    rig, other, stricter = MockRig(scene, 0.1), masks.copy(), Undecorated(9)
    other[-1, 0, 0] ^= True
    stricter.threshold = 0.4
    for name, make, changed in [
        ("masks", lambda: Weighted(96, masks), Weighted(96, other)),
        ("threshold", lambda: Undecorated(9), stricter),
        ("pairs", lambda: Given(masks), Given(masks, True)),
        ("plan masks", lambda: Given(masks), Given(other)),
    ]:
        stopped(rig, make(), name)
        json.dumps(spc.load(name).manifest.plan, allow_nan=False)
        with pytest.raises(spc.RecordingError, match=f"{name} was"):
            spc.capture(rig, changed, name, resume=True)
        resumed = spc.capture(rig, make(), name, resume=True)
        assert np.array_equal(resumed.readings, spc.capture(rig, make()).readings)


@pytest.mark.parametrize(
    ("kind", "stored"), [("import", "own import"), ("raster", "own raster"), ("spiral", "spiral")]
)
def test_an_own_plan_is_not_taken_for_one_of_ours(scene, masks, kind, stored):
    plan = type("Mine", (Weighted,), {"kind": kind, "weight": 4, "exposures_per_measurement": 2})(96, masks)
    recording = spc.capture(MockRig(scene), plan)
    assert recording.manifest.plan["kind"] == stored
    assert spc.reconstruct(recording).image == pytest.approx(scene, abs=0.01)


class Mirrors(Modulator):
    name, size, settle, lit = "mirrors", (6, 8), 0, np.zeros((6, 8), bool)

    def show(self, mirrors):
        self.lit = mirrors

    def close(self):
        pass


@pytest.mark.parametrize("size", [1, 3])
def test_pairs_of_boxes_read_the_same_on_every_rig(scene, size):
    boxes = Boxes((6, 8), np.array([[0, 0, size, size], [2, 4, size, 1]]), coding="pair")
    inside, mirrors = np.array([scene[:size, :size].sum(), scene[2 : 2 + size, 4].sum()]), Mirrors()
    dmd = DmdRig((6, 8), mirrors, FunctionDetector(lambda: scene[mirrors.lit].sum()))
    for rig in (MockRig(scene), VirtualPort(MockRig(scene)).connect(), dmd):
        with rig:
            recording = spc.capture(rig, Listed(boxes))
        assert recording.readings == pytest.approx(np.column_stack([inside, scene.sum() - inside]).ravel())
        measured = spc.measure(recording, diagnose=False)
        assert measured.operator @ scene.ravel() == pytest.approx(measured.values[:, 0])
