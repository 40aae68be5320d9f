"""The joint posterior of the whole boundary.

The boundary drifts smoothly, with a kink or a jump now and then. Given where those are it is Gaussian, and a
Kalman smoother integrates it out. A Gibbs sampler moves the kinks and jumps and learns how rough the curve
is, while expectation propagation keeps a Gaussian stand-in for each visited column's exact likelihood.
"""

from typing import NamedTuple

import numpy as np

from spc._support.compiling import njit
from spc.decoders.edges.kalman import JUMP, KINK, NOTHING, Five, meet, move, observe, pass_back, predict
from spc.decoders.edges.samples import Floats, Indices

_ROUNDING = 1 / 12
"""The variance between the curve and the whole number of pixels above it."""


class _Curve(NamedTuple):
    """The sampler's state. Gap i is the one before visited column i.

    sites:      the height and variance of each column's Gaussian stand-in.
    support:    the lowest and highest step that each column may have.
    events:     what happens in each gap, and `places` how far into it.
    variances:  as `kalman.move` takes them.
    rates:      of each kind of event, per column.
    """

    columns: Indices
    sites: Floats
    support: Indices
    events: Indices
    places: Floats
    variances: Floats
    rates: Floats


def posterior(log_likelihoods: Floats, cover: Floats, columns: Indices, width: int) -> tuple[Floats, Floats]:
    """The probability of each step in each column, shaped (height + 1, width), and the mean event counts.

    `cover` is the height chain's answer, from which the sampler starts.
    """
    height = cover.shape[1] - 1
    rng = np.random.default_rng(0)
    usual, spreads = np.array([0.01, 1e-4, 0.4, (height / 4) ** 2 + 1]), np.array([3.5, 4.0, 1.5, 2.0])
    curve = _start(cover, columns, width, usual.copy())
    sweeps = int(np.clip(24_000 // len(columns), 42, 180))
    kept = range(sweeps // 3, sweeps, 1 + sweeps // 96)
    probability, counts = np.zeros((height + 1, width)), np.zeros(3)
    steps = rng.normal(size=(sweeps, 4)) * rng.uniform(0.2, 2, (sweeps, 1))
    factors, chances = np.exp(steps), np.log(rng.random((sweeps, 4)))
    for sweep, step in enumerate(steps):
        away = np.log(curve.variances / usual)
        hurdles = chances[sweep] + step * (away + step / 2) / spreads**2
        _adjust_variances(curve, factors[sweep], hurdles, height)
        _sweep(curve, log_likelihoods, rng.random((len(columns), 3)), probability, sweep in kept)
        count = np.bincount(curve.events[1:], minlength=3)
        curve.rates[:] = [rng.standard_gamma(each + 0.4) / width for each in count.tolist()]
        counts += count * (sweep in kept)
    probability /= len(kept)
    return probability, counts / len(kept)


def _start(cover: Floats, columns: Indices, width: int, variances: Floats) -> _Curve:
    height = cover.shape[1] - 1
    low, lower, middle, upper, high = (
        (cover <= share).argmax(axis=1) for share in (1 - 1e-4, 0.84, 0.5, 0.16, 1e-4)
    )
    sites = np.stack([middle, (upper - lower) ** 2 / 4 + _ROUNDING], axis=1)
    # A step at the frame's edge says only that the curve is somewhere beyond it.
    support = np.stack([np.where(low == 0, -height, low), np.where(high == height, 2 * height, high)], axis=1)
    gaps = np.diff(columns, prepend=columns[0])
    steep = np.abs(np.diff(middle, prepend=middle[0])) > 2 * gaps + 4 * np.sqrt(sites[:, 1]) + 2
    return _Curve(columns, sites, support, steep * JUMP, gaps / 2, variances, np.array([0, 8.0, 1.0]) / width)


@njit(cache=True)
def _first_belief(height: int, variances: Floats) -> Five:
    return height / 2, 0.0, float(height * height), 0.0, variances[2]


@njit(cache=True)
def _adjust_variances(curve: _Curve, factors: Floats, hurdles: Floats, height: int) -> None:
    """Metropolis steps: scale each variance by its factor, if that raises the log evidence by its hurdle."""
    columns, sites, _, events, places, variances, _ = curve
    evidence = _log_evidence(columns, sites, events, places, variances, height)
    for k in range(len(variances)):
        variances[k] *= factors[k]
        trial = _log_evidence(columns, sites, events, places, variances, height)
        if trial - evidence > hurdles[k]:
            evidence = trial
        else:
            variances[k] /= factors[k]


@njit(cache=True)
def _log_evidence(
    columns: Indices, sites: Floats, events: Indices, places: Floats, variances: Floats, height: int
) -> float:
    belief, total = _first_belief(height, variances), 0.0
    for i in range(len(columns)):
        if i:
            belief = predict(
                belief, move(float(columns[i] - columns[i - 1]), events[i], places[i], variances)
            )
        spread, miss = belief[2] + sites[i, 1], sites[i, 0] - belief[0]
        total -= (np.log(spread) + miss * miss / spread) / 2
        belief = observe(belief, sites[i, 0], sites[i, 1])
    return total


@njit(cache=True)
def _sweep(curve: _Curve, log_likelihoods: Floats, draws: Floats, probability: Floats, keep: bool) -> None:
    """From left to right, redraw each event and refit each stand-in. If `keep`, add to `probability`."""
    columns, sites, support, events, places, variances, rates = curve
    height = len(probability) - 1
    beyond = [(0.0, 0.0, 0.0, 0.0, 0.0)]
    for i in range(len(columns) - 1, 0, -1):
        by = move(float(columns[i] - columns[i - 1]), events[i], places[i], variances)
        beyond.append(pass_back(_with_site(beyond[-1], sites[i, 0], sites[i, 1]), by))
    first = _with_site(beyond[-1], sites[0, 0], sites[0, 1])
    belief, weights = _first_belief(height, variances), np.empty(3 * height + 1)
    for i in range(len(columns)):
        ahead = beyond.pop()
        if i:
            gap, message = float(columns[i] - columns[i - 1]), _with_site(ahead, sites[i, 0], sites[i, 1])
            event, place = _draw_event(gap, places[i], belief, message, variances, rates, draws[i])
            events[i], places[i] = event, place
            for column in range(columns[i - 1] + 1, columns[i] if keep else 0):
                far = float(column - columns[i - 1])
                left = predict(belief, move(far, event, place, variances))
                right = pass_back(message, move(gap - far, event, place - far, variances))
                mean, variance, _, _ = meet(left, right)
                _add_bell(probability, column, mean, variance)
            belief = predict(belief, move(gap, event, place, variances))
        mean, variance, _, _ = meet(belief, ahead)
        if keep:
            low, count = _tilt(mean, variance, log_likelihoods[i], support[i], weights)
            for k in range(count):
                probability[min(max(low + k, 0), height), columns[i]] += weights[k]
        _refit_site(sites[i], mean, variance, log_likelihoods[i], support[i], weights)
        belief = observe(belief, sites[i, 0], sites[i, 1])
    if keep:
        _add_margins(
            probability, columns, first, belief, variances, -np.log(1 - draws[0, 0]) / (rates[KINK] + 1e-9)
        )


@njit(cache=True)
def _with_site(message: Five, height: float, variance: float) -> Five:
    return message[0] + height / variance, message[1], message[2] + 1 / variance, message[3], message[4]


@njit(cache=True)
def _draw_event(
    gap: float, present: float, belief: Five, message: Five, variances: Floats, rates: Floats, draws: Floats
) -> tuple[int, float]:
    """Choose among no event, and a kink or a jump at either its `present` place or a new one."""
    places = 2 if gap > 1 else 1
    _, _, best, determinant = meet(predict(belief, move(gap, NOTHING, present, variances)), message)
    chosen, total, draw = (NOTHING, gap * draws[2]), 1 / np.sqrt(determinant), draws[1]
    for option in range(2 * places):
        event, place = KINK + option % 2, present if option < 2 else gap * draws[0]
        _, _, fit, determinant = meet(predict(belief, move(gap, event, place, variances)), message)
        if fit > best:
            total, best = total * np.exp(best - fit), fit
        weight = min(rates[event] * gap, 3.0) / places * np.exp(fit - best) / np.sqrt(determinant) + 1e-300
        total += weight
        # One uniform draw serves every option: what is left of it after each choice is uniform again.
        share = weight / total
        if draw < share or share == 1:
            chosen, draw = (event, place), draw / share
        else:
            draw = (draw - share) / (1 - share)
    return chosen


@njit(cache=True)
def _tilt(
    mean: float, variance: float, log_likelihood: Floats, support: Indices, weights: Floats
) -> tuple[int, int]:
    """Fill `weights` with a bell times the exact likelihood; return the first step and the number of them."""
    spread = variance + _ROUNDING
    reach = 2 + 7 * np.sqrt(spread)
    low = int(min(max(mean - reach, support[0]), support[1]))
    count = int(max(min(mean + reach, support[1]), low)) - low + 1
    peak, total = -np.inf, 0.0
    for k in range(count):
        away = low + k - mean
        weights[k] = log_likelihood[min(max(low + k, 0), len(log_likelihood) - 1)] - away * away / (
            2 * spread
        )
        peak = max(peak, weights[k])
    for k in range(count):
        weights[k] = np.exp(weights[k] - peak) if weights[k] > peak - 12 else 0.0
        total += weights[k]
    for k in range(count):
        weights[k] /= total
    return low, count


@njit(cache=True)
def _refit_site(
    site: Floats, mean: float, variance: float, log_likelihood: Floats, support: Indices, weights: Floats
) -> None:
    """Move a stand-in towards the exact likelihood, as seen from what the other columns expect here."""
    # A stand-in fitted too closely to the present curve would hold the sampler there, and narrow the band.
    variance = 1.3 * variance + 0.75 * min(site[1], 10 + 30 * variance)
    low, count = _tilt(mean, variance, log_likelihood, support, weights)
    first = second = 0.0
    for k in range(count):
        first, second = first + weights[k] * k, second + weights[k] * k * k
    narrowing = min(max(1 - (second - first * first) / (variance + _ROUNDING), 0.02), 1.0)
    new, old = 0.3 / ((variance + _ROUNDING) / narrowing - variance), 0.7 / site[1]
    site[0] = (new * (mean + (low + first - mean) / narrowing) + old * site[0]) / (new + old)
    site[1] = 1 / (new + old)


@njit(cache=True)
def _add_margins(
    probability: Floats, columns: Indices, first: Five, last: Five, variances: Floats, kink: float
) -> None:
    """Carry the curve on beyond the outermost visited columns, with a kink that far out."""
    for column in range(columns[-1] + 1, probability.shape[1]):
        belief = predict(last, move(float(column - columns[-1]), KINK, kink, variances))
        _add_bell(probability, column, belief[0], belief[2])
    for column in range(columns[0]):
        far = float(columns[0] - column)
        message = pass_back(first, move(far, KINK, far - kink, variances))
        mean, variance, _, _ = meet(_first_belief(len(probability) - 1, variances), message)
        _add_bell(probability, column, mean, variance)


@njit(cache=True)
def _add_bell(probability: Floats, column: int, mean: float, variance: float) -> None:
    """Add a Gaussian over whole steps; what lies beyond the frame goes to its edge."""
    height = len(probability) - 1
    variance = min(variance + _ROUNDING / 2, height * height)
    reach, mean = 0.5 + 3.5 * np.sqrt(variance), min(max(mean, -4.0 * height), 5.0 * height)
    low, high = int(np.ceil(mean - reach)), int(np.floor(mean + reach))
    # Ratios of neighbouring values fall geometrically, which saves an exponential for each step.
    start, fall = np.exp((mean - low - 0.5) / variance), np.exp(-1 / variance)
    total, weight, ratio = 0.0, 1.0, start
    for _ in range(low, high + 1):
        total, weight, ratio = total + weight, weight * ratio, ratio * fall
    weight, ratio = 1 / total, start
    for step in range(low, high + 1):
        probability[min(max(step, 0), height), column] += weight
        weight, ratio = weight * ratio, ratio * fall
