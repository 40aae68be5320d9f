"""Detectors behind PyVISA, nidaqmx and seabreeze, each opened from YAML."""

import socket
import sys
import threading

import numpy as np
import pytest

import spc
from drivers.detectors import Instrument, NiDaq, Ocean
from drivers.link.messages import Identity, Welcome
from drivers.link.server import identity_of
from spc.cli import experiment
from spc.core.rig import SATURATED, read
from spc.errors import InputError, RigError
from tests.dmd.vendors import Card, Meter, Mirrors, Spectrometer
from tests.rig_contract import SCENE, STACKS, RigContract

DAQ = "nidaq, channel: Dev1/ai0, volts: 40, integration: 0.001"


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """Writes the experiment file for a detector, and returns it with the stand-in."""

    def write(name, more=""):
        eye = Meter(tmp_path) if name == "visa" else (Spectrometer if name == "ocean" else Card)(monkeypatch)
        detector = {"daq": DAQ, "triggered daq": f"{DAQ}, trigger: Dev1/ai7", "ocean": "ocean"}.get(name)
        detector = detector or f"pm101, port: '{eye.resource}', visa: '{eye.backend}'"
        timing = "triggered" if name.startswith("triggered") else "stepped"
        monkeypatch.setattr(Mirrors, "eye", eye)
        (tmp_path / "rig.yaml").write_text(
            f"rig: {{kind: dmd, shape: 6x10, modulator: {{kind: 'tests.dmd.vendors:Mirrors'}},\n"
            f"  detector: {{kind: {detector}{more}}}, timing: {{kind: {timing}}}}}\n"
            "plan: {kind: hadamard, budget: 64}"
        )
        return tmp_path / "rig.yaml", eye

    return write


class TestEach(RigContract):
    @pytest.fixture(params=["visa", "daq", "triggered daq", "ocean"])
    def rig(self, request, bench):
        path, _ = bench(request.param, ", bands: 1" * (request.param == "ocean"))
        with experiment.read(path).rig.open() as rig:
            yield rig


@pytest.mark.parametrize("name", ["visa", "triggered daq", "ocean"])
def test_check_calibrate_and_capture_from_yaml(cli, bench, tmp_path, name):
    path, _ = bench(name)
    assert (outcome := cli("check", path)).code == 0, outcome.err
    assert (outcome := cli("calibrate", path, "-o", tmp_path / "bench.json")).code == 0, outcome.err
    assert (outcome := cli("capture", path, "-o", tmp_path / "run")).code == 0, outcome.err
    image = spc.reconstruct(spc.load(tmp_path / "run"), "linear").image
    np.testing.assert_allclose(np.atleast_3d(image).mean(axis=2), SCENE, atol=1e-6)


def test_profiles_work_on_gpib_and_on_a_visa_serial_port(tmp_path):
    meter = Meter(tmp_path)
    meter.see(0.25)
    assert Instrument("GPIB0::8::INSTR", "sr830", visa=meter.backend).read().values.tolist() == [[-1.5e-6]]
    assert Instrument("ASRL3::INSTR", "pm101", visa=meter.backend).read().flags.tolist() == [0]
    with pytest.raises(RigError, match="refused 'SENS:WAVE 850'"):
        Instrument(meter.resource, "pm101", setup=["SENS:WAVE 850"], visa=meter.backend)
    with pytest.raises(RigError, match="Cannot open GPIB0::8::INSTR through VISA"):
        Instrument("GPIB0::8::INSTR", "sr830", visa=f"{tmp_path / 'missing.yaml'}@sim")


def test_a_board_that_prints_unasked_is_refused_on_a_bus(tmp_path):
    meter = Meter(tmp_path)
    with pytest.raises(InputError, match="needs a 'query'"):
        Instrument(meter.resource, "lines", visa=meter.backend)


def test_pyvisa_py_reads_a_meter_on_the_lan_and_notices_it_hang_up(tmp_path):
    def serve():
        with listener, listener.accept()[0] as connection, connection.makefile("rb") as requests:
            for reply in b"ACME,1\r\n", b"1.234E-3\r\n", b"1.2":
                requests.readline()
                connection.sendall(reply)

    listener = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=serve, daemon=True).start()
    (tmp_path / "acme.yaml").write_text("{name: acme, identity: ACME, query: 'READ?', timeout: 0.5}")
    resource = f"TCPIP::127.0.0.1::{listener.getsockname()[1]}::SOCKET"
    meter = Instrument(resource, tmp_path / "acme.yaml", visa="@py")
    assert meter.read().values.tolist() == [[1.234e-3]]
    with pytest.raises(RigError, match="did not answer"):
        meter.read()
    meter.close()


@pytest.mark.parametrize(
    ("pulses", "seen"),
    [
        (lambda starts: starts[1:], 4),
        (lambda starts: [*starts, 2 * starts[-1] - starts[-2]], 6),
        (lambda starts: [], 0),
    ],
)
def test_a_card_counts_its_pulses(bench, pulses, seen):
    path, card = bench("triggered daq")
    card.pulses = pulses
    with (
        experiment.read(path).rig.open() as rig,
        pytest.raises(RigError, match=f"saw {seen} trigger pulses for 5"),
    ):
        read(rig, STACKS["boxes"])
    assert card.cleared


def test_a_card_flags_the_end_of_the_range_that_it_chose(monkeypatch):
    card = Card(monkeypatch)
    daq = NiDaq("Dev1/ai0:1", volts=2)
    for light, flags in (4.9, 0), (5.1, SATURATED), (-5.1, SATURATED):
        card.see(light)
        assert (daq.read().values.shape, daq.read().flags[0], daq.full_scale) == ((1, 2), flags, 5)
    with pytest.raises(InputError, match="'trigger'"):
        daq.capacity(0.002, 0.0025)
    daq.close()
    daq = NiDaq("Dev1/ai0", "Dev1/ai7")
    with pytest.raises(InputError, match="raise its rate"):
        daq.capacity(0.0002, 0.0004)
    daq.close()
    with pytest.raises(RigError, match="Dev2/ai0: Device identifier is invalid"):
        NiDaq("Dev2/ai0")


def test_a_spectrometers_wavelengths_reach_the_recording_and_cross_the_link(bench, tmp_path):
    path, device = bench("ocean", ", span: [440, 660], bands: 2")
    with experiment.read(path).rig.open() as rig:
        spc.save(spc.capture(rig, spc.plans.Raster(4)), tmp_path / "run")
        assert Identity.of(Welcome(0, 1, identity_of(rig).pack()), "COM7").info == rig.info
    assert spc.load(tmp_path / "run").manifest.rig.wavelengths == (475, 600)
    assert not device.is_open


def test_a_spectrometer_flags_one_full_pixel_in_a_band(monkeypatch):
    device = Spectrometer(monkeypatch)
    device.see(60)
    for span, flags in ((400, 500), 0), ((400, 550), SATURATED):
        ocean = Ocean(span=span, bands=1)
        assert ocean.read().flags[0] == flags
        ocean.close()
    for options, reason in [
        ({"span": (900, 950)}, "covers 400 to 750"),
        ({"integration": 1e-4}, "0.001 to 65"),
        ({"serial": "X"}, "No device"),
    ]:
        with pytest.raises((InputError, RigError), match=reason):
            Ocean(**options)
        assert not device.is_open


def test_a_spectrometers_unusable_pixels_flag_nothing(monkeypatch):
    device = Spectrometer(monkeypatch)
    device.f.spectrometer.get_intensities.side_effect = lambda: np.array([0, 100.0, *[5] * 6])
    assert not Ocean().read().flags.any()


def test_a_power_meter_that_visa_cannot_open_names_the_driver_that_windows_needs(tmp_path):
    with pytest.raises(RigError, match=r"Cannot open USB0.*NI-VISA.*Driver Switcher"):
        Instrument(Meter.resource, "pm101", visa=f"{tmp_path / 'missing.yaml'}@sim")


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "nidaqmx", None)
    with pytest.raises(RigError, match="pip install nidaqmx"):
        NiDaq("Dev1/ai0")
