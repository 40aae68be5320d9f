"""Gaussian algebra for a boundary whose state is its height and its slope.

A belief is (height, slope, and the covariances hh, hs, ss). A message from the columns to the right is the
same five in information form. A move is (how far the slope carries the height, how much of the slope is kept,
and the covariances that are added).
"""

from spc._support.compiling import njit
from spc.decoders.edges.samples import Floats

Five = tuple[float, float, float, float, float]

NOTHING, KINK, JUMP = range(3)


@njit(cache=True)
def move(span: float, event: int, at: float, variances: Floats) -> Five:
    """The move across `span` columns. An event between 0 and `span` draws a new slope; a jump, a new height.

    `variances` are those of the height's and the slope's drift per column, of a new slope, and of a jump.
    """
    wander, bend, slope, jump = variances[0], variances[1], variances[2], variances[3]
    if event == NOTHING or not 0 <= at < span:
        return span, 1.0, wander * span + bend * span * span * span / 3, bend * span * span / 2, bend * span
    rest = span - at
    hh = (
        wander * span
        + bend * (at * at * at + rest * rest * rest) / 3
        + slope * rest * rest
        + jump * (event == JUMP)
    )
    return at, 0.0, hh, slope * rest + bend * rest * rest / 2, slope + bend * rest


@njit(cache=True)
def predict(belief: Five, by: Five) -> Five:
    h, s, hh, hs, ss = belief
    carry, keep, add_hh, add_hs, add_ss = by
    return (
        h + carry * s,
        keep * s,
        hh + carry * (2 * hs + carry * ss) + add_hh,
        keep * (hs + carry * ss) + add_hs,
        keep * ss + add_ss,
    )


@njit(cache=True)
def observe(belief: Five, height: float, variance: float) -> Five:
    h, s, hh, hs, ss = belief
    inverse = 1 / (hh + variance)
    innovation, rest = (height - h) * inverse, variance * inverse
    return h + hh * innovation, s + hs * innovation, hh * rest, hs * rest, ss - hs * hs * inverse


@njit(cache=True)
def pass_back(message: Five, by: Five) -> Five:
    """The message as it stands before the move."""
    carry, keep = by[0], by[1]
    h, s, hh, hs, ss, _ = _damp(message, by)
    return (
        h,
        carry * h + keep * s,
        hh,
        carry * hh + keep * hs,
        carry * (carry * hh + 2 * keep * hs) + keep * ss,
    )


@njit(cache=True)
def meet(belief: Five, message: Five) -> tuple[float, float, float, float]:
    """The height's mean and variance given both sides, and their agreement as exp(third) / sqrt(fourth)."""
    h, s, hh, hs, ss = belief
    gradient_h = message[0] - message[2] * h - message[3] * s
    gradient_s = message[1] - message[3] * h - message[4] * s
    shift_h, shift_s, variance, _, _, determinant = _damp(
        (hh * gradient_h + hs * gradient_s, hs * gradient_h + ss * gradient_s, hh, hs, ss), message
    )
    fit = (
        h * (message[0] + gradient_h)
        + s * (message[1] + gradient_s)
        + gradient_h * shift_h
        + gradient_s * shift_s
    )
    return h + shift_h, max(variance, 0.0), fit / 2, determinant


@njit(cache=True)
def _damp(first: Five, second: Five) -> tuple[float, float, float, float, float, float]:
    """With A and B the two matrices and v the first vector: (I + AB)^-1 times v and A, and det(I + AB)."""
    v0, v1, a00, a01, a11 = first
    _, _, b00, b01, b11 = second
    m00, m01 = 1 + a00 * b00 + a01 * b01, a00 * b01 + a01 * b11
    m10, m11 = a01 * b00 + a11 * b01, 1 + a01 * b01 + a11 * b11
    determinant = max(m00 * m11 - m01 * m10, 1.0)
    scale = 1 / determinant
    return (
        scale * (m11 * v0 - m01 * v1),
        scale * (m00 * v1 - m10 * v0),
        scale * (m11 * a00 - m01 * a01),
        scale * (m11 * a01 - m01 * a11),
        scale * (m00 * a11 - m10 * a01),
        determinant,
    )
