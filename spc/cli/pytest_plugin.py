"""Rigs as pytest fixtures. pytest loads this on every run, so it imports nothing until one is used."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from spc.core.rig import Rig


@pytest.fixture
def spc_scene() -> "NDArray[np.float64]":
    """What the rigs look at: a letter F of 1 on 0, 32x32. Override this fixture to show your own."""
    import numpy as np

    scene = np.zeros((32, 32))
    scene[4:28, 8:12] = scene[4:8, 8:24] = scene[14:18, 8:20] = 1
    return scene


@pytest.fixture
def mock_rig(spc_scene: "NDArray[np.float64]") -> Iterator["Rig"]:
    """A noiseless `drivers.MockRig` that looks at `spc_scene`."""
    from drivers.mock import MockRig

    with MockRig(spc_scene) as rig:
        yield rig


@pytest.fixture
def spc_serve() -> Iterator[Callable[..., str]]:
    """`spc_serve(rig, baud=None, faults=0.0, seed=0)` serves a rig on loopback TCP and returns its URL."""
    from drivers.link.faults import cable
    from drivers.link.listeners import TcpListener
    from drivers.link.server import serving

    def serve(rig: "Rig", baud: int | None = None, faults: float = 0.0, seed: int = 0) -> str:
        listener = TcpListener("127.0.0.1:0")
        servers.enter_context(serving(rig, cable(listener, baud, faults, seed)))
        return listener.port

    with ExitStack() as servers:
        yield serve


@pytest.fixture
def served_rig(mock_rig: "Rig", spc_serve: Callable[..., str]) -> Iterator["Rig"]:
    """A `drivers.SerialRig` that is connected to `mock_rig` through the real protocol."""
    from drivers.link.client import SerialRig

    with SerialRig(spc_serve(mock_rig)) as rig:
        yield rig
