"""What `flatsat verify --dask` starts: it passes orders to a cluster's workers, and their answers back.

Standard input is a socket that carries lines of JSON both ways, here as in the workers' `flatsat`.
This runs as `__main__`, so its functions travel by value, and the cluster needs the program but not
this package. They must therefore use nothing else of it.
"""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
import uuid
from collections.abc import Mapping
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any, NoReturn

from distributed import Client, Future

_SECONDS_TO_CONNECT = 10
_SECONDS_WITHOUT_WORKERS = 60
_MAX_FILE_BYTES = 1 << 30
# A worker that is being shut down may lose its child process first.
_RETRIES = 2


def find_program(version: str) -> str:
    """Runs on a worker."""
    name = os.environ.get("FLATSAT_BINARY") or "flatsat"
    host = socket.gethostname()
    program = shutil.which(name)
    if program is None:
        raise RuntimeError(
            f"a worker on {host} cannot find the program {name}: put flatsat on its PATH, "
            "or set FLATSAT_BINARY there"
        )
    found = subprocess.run([program, "--version"], capture_output=True, text=True, timeout=60).stdout.strip()
    if found != f"flatsat {version}":
        raise RuntimeError(f"a worker on {host} has {found!r} as {program}, and this is flatsat {version}")
    return os.path.abspath(program)


def unpack(files: Mapping[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        path = Path(name)
        if path.is_absolute() or ".." in path.parts or not path.parts:
            raise ValueError(f"the file name {name!r} leads out of the bench's folder")
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)


def carry_out(campaign: tuple[str, str, Mapping[str, bytes]], order: str) -> str:
    """Runs on a worker, which may have joined after the others were checked."""
    version, job, files = campaign
    command = [find_program(version), "worker"]
    ours, theirs = socket.socketpair()
    with ours, theirs, tempfile.TemporaryDirectory(prefix="flatsat-") as folder:
        unpack(files, Path(folder))
        # It ends with its process group when the socket closes, even if this worker is killed.
        process = subprocess.Popen(command, stdin=theirs.fileno(), cwd=folder, process_group=0)
        with process, ours, ours.makefile("rb") as answers:
            theirs.close()
            ours.sendall(f"{job}\n{order}\n".encode())
            answer = answers.readline()
    if not answer.endswith(b"\n"):
        raise RuntimeError(f"flatsat ended with status {process.returncode} on {socket.gethostname()}")
    return answer.decode()


class _Bridge:
    def __init__(self, parent: socket.socket) -> None:
        self._parent, self._sending = parent, threading.Lock()
        self._pending: dict[int, Future[str]] = {}

    def _send(self, reply: object) -> None:
        with self._sending:
            self._parent.sendall(json.dumps(reply).encode() + b"\n")

    def _answer(self, number: int, text: str) -> None:
        self._send({"answer": {"id": number, "text": text}})

    def fail(self, cause: object) -> NoReturn:
        try:
            self._send({"failure": str(cause) or repr(cause)})
        finally:
            os._exit(1)

    def serve(self) -> None:
        requests = map(json.loads, self._parent.makefile("rb"))
        greeting = next(requests)
        version, address = greeting["version"], greeting["address"]
        if (own := metadata.version("flatsat")) != version:
            self.fail(f"the Python package flatsat has version {own}, and the program {version}")
        paths = {name: Path(path) for name, path in greeting["files"].items()}
        if sum(path.stat().st_size for path in paths.values()) > _MAX_FILE_BYTES:
            self.fail(f"the bench's files are over the limit of {_MAX_FILE_BYTES >> 20} MiB for a cluster")
        try:
            client: Any = Client(address, timeout=_SECONDS_TO_CONNECT)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            self.fail(f"cannot reach a Dask scheduler at {address}: {error}")
        threading.Thread(target=self._watch, args=[client], daemon=True).start()
        client.wait_for_workers(1)
        client.run(find_program, version)
        # A path that starts with `..` needs the bench's folder, even if no file lies in it.
        files = {f"{json.loads(greeting['job'])['source']['folder']}/.keep": b""}
        files |= {name: path.read_bytes() for name, path in paths.items()}
        # A task, unlike scattered data, is made again when the workers that hold it die.
        name = f"flatsat-{uuid.uuid4().hex}"
        campaign = client.submit(partial(tuple, (version, greeting["job"], files)), key=f"{name}-files")
        self._answer(0, str(max(1, sum(client.nthreads().values()))))
        for request in requests:
            number = request["id"]
            self._pending[number] = future = client.submit(
                carry_out, campaign, request["order"], key=(name, number), retries=_RETRIES
            )
            future.add_done_callback(partial(self._pass_on, number))

    def _pass_on(self, number: int, _: object) -> None:
        try:
            self._answer(number, self._pending.pop(number).result())
        except BaseException as error:
            self.fail(f"the cluster could not carry out its runs: {error}")

    def _watch(self, client: Any) -> None:
        """Dask itself would wait for ever for a worker."""
        seen = time.monotonic()
        try:
            while time.monotonic() - seen < _SECONDS_WITHOUT_WORKERS:
                if client.nthreads():
                    seen = time.monotonic()
                time.sleep(1)
        except Exception as error:
            self.fail(f"the Dask scheduler was lost: {error}")
        self.fail(f"the cluster has had no worker for {_SECONDS_WITHOUT_WORKERS} s")


if __name__ == "__main__":
    bridge = _Bridge(socket.socket(fileno=0))
    try:
        bridge.serve()
    except Exception as error:
        bridge.fail(error)
    # The parent is gone. The scheduler drops the tasks of a client that has left.
    os._exit(0)
