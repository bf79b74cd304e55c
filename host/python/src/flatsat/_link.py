"""The gRPC channel to one bench, with its keys."""

import ipaddress
import socket
import tomllib
from collections.abc import Callable
from os import PathLike
from typing import Any, TypeAlias
from urllib.parse import urlsplit

import grpc
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from . import control_pb2 as pb
from ._errors import Disconnected, Error, InvalidArgument, from_rpc

FilePath: TypeAlias = str | PathLike[str]

_KEYS_FORMAT = 1
_OPTIONS = [
    ("grpc.enable_http_proxy", 0),
    ("grpc.max_receive_message_length", 256 << 20),
    # Channels would share connections, so a new bench on an old port would inherit its back-off.
    ("grpc.use_local_subchannel_pool", 1),
]


class Link:
    def __init__(self, address: str, keys: FilePath | None) -> None:
        self.address = address
        self.explain: Callable[[Error], Error] = lambda error: error
        """Lets the owner of the bench's process add what it knows to an error."""
        self._is_closed = False
        self._metadata: tuple[tuple[str, str], ...] | None = None
        if keys is None:
            _require_loopback(address)
            self._channel = grpc.insecure_channel(address, _OPTIONS)
        else:
            certificate, token = _read_keys(keys)
            self._metadata = (("authorization", f"Bearer {token}"),)
            options = [*_OPTIONS, ("grpc.ssl_target_name_override", "flatsat")]
            self._channel = grpc.secure_channel(address, grpc.ssl_channel_credentials(certificate), options)
        self._methods: dict[str, Callable[..., Any]] = {}
        service = pb.DESCRIPTOR.services_by_name["Control"]
        for method in service.methods:
            bind = self._channel.unary_stream if method.server_streaming else self._channel.unary_unary
            self._methods[method.name] = bind(
                f"/{service.full_name}/{method.name}",
                GetMessageClass(method.input_type).SerializeToString,
                GetMessageClass(method.output_type).FromString,
            )

    def call(self, method: str, request: Message, timeout: float | None = None) -> Any:
        if self._is_closed:
            raise Disconnected(f"the connection to {self.address} has been closed")
        try:
            return self._methods[method](request, metadata=self._metadata, timeout=timeout)
        except grpc.RpcError as error:
            raise self.translate(error) from None

    def translate(self, error: grpc.RpcError) -> Error:
        return self.explain(from_rpc(error, self.address))

    def close(self) -> None:
        self._is_closed = True
        self._channel.close()


def _require_loopback(address: str) -> None:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname is None or parts.port is None:
            raise ValueError("a part is missing")
        found = socket.getaddrinfo(parts.hostname, parts.port)
    except (OSError, ValueError) as error:
        raise InvalidArgument(f"{address}: {error}; write HOST:PORT") from None
    if not all(ipaddress.ip_address(place[0]).is_loopback for *_, place in found):
        raise InvalidArgument(f"{address} is not a loopback address, so it needs TLS and a token: give keys=")


def _read_keys(path: FilePath) -> tuple[bytes, str]:
    try:
        with open(path, "rb") as file:
            keys = tomllib.load(file)
    except (OSError, ValueError) as error:
        cause = str(error)
    else:
        match keys:
            case {"format": int(found)} if found != _KEYS_FORMAT:
                cause = f"this package reads format {_KEYS_FORMAT}, not {found}"
            case {"format": int(), "certificate": str(certificate), "token": str(token)}:
                return certificate.encode(), token
            case _:
                cause = "it needs a format, a certificate and a token"
    raise InvalidArgument(f"{path}: {cause}; give a file that `flatsat link keys` wrote")
