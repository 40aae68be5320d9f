"""Hypotheses about the bench: its lamp, its masks' edges, its detector and its amplifier."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from spc.core.evidence import CLEAR, FEW, FEWEST_READINGS, HINT_SIGMAS, PROOF, TERM
from spc.core.result import Finding
from spc.reconstruction.judge import edge_loss, signals
from spc.reconstruction.judge.case import Case, Hypothesis
from spc.reconstruction.judge.fitting import Fitter, matters
from spc.reconstruction.judge.flaws import Additive, Coupling, Curve, Flaw, Lamp, Settling
from spc.reconstruction.judge.outliers import DARK
from spc.reconstruction.judge.regression import Floats, median, spread

_DEGREE = 8
_USUAL_FADE = 0.3
"""Lamps seldom change by more than this. A larger change is likelier in the offset."""
_OFFSET = Finding("drift", "Drift: the offset wandered or jumped, and that was subtracted.")


def flawed(case: Case) -> Iterator[Hypothesis]:
    """Each flaw that would explain enough, fitted together with those already accepted."""
    if not (case.sums or case.model.whole):
        return
    fitter = Fitter(case)
    for flaw in (*_drifts(case), *_steps(case), *_hum(case), *_responses(case), *edge_loss.proposed(case)):
        nested = isinstance(flaw, Lamp | Additive) and not flaw.name.startswith("hum")
        if (other := fitter.with_flaw(flaw, nested)) and matters(case, other) and _loses_the_level(other):
            yield case.rival(
                other, _price(other) - _price(case), flaw.shows_in_values(case.model.exchangeable)
            )


def idle(case: Case) -> Iterator[Hypothesis]:
    """The account without each flaw in turn, as a later one may explain all that an earlier one did."""
    for flaw in case.flaws[: len(case.flaws) * (len(case.flaws) > 1)]:
        rest = case.but(flaws=tuple(each for each in case.flaws if each is not flaw))
        if other := Fitter(case).refitted(rest):
            yield case.rival(other, _price(other) - _price(case))


def _loses_the_level(case: Case) -> bool:
    """Whether any AC coupling takes away much of the first level. If not, it mimics a lamp that fades."""
    if (coupling := case.flaw("Coupling")) is None:
        return True
    read, (rate, slope) = case.stages[case.flaws.index(coupling)], coupling.parameters
    first = median(read[:FEWEST_READINGS])
    return bool(abs(first - read.mean() + slope / rate) > DARK * abs(first))


def _price(case: Case) -> float:
    fades = (max((each.swing / _USUAL_FADE) ** 2 - 1, -1) for each in case.flaws if isinstance(each, Lamp))
    return sum(each.price + TERM * len(each.parameters) for each in case.flaws) + 2 * TERM * sum(fades)


def _afresh(case: Case, flaw: Flaw) -> Iterator[Flaw]:
    """The flaw, going on from its present parameters if the account has it already, but with fewer."""
    if (present := case.flaw(flaw.name)) is None:
        yield flaw
    elif (missing := len(flaw.parameters) - len(present.parameters)) > 0:
        yield replace(present, parameters=np.pad(present.parameters, (0, missing)))


def _of_lamp_or_offset(case: Case, shapes: Floats, name: str, price: float) -> Iterator[Flaw]:
    """Without replicates, an ordered basis shows a lamp only by its level, which an offset explains too."""
    none = np.zeros(shapes.shape[1])
    yield from _afresh(case, Additive(none, price, shapes, f"offset {name}", _OFFSET))
    if not case.moving and (case.sums or case.model.exchangeable):
        yield from _afresh(case, Lamp(none, price, shapes, _darkness(case), f"lamp {name}"))


def _darkness(case: Case) -> float:
    """What the complement of an all-on mask read, if there is one. References have been subtracted."""
    all_on = case.model.all_on
    is_known = all_on is not None and case.shown.paired[all_on] and case.usable[all_on]
    return float(case.stages[0][case.places[1, all_on]]) if is_known else 0.0


def _drifts(case: Case) -> Iterator[Flaw]:
    shapes = signals.drift_basis(len(case.read), min(_DEGREE, len(case.shown) // FEWEST_READINGS))
    return _of_lamp_or_offset(case, shapes, "drift", PROOF)


def _steps(case: Case) -> Iterator[Flaw]:
    """A stretch that is brighter or darker, as while a door is open."""
    by_sums = case.sums is not None and case.replicates.summed.all()
    fit, own = (case.sums, case.replicates.own) if case.sums and by_sums else (case.fit, slice(None))
    count, widths = len(case.shown), fit.widths[own]
    if count < 2 * FEWEST_READINGS:
        return
    weights = case.usable / np.maximum(widths, median(widths))
    start, end, height = signals.strongest_stretch(
        np.clip(fit.scores[own], -HINT_SIGMAS, HINT_SIGMAS) * np.sqrt(weights), weights
    )
    if height < 2 * PROOF or not FEW <= end - start <= count - FEW:
        return
    times, edges = np.arange(len(case.read)), np.r_[0, case.places[0, 1:], len(case.read)]
    # The coarse rows of an ordered basis fit any offset, so a stretch may reach further back than it seems.
    for begins in {start, start * (case.model.exchangeable or by_sums)}:
        during = (edges[begins] <= times) & (times < edges[end])
        level = median(case.series[~during])
        is_lit = abs(level) > spread(case.series[~during] - level)
        if during.all() or (is_lit and median(case.series[during]) / level < DARK):
            continue  # The beam was blocked.
        shape = 1.0 * (during != during[0])[:, None]
        price = PROOF + np.log(count) * ((begins > 0) + (end < count))
        yield from _of_lamp_or_offset(case, shape, f"step {begins}-{end}", price)


def _hum(case: Case) -> Iterator[Flaw]:
    """The strongest tone in what the scene and the usual totals leave unexplained."""
    frequency, height = signals.strongest_tone(unexplained(case))
    price = PROOF + np.log(len(case.read))
    if height > price / 2:
        shapes = signals.tone(len(case.read), frequency)
        yield Additive(
            np.zeros(shapes.shape[1]), price, shapes, f"hum {frequency}", signals.hum_at(frequency)
        )


def unexplained(case: Case) -> Floats:
    """For each reading, what neither the scene nor its group explains, in standard errors."""
    seen = np.zeros(len(case.read))
    scores = case.fit.weighed(case.values[:, None])[:, 0] * np.sqrt(case.fit.variance)
    seen[case.places[1]] = -scores
    seen[case.places[0]] = scores
    if sums := case.sums:
        seen[case.replicate_places] += sums.residuals * sums.precision * np.sqrt(sums.variance)
    return seen


def _responses(case: Case) -> Iterator[Flaw]:
    """Flaws of the detector. Its curve needs one channel, and replicates from dark to all on."""
    all_on, one = case.model.all_on, np.zeros(1)
    if case.sums or case.model.dense:
        from_dark = all_on == 0 and bool(case.shown.paired[0]) and case.places[0, 0] == 0
        yield from _afresh(case, Settling(one, PROOF, from_dark))
    if len(case.mixture) > 1 or case.moving:
        return
    if case.model.whole and (case.sums or case.model.dense):
        yield from _afresh(case, Coupling(np.zeros(2), PROOF))
    pairs = case.replicate_places[:, case.replicates.paired & case.replicate_usable]
    if pairs.size and (all_on is not None or len(case.replicates.probes)) and not case.flaw("Curve"):
        dark, bright = case.stages[0][pairs[:, np.abs(np.subtract(*case.stages[0][pairs])).argmax()]][::-1]
        if abs(bright - dark) > CLEAR * case.swing:
            for law in "power law", "dead time", "soft saturation":
                yield Curve(one, PROOF, law, dark, bright - dark)
