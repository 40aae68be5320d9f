"""The default: a boundary if the patterns and the readings allow one, and a general picture if not."""

from dataclasses import replace

from spc.core.measurements import Measurements
from spc.core.result import Result
from spc.decoders.edges.samples import orientation


def decode(measurements: Measurements) -> Result:
    # Each branch loads its own compiled kernels, so neither is imported before it is needed.
    if orientation(measurements) is None:
        return _general(measurements)
    from spc.decoders.edges import boundary
    from spc.decoders.edges.misfit import LIMIT

    edge = boundary.decode(measurements)
    if edge.misfit is not None and edge.misfit <= LIMIT:
        return edge
    picture = _general(measurements)
    note = (
        f"The scene is not two regions (misfit {edge.misfit:.1f}), so it was decoded with {picture.method}. "
        "If it is two regions in uneven light, calibrate the rig or ask for method boundary."
    )
    return replace(picture, misfit=edge.misfit, notes=(note, *picture.notes))


def _general(measurements: Measurements) -> Result:
    from spc.decoders.imaging import general

    return general.decode(measurements)
