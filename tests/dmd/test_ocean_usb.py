"""Ocean spectrometers through the real pyseabreeze, whose USB devices and queries are stand-ins."""

import struct
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest
import seabreeze.spectrometers
from seabreeze.backends import BackendConfig
from seabreeze.pyseabreeze.protocol import OBPProtocol
from seabreeze.pyseabreeze.transport import IPv4Transport

from drivers.detectors import Ocean
from spc.core.rig import SATURATED
from spc.errors import InputError, RigError

pytestmark = pytest.mark.filterwarnings("ignore:seabreeze.use has to be called")

ST, QE_PRO = (0x0999, 0x1000), (0x2457, 0x4004)
ST_PIXELS, ST_FULL = 1516, 16383
RESPONSE = 0.9, 1.5e-5, -1.2e-9


@pytest.fixture
def bus(monkeypatch):
    """What is plugged in, and how it answers. No socket can be opened."""
    bus = SimpleNamespace(models=[ST], counts=np.full(ST_PIXELS, 500, "<u2"), response=RESPONSE, searches=[])

    def find(**_):
        return [
            MagicMock(idVendor=vendor, idProduct=product, address=address)
            for address, (vendor, product) in enumerate(bus.models)
        ]

    def query(protocol, message, *_, **__):
        return {
            0x100: b"S%d" % protocol.transport._device.pyusb_device.address,
            0x101: b"\x02",
            0x1100: struct.pack("<3f", 0, 350, 0.3),
            0x1200: struct.pack("<4f", 0, *bus.response),
            0x1C00: bytes(32) + bus.counts.tobytes(),
            0x180100: b"\x01",
            0x180101: struct.pack("<f", 350),
        }[message]

    monkeypatch.setattr("socket.socket", None)
    monkeypatch.setattr(IPv4Transport, "list_devices", lambda **_: bus.searches.append("network") or [])
    monkeypatch.setattr("usb.core.find", find)
    monkeypatch.setattr(OBPProtocol, "query", query)
    monkeypatch.setattr(OBPProtocol, "send", lambda *_, **__: 0)
    monkeypatch.setattr(BackendConfig, "requested", "cseabreeze")
    monkeypatch.setattr(vars(seabreeze.spectrometers.Spectrometer)["_backend"], "_backend", None)
    return bus


def test_only_usb_is_searched(bus):
    bus.models = [ST, ST]
    assert Ocean("S1", backend="pyseabreeze").name.startswith("Ocean ST S1")
    assert Ocean().name.startswith("Ocean ST S0")  # The backend that was last chosen stays.
    bus.models = []
    with pytest.raises(RigError, match="No free device on USB"):
        Ocean(backend="pyseabreeze")
    assert not bus.searches


def test_a_spectrum_of_32_bit_counts_that_is_read_as_twice_as_many_is_refused(bus):
    ocean = Ocean(backend="pyseabreeze")
    bus.counts[607] = 9000
    assert ocean.wavelengths[ocean.read().values.argmax()] == pytest.approx(532.1)
    bus.counts = bus.counts.astype("<u4")
    with pytest.raises(RigError, match="3,032 values for its 1,516 pixels"):
        ocean.read()


def test_a_qe_pro_needs_the_default_backend(bus):
    bus.models = [QE_PRO]
    with pytest.raises(InputError, match="earlier masks"):
        Ocean(backend="pyseabreeze")


def test_counts_are_linearised_as_seabreeze_does_and_clip_by_their_raw_size(bus):
    bus.counts[:1500] = np.linspace(500, 0.97 * ST_FULL, 1500)
    ocean = Ocean(backend="pyseabreeze")
    readings = ocean.read()
    np.testing.assert_allclose(readings.values[0], ocean._device.intensities(correct_nonlinearity=True))
    assert ST_FULL < readings.values.max() < ocean.full_scale and not readings.flags.any()
    assert ocean.name.endswith("linearised)")
    bus.counts[9] = ST_FULL
    assert ocean.read().flags == SATURATED


@pytest.mark.parametrize(
    ("response", "linearise"),
    [((0, 0, 0), True), ((np.nan,) * 3, True), ((1, -1, 0), True), (RESPONSE, False)],
)
def test_counts_stay_raw_if_asked_or_if_the_stored_correction_is_nonsense(bus, response, linearise):
    bus.counts[:1500], bus.response = 9000, response
    ocean = Ocean(backend="pyseabreeze", linearise=linearise)
    assert (ocean.read().values == bus.counts).all() and ocean.name.endswith("nm)")
