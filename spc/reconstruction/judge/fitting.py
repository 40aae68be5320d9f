"""Fitting all the flaws of an account at once, to its replicates and its values."""

from dataclasses import replace

import numpy as np

from spc.core.evidence import HARMLESS, HEAVY, HINT, TERM
from spc.core.variances import rounding_variance
from spc.reconstruction.judge.case import Case
from spc.reconstruction.judge.flaws import Additive, Flaw, Lamp
from spc.reconstruction.judge.regression import FAINTEST, Flags, Floats, median, spread

_STEPS, _CHANNELS_AT_ONCE = 4, 64


class Fitter:
    """Gauss-Newton steps from one account, whose stand-in for the scene is held fixed meanwhile."""

    def __init__(self, case: Case) -> None:
        self._case, fit = case, case.fit
        # Predictions from the other readings lean away from their own residual, but ordered rows fit any.
        if case.model.exchangeable:
            unexplained = fit.variance * fit.weighed(case.values[:, None])[:, 0]
        else:
            unexplained = fit.residuals / case.slopes[case.places[0]]
        halves = unexplained / (1 + case.shown.paired)
        self._unexplained = np.zeros(len(case.read))
        self._unexplained[case.places[1]] = -halves
        self._unexplained[case.places[0]] = halves

    def with_flaw(self, flaw: Flaw, nested: bool = False) -> Case | None:
        """The account with this flaw fitted; None if that promises too little or is impossible.

        If its parameters are `nested`, it keeps as many of the first as pay for themselves.
        """
        count, nats = self._worth(self._case.with_flaw(flaw), flaw, 1 if nested else len(flaw.parameters))
        if nats < min(flaw.price, HINT) / 2:
            return None
        case: Case | None = self._case
        fitted = 0
        # The better the replicates are explained, the finer the terms that they can show.
        while case and count > fitted:
            case = self.refitted(case.with_flaw(replace(flaw, parameters=flaw.parameters[:count])))
            if case is None or (found := case.flaw(flaw.name)) is None or count == len(flaw.parameters):
                return case
            flaw = replace(flaw, parameters=np.pad(found.parameters, (0, len(flaw.parameters) - count)))
            fitted, (count, _) = count, self._worth(case.with_flaw(flaw), flaw, count, robust=True)
        return case

    def _worth(self, case: Case, flaw: Flaw, fewest: int, robust: bool = False) -> tuple[int, float]:
        """How many of the flaw's first parameters promise most, and how many nats beyond their price."""
        gram, most = self._products(case, robust), len(flaw.parameters)
        stop = sum(len(each.parameters) for each in case.flaws[: case.flaws.index(flaw) + 1])
        counts = range(fewest, most + 1)
        nats = [
            self._solved(gram, np.arange(stop - most + count, stop))[1] - TERM * count for count in counts
        ]
        return counts[int(np.argmax(nats))], max(nats)

    def refitted(self, case: Case) -> Case | None:
        """The account with all its flaws fitted, or None.

        Plain steps come before robust ones, as the few readings that show a flaw would pass for outliers.
        """
        for robust in False, True:
            for _ in range(_STEPS):
                changes, nats = self._solved(self._products(case, robust), np.arange(0))
                if (moved := _stepped(case, changes)) is None:
                    break
                case = moved
                if nats < 1:
                    break
        return case if all(each.is_possible for each in case.flaws) else None

    def _products(self, case: Case, robust: bool) -> Floats:
        """The inner products of the derivatives and, last, of the readings."""
        expected = case.series - self._unexplained
        if len(case.replicates):
            expected[case.replicate_places] -= case.excess / (1 + case.replicates.paired)
        columns = [
            each.derivatives(read, expected) for each, read in zip(case.flaws, case.stages, strict=False)
        ]
        table = np.column_stack([*columns, case.series])
        heard = np.repeat(
            [each.shows_in_values(case.model.exchangeable) for each in case.flaws] + [True],
            [len(each.parameters) for each in case.flaws] + [1],
        )
        return products(self._case, case, table, robust, heard)

    def _solved(self, gram: Floats, dropped: np.ndarray) -> tuple[Floats, float]:
        """The step for all the parameters but those `dropped`, and the nats that it should gain."""
        chosen = np.delete(np.arange(len(gram) - 1), dropped)
        normal, step = gram[np.ix_(chosen, chosen)], np.zeros(len(gram) - 1)
        normal += np.diag(1e-12 * np.abs(normal.diagonal()) + 1e-200)
        step[chosen] = -np.linalg.solve(normal, gram[chosen, -1])
        explained = np.clip(-step @ gram[:-1, -1] / (gram[-1, -1] or 1), 0, 1 - 1e-12)
        count = self._case.usable.sum() + len(self._case.replicates)
        return step, -count / 2 * float(np.log1p(-explained))


def _stepped(case: Case, changes: Floats) -> Case | None:
    """With as much of the changes as leaves every flaw possible."""
    parts = np.split(changes, np.cumsum([len(each.parameters) for each in case.flaws])[:-1])
    for share in 0.5 ** np.arange(_STEPS):
        moved = zip(case.flaws, parts, strict=True)
        flaws = tuple(replace(each, parameters=each.parameters + share * part) for each, part in moved)
        if all(each.is_possible for each in flaws):
            return case.but(flaws=flaws)
    return None


def products(
    start: Case, case: Case, table: Floats, robust: bool = True, heard: Flags | bool = True
) -> Floats:
    """The inner products of columns, after the scene and the usual totals have explained what they can.

    Columns that are not `heard` in the values count only in the replicates.
    """
    values = case.values_of(table) * heard
    gram = values.T @ start.fit.weighed(values)
    if start.sums:
        usable, excess = case.replicate_usable, case.excess
        shape = start.sums.variance / median(start.sums.variance)
        variance = shape * (
            spread((excess / np.sqrt(shape))[usable]) ** 2 + rounding_variance(case.step) + 1e-18
        )
        weights = usable / variance * ((HEAVY + 1) / (HEAVY + excess**2 / variance) if robust else 1)
        totals = case.replicates.centred(case.totals_of(table), weights)
        gram += totals.T * weights @ totals
    return gram


def light_of(case: Case) -> Floats:
    """Every channel with the flaws undone. It is the account's own array if there are none."""
    if not case.flaws:
        return case.read
    if len(case.mixture) == 1:
        return case.series[:, None] / case.mixture
    light = case.read.copy()
    for flaw in case.flaws:
        if isinstance(flaw, Lamp):  # The dark level is the mixture's, and only ever one that pairs cancel.
            light = replace(flaw, dark=0.0).undone(light)
        elif not isinstance(flaw, Additive):
            light = flaw.undone(light)
    if added := [flaw.columns for flaw in case.flaws if isinstance(flaw, Additive)]:
        columns = np.column_stack(added)
        for channels in np.split(light, range(_CHANNELS_AT_ONCE, light.shape[1], _CHANNELS_AT_ONCE), axis=1):
            gram = products(case, case, np.column_stack([columns, channels]))[: columns.shape[1]]
            normal, seen = np.split(gram, [columns.shape[1]], axis=1)
            channels -= columns @ np.linalg.lstsq(normal, seen, 1e-12)[0]
    return light


def matters(case: Case, other: Case) -> bool:
    """Whether the other account changes the values or the replicates by enough to harm or mislead."""
    change, harmful = case.values_of(case.series - other.series)[case.usable].std(), HARMLESS * case.swing
    if case.sums:
        totals = case.totals_of(case.series - other.series)[:, None]
        change = max(change, case.replicates.centred(totals, case.replicate_usable.astype(np.float64)).std())
        harmful = max(
            median(other.sums.variance) ** 0.5 / 2 if other.sums else 0,
            case.step / 2,
            harmful / 4,
        )
    return bool(change > max(harmful, FAINTEST))
