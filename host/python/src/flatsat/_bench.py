"""The commands of the control interface, as methods."""

import json
from datetime import timedelta
from typing import Self

from . import control_pb2 as pb
from ._errors import CutShort, Refused, TimedOut
from ._link import FilePath, Link
from ._records import Model, Status, View, model_of, status_of, view_of
from ._streams import SampleStream, TrafficStream
from ._time import Duration, in_seconds, nanoseconds
from ._values import Value, Writable, decode, encode

_TIME_KEYS = {"at", "until", "lasts", "every", "mean_interval", "delay", "jitter"}


def _plain(value: object) -> object:
    """What JSON has no form for."""
    if isinstance(value, timedelta):
        return f"{nanoseconds(value)}ns"
    if isinstance(value, bytes | bytearray):
        return list(value)
    raise TypeError(f"a stimulus cannot hold {value!r}")


class Bench:
    """A running bench. Times are simulated nanoseconds. Several threads may call it at once."""

    def __init__(self, link: Link) -> None:
        self._link = link

    @property
    def address(self) -> str:
        return self._link.address

    def models(self) -> dict[str, Model]:
        """The model shop, by name."""
        return {model.name: model_of(model) for model in self._link.call("List", pb.Empty()).models}

    def read(self, path: str) -> Value:
        return decode(self._link.call("Read", pb.Paths(paths=(path,))).values[0])

    def read_many(self, *paths: str) -> dict[str, Value]:
        """The values of several fields, all at one instant."""
        values = self._link.call("Read", pb.Paths(paths=paths)).values
        return dict(zip(paths, map(decode, values), strict=True))

    def write(self, path: str, value: Writable) -> None:
        self._assign("Write", path, value)

    def force(self, path: str, value: Writable) -> None:
        """Writes a field, and discards all other writes to it until it is released."""
        self._assign("Force", path, value)

    def release(self, path: str) -> None:
        self._link.call("Release", pb.Name(name=path))

    def call(self, path: str, argument: Writable = None) -> Value:
        """Calls a routine and gives its reply, or raises an interrupt service."""
        return self._assign("Call", path, argument)

    def emit(self, event: str) -> None:
        self._link.call("Emit", pb.Name(name=event))

    def inject(self, technique: str, /, **keys: object) -> str:
        """Adds a stimulus with the keys of a bench file, and gives its name. Times count from now.

        Write `from_` for `from`. A key that is None is left out.
        """
        stimulus: dict[str, object] = {"inject": technique}
        for key, value in keys.items():
            if value is not None:
                is_nanoseconds = key in _TIME_KEYS and isinstance(value, int)
                stimulus[key.removesuffix("_")] = f"{value}ns" if is_nanoseconds else value
        text = json.dumps(stimulus, default=_plain, allow_nan=False)
        return str(self._link.call("Inject", pb.Stimulus(json=text)).reply.text)

    def _assign(self, method: str, path: str, value: Writable) -> Value:
        return decode(self._link.call(method, pb.Assignment(path=path, value=encode(value))).reply)

    def status(self) -> Status:
        return status_of(self._link.call("GetStatus", pb.Empty()))

    def look(self, *paths: str, log_after: int = 0) -> View:
        """What a display needs, all at one instant, with the log lines after the one of this number."""
        return view_of(self._link.call("Look", pb.Glance(paths=paths, log_after=log_after)), paths)

    @property
    def now(self) -> int:
        return self.status().time

    def hold(self) -> Status:
        return status_of(self._link.call("Hold", pb.Empty()))

    def resume(self) -> Status:
        """Lets the run go on by itself, and returns at once."""
        return status_of(self._link.call("Resume", pb.Empty()))

    def set_speed(self, factor: float | None) -> Status:
        """Simulated seconds per second: 1 is real time, and None is as fast as possible."""
        return status_of(self._link.call("SetSpeed", pb.Speed(factor=factor)))

    def step(self, instants: int = 1) -> Status:
        """Runs all events of the next instants that have any, then holds."""
        if instants < 1:
            raise ValueError(f"cannot step {instants} instants: give 1 or more")
        return _reached(self._link.call("Step", pb.Steps(instants=instants)), pb.OUTCOME_REACHED)

    def run_for(self, duration: Duration) -> Status:
        """Runs the events due before `duration` from now, and holds with the clock there."""
        goal = pb.Goal(duration=nanoseconds(duration))
        return _reached(self._link.call("RunUntil", goal), pb.OUTCOME_REACHED)

    def run_to(self, time: Duration) -> Status:
        """Runs the events due before `time`, and holds with the clock there."""
        goal = pb.Goal(time=nanoseconds(time))
        status = _reached(self._link.call("RunUntil", goal), pb.OUTCOME_REACHED)
        if status.state == "held" and status.time > goal.time:
            raise Refused(f"{in_seconds(goal.time)} is past: the bench is at {in_seconds(status.time)}")
        return status

    def run_until(self, condition: str, *, within: Duration | None = None) -> Status:
        """Runs until a condition such as `battery.volts > 26.5` is true, then holds."""
        if not condition.strip():
            raise ValueError("the condition is empty")
        limit = None if within is None else nanoseconds(within)
        status = self._link.call("RunUntil", pb.Goal(condition=condition, duration=limit))
        if limit is not None and status.outcome == pb.OUTCOME_REACHED:
            waited, now = in_seconds(limit), in_seconds(status.time)
            raise TimedOut(f"`{condition}` did not come true within {waited}; the bench is held at {now}")
        return _reached(status, pb.OUTCOME_CONDITION)

    def run_to_end(self) -> Status:
        """Runs until the bench's duration is over, a model stops it, or no event is left."""
        return _reached(self._link.call("RunUntil", pb.Goal()), pb.OUTCOME_ENDED, pb.OUTCOME_REACHED)

    def store(self, name: str) -> Status:
        """Writes the whole state to a new file of this name in the run's folder."""
        return status_of(self._link.call("Store", pb.Name(name=name)))

    def restore(self, name: str) -> Status:
        """Goes back, or forward, to the state in the file of this name in the run's folder."""
        return status_of(self._link.call("Restore", pb.Name(name=name)))

    def end(self) -> Status:
        """Ends the run: the program closes its recordings and exits."""
        return status_of(self._link.call("End", pb.Empty()))

    def subscribe(self, *paths: str, allow_missed: bool = False) -> SampleStream:
        """Follows fields. Reading raises `Missed` where the bench dropped samples, unless that is allowed."""
        return SampleStream(self._link, paths, allow_missed)

    def subscribe_traffic(self, *, allow_missed: bool = False) -> TrafficStream:
        """Follows all buses, as `subscribe` follows fields."""
        return TrafficStream(self._link, allow_missed)

    def close(self) -> None:
        """Disconnects, and leaves the run as it is."""
        self._link.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _reached(status: pb.Status, *wanted: int) -> Status:
    if status.outcome in wanted:
        return status_of(status)
    if status.outcome == pb.OUTCOME_SUPERSEDED:
        raise CutShort(f"another command took over at {in_seconds(status.time)}")
    raise CutShort(f"the run ended at {in_seconds(status.time)}: {status.reason or 'no event is left'}")


def connect(address: str, *, keys: FilePath | None = None, timeout: float = 10) -> Bench:
    """Connects to `flatsat run --control ADDRESS`, which must answer within `timeout` wall-clock seconds.

    `keys` is either file from `flatsat link keys`, and is needed if the run has keys.
    """
    link = Link(address, keys)
    try:
        link.call("GetStatus", pb.Empty(), timeout)
    except BaseException:
        link.close()
        raise
    return Bench(link)
