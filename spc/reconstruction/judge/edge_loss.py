"""Light at the borders between on and off mirrors misses the detector, so fine masks pass less than coarse.

A mask and its complement lose alike. Their difference is spared, but their sum and any unpaired reading fall
by the light on the borders, weighted by how far the optics reach across them.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from spc.core.evidence import CLEAR, PROOF_SIGMAS
from spc.core.patterns import Bits, Patterns
from spc.core.result import Finding
from spc.operators import borders
from spc.reconstruction.judge.case import EDGE_LOSS, Case
from spc.reconstruction.judge.fitting import Fitter
from spc.reconstruction.judge.flaws import Additive
from spc.reconstruction.judge.regression import Floats, median, spread

_REACHES = 0.6, 0.9, 1.4, 2.5
"""Standard deviations of Gaussians, in pixels. With nearest neighbours, they add up to any short reach."""
_RADIUS = 5
_MOST_WORK = 1 << 26
"""Masks of no structure are searched for borders, and this many pixels of them may be for each reach."""


def proposed(case: Case) -> Iterator[Additive]:
    """The flaw under even light. Unless probes stray, only along the axes, which is enough to find it."""
    is_suspect = case.sums is not None or _work(case) < _MOST_WORK >> 4
    of_masks = case.model.whole and all(stack.binary for stack in case.shown.stacks)
    if not (of_masks and is_suspect) or case.flaw(EDGE_LOSS) or _work(case) >= _MOST_WORK << 4:
        return
    known, even = case.model.even_borders, np.ones(case.model.shape)
    if is_evident := bool(
        case.sums and np.abs(case.sums.scores[case.replicates.own.stop :]).max(initial=0) > PROOF_SIGMAS
    ):
        known[True] = known.get(True) or _by_reach(case, even)
    else:
        known[False] = known.get(False) or _tables(case, even, _screened(case))
    shapes = _shapes(case, known[is_evident])
    yield Additive(np.zeros(shapes.shape[1]), CLEAR, shapes, EDGE_LOSS, Finding(EDGE_LOSS, ""))


def under(case: Case, picture: Floats) -> Case:
    """The account with its edge loss fitted again, for the light of this picture and out to any reach."""
    if not isinstance(loss := case.flaw(EDGE_LOSS), Additive) or not np.abs(picture).any():
        return case
    shapes = np.linalg.qr(_shapes(case, _by_reach(case, picture / np.abs(picture).mean())))[0]
    start = shapes.T @ (loss.columns @ loss.parameters)
    other = case.with_flaw(replace(loss, shapes=shapes, parameters=start))
    other = Fitter(case).refitted(other) or case
    return other if case.rival(other, 0).lead > 0 else case


def clouds_noise(case: Case) -> bool:
    """Whether the model of edge loss leaves more in the sums than the values could hold of noise."""
    return bool(case.flaw(EDGE_LOSS) and case.sums and case.excess.std() > spread(case.fit.residuals))


def share(case: Case) -> float:
    """About the share of its light that a checkerboard loses, from what the finest masks do."""
    loss = case.flaw(EDGE_LOSS)
    assert isinstance(loss, Additive)
    nearest = _shapes(case, next(iter(case.model.even_borders.values())))[:, 0]
    lost, finest = loss.columns @ loss.parameters, np.argsort(nearest)[: len(nearest) // 8 + 1]
    checkerboard = lost[finest].sum() / nearest[finest].sum() * case.model.pixels * 4
    light = median(case.series) - case.series[case.known].min()
    return float(min(abs(checkerboard / (light or np.inf)), 1))


def finding(case: Case) -> Finding:
    less = f"a checkerboard about {share(case):.1%} less"
    return Finding(EDGE_LOSS, f"Edge loss: fine masks passed less light, {less}, and that was put back.")


def _by_reach(case: Case, picture: Floats) -> tuple[Floats, Floats]:
    """`_tables` with a column for nearest neighbours and one for each reach, as far as that is affordable."""
    rings = borders.rings(int(np.clip(np.sqrt(_MOST_WORK / (_work(case) + 1) / 2), 1, _RADIUS)))
    squares = np.array([*rings])
    kernels = np.column_stack([squares == 1, *(np.exp((1 - squares) / (2 * each**2)) for each in _REACHES)])
    own, others = _tables(case, picture, rings)
    return own @ kernels[:, : len(rings)], others @ kernels[:, : len(rings)]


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
