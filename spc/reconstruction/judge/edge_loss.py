"""Light at the borders between on and off mirrors misses the detector, so fine masks pass less than coarse.

A mask and its complement lose alike. Their difference is spared, but their sum and any unpaired reading fall
by the light on the borders, weighted by how far the optics reach across them.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from spc.core.patterns import Bits, Patterns
from spc.core.result import Finding
from spc.operators import borders
from spc.reconstruction.judge.case import EDGE_LOSS, Case
from spc.reconstruction.judge.fitting import Fitter
from spc.reconstruction.judge.flaws import Additive
from spc.reconstruction.judge.regression import PROOF, Floats, median

_REACHES = 0.6, 0.9, 1.4, 2.5
"""Standard deviations of Gaussians, in pixels. With nearest neighbours, they add up to any short reach."""
_RADIUS = 5
_MOST_WORK = 1 << 26
"""Masks of no structure are searched for borders, and this many pixels of them may be for each reach."""


def proposed(case: Case) -> Iterator[Additive]:
    """Under even light, and along the axes only: that is cheap, and enough to find the loss."""
    is_suspect = case.sums is not None or _work(case) < _MOST_WORK >> 4
    of_masks = case.model.whole and all(stack.binary for stack in case.shown.stacks)
    if of_masks and is_suspect and not case.flaw(EDGE_LOSS) and _work(case) < _MOST_WORK << 4:
        if case.model.even_borders is None:
            case.model.even_borders = _tables(case, np.ones(case.model.shape), _screened(case))
        yield Additive(
            np.zeros(case.model.even_borders[0].shape[1]),
            PROOF,
            _shapes(case, case.model.even_borders),
            EDGE_LOSS,
            Finding(EDGE_LOSS, ""),
        )


def under(case: Case, picture: Floats) -> Case:
    """The account with its edge loss fitted again, for the light of this picture and out to any reach."""
    if not isinstance(loss := case.flaw(EDGE_LOSS), Additive) or not np.abs(picture).any():
        return case
    radius = int(np.clip(np.sqrt(_MOST_WORK / (_work(case) + 1) / 2), 1, _RADIUS))
    rings = borders.rings(radius)
    squares = np.array([*rings])
    kernels = np.column_stack([squares == 1, *(np.exp((1 - squares) / (2 * each**2)) for each in _REACHES)])
    shapes = _shapes(case, _tables(case, picture / np.abs(picture).mean(), rings)) @ kernels[:, : len(rings)]
    # Each reach adds only what the shorter ones lack, so that the fit can stop at any of them.
    shapes = np.linalg.qr(shapes)[0]
    start = shapes.T @ (loss.columns @ loss.parameters)
    other = case.with_flaw(replace(loss, shapes=shapes, parameters=start))
    other = Fitter(case).refitted(other) or case
    return other if case.rival(other, 0).lead > 0 else case


def finding(case: Case) -> Finding:
    """With about the share of its light that a checkerboard loses, from that of the finest masks."""
    loss = case.flaw(EDGE_LOSS)
    assert isinstance(loss, Additive) and case.model.even_borders
    lost, length = loss.columns @ loss.parameters, _shapes(case, case.model.even_borders)[:, 0]
    finest = np.argsort(length)[: max(len(length) // 8, 1)]
    checkerboard = lost[finest].sum() / length[finest].sum() * case.model.pixels * 4
    light = median(case.series) - case.series[case.known].min()
    share = min(abs(checkerboard / (light or np.inf)), 1)
    message = f"Edge loss: fine masks passed less light, a checkerboard about {share:.1%} less, and that was put back."
    return Finding(EDGE_LOSS, message)


def _screened(case: Case) -> dict[int, borders.Ring]:
    """Random masks differ as often at one distance as at any other."""
    steps = (1,) if case.model.exchangeable else (1, 2, 4)
    return {step**2: ((0, step), (step, 0)) for step in steps}


def _work(case: Case) -> int:
    return sum(len(stack) for stack in case.shown.stacks if not stack.orthogonal) * case.model.pixels


def _tables(case: Case, picture: Floats, rings: dict[int, borders.Ring]) -> tuple[Floats, Floats]:
    """The borders of the plan's patterns and those of the other replicates, with a column for each ring."""
    replicates = case.replicates
    checkerboard = Bits.from_masks((np.indices(picture.shape).sum(axis=0) % 2 == 0)[None])

    def table(stacks: tuple[Patterns, ...]) -> Floats:
        rows = [
            np.column_stack([stack.borders(picture[None], ring)[0] for ring in rings.values()])
            for stack in stacks
        ]
        return np.vstack([np.empty((0, len(rings))), *rows])

    lit = table((checkerboard,)) if replicates.lit.any() else np.zeros((1, len(rings)))
    return table(case.shown.stacks), np.vstack(
        [table(replicates.probes.stacks), replicates.lit[:, None] * lit]
    )


def _shapes(case: Case, tables: tuple[Floats, Floats]) -> Floats:
    """The same for each reading, as what it lacks."""
    shapes = np.zeros((len(case.read), tables[0].shape[1]))
    shapes[case.replicate_places[:, case.replicates.own.stop :]] = -tables[1]
    shapes[case.places] = -tables[0]
    return shapes
