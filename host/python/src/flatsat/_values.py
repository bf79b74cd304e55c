"""Python values to and from the wire's."""

import struct
import sys
from array import array
from collections.abc import Iterable, Mapping, Set
from numbers import Integral, Real
from typing import Any, TypeAlias

from . import control_pb2 as pb

Value: TypeAlias = bool | int | float | str | bytes | list[int] | None
"""What a field holds or a routine passes. A list holds 16-bit words."""

Writable: TypeAlias = Value | bytearray | Iterable[int]


def encode(value: Writable) -> pb.Value:
    match value:
        case None:
            return pb.Value()
        case bool():
            return pb.Value(bool=value)
        case Integral():
            if not -(2**63) <= int(value) < 2**63:
                raise ValueError(f"{value} does not fit a signed 64-bit integer")
            return pb.Value(int=int(value))
        case Real():
            return pb.Value(float=float(value))
        case str():
            return pb.Value(text=value)
        case bytes() | bytearray():
            return pb.Value(bytes=bytes(value))
        case Iterable() if not isinstance(value, Mapping | Set):
            words = list(value)
            try:
                return pb.Value(words=struct.pack(f"<{len(words)}H", *words))
            except struct.error:
                raise ValueError("a list must hold 16-bit words: integers from 0 to 65535") from None
    raise TypeError(f"a bench holds no {type(value).__name__}: give a bool, int, float, str, bytes or list")


def decode(value: pb.Value) -> Value:
    kind = value.WhichOneof("kind")
    if kind == "words":
        return unpack("H", value.words).tolist()
    return None if kind is None else getattr(value, kind)


def unpack(typecode: str, little_endian: bytes) -> "array[Any]":
    items = array(typecode, little_endian)
    if sys.byteorder == "big":
        items.byteswap()
    return items
