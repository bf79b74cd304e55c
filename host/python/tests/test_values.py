"""Times and values, without a bench."""

import random
from datetime import timedelta

import numpy
import pytest

from flatsat import nanoseconds
from flatsat._values import decode, encode


@pytest.mark.parametrize(
    ("duration", "expected"),
    [
        (7, 7),
        (numpy.int64(7), 7),
        ("0.1s", 100_000_000),
        (" 10 MS ", 10_000_000),
        ("4.5µs", 4_500),
        ("1h 30m", 5_400 * 10**9),
        ("1000000.000000001s", 10**15 + 1),
        (timedelta(days=100_000, microseconds=1), 100_000 * 86_400 * 10**9 + 1000),
    ],
)
def test_durations_are_exact(duration, expected):
    assert nanoseconds(duration) == expected


def test_decimal_seconds_lose_no_digit():
    draw = random.Random(1)
    for time in (draw.randrange(2**63) for _ in range(1000)):
        assert nanoseconds(f"{time // 10**9}.{time % 10**9:09}s") == time


@pytest.mark.parametrize("duration", ["", "10", "0.1ns", "-1s", "1 month", "200000d", -1, timedelta(-1)])
def test_bad_durations_are_refused(duration):
    with pytest.raises(ValueError, match="is not a"):
        nanoseconds(duration)


@pytest.mark.parametrize("duration", [0.1, True, None])
def test_what_has_no_unit_is_no_duration(duration):
    with pytest.raises(TypeError, match="give nanoseconds"):
        nanoseconds(duration)


@pytest.mark.parametrize("value", [None, False, 0, -(2**63), 0.0, "", "é", b"", b"\xff", [], [0, 65535]])
def test_values_keep_their_type(value):
    back = decode(encode(value))
    assert (back, type(back)) == (value, type(value))


def test_numpy_numbers_are_values():
    assert encode(numpy.int16(3)) == encode(3)
    assert encode(numpy.float32(0.5)) == encode(0.5)
    assert encode(numpy.array([1, 258])).words == b"\x01\x00\x02\x01"


@pytest.mark.parametrize("value", [2**63, [65536], [-1], [0.5], object(), {1: 2}, {1, 2}])
def test_what_no_field_holds_is_refused(value):
    with pytest.raises((TypeError, ValueError), match="64-bit|16-bit|holds no"):
        encode(value)
