"""The default: a boundary if the patterns and the readings allow one, and a general picture if not."""

from spc.core.measurements import Measurements
from spc.core.result import Result
from spc.reconstruction import edge_choice


def decode(measurements: Measurements) -> Result:
    if measurements.values.shape[1] == 1:
        return _edge_or_picture(measurements)
    from spc.reconstruction import spectra

    return spectra.decode(measurements, _edge_or_picture)


def _edge_or_picture(measurements: Measurements) -> Result:
    return edge_choice.decode(measurements, _general)


def _general(measurements: Measurements) -> Result:
    from spc.decoders.imaging import general

    return general.decode(measurements)
