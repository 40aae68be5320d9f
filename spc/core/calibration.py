"""What is known about a rig, as a value that a recording carries."""

import json
import os
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from spc._support.limits import Shape, frame_shape
from spc.core.orientation import Orientation, upright
from spc.core.patterns import Patterns
from spc.core.rig import RigInfo
from spc.errors import InputError

FORMAT = "spc-calibration"
VERSION = 2
_STRAY_LIGHT = 0.002
"""The share of the brightest test mask's light that noise may lend to a black part of the scene."""
MAX_LAG = 64
_MAX_FILE_BYTES = 4 << 20
_CHECKS = {"extra": "forbid", "allow_inf_nan": False}


@dataclass(frozen=True)
class Pace:
    """Seconds that a rig takes for each batch, and for each exposure by the kind of its pattern."""

    __pydantic_config__: ClassVar[Any] = _CHECKS
    batch: float
    box: float
    hadamard: float
    whole_frame: float

    def seconds(self, patterns: Patterns) -> float:
        share = 0.0 if patterns.solid else patterns.extents()[:1, 2:].prod() / np.prod(patterns.shape)
        each = self.hadamard if patterns.orthogonal else self.box + (self.whole_frame - self.box) * share
        return float(self.batch + each * patterns.exposures)


@dataclass(frozen=True)
class Flicker:
    """A band of the dark noise: centre and half-width in cycles an exposure, and standard deviation."""

    __pydantic_config__: ClassVar[Any] = _CHECKS
    frequency: float
    width: float
    size: float


@dataclass(frozen=True)
class Spikes:
    """The `share` of readings in which a channel is struck, and by how much it usually is."""

    __pydantic_config__: ClassVar[Any] = _CHECKS
    share: float
    size: float


@dataclass(frozen=True)
class FlatField:
    """Sensitivity in cells of `cell` (height, width) mirrors: 1 on average where lit, and 0 elsewhere."""

    __pydantic_config__: ClassVar[Any] = _CHECKS
    cell: Shape
    values: tuple[tuple[float, ...], ...]

    def over(self, shape: Shape) -> NDArray[np.float64]:
        """One value for each mirror, interpolated between the centres of lit cells."""
        cells = np.array(self.values)
        layers, lit = np.stack([cells, cells > 0]), cells > 0
        for axis, (size, step) in enumerate(zip(shape, self.cell, strict=True)):
            edges = np.append(np.arange(0, size, step), size)
            place = np.interp(np.arange(size) + 0.5, (edges[:-1] + edges[1:]) / 2, np.arange(len(edges) - 1))
            before, after = (layers.take(cell(place).astype(int), axis + 1) for cell in (np.floor, np.ceil))
            layers = before + (after - before) * np.expand_dims(place % 1, 1 - axis)
            lit = lit.take(np.arange(size) // step, axis)
        return np.divide(layers[0], layers[1], out=np.zeros(shape), where=lit)


@dataclass(frozen=True, repr=False)
class Calibration:
    """A rig's measured behaviour, in the units of its readings. What was not measured is None.

    dark, noise:  mean and standard deviation of an all-off reading; tuples if there are several channels.
    lag:          how many exposures late a reading arrives.
    responds:     whether masks changed the reading at all. If not, only dark and noise mean anything.
    settling:     the share of each reading that carries over into the next.
    compression:  light x above dark reads as x / (1 + compression |x|).
    power:        or as all_on (x / all_on) ^ power.
    coupling:     the share of a steady level that an AC-coupled amplifier loses in each exposure.
    edge_loss:    the share of its light that a checkerboard loses at the borders between mirrors.
    wander:       the source's 1/f noise, as its relative Allan deviation.
    dead_channels:  those that never respond. They take their neighbours' light.
    blur:         the standard deviation of the optics' Gaussian blur, in pixels.
    gamma:        on a grey rig, level g gives g ^ gamma of the light.
    shot:         the variance that each unit of light adds to a reading.
    all_on:       the light of all mirrors, from the white card if there is a `flat_field`.
    ceiling:      the reading at which the detector clips.
    drift:        the source's relative change over 1,000 exposures.
    blocked:      the mean reading with the source blocked.
    contrast:     the light of an on mirror over that of an off mirror.
    uncertainty:  standard errors, by the name of the field.
    echo:         the measured response to one mask, by exposures since it was shown.
    levels:       (light, mean reading, standard deviation) of each test mask.
    """

    __pydantic_config__: ClassVar[Any] = _CHECKS
    rig: str
    shape: Shape
    dark: float | tuple[float, ...]
    noise: float | tuple[float, ...]
    lag: int
    created: str = ""
    responds: bool = True
    settling: float = 0.0
    compression: float = 0.0
    shot: float = 0.0
    all_on: float | None = None
    ceiling: float | None = None
    drift: float = 0.0
    blocked: float | None = None
    contrast: float | None = None
    orientation: Orientation | None = None
    pace: Pace | None = None
    uncertainty: dict[str, float] = field(default_factory=dict)
    advice: tuple[str, ...] = ()
    echo: tuple[float, ...] = ()
    levels: tuple[tuple[float, float, float], ...] = ()
    flat_field: FlatField | None = None
    power: float = 1.0
    coupling: float = 0.0
    edge_loss: float | None = None
    wander: float | None = None
    flicker: Flicker | None = None
    spikes: Spikes | None = None
    dead_channels: tuple[int, ...] = ()
    blur: float | None = None
    gamma: float | None = None

    def __post_init__(self) -> None:
        rules = {
            f"lag must be 0 to {MAX_LAG}": 0 <= self.lag <= MAX_LAG,
            "settling must be at least 0 and under 1": 0 <= self.settling < 1,
            "coupling and edge_loss must be at least 0 and under 1": (
                0 <= self.coupling < 1 and 0 <= (self.edge_loss or 0) < 1
            ),
            "power must be 0.1 to 10, and needs all_on": (
                self.power == 1 or (0.1 <= self.power <= 10 and bool(self.all_on))
            ),
            "dead_channels must lie between live ones": all(
                0 < each < np.size(self.dark) - 1 for each in self.dead_channels
            ),
            "blur cannot be negative, and gamma must be 0.1 to 10": (
                (self.blur or 0) >= 0 and (self.gamma is None or 0.1 <= self.gamma <= 10)
            ),
            "contrast must be over 1": self.contrast is None or self.contrast > 1,
            "dark and noise need one value for each channel": np.size(self.dark) == np.size(self.noise) > 0,
            "noise and shot cannot be negative": np.min(self.noise, initial=self.shot) >= 0,
            "flat_field must cover the frame, with some light": self._flat_fits(frame_shape(self.shape)),
        }
        if broken := [rule for rule, kept in rules.items() if not kept]:
            raise InputError("; ".join(broken))

    def _flat_fits(self, shape: Shape) -> bool:
        if self.flat_field is None:
            return True
        cell, values = self.flat_field.cell, self.flat_field.values
        rows, columns = (-(-size // max(step, 1)) for size, step in zip(shape, cell, strict=True))
        covers = min(cell) > 0 and len(values) == rows and all(len(row) == columns for row in values)
        return covers and bool(np.min(values) >= 0 and np.max(values) > 0)

    @cached_property
    def flat(self) -> NDArray[np.float64] | None:
        """The relative sensitivity of each mirror; 0 outside the lit region."""
        return self.flat_field.over(self.shape) if self.flat_field else None

    @property
    def upright_shape(self) -> Shape:
        return upright(np.broadcast_to(0, self.shape), self.orientation or "upright").shape

    @property
    def inverted(self) -> bool:
        """Whether light lowers the reading: that of a white card, or that of every part of the scene."""
        lights = [light for light, _, _ in self.levels]
        nowhere_positive = bool(lights) and max(lights) <= _STRAY_LIGHT * -min(lights)
        return (self.all_on or 0) < 0 and (self.flat_field is not None or nowhere_positive)

    @property
    def memory(self) -> int:
        """How many earlier exposures reach into a reading by more than a part in 10^12."""
        return self.lag + (int(np.ceil(-12 / np.log10(self.settling))) if self.settling else 0)

    @property
    def corrections(self) -> list[str]:
        """What decoding undoes by this calibration, in words."""
        sizes = {
            "the dark level": True,
            f"a lag of {self.lag}": self.lag,
            f"settling of {self.settling:.1%}": self.settling,
            "the detector's curve": self.compression or self.power != 1,
            "an inverted signal": self.inverted,
            "light from dark mirrors": self.contrast,
            "uneven light": self.flat_field,
            "dead channels": self.dead_channels,
            f"a blur of {self.blur or 0:.2f} pixels": self.blur,
            f"a gamma of {self.gamma or 1:.2f}": self.gamma,
            "the orientation": self.orientation not in (None, "upright"),
        }
        return [name for name, size in sizes.items() if size]

    def check(self, rig: RigInfo) -> None:
        """Refuse a rig other than the one that was calibrated."""
        mine, theirs = (self.rig, *self.shape, np.size(self.dark)), (rig.name, *rig.shape, rig.channels)
        if mine != theirs:
            words = "{!r} ({}x{}, {} channel(s))"
            raise InputError(
                f"This calibration is for the rig {words.format(*mine)}, not {words.format(*theirs)}. "
                "Calibrate this rig, or capture without a calibration."
            )

    def correct(self, readings: NDArray[np.float64]) -> NDArray[np.float64]:
        """The light of each exposure from raw readings (exposures, channels); NaN where it never arrived."""
        level = readings - np.asarray(self.dark)
        if self.compression:
            kept = 1 - self.compression * np.abs(level)
            level /= np.where(kept > 0, kept, np.nan)
        if self.power != 1 and self.all_on:
            level = np.sign(level) * abs(self.all_on) * np.abs(level / self.all_on) ** (1 / self.power)
        if dead := list(self.dead_channels):
            alive = np.setdiff1d(np.arange(level.shape[1]), dead)
            before, after = alive[np.searchsorted(alive, dead) - 1], alive[np.searchsorted(alive, dead)]
            level[:, dead] = (level[:, before] * (after - dead) + level[:, after] * (dead - before)) / (
                after - before
            )
        if self.settling:
            level[1:] -= self.settling * level[:-1]
        # Against an all-off reading, a mirror adds only the difference between its two states.
        scale = (-1 if self.inverted else 1) * (1 - self.settling) * (1 - 1 / (self.contrast or np.inf))
        light = np.full_like(level, np.nan)
        light[: max(len(level) - self.lag, 0)] = level[self.lag :] / scale
        return light

    def variance(self, light: NDArray[np.float64]) -> NDArray[np.float64]:
        """The variance that read and shot noise give each value that `correct` returned."""
        size = np.abs(np.nan_to_num(light))
        # Undoing compression and settling magnifies the noise that came after them.
        read = np.square(self.noise) * (1 + self.compression * size) ** 4 * (1 + self.settling**2)
        if self.power != 1 and self.all_on:
            read = read * (size / abs(self.all_on)).clip(1e-3) ** (2 - 2 * self.power) / self.power**2
        return read / (1 - self.settling) ** 2 + self.shot * size

    def summary(self) -> dict[str, str]:
        """The facts that `spc calibrate` prints."""

        def figure(name: str, unit: str = "") -> str:
            value, error = getattr(self, name), self.uncertainty.get(name)
            if value is None:
                return "not measured"
            mean = " (mean of the channels)" if isinstance(value, tuple) else ""
            return f"{np.mean(value):.5g}{f' +- {error:.2g}' if error else ''}{unit}{mean}"

        facts = {"rig": f"{self.rig}, {self.shape[0]}x{self.shape[1]}", "calibrated": self.created}
        facts |= {name: figure(name) for name in ("dark", "noise")}
        if band := self.flicker:
            facts["flicker"] = (
                f"{band.size:.3g} at {band.frequency:.3g} +- {band.width:.2g} cycles an exposure"
            )
        if self.spikes:
            facts["spikes"] = f"of about {self.spikes.size:.3g}, in {self.spikes.share:.2%} of the readings"
        if self.dead_channels:
            facts["dead channels"] = ", ".join(map(str, self.dead_channels))
        if self.responds:
            facts |= {
                "lag": figure("lag", " exposure(s)"),
                "settling": figure("settling", " of a reading carries over"),
                "compression": figure("compression", " per unit of reading"),
                "power": figure("power"),
                "coupling": figure("coupling", " of a steady level is lost in each exposure"),
                "edge loss": figure("edge_loss", " of a checkerboard's light"),
                "wander": figure("wander", " of the source"),
                "shot": figure("shot", " variance per unit of light"),
                "drift": figure("drift", " per 1,000 exposures"),
                "all on": figure("all_on", " above dark"),
            }
            facts |= {name: figure(name) for name in ("ceiling", "blocked", "contrast", "gamma")}
            facts["blur"] = figure("blur", " pixels")
            facts["flat field"] = "not measured"
            facts["orientation"] = self.orientation or "not measured"
        if self.flat is not None:
            lit = self.flat[self.flat > 0]
            facts["flat field"] = (
                f"{lit.min():.2f} to {lit.max():.2f} +- {self.uncertainty.get('flat_field', 0):.2g}, "
                f"{lit.size / self.flat.size:.0%} of the frame lit"
            )
        return facts

    def __repr__(self) -> str:
        facts = (f"{name} {text}" for name, text in self.summary().items() if text != "not measured")
        return f"<Calibration: {'; '.join(facts)}>"

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, "version": VERSION, **asdict(self)}

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        from spc._support.yaml_files import validate

        if not isinstance(stored, dict) or stored.get("format") != FORMAT:
            raise InputError("it is not a calibration written by spc")
        if stored.get("version") not in range(1, VERSION + 1):
            raise InputError(f"it has format version {stored.get('version')!r}, which needs a newer spc")
        return validate(cls, {key: stored[key] for key in stored if key not in ("format", "version")})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a new JSON file with one line for each field. An existing file is never replaced."""
        lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in self.to_json().items())
        content = "{\n" + ",\n".join(lines) + "\n}\n"
        try:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            with Path(path).open("x", encoding="utf-8") as file:
                file.write(content)
        except OSError as error:
            raise InputError(f"Cannot write the calibration {path}: {error.strerror}.") from error

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            if Path(path).stat().st_size > _MAX_FILE_BYTES:
                raise InputError(f"it is over {_MAX_FILE_BYTES >> 20} MB, too large for one")
            return cls.from_json(json.loads(Path(path).read_bytes()))
        except json.JSONDecodeError as error:
            raise InputError(f"The calibration {path} is not JSON: {error}.") from error
        except (OSError, ValueError, RecursionError) as error:
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"Cannot read the calibration {path}: {reason}.") from error
