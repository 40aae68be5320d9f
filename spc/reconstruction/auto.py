"""The default: a boundary if the patterns and the readings allow one, and a general picture if not."""

from spc.core.measurements import Measurements
from spc.core.result import Result
from spc.reconstruction import edge_choice


def decode(measurements: Measurements) -> Result:
    if measurements.values.shape[1] == 1:
        return _edge_or_picture(measurements)
    from spc.reconstruction import spectra

    return spectra.decode(measurements, _edge_or_picture, _general)


def _edge_or_picture(measurements: Measurements) -> Result:
    result = edge_choice.decode(measurements, _general)
    if measurements.noise_law is None or result.boundary is None:
        return result
    from spc.decoders.imaging import photons

    # Under heavy shot noise, two regions fit any faint picture about as well as the noise allows.
    picture = photons.decode(measurements) if photons.suits(measurements) else None
    return picture if picture and photons.beats(measurements, picture, result) else result


def _general(measurements: Measurements) -> Result:
    from spc.decoders.imaging import general

    return general.decode(measurements)
