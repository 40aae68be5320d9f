"""The flaws of a simulated bench, and the presets."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Annotated, Any

from pydantic import Field

from spc._support.settings import NonNegative, Positive, settings
from spc.core.orientation import Orientation
from spc.errors import InputError

Share = Annotated[float, Field(ge=0, lt=1)]
Index = Annotated[int, Field(ge=0, lt=2**62)]
Position = Annotated[float, Field(ge=-1, le=1)]


@settings
class BenchSettings:
    """Every effect is off unless set.

    Light is counted in *pixels*, the light of one lit mirror on white, or in *frames*, that of all mirrors
    on white. So the same settings suit any frame size and any scale of scene.

    white:         the scene value of a white card. Left out: the power of 16 that suits the scene.
    exposure:      seconds for each mask.
    orientation:   how the optics flip or turn the scene.
    blur:          standard deviation of a Gaussian blur, in mirrors.
    falloff:       share of a Gaussian beam that is lost half a diagonal from its centre.
    beam_centre:   (down, right) from the frame's middle; 1 is the edge.
    aperture:      radius of the lit disc around the beam's centre, in half diagonals.
    contrast:      light of an on mirror over that of an off mirror.
    edge_loss:     share of its light that a checkerboard loses at the borders between on and off mirrors.
    pupil:         for coherent light: the radius of the far field that is detected, in cycles a mirror.
    phase:         with a `pupil`, the standard deviation of the scene's phase, in radians.
    mask_blur:     a projector's blur of each mask, in mirrors. Its grey levels are raised to `gamma`.
    grey:          whether it shows greys as they are, but for that `gamma`.
    odd_rows:      how many mirrors too far right a scan reads its odd rows.
    fly_back:      exposures at the start of a scan during which its mirror returns from the bottom.
    wander:        the source's 1/f noise, as a share of its light.
    drift:         share that the source fades by as it warms up, with time constant `warm_up` seconds.
    ambient:       room light, in pixels. A share `flicker` of it swings at twice `mains` hertz.
    coherence:     seconds in which that flicker's phase wanders by a radian. Left out, it is steady.
    electrons:     detected per second from one pixel; sets the shot noise.
    settling:      the detector's time constant, in seconds.
    coupling:      the time constant of an amplifier that passes only changes (AC coupling), in seconds.
    nonlinearity:  light of x frames reads as x / (1 + nonlinearity |x|), as under a counter's dead time.
    power:         or as x to this power, as a photoresistor's does.
    spikes:        chance that one channel of a reading is struck, and reads `spike_size` pixels more.
    dead_channels: those that read the offset alone.
    read_noise:    standard deviation added to each reading, in pixels.
    offset:        the reading without any light, in pixels.
    adc_step:      the converter's step, in pixels.
    full_scale:    readings clip this many frames either side of offset plus ambient.
    gain:          reading per unit of scene; negative for an inverting amplifier.
    word:          bits of a counter that wraps round, with its upper half read as negative.
    lag:           how many exposures late each reading arrives.
    lost_triggers: exposures at which a trigger goes missing, which makes all later readings one more late.
    """

    white: Positive | None = None
    exposure: Positive = 1e-3
    orientation: Orientation = "upright"
    blur: Annotated[float, Field(ge=0, le=100)] = 0.0
    falloff: Share = 0.0
    beam_centre: tuple[Position, Position] = (0.0, 0.0)
    aperture: Positive | None = None
    contrast: Annotated[float, Field(gt=1)] | None = None
    drift: Annotated[float, Field(gt=-1, lt=1)] = 0.0
    warm_up: Positive = 60.0
    ambient: NonNegative = 0.0
    flicker: Annotated[float, Field(ge=0, le=1)] = 0.0
    mains: Positive = 50.0
    electrons: Positive | None = None
    settling: NonNegative = 0.0
    nonlinearity: NonNegative = 0.0
    read_noise: NonNegative = 0.0
    offset: float = 0.0
    adc_step: NonNegative = 0.0
    full_scale: Positive | None = None
    gain: float = 1.0
    lag: Annotated[int, Field(ge=0, le=1024)] = 0
    lost_triggers: Annotated[tuple[Index, ...], Field(max_length=1024)] = ()
    edge_loss: Share = 0.0
    pupil: Annotated[float, Field(ge=0.05, le=16)] | None = None
    phase: Annotated[float, Field(ge=0, le=100)] = 0.0
    mask_blur: Annotated[float, Field(ge=0, le=100)] = 0.0
    gamma: Annotated[float, Field(ge=0.1, le=10)] = 1.0
    odd_rows: Annotated[float, Field(ge=-64, le=64)] = 0.0
    fly_back: Index = 0
    wander: Share = 0.0
    coherence: Positive | None = None
    coupling: Positive | None = None
    power: Annotated[float, Field(ge=0.1, le=10)] = 1.0
    spikes: Share = 0.0
    spike_size: float = 100.0
    dead_channels: Annotated[tuple[Index, ...], Field(max_length=8192)] = ()
    word: Annotated[int, Field(ge=2, le=52)] | None = None
    grey: bool = False

    def __post_init__(self) -> None:
        if self.pupil is not None and self.mask_blur:
            raise InputError(
                "pupil is for coherent light and mask_blur for a projector: give only one of them."
            )


PRESETS = {
    "ideal": BenchSettings(),
    "grey": BenchSettings(grey=True),
    "lab": BenchSettings(
        blur=0.3,
        falloff=0.35,
        beam_centre=(-0.1, 0.2),
        contrast=1000,
        drift=0.01,
        ambient=0.5,
        flicker=0.05,
        electrons=2e7,
        settling=3e-4,
        nonlinearity=0.02,
        read_noise=0.1,
        offset=2,
        adc_step=0.05,
        full_scale=1.5,
        lag=1,
        edge_loss=0.02,
        wander=1e-4,
        coherence=1.0,
    ),
    "harsh": BenchSettings(
        blur=0.7,
        falloff=0.6,
        beam_centre=(0.25, -0.3),
        contrast=300,
        drift=0.05,
        warm_up=20,
        ambient=3,
        flicker=0.1,
        electrons=2e6,
        settling=6e-4,
        nonlinearity=0.08,
        read_noise=0.2,
        offset=10,
        adc_step=0.25,
        full_scale=0.85,
        lag=3,
    ),
    "laser": BenchSettings(
        falloff=0.5,
        contrast=1000,
        drift=0.005,
        electrons=2e8,
        read_noise=0.05,
        offset=1,
        adc_step=0.02,
        full_scale=1.5,
        pupil=1.0,
        phase=0.5,
        wander=3e-4,
    ),
    "projector": BenchSettings(
        exposure=0.043,
        falloff=0.2,
        contrast=300,
        ambient=20,
        flicker=0.5,
        read_noise=0.3,
        offset=5,
        full_scale=1.5,
        mask_blur=0.4,
        gamma=2.2,
        grey=True,
        coherence=1.0,
        power=0.9,
    ),
}

AnyBench = str | Mapping[str, Any] | BenchSettings
"""A preset's name, settings, or a mapping of single effects that may name a `preset` to start from."""


def bench_settings(bench: AnyBench) -> BenchSettings:
    if isinstance(bench, BenchSettings):
        return bench
    effects = dict(bench) if isinstance(bench, Mapping) else {"preset": bench}
    preset = str(effects.pop("preset", "ideal")).lower()
    if preset not in PRESETS:
        raise InputError(f"There is no preset {preset!r}; choose from {', '.join(PRESETS)}")
    if not effects:
        return PRESETS[preset]
    from spc._support.yaml_files import validate

    return validate(BenchSettings, asdict(PRESETS[preset]) | effects)
