"""The default: a boundary if the patterns and the readings allow one, and a general picture if not."""

from spc.core.measurements import Measurements
from spc.core.result import Result
from spc.decoders.edges.samples import orientation


def decode(measurements: Measurements) -> Result:
    # Each branch loads its own compiled kernels, so neither is imported before it is needed.
    if orientation(measurements) is None:
        return _general(measurements)
    from spc.reconstruction import edge_choice

    return edge_choice.along_columns(measurements, _general)


def _general(measurements: Measurements) -> Result:
    from spc.decoders.imaging import general

    return general.decode(measurements)
