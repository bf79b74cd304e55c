"""What can go wrong, with one class for each thing that a caller may want to do about it."""

import grpc


class Error(Exception):
    """The base of this package's exceptions."""


class NotFound(Error):
    """The bench has nothing of that name."""


class InvalidArgument(Error, ValueError):
    """A condition, speed, file name, address or keys file is malformed."""


class Refused(Error):
    """The bench will not do that, and is as it was."""


class LimitExceeded(Error):
    """The request is past one of the bench's limits."""


class Unauthenticated(Error):
    """The token is not the bench's."""


class RunFailed(Error):
    """The run has failed."""


class Disconnected(Error):
    """The bench cannot be reached: the run is over, its process died, or TLS failed."""


class StartFailed(Error):
    """The program is missing, or refused the bench."""


class TimedOut(Error):
    """A condition did not come true within the simulated time allowed."""


class CutShort(Error):
    """The run ended, or another command took over, before the goal was reached."""


class Missed(Error):
    """The bench dropped part of a subscription that was read too slowly."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self.count = count

    def __str__(self) -> str:
        return f"{self.count} were dropped here: read sooner, or subscribe with allow_missed=True"


_BY_CODE: dict[grpc.StatusCode, type[Error]] = {
    grpc.StatusCode.NOT_FOUND: NotFound,
    grpc.StatusCode.INVALID_ARGUMENT: InvalidArgument,
    grpc.StatusCode.FAILED_PRECONDITION: Refused,
    grpc.StatusCode.RESOURCE_EXHAUSTED: LimitExceeded,
    grpc.StatusCode.OUT_OF_RANGE: LimitExceeded,
    grpc.StatusCode.UNAUTHENTICATED: Unauthenticated,
    grpc.StatusCode.ABORTED: RunFailed,
}


def from_rpc(error: grpc.RpcError, address: str) -> Error:
    code, details = error.code(), error.details()
    if code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED, grpc.StatusCode.DEADLINE_EXCEEDED):
        return Disconnected(f"no bench answers at {address}: {details}")
    if code in _BY_CODE:
        return _BY_CODE[code](details)
    return Error(f"{address} answered {code.name}: {details}")
