import sys

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test has its own modules."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name in ("mine", "ridge", "stripes"):
        monkeypatch.setitem(sys.modules, name, None)  # So that the test's own is removed afterwards.
        monkeypatch.delitem(sys.modules, name)


@pytest.fixture
def scene():
    scene = np.full((6, 8), 0.1)
    scene[1:5, 1:3] = scene[1, 1:7] = 1
    return scene


@pytest.fixture
def masks():
    return np.random.default_rng(0).random((96, 6, 8)) < 0.5
