"""From a recording to a picture."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from spc._support import own_code
from spc._support.blas import one_blas_thread
from spc.acquisition.light import is_foreign
from spc.core.calibration import Calibration
from spc.core.measurements import Measurements
from spc.core.psf import kernel_of
from spc.core.recording import Recording
from spc.core.regions import Window, inside
from spc.core.result import Result
from spc.decoders.network import own
from spc.errors import InputError
from spc.reconstruction import METHODS
from spc.reconstruction.audit import audited
from spc.reconstruction.judge import judge
from spc.reconstruction.judge.folding import upheld_shape
from spc.reconstruction.labels import labelled
from spc.reconstruction.measuring import assemble, upright
from spc.reconstruction.pixel_errors import with_error, with_witnesses
from spc.reconstruction.regions import around, measurements_on, result_on
from spc.reconstruction.sums import Summing

if TYPE_CHECKING:
    from spc.reconstruction.runs import Runs

Decoder = Callable[..., Result | ArrayLike]
"""Takes Measurements and any options, and returns a picture (height, width[, channels]) or a Result."""


def measure(recording: Recording | Sequence[Recording], *, diagnose: bool = True) -> Measurements:
    """What `reconstruct` gives a decoder: calibrated, upright and, if `diagnose`, with faults corrected.

    These are on the whole frame, while a decoder's frame is only the plan's region, if it has one.
    """
    runs, windows = _runs(recording)
    region = around([window.region for window in windows])
    inner = _together(runs, windows, diagnose).measurements() if runs[1:] else _measured(runs[0], diagnose)
    return measurements_on(windows[0].frame, region, _through(None, runs[0].calibration, inner))


def _runs(
    given: Recording | Sequence[Recording] | Iterator[Recording],
) -> tuple[list[Recording], list[Window]]:
    """Each run as if its region were the frame, and where that lies."""
    runs: Any = (isinstance(given, list | tuple | Iterator) and list(given)) or [given]
    for run in runs:
        if not isinstance(run, Recording):
            raise InputError(f"Expected a recording, not {run!r:.80}. spc.load(folder) opens one.")
    return [inside(run) for run in runs], [Window.of(run.manifest) for run in runs]


def _together(runs: list[Recording], windows: list[Window], diagnose: bool) -> "Runs":
    from spc.reconstruction.runs import Runs, check_alike

    check_alike(windows)
    return Runs.of([_measured(run, diagnose) for run in runs], windows, diagnose)


def _measured(recording: Recording, diagnose: bool) -> Measurements:
    if recording.manifest.frames not in (None, 1):
        raise InputError("Each frame of a film has its own measurements: give recording.take(number).")
    measured = judge if diagnose else assemble
    if recording.manifest.repeats > 1:
        from spc.reconstruction import repeats

        measurements = repeats.averaged(recording, measured, diagnose)
    else:
        measurements = measured(recording)
    if is_foreign(recording):
        measurements = upheld_shape(measurements)
    if recording.account:
        measurements = replace(measurements, notes=(*measurements.notes, recording.account))
    if not recording.complete:
        note = f"The capture is incomplete: decoded from the {len(measurements)} measurements that it has."
        measurements = replace(measurements, notes=(*measurements.notes, note))
    return upright(measurements, recording.calibration)


def reconstruct(
    recording: Recording | Sequence[Recording] | Iterator[Recording] | Measurements,
    method: str | Decoder = "auto",
    *,
    diagnose: bool = True,
    psf: ArrayLike | None = None,
    reference: Recording | Result | None = None,
    denoiser: Callable[..., ArrayLike] | None = None,
    **options: Any,
) -> Result:
    """Decode a recording. `options` go to the decoder, as in `method="map", levels=(-1, 1)`.

    `method` is the name of one of spc's decoders, or your own as a function or "module:name".
    Faults that the readings prove are corrected and listed in `findings`, and readings that do not belong to
    the patterns raise MisfitError. If they show no scene, the `verdict` is "empty" and the picture is flat.
    With `diagnose=False` they are decoded as they are, and the verdict is "unchecked".
    The frames of a film are decoded together by the default method, and one by one by any other.
    A list of recordings of one scene gives one picture.

    psf:        the blur to undo: a Gaussian's standard deviation in pixels, or a picture of a point. Left
                out, it is the calibration's; 0 undoes none.
    reference:  a blank, by whose picture this one is divided.
    denoiser:   takes the network's place in "learned" and "auto". It is given float32 pictures (count,
                height, width) from about 0 to 1 and the standard deviation of each one's noise, and returns
                them cleaned.
    """
    prior = None
    if denoiser is not None and isinstance(method, str) and method.lower() in ("auto", "learned"):
        prior = own.OwnDenoiser(denoiser)
    elif denoiser is not None:
        options["denoiser"] = denoiser
    name, decode = _decoder(method, options)
    with own.using(prior):
        if isinstance(recording, Measurements):
            blurred = recording if psf is None else recording.through(kernel_of(psf, recording.shape))
            result = _decoded(name, decode, blurred)
        else:
            result = _of_runs(*_runs(recording), name, decode, diagnose, psf)
    if prior is not None:
        result = _keeping(prior, result)
    if reference is None:
        return result
    from spc.reconstruction.ratio import divided

    if not isinstance(reference, Result):
        options["denoiser"] = denoiser
        reference = reconstruct(reference, method, diagnose=diagnose, psf=psf, **options)
    return divided(result, reference)


def _keeping(denoiser: own.OwnDenoiser, result: Result) -> Result:
    """The result with the denoiser's name. Its errors may decode again, and do so with the same denoiser."""
    lazy: dict[str, Any] = {
        name: partial(own.called_with, denoiser, function)
        for name in ("uncertainty", "frame_uncertainty")
        if (function := getattr(result, name)) is not None
    }
    return replace(result, settings=result.settings | {"denoiser": denoiser.name}, **lazy)


def _of_runs(
    runs: list[Recording],
    windows: list[Window],
    name: str,
    decode: Decoder,
    diagnose: bool,
    psf: ArrayLike | None,
) -> Result:
    """It empties `runs` once it has measured them: raw readings may be twice the size of all else."""
    blurred = partial(_through, psf, windows[0].manifest.calibration)

    if len(runs) > 1:
        together = _together(runs, windows, diagnose)
        runs.clear()
        measurements = blurred(together.measurements())
        result = _decoded(name, decode, measurements)
        if measurements.psf is None:  # Each run's own picture is not sharpened, and so is no yardstick.
            result = together.checked(result)
            if name in ("auto", "learned") and result.uncertainty is not None:
                result = replace(result, uncertainty=partial(together.error, result.image))
    elif runs[0].frames is not None:
        from spc.reconstruction import films

        alone = partial(_decoded, name, decode)
        result = films.reconstruct(
            runs[0], lambda take: blurred(_measured(take, diagnose)), alone, name == "auto"
        )
    else:
        result = _decoded(name, decode, blurred(_measured(runs.pop(), diagnose)))
    result = result_on(windows[0].frame, [window.region for window in windows], result)
    return labelled(result, windows[0].manifest.rig)


def _through(
    psf: ArrayLike | None, calibration: Calibration | None, measurements: Measurements
) -> Measurements:
    """With the blur that was given, or else the one that was calibrated."""
    known = calibration.blur if psf is None and calibration else psf
    if psf is None and known is not None:  # A small region must not be refused for it.
        known = np.minimum(known, max(measurements.shape) / 4)
    return measurements.through(kernel_of(known, measurements.shape))


def _decoded(name: str, decode: Decoder, measurements: Measurements) -> Result:
    if measurements.verdict == "empty":
        result = _checked(_flat(measurements), name, measurements)
    else:
        result = with_error(_checked(decode(measurements), name, measurements), name, measurements)
        result = with_witnesses(result, measurements)
    return audited(replace(result, summing=Summing(replace(measurements), result.image)), measurements)


def _flat(measurements: Measurements) -> ArrayLike:
    """The uniform picture that fits best."""
    uniform = measurements.uniform
    level = uniform @ measurements.values / (uniform @ uniform or 1)
    return np.tile(level, (*measurements.shape, 1))


def _decoder(method: str | Decoder, options: dict[str, Any]) -> tuple[str, Decoder]:
    if callable(method):
        name, decode = getattr(method, "__name__", type(method).__name__), method
    elif ":" in (name := str(method)):
        decode = own_code.load(name)
    elif (name := name.lower()) in METHODS:
        decode = one_blas_thread()(resolve_name(METHODS[name]))
    else:
        raise InputError(
            f"There is no method {method!r}; choose from {', '.join(METHODS)}, or give module:name."
        )
    signature = inspect.signature(decode)
    try:
        signature.bind(None, **options)
    except TypeError as error:
        accepted = list(signature.parameters)[1:]
        unknown = sorted(set(options) - set(accepted))
        fault = (
            f"has no option {unknown[0]!r}" if unknown else f"cannot be called with measurements ({error})"
        )
        raise InputError(f"Method {name} {fault}; it takes: {', '.join(accepted) or 'none'}.") from None
    return name, partial(decode, **options)


def _checked(returned: Result | ArrayLike, name: str, measurements: Measurements) -> Result:
    """A decoder's answer as a result. A picture may come with one row for each pixel, as solvers give it."""
    image = np.asarray(returned.image if isinstance(returned, Result) else returned)
    (height, width), channels = measurements.shape, measurements.values.shape[1]
    wanted = (height, width, channels)[: 2 + (channels > 1)]
    layouts = wanted, (height, width, channels), (height * width, channels), (height * width, *wanted[2:])
    if image.dtype.kind not in "biuf" or image.shape not in layouts:
        raise InputError(
            f"Method {name} must return real numbers shaped {wanted}, not {image.dtype} shaped {image.shape}."
        )
    if not np.isfinite(image).all():
        raise InputError(f"Method {name} returned a picture with NaN or infinity in it.")
    image = image.reshape(wanted).astype(np.float64, copy=False)
    return replace(returned, image=image) if isinstance(returned, Result) else Result(image, name)
