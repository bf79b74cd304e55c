"""A bench as a child process."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from . import control_pb2 as pb
from ._bench import Bench
from ._errors import Disconnected, Error, RunFailed, StartFailed
from ._link import FilePath, Link
from ._time import Duration, nanoseconds

_ANNOUNCEMENT = re.compile(r"control on (\S+)\n")
_LINES_IN_ERRORS = 20
_SECONDS_TO_ANSWER = 5
_SECONDS_TO_END = 10


class Options(TypedDict, total=False):
    """How to start a bench. Most are the options of `flatsat run`."""

    duration: Duration
    seed: int
    speed: float
    set: Mapping[str, object]
    """Dotted keys of the bench file, and their values."""
    out: FilePath
    nodes: Literal["spawn", "local"]
    keys: FilePath
    """server.keys from `flatsat link keys`."""
    arguments: Sequence[str]
    """Any further options, such as `--arm`."""
    binary: FilePath
    """The program; otherwise $FLATSAT_BINARY, or `flatsat` on PATH."""
    timeout: float
    """The wall-clock seconds that starting may take."""


class _Process:
    """Its output goes to files, so that it never waits for a reader. It ends when its input closes."""

    def __init__(self, command: list[str], scratch: Path) -> None:
        self._output, self._log = scratch / "output", scratch / "log"
        with self._output.open("wb") as output, self._log.open("wb") as log:
            self.child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=log)

    def log(self) -> str:
        return self._log.read_text("utf-8", "replace")

    def summary(self) -> dict[str, Any] | None:
        output = self._output.read_bytes()
        return json.loads(output) if output.endswith(b"\n") else None

    def await_address(self, timeout: float) -> str:
        deadline = time.monotonic() + timeout
        while not (announced := _ANNOUNCEMENT.search(self.log())):
            if self.child.poll() is not None:
                raise StartFailed(self.last_words())
            if time.monotonic() > deadline:
                raise StartFailed(f"flatsat was not ready within {timeout} s\n{self.log()}".strip())
            time.sleep(0.005)
        return announced[1]

    def has_exited(self, within: float) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self.child.wait(within)
        return self.child.returncode is not None

    def last_words(self) -> str:
        status = self.child.returncode
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        lines = _ANNOUNCEMENT.sub("", self.log()).splitlines()[-_LINES_IN_ERRORS:]
        return "\n".join([f"flatsat {how}", *lines])

    def stop(self) -> None:
        """SIGTERM ends a run with complete files. A model that never returns leaves only SIGKILL."""
        try:
            self.child.terminate()
            self.has_exited(_SECONDS_TO_ANSWER)
        finally:
            self.child.kill()
            self.child.communicate()


class StartedBench(Bench):
    """A bench whose process `start` owns."""

    def __init__(self, link: Link, process: _Process) -> None:
        super().__init__(link)
        self.pid = process.child.pid
        self.summary: dict[str, Any] | None = None
        """What `flatsat run --json` prints, once the `with` block is over."""
        self._process = process
        self._has_raised_failure = False
        link.explain = self._explain

    def _explain(self, error: Error) -> Error:
        if isinstance(error, Disconnected) and self._process.has_exited(_SECONDS_TO_ANSWER):
            self._has_raised_failure = True
            kind = RunFailed if self._process.child.returncode == 1 else Disconnected
            return kind(self._process.last_words())
        self._has_raised_failure |= isinstance(error, RunFailed)
        return error


@contextmanager
def start(bench: FilePath, **options: Unpack[Options]) -> Iterator[StartedBench]:
    """Runs a bench file, held at time zero, for the length of a `with` block.

    Leaving the block ends the process, and raises `RunFailed` for a failure that no call has raised.
    """
    command = _command(bench, options)
    with ExitStack() as cleanup:
        process = _Process(command, Path(cleanup.enter_context(tempfile.TemporaryDirectory())))
        cleanup.callback(process.stop)
        link = Link(process.await_address(options.get("timeout", 60)), options.get("keys"))
        started = cleanup.enter_context(StartedBench(link, process))
        try:
            yield started
        finally:
            with suppress(Error):
                link.explain = lambda error: error
                link.call("End", pb.Empty(), _SECONDS_TO_ANSWER)
            link.close()
            process.has_exited(_SECONDS_TO_END)
            process.stop()
            started.summary = process.summary()
        if process.child.returncode != 0 and not started._has_raised_failure:
            raise RunFailed(process.last_words())


def _command(bench: FilePath, options: Options) -> list[str]:
    if unknown := sorted(options.keys() - Options.__optional_keys__):
        raise TypeError(f"no option {unknown[0]!r}; there are {', '.join(Options.__annotations__)}")
    name = options.get("binary") or os.environ.get("FLATSAT_BINARY") or "flatsat"
    binary = shutil.which(name)
    if binary is None:
        raise StartFailed(f"cannot find the program {name}: put flatsat on PATH, or set FLATSAT_BINARY")
    command = [binary, "run", "--control=127.0.0.1:0", "--hold", "--end-with-stdin", "--json"]
    command += [f"--{key}={options.get(key)}" for key in ("seed", "speed", "out", "keys") if key in options]
    if "duration" in options:
        seconds, rest = divmod(nanoseconds(options["duration"]), 10**9)
        command.append(f"--for={seconds}.{rest:09}s")
    for key, value in options.get("set", {}).items():
        # JSON's text, numbers, booleans and lists are also TOML's.
        command.append(f"--set={key}={json.dumps(value, ensure_ascii=False, default=os.path.abspath)}")
    arguments = options.get("arguments", ())
    if not any(argument.startswith("--listen") for argument in arguments):
        command.append(f"--{options.get('nodes', 'spawn')}")
    return [*command, *arguments, "--", os.fspath(bench)]
