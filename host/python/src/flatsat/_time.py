"""Simulated time, as exact integer nanoseconds."""

import re
from datetime import timedelta
from fractions import Fraction
from numbers import Integral
from typing import TypeAlias

Duration: TypeAlias = int | str | timedelta
"""Nanoseconds, text such as "250us" or "1h 30m", or a timedelta."""

_UNITS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9, "m": 60 * 10**9, "h": 3600 * 10**9}
_UNITS |= {"µs": _UNITS["us"], "μs": _UNITS["us"], "d": 24 * _UNITS["h"]}
_TERM = re.compile(rf"([0-9]+(?:\.[0-9]+)?)\s*({'|'.join(sorted(_UNITS, key=len, reverse=True))})\s*")
_TERMS = re.compile(f"(?:{_TERM.pattern})+")


def nanoseconds(duration: Duration) -> int:
    """The exact length of a duration. A float is refused, since it has no unit and may be inexact."""
    if isinstance(duration, str):
        total = _parse(duration)
    elif isinstance(duration, timedelta):
        total = duration // timedelta(microseconds=1) * 1000
    elif isinstance(duration, Integral) and not isinstance(duration, bool):
        total = int(duration)
    else:
        raise TypeError(f'{duration!r} is not a duration: give nanoseconds, text like "0.1s" or a timedelta')
    if not 0 <= total < 2**63:
        raise ValueError(f"{duration!r} is not a duration from 0 to 292 years")
    return total


def _parse(text: str) -> int:
    terms = text.strip().lower()
    if not _TERMS.fullmatch(terms):
        raise ValueError(f"{text!r} is not a duration: write a number and a unit, such as 250us or 1h 30m")
    total = sum(Fraction(number) * _UNITS[unit] for number, unit in _TERM.findall(terms))
    if total.denominator != 1:
        raise ValueError(f"{text!r} is not a whole number of nanoseconds")
    return int(total)


def in_seconds(time: int) -> str:
    seconds, rest = divmod(time, 10**9)
    return f"{seconds}.{rest:09}".rstrip("0").rstrip(".") + " s"
