"""What to change on the bench, in plain words."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from calibration.response import Response
from spc.core.calibration import MAX_LAG, Calibration

HARMFUL_EDGE_LOSS = 0.005
ON_EDGE_LOSS = "Collect more of the diffracted light, focus the masks, bin mirrors, or use Auto or pairs."


def on_darkness(readings: NDArray[np.float64]) -> Iterator[str]:
    """`readings` are consecutive all-off readings of one channel."""
    power = np.abs(np.fft.rfft(readings - readings.mean())) ** 2
    if not np.ptp(readings):
        return
    power /= power.sum()
    slow = 4
    if power[:slow].sum() > 0.2:
        yield "Let the bench warm up, and keep the room light steady: the dark level wanders."
    peak = slow + int(power[slow:].argmax())
    if (share := power[max(peak - 2, slow) : peak + 3].sum()) > 0.2:
        yield (
            f"Shut out room light, or expose for a multiple of 50 ms: {share:.0%} of the dark noise is "
            f"flicker that repeats every {len(readings) / peak:.1f} exposures."
        )


def on_response(response: Response | None, calibration: Calibration) -> Iterator[str]:
    if response is None:
        yield (
            f"Check the source, the alignment, the gain and the trigger: no mask changed the reading within "
            f"{MAX_LAG} exposures, so only the dark level and its noise are known."
        )
        return
    if response.clipped:
        yield f"Lower the gain: all-on clips, as did {response.clipped:.0%} of the test masks."
    elif calibration.ceiling is not None:
        used = max(abs(light) for light, _, _ in response.levels) / abs(calibration.ceiling - response.dark)
        if used < 0.05:
            yield f"Raise the gain: the brightest mask uses {used:.1%} of the detector's range."
    if response.misfit > 0.01:
        yield (
            "Lower the gain, wait longer for each mask, and turn off automatic ranging and contrast: "
            f"readings are off by {response.misfit:.0%} in a way that cannot be corrected."
        )
    if (carry := response.settling) > 0.1:
        yield (
            f"Expose for longer: {carry:.0%} of each reading carries over into the next, and undoing that "
            f"raises the noise up to {np.hypot(1, carry) / (1 - carry):.1f} times."
        )
    if response.coupling:
        yield (
            f"Switch the amplifier to DC coupling: steady light fades from the readings in "
            f"{1 / response.coupling:,.0f} exposures, which only runs of whole-frame masks can undo."
        )
    if (loss := calibration.edge_loss or 0) > HARMFUL_EDGE_LOSS:
        yield f"{ON_EDGE_LOSS[:-1]}: a checkerboard loses {loss:.1%} of its light."
    if abs(response.drift) > max(0.002, 5 * response.uncertainty["drift"]):
        yield f"Let the source warm up: it changes by {response.drift:+.1%} every 1,000 exposures."


def on_optics(calibration: Calibration) -> Iterator[str]:
    if calibration.contrast is not None and calibration.contrast < 200:
        yield f"Baffle the light from the off mirrors: the contrast is only {calibration.contrast:.0f}:1."
    if calibration.flat is not None:
        if (unlit := np.mean(calibration.flat == 0)) > 0.02:
            yield f"Widen the beam or use fewer mirrors: {unlit:.0%} of the frame gets no light."
        elif (dimmest := np.quantile(calibration.flat, 0.02)) < 0.5:
            yield f"Widen or centre the beam: the dimmest parts get {dimmest:.0%} of the mean light."
