"""The wire format, pinned by bytes that were written out from docs/protocol.md."""

import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivers import MockRig
from drivers.link import requests
from drivers.link.exchange import Exchange
from drivers.link.framing import Deframer, frame
from drivers.link.messages import (
    Decoder,
    Hello,
    Identity,
    Piece,
    Poll,
    Records,
    State,
    Status,
    Welcome,
    encode,
)
from drivers.link.server import Server, identity_of
from spc.core.patterns import Bits, Boxes, HadamardRows
from spc.core.rig import Batch, RigInfo
from spc.errors import RigError

SHAPE = (4, 6)
SESSION = 0x01000000
RIG = MockRig(np.arange(24.0).reshape(SHAPE))
WORD = st.integers(0, 2**32 - 1)
SMALL = st.integers(0, 40) | WORD


def test_frames_carry_the_published_check_value_of_crc_32():
    assert frame(b"123456789") == b"\xc0123456789\x26\x39\xf4\xcb\xc0"


def test_delimiters_are_escaped():
    assert frame(b"\xc0\xdb\xdc").startswith(bytes.fromhex("c0 dbdc dbdd dc"))


@pytest.mark.parametrize(
    ("message", "packet"),
    [
        (Hello(SESSION), "01 00000001 01"),
        (Piece(5, 6, 7, b"\xaa"), "02 05000000 06000000 07000000 aa"),
        (Poll(5, 6, 7, 8), "03 05000000 06000000 07000000 0800"),
        (Welcome(5, 1, b"\xaa"), "81 05000000 01 aa"),
        (Records(5, 6, b"\xaa"), "82 05000000 06000000 aa"),
        (
            Status(5, 6, 7, 8, 9, State.FAILED, b"no"),
            "83 05000000 06000000 07000000 08000000 09000000 02 6e6f",
        ),
    ],
)
def test_messages(message, packet):
    assert encode(message) == frame(bytes.fromhex(packet))
    assert Decoder().messages(encode(message)) == [message]


def test_identity():
    identity = Identity(RigInfo("é", (2, 3), 1, "s", 1.0), 1, 64, 256, 16, 0.5, 2.0)
    packed = "01 02000000 03000000 0100 4000 00010000 10000000 000000000000f03f 0000003f 00000040 c3a9 00 73"
    assert identity.pack() == bytes.fromhex(packed)
    assert Identity.of(Welcome(0, 1, bytes.fromhex(packed)), "COM7") == identity


@pytest.mark.parametrize(("version", "cause"), [(2, "speaks version 2"), (1, "cannot exist")])
def test_a_welcome_that_cannot_be_used_is_named(version, cause):
    with pytest.raises(RigError, match=f"COM7.*{cause}"):
        Identity.of(Welcome(0, version, b"\x01"), "COM7")


@pytest.mark.parametrize(
    ("patterns", "body"),
    [
        (Boxes.at(SHAPE, [2], [1]), "01 01 0900000000000000 01000000 0d000000"),
        (
            Boxes.at(SHAPE, [1], 2, 3, 4),
            "02 01 0900000000000000 01000000 01000000 02000000 03000000 04000000",
        ),
        (
            Bits(SHAPE, (4, 1), np.array([[0, 5]], "i4"), np.array([[0xA0]], "u1"), coding="pair"),
            "03 02 0900000000000000 01000000 04000000 01000000 05000000 a0",
        ),
        (
            HadamardRows(SHAPE, "scrambled", 7, np.array([31], "u4"), coding="pair"),
            "04 02 0900000000000000 01000000 02 0700000000000000 1f000000",
        ),
    ],
)
def test_bodies(patterns, body):
    body = bytes.fromhex(body)
    assert requests.show(Batch(patterns, 9), 1).body == body
    header = requests.Header.unpack(body, SHAPE)
    assert header.patterns(body[header.size :], SHAPE) == patterns


def answer(server, *messages):
    server.device.receive(b"".join(map(encode, messages)))
    server.work()
    return Decoder().messages(server.device.outgoing())


@pytest.fixture
def server():
    server = Server(RIG)
    answer(server, Hello(SESSION))
    return server


def test_the_worked_example(server):
    server.device.receive(
        bytes.fromhex("c0 02 01000001 01000000 00000000 01 01 0000000000000000 01000000 0d000000 2d860397 c0")
    )
    server.work()
    assert server.device.outgoing() == bytes.fromhex(
        "c0 82 01000001 00000000 0000000000002a40 00 49e4ae13 c0"
        "c0 83 01000001 01000000 12000000 01000000 01000000 00 318dd2d7 c0"
    )


def test_a_repeated_request_is_answered_from_the_buffer(server):
    piece = Piece(SESSION + 1, 1, 0, requests.show(Batch(Boxes.at(SHAPE, [2], [1])), 1).body)
    records, status = answer(server, piece)
    assert answer(server, Hello(SESSION), piece)[1:] == [status]
    assert answer(server, Poll(SESSION + 1, 1, 0, 1)) == [records, status]


@pytest.mark.parametrize("number", [SESSION - 1, SESSION + 256])
def test_requests_of_other_sessions_are_not_run(server, number):
    assert answer(server, Piece(number, 3, 0, b"\0")) == [Status(number, 3, state=State.UNKNOWN)]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("10 01000000", "no operation 16"),
        ("01 01", "cut header"),
        ("01 03 0000000000000000 01000000", "3 exposures"),
        ("01 01 0000000000000000 01000000 18000000", "outside the frame"),
        ("03 01 0000000000000000 01000000 ffffffff ffffffff", "impossible region"),
        ("04 01 0000000000000000 01000000 03 0000000000000000", "unknown Hadamard"),
        ("04 01 0000000000000000 01000000 00 0000000000000000 20000000", "past the end"),
    ],
)
def test_bad_requests_are_refused_in_words(server, body, cause):
    (status,) = answer(server, Piece(SESSION + 1, 1, 0, bytes.fromhex(body)))
    assert status.state == State.FAILED
    assert cause in status.tail.decode()


@given(st.lists(st.tuples(st.binary(), st.binary(min_size=1))), st.integers(1, 50))
def test_every_packet_is_found_between_junk_however_it_is_split(parts, step):
    stream, deframer = b"".join(junk + frame(packet) for junk, packet in parts), Deframer()
    found = [each for at in range(0, len(stream), step) for each in deframer.feed(stream[at : at + step])]
    assert found == [packet for _, packet in parts]


def test_no_flipped_bit_gets_through():
    sent = int.from_bytes(framed := frame(bytes(range(0xB8, 0xE0))))
    for bit in range(8 * len(framed)):
        assert Deframer().feed((sent ^ 1 << bit).to_bytes(len(framed))) == []


BODIES = st.builds(
    bytes.__add__, st.sampled_from([b"", b"\1\1", b"\2\2", b"\3\1", b"\4\2"]), st.binary(max_size=60)
)
NUMBERS = st.integers(SESSION, SESSION + 2)


@given(
    st.lists(
        st.binary()
        | st.binary(min_size=1).map(frame)
        | st.builds(Piece, NUMBERS, WORD, SMALL, BODIES).map(encode)
        | st.builds(Poll, NUMBERS, WORD, SMALL, st.integers(0, 65535)).map(encode)
    )
)
def test_a_device_still_works_after_any_input(chunks):
    server = Server(RIG)
    for chunk in [encode(Hello(SESSION)), *chunks]:
        server.device.receive(chunk)
        server.work()
        server.device.outgoing()
    body = requests.show(Batch(Boxes.at(SHAPE, [2], [1])), 1).body
    _, records, _ = answer(server, Hello(2 * SESSION), Piece(2 * SESSION + 1, 1, 0, body))
    assert records.tail == np.float64(13).tobytes() + b"\0"


@given(
    st.lists(
        st.builds(Records, WORD, SMALL, st.binary(min_size=9, max_size=9) | st.binary())
        | st.builds(Status, WORD, SMALL, SMALL, SMALL, SMALL, st.integers(0, 255))
    )
)
def test_a_host_holds_no_more_than_it_asked_for_after_any_answer(messages):
    exchange = Exchange(1, requests.show(Batch(Boxes.at(SHAPE, [0, 1, 2], 0)), 1), identity_of(RIG), 0)
    for now, message in enumerate(messages):
        assert all(map(encode, exchange.outgoing(now)))
        exchange.receive(message, now)
    assert len(exchange.records) == exchange.answered <= 3


@given(st.binary(max_size=60))
def test_any_welcome_is_a_usable_identity_or_an_error(tail):
    with suppress(RigError):
        assert Identity.of(Welcome(0, 1, tail), "COM7").info.channels > 0


def test_endless_input_does_not_grow_a_device(server):
    header = bytes.fromhex("01 01 0000000000000000 ffffffff")
    chunk = bytes(60_000)
    tracemalloc.start()
    server.device.receive(encode(Piece(SESSION + 1, 1, 0, header)))
    for count in range(500):
        server.device.receive(encode(Piece(SESSION + 1, 1, len(header) + count * len(chunk), chunk)))
    for _ in range(500):
        server.device.receive(chunk)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20 << 20
    assert b"overrun" in server.device.outgoing()
