"""The least-squares picture, with no prior: the one of smallest norm where several fit equally well."""

from spc.core.measurements import Measurements
from spc.core.result import Result
from spc.decoders.imaging import frames
from spc.decoders.imaging.least_squares import least_squares

_UNDETERMINED = "The readings do not fix every pixel, and linear leaves the rest out; tv and l1 fill it in."


def decode(measurements: Measurements) -> Result:
    """Pixels that no pattern covers, as between the points of a raster, copy the nearest that one does."""
    frames.check(measurements, bytes_per_pixel=64)
    solution = least_squares(measurements)
    images = solution.images
    if solution.seen.any() and not solution.seen.all():
        from scipy.ndimage import distance_transform_edt

        rows, columns = distance_transform_edt(~solution.seen, return_distances=False, return_indices=True)
        images = images[:, rows, columns]
    settings = {"determined": solution.determined, "converged": solution.converged}
    notes = () if solution.determined else (_UNDETERMINED,)
    return Result(frames.picture(images), "linear", settings, solution.fit, notes=notes)
