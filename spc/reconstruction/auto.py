"""The default: the plain picture, unless a special decoder beats it in the contest and passes the audit."""

from dataclasses import replace

import numpy as np

from spc.core.evidence import CLEAR
from spc.core.measurements import Floats, Measurements
from spc.core.result import MOST_MISFIT, Result
from spc.decoders import contest
from spc.reconstruction.audit import audit, passes
from spc.reconstruction.edge_proposals import Edges

_NEGLIGIBLE = 3e-4
"""The share of the readings' variance that a picture may leave unexplained, and need no rival."""
_ROUGH = 1e-3
"""The tolerance of a picture that is only to be judged."""


def decode(measurements: Measurements) -> Result:
    if measurements.values.shape[1] == 1:
        return _edge_or_picture(measurements)
    from spc.decoders.imaging import histograms

    if not histograms.suits(measurements):
        return _components(measurements)
    return histograms.contested(measurements, _components)


def _components(measurements: Measurements) -> Result:
    from spc.reconstruction import spectra

    return spectra.decode(measurements, _edge_or_picture, _plain)


def _plain(measurements: Measurements) -> Result:
    from spc.decoders.imaging import general

    return general.decode(measurements)


def _edge_or_picture(measurements: Measurements) -> Result:
    edges = Edges(measurements)
    # The one early exit, as a general decoder would take a hundred times longer over the paper's scenes.
    if (evident := edges.evident()) and _explains_all(evident, measurements):
        return evident
    from spc.decoders.imaging import general

    plain = general.entered(measurements)
    for edge in edges.challengers(plain):
        if _beats(edge, plain, measurements) and (
            passes(edge.result.image, measurements) or not passes(plain.result.image, measurements)
        ):
            return edge.result if edge.result.boundary is not None else edges.annotated(edge.result)
    return edges.annotated(_witnessed(plain.result, measurements))


def _witnessed(plain: Result, measurements: Measurements) -> Result:
    """The least-squares picture, if witnesses prefer it. Held-out rows miss what a prior invents."""
    from spc.decoders.imaging import frames, linear
    from spc.decoders.imaging.least_squares import least_squares

    if (witnesses := measurements.witnesses) is None:
        return plain
    rough = frames.picture(least_squares(measurements, tolerance=_ROUGH).images)
    new, old = (witnesses.residuals(image).T for image in (rough, plain.image))
    lead = contest.lead(new, old)
    return (
        replace(linear.decode(measurements), notes=(), uncertainty=plain.uncertainty)
        if lead.edges_ahead and lead.nats > CLEAR
        else plain
    )


def _is_eligible(edge: Result, measurements: Measurements) -> bool:
    # A scan of nothing but fine detail has no smooth parts, and a flat picture takes all of it for noise.
    is_unproven = measurements.noise is None and _is_dense_scan(measurements) and not np.ptp(edge.image)
    return (edge.misfit or 0) <= MOST_MISFIT and not is_unproven


def _explains_all(result: Result, measurements: Measurements) -> bool:
    """Where the noise was not measured, a boundary's own search of its residuals has to do."""
    if not _is_eligible(result, measurements):
        return False
    # Under heavy shot noise, two regions fit any faint picture about as well as the noise allows.
    if measurements.noise_law is not None:
        return False
    if (sigma := _sigma(measurements)) is None:
        return result.boundary is not None or passes(result.image, measurements)
    found = audit(result.image, measurements, sigma)
    return found.unexplained <= _NEGLIGIBLE * found.detail


def _beats(edge: contest.Candidate, plain: contest.Candidate, measurements: Measurements) -> bool:
    """An edge has far fewer unknowns, so any lead will do. But it may not be provably the worse picture."""
    if not _is_eligible(edge.result, measurements):
        return False
    norms = np.sqrt(np.where(measurements.energy > 0, measurements.energy, np.nan))
    if (lead := contest.lead(edge.residuals / norms, plain.residuals / norms)).nats <= 0:
        return False
    if plain.result.error is None:
        return True
    squared_error = np.sum(plain.result.error**2)
    # Outlines are no more than a picture, so they must also expect to be the nearer one.
    own = edge.result.error if edge.result.boundary is None else None
    if own is not None and np.sum(own**2) > squared_error:
        return False
    # Two pictures with independent errors differ by the sum of their squared errors.
    if (
        not lead.wins
        and np.var(edge.result.image - plain.result.image) * edge.result.image.size > 2 * squared_error
    ):
        return False
    sigma = _sigma(measurements)
    sigma = _held_out(plain, norms) if sigma is None else sigma
    unexplained = audit(edge.result.image, measurements, sigma).unexplained
    surplus = max(len(measurements) / np.prod(measurements.shape), 1)
    return bool(unexplained / surplus <= squared_error)


def _sigma(measurements: Measurements) -> Floats | None:
    """The noise if it is known without a picture: as measured, or from the smooth parts of a dense scan."""
    return measurements.sigma if _is_dense_scan(measurements) else measurements.noise


def _is_dense_scan(measurements: Measurements) -> bool:
    return bool(measurements.energy.max() == 1 and 2 * len(measurements) > np.prod(measurements.shape))


def _held_out(plain: contest.Candidate, norms: Floats) -> Floats:
    """The plain picture's held-out error for each value, which the noise cannot exceed."""
    return np.outer(np.nan_to_num(norms), np.sqrt(np.nanmean((plain.residuals / norms) ** 2, axis=1)))
