"""A user's denoiser in the place of the network, wherever a decoder would call that."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spc.errors import InputError

Singles = NDArray[np.float32]

_LARGEST = 1e6
"""Pictures run from about 0 to 1. Far beyond this, their squares would overflow within the loop."""


@dataclass(frozen=True)
class OwnDenoiser:
    """`function(pictures, levels)`, held to its contract."""

    function: Callable[[Singles, Singles], ArrayLike]

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"A denoiser is a function of (pictures, levels), not {self.function!r:.80}.")

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def __call__(self, pictures: Singles, levels: Singles) -> Singles:
        given = np.array(pictures, np.float32, order="C"), np.array(levels, np.float32).ravel()
        try:
            clean = np.asarray(self.function(*given))
        except Exception as error:
            raise InputError(
                f"The denoiser {self.name} failed on pictures shaped {pictures.shape}: "
                f"{type(error).__name__}: {error}"
            ) from error
        if clean.dtype.kind not in "iuf" or clean.shape != pictures.shape:
            raise InputError(
                f"The denoiser {self.name} must return real numbers shaped {pictures.shape}, "
                f"not {clean.dtype} shaped {clean.shape}."
            )
        if not np.isfinite(clean).all():
            raise InputError(f"The denoiser {self.name} returned pictures with NaN or infinity in them.")
        if (largest := float(np.abs(clean).max())) > _LARGEST:
            raise InputError(
                f"The denoiser {self.name} diverges: it returned {largest:.3g} for pictures that began "
                "between about 0 and 1."
            )
        return clean.astype(np.float32)


chosen: ContextVar[OwnDenoiser | None] = ContextVar("denoiser", default=None)


@contextmanager
def using(denoiser: OwnDenoiser | None) -> Iterator[None]:
    token = chosen.set(denoiser)
    try:
        yield
    finally:
        chosen.reset(token)


def called_with(denoiser: OwnDenoiser, function: Callable[..., Any], *arguments: Any) -> Any:
    """What `function` returns under this denoiser, for work that a result puts off until it is asked."""
    with using(denoiser):
        return function(*arguments)
