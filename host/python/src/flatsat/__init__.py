"""Drive a flatsat bench: `start` one as a process, or `connect` to one that is running."""

from ._bench import Bench, connect
from ._errors import (
    CutShort,
    Disconnected,
    Error,
    InvalidArgument,
    LimitExceeded,
    Missed,
    NotFound,
    Refused,
    RunFailed,
    StartFailed,
    TimedOut,
    Unauthenticated,
)
from ._process import Options, StartedBench, start
from ._records import Entry, Field, LogLine, Model, Status, View
from ._streams import BusMessage, Column, Sample, SampleStream, TrafficStream
from ._time import Duration, nanoseconds
from ._values import Value

__all__ = [
    "Bench",
    "BusMessage",
    "Column",
    "CutShort",
    "Disconnected",
    "Duration",
    "Entry",
    "Error",
    "Field",
    "InvalidArgument",
    "LimitExceeded",
    "LogLine",
    "Missed",
    "Model",
    "NotFound",
    "Options",
    "Refused",
    "RunFailed",
    "Sample",
    "SampleStream",
    "StartFailed",
    "StartedBench",
    "Status",
    "TimedOut",
    "TrafficStream",
    "Unauthenticated",
    "Value",
    "View",
    "connect",
    "nanoseconds",
    "start",
]
