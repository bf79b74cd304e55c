"""Subscriptions to fields and to bus traffic."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import repeat
from operator import itemgetter
from typing import Any, Generic, NamedTuple, Self, TypeVar

import grpc
from google.protobuf.message import Message

from . import control_pb2 as pb
from ._errors import Missed
from ._link import Link
from ._time import Duration, nanoseconds
from ._values import Value, decode, unpack


class Sample(NamedTuple):
    time: int
    path: str
    value: Value


class Column(NamedTuple):
    """Consecutive samples of one field. Long runs of numbers are in an `array.array`."""

    path: str
    times: Sequence[int]
    values: Sequence[Value]


class BusMessage(NamedTuple):
    """One MIL-STD-1553 message, legal or not."""

    time: int
    """The first bit of its first word."""
    bus: str
    channel: str
    """A or B."""
    words: list[int]
    """Command, status and data words, in bus order."""
    rt_to_rt: bool
    has_error: bool
    block_status: int
    """The word of IRIG 106 Chapter 10 that names the errors."""
    gaps: tuple[int, int]
    """The response time before each status word; 0 where none came."""


Item = TypeVar("Item", Sample, BusMessage)


class _Stream(ABC, Generic[Item]):
    def __init__(self, link: Link, method: str, request: Message, allow_missed: bool) -> None:
        self.missed = 0
        """How many the bench has dropped before the place that reading has reached."""
        self._link = link
        self._allow_missed = allow_missed
        self._call = link.call(method, request)
        self._is_closed = False
        self._pending: deque[Item] = deque()
        self._gap = 0
        self._complete_before = 0
        # Waiting for the first message means that nothing that the caller does next can be overlooked.
        self._refill()

    @abstractmethod
    def _items(self, message: Any) -> list[Item]: ...

    def _next_message(self) -> Any:
        """None after the last."""
        self._report_gap()
        try:
            message = next(self._call, None)
        except grpc.RpcError as error:
            if self._is_closed:
                return None
            raise self._link.translate(error) from None
        if message is not None:
            self._gap, self._complete_before = message.missed, message.time
        return message

    def _report_gap(self) -> None:
        gap, self._gap = self._gap, 0
        self.missed += gap
        if gap and not self._allow_missed:
            raise Missed(gap)

    def _refill(self) -> bool:
        message = self._next_message()
        if message is not None:
            self._pending.extend(self._items(message))
        return message is not None

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Item:
        """Waits for the next one. The iteration stops when the run is over or the stream is closed."""
        while not self._pending:
            if not self._refill():
                raise StopIteration
        return self._pending.popleft()

    def before(self, time: Duration) -> list[Item]:
        """The unread ones from before `time`. Waits until the run has come that far, or is over."""
        limit = nanoseconds(time)
        while self._complete_before < limit and self._refill():
            pass
        self._report_gap()
        taken: list[Item] = []
        while self._pending and self._pending[0].time < limit:
            taken.append(self._pending.popleft())
        return taken

    def close(self) -> None:
        self._is_closed = True
        self._call.cancel()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class SampleStream(_Stream[Sample]):
    """The present value of each field, then each value written to it, in order of time."""

    def __init__(self, link: Link, paths: Sequence[str], allow_missed: bool) -> None:
        self._paths = paths
        super().__init__(link, "Subscribe", pb.Paths(paths=paths), allow_missed)

    def columns(self) -> Iterator[Column]:
        """The unread samples in bulk, which is far faster than one by one."""
        while self._pending:
            time, path, value = self._pending.popleft()
            yield Column(path, [time], [value])
        while (message := self._next_message()) is not None:
            yield from map(self._column, message.columns)

    def _column(self, column: pb.Column) -> Column:
        values: Sequence[Value]
        match column.type:
            case pb.TYPE_INT:
                values = unpack("q", column.packed)
            case pb.TYPE_FLOAT:
                values = unpack("d", column.packed)
            case pb.TYPE_BOOL:
                values = list(map(bool, column.packed))
            case _:
                values = list(map(decode, column.values))
        return Column(self._paths[column.index], unpack("Q", column.times), values)

    def _items(self, message: pb.Samples) -> list[Sample]:
        # This skips Sample's own constructor, which is Python code and twice as slow.
        sample = partial(tuple.__new__, Sample)
        samples: list[Any] = []
        for path, times, values in map(self._column, message.columns):
            samples += map(sample, zip(times, repeat(path), values))
        if len(message.columns) > 1:
            samples.sort(key=itemgetter(0))
        return samples


class TrafficStream(_Stream[BusMessage]):
    """The messages on all buses, each once it has ended."""

    def __init__(self, link: Link, allow_missed: bool) -> None:
        super().__init__(link, "SubscribeTraffic", pb.Empty(), allow_missed)

    def _items(self, message: pb.Traffic) -> list[BusMessage]:
        return [
            BusMessage(
                time=sent.start,
                bus=sent.bus,
                channel="B" if sent.on_b else "A",
                words=unpack("H", sent.words).tolist(),
                rt_to_rt=sent.rt_to_rt,
                has_error=sent.has_error,
                block_status=sent.block_status,
                gaps=(sent.first_gap, sent.second_gap),
            )
            for sent in message.messages
        ]
