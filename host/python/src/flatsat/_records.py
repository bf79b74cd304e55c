"""What a bench says about itself."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from . import control_pb2 as pb
from ._values import Value, decode

_TYPES: dict[int, type | None] = {
    pb.TYPE_NOTHING: None,
    pb.TYPE_BOOL: bool,
    pb.TYPE_INT: int,
    pb.TYPE_FLOAT: float,
    pb.TYPE_TEXT: str,
    pb.TYPE_BYTES: bytes,
    pb.TYPE_WORDS: list,
}
_STATES: dict[int, Literal["running", "held", "ended"]] = {
    pb.STATE_RUNNING: "running",
    pb.STATE_HELD: "held",
    pb.STATE_ENDED: "ended",
}


@dataclass(frozen=True)
class Field:
    path: str
    type: type | None
    unit: str
    forced: bool


@dataclass(frozen=True)
class Entry:
    """A routine or an interrupt service."""

    path: str
    argument: type | None


@dataclass(frozen=True)
class Model:
    """One model of the shop. Fields and entries are keyed by their whole paths."""

    name: str
    kind: str
    fields: dict[str, Field]
    routines: dict[str, Entry]
    interrupts: dict[str, Entry]
    events: list[str]


@dataclass(frozen=True)
class Status:
    state: Literal["running", "held", "ended"]
    time: int
    end: int | None
    """The bench's duration."""
    events: int
    speed: float | None
    """Simulated seconds per second; None is as fast as possible."""
    reason: str
    """Why the run has ended."""


@dataclass(frozen=True)
class LogLine:
    number: int
    time: int
    source: str
    level: str
    text: str


@dataclass(frozen=True)
class View:
    status: Status
    values: dict[str, Value]
    forced: list[str]
    lateness: tuple[int, int, int] | None
    """Its p50, p99 and maximum in wall nanoseconds, if the run has been paced."""
    nodes: dict[str, int]
    """A moving mean of the waits for each node, in wall nanoseconds."""
    log: list[LogLine]


def view_of(view: pb.View, paths: Iterable[str]) -> View:
    values, late = dict(zip(paths, map(decode, view.values), strict=True)), view.lateness
    lateness = (late.p50, late.p99, late.max) if view.HasField("lateness") else None
    levels = {number: name.removeprefix("LEVEL_").lower() for name, number in pb.Level.items()}
    log = [LogLine(line.number, line.time, line.source, levels[line.level], line.text) for line in view.log]
    nodes = {node.name: node.latency for node in view.nodes}
    return View(status_of(view.status), values, list(view.forced), lateness, nodes, log)


def model_of(model: pb.Model) -> Model:
    def entries(listed: Iterable[pb.Entry]) -> dict[str, Entry]:
        return {entry.path: Entry(entry.path, _TYPES[entry.argument]) for entry in listed}

    fields = {f.path: Field(f.path, _TYPES[f.type], f.unit, f.forced) for f in model.fields}
    return Model(
        model.name, model.kind, fields, entries(model.routines), entries(model.interrupts), list(model.events)
    )


def status_of(status: pb.Status) -> Status:
    end = status.end if status.HasField("end") else None
    speed = status.speed.factor if status.speed.HasField("factor") else None
    return Status(_STATES[status.state], status.time, end, status.events, speed, status.reason)
