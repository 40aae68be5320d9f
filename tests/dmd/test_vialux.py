import ctypes

import numpy as np
import pytest

from drivers.dmd import DmdRig, Stepped, Triggered
from drivers.modulators import Vialux
from spc.core.rig import read
from spc.errors import InputError, RigError
from tests.dmd.alp_library import AlpLibrary
from tests.dmd.table import Table
from tests.rig_contract import SCENE, STACKS, RigContract


@pytest.fixture
def library(monkeypatch):
    library, load = AlpLibrary(Table(SCENE, (78, 2), (102, 102))), ctypes.CDLL
    monkeypatch.setattr(
        ctypes, "CDLL", lambda path, *a, **k: library if "alp" in str(path) else load(path, *a, **k)
    )
    return library


def assemble(library, timing):
    return DmdRig(SCENE.shape, Vialux(library="folder"), library.table, timing)


class TestVialux(RigContract):
    @pytest.fixture(params=[Stepped(0), Triggered()], ids=["stepped", "triggered"])
    def rig(self, library, request):
        with assemble(library, request.param) as rig:
            yield rig


def test_sequences_fit_its_memory_and_all_is_given_back(library, capsys):
    with assemble(library, Triggered(exposure=0.0001, dark=0.000044)) as rig:
        read(rig, STACKS["masks"])
        assert rig.info.name.startswith("ViALUX 4711 and photodiode")
    assert library.table.sequences == [(20, 0.0001, 0.000144), (5, 0.0001, 0.000144)]
    assert not (library.sequences or library.allocated)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("timing", [Triggered(dark=0.000043), Triggered(exposure=0.000009), Triggered(11)])
def test_refuses_timing_outside_the_modules_own_limits(library, timing):
    with pytest.raises(InputError, match=r"at least 0\.000010 s .* at least 0\.000044 s"):
        assemble(library, timing)
    assert not (library.sequences or library.allocated)


def test_a_frame_of_the_wrong_size_never_reaches_the_library(library):
    with pytest.raises(InputError, match="768, 1024"):
        Vialux(library="folder").show(np.ones((8, 8), bool))


def test_vendor_errors_become_rig_errors(library):
    with pytest.raises(RigError, match="has not been found"):
        Vialux(library="folder", device=99)
    with pytest.raises(RigError, match="has been removed"), assemble(library, Triggered()) as rig:
        library.removed = True
        read(rig, STACKS["masks"])


def test_a_missing_library_says_what_to_set(tmp_path):
    with pytest.raises(RigError, match=r"Cannot load ViALUX's ALP-4\.4 library .* 'library'"):
        Vialux("4.4", tmp_path)


@pytest.mark.parametrize("folder", ["ALP-4.3 API", "ALP-4.3 API/x64"])
def test_on_windows_the_folder_with_the_dll_serves_as_its_parent_does(library, monkeypatch, folder):
    import ALP4  # noqa: F401 (as on Linux, so that it asks for no registry)

    loaded = []
    monkeypatch.setattr("platform.system", lambda: "Windows")
    monkeypatch.setattr(ctypes, "CDLL", lambda path: loaded.append(path) or library)
    Vialux(library=folder)
    assert loaded == ["ALP-4.3 API/x64/alp4395.dll"]
