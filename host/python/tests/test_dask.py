"""`flatsat verify --dask`, on a real cluster on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

from flatsat._dask import unpack

VERIFY = ["verify", "campaign.toml", "--json", "--seed=5", "--set=campaign.max_runs=300"]
WHEEL_CAMPAIGN = """
[campaign]
bench = "rig/bench.toml"

[[properties]]
name = "spins"
pattern = "existence"
p = "wheel.speed > 1"
"""


@contextmanager
def cluster(program, workers=2):
    with (
        LocalCluster(
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            n_workers=workers,
            threads_per_worker=1,
            env={"FLATSAT_BINARY": str(program)},
        ) as local,
        Client(local) as client,
    ):
        yield client


@pytest.fixture
def verify(binary, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FLATSAT_PYTHON", sys.executable)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return lambda *arguments: subprocess.Popen([binary, *VERIFY, *arguments], **pipes)


@pytest.fixture
def walk(verify, run_flatsat):
    run_flatsat("new", ".", "--from=walk")


def result(process):
    output, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors
    found = json.loads(output)
    return found["runs"], found["properties"]


def refusal(process, status=1):
    errors = process.communicate(timeout=120)[1]
    assert process.returncode == status, errors
    return errors


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def test_a_killed_worker_changes_nothing(verify, walk, binary, tmp_path):
    # The second task to start stays under way for as long as its worker lives.
    victim = tmp_path / "victim"
    program = script(
        tmp_path / "program",
        f'if [ "$1" = worker ] && ! mkdir "{tmp_path}/first" && mkdir "{tmp_path}/second"; then\n'
        f'  echo $PPID > "{victim}"; exec cat\nfi > /dev/null 2>&1\nexec "{binary}" "$@"',
    )
    with cluster(program) as client:
        workers = client.run(os.getpid).values()
        process = verify("--dask", client.scheduler.address, "--out=far")
        deadline = time.monotonic() + 120
        while not (victim.exists() and victim.read_text()):
            assert process.poll() is None and time.monotonic() < deadline, process.stderr.read()
            time.sleep(0.01)
        assert int(victim.read_text()) in workers
        os.kill(int(victim.read_text()), signal.SIGKILL)
        far = result(process)
    assert far == result(verify("--jobs=1", "--out=near"))
    assert far[0] == 300


def test_a_library_beside_the_benchs_folder_is_sent(verify, run_flatsat, binary):
    run_flatsat("new", "rig", "--from=model-c")
    subprocess.run(["make", "-C", "rig"], check=True)
    shutil.move("rig/wheel.so", "wheel.so")
    Path("campaign.toml").write_text(WHEEL_CAMPAIGN)
    options = ["--set=campaign.max_runs=20", "--set=models.wheel.library=../wheel.so"]
    with cluster(binary, workers=1) as client:
        options_far = [*options, "--dask", client.scheduler.address]
        far = result(verify(*options_far, "--out=far"))
        absolute = f"--set=models.wheel.library={Path('wheel.so').absolute()}"
        assert "relative to the bench file" in refusal(verify(*options_far, absolute), 2)
    assert far == result(verify(*options, "--out=near"))
    assert far[1][0]["estimate"] == 1


def test_workers_need_the_same_program(verify, walk, tmp_path):
    with cluster(tmp_path / "program", workers=1) as client:
        assert "cannot find the program" in refusal(verify("--dask", client.scheduler.address))
        script(tmp_path / "program", "echo flatsat 0.0.1")
        assert "has 'flatsat 0.0.1'" in refusal(verify("--dask", client.scheduler.address))


def test_a_scheduler_that_is_not_there(verify, walk):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        assert f"cannot reach a Dask scheduler at {address}" in refusal(verify("--dask", address))


def test_python_or_the_package_is_missing(verify, walk, tmp_path, monkeypatch):
    bare = script(tmp_path / "bare", f'exec "{sys.executable}" -I -S "$@"')
    for python, cause in [(bare, "No module named 'flatsat'"), (tmp_path / "none", "cannot start")]:
        monkeypatch.setenv("FLATSAT_PYTHON", str(python))
        errors = refusal(verify("--dask", "never-used"))
        assert cause in errors and "flatsat[dask]" in errors


@pytest.mark.parametrize("name", ["../escaped", "a/../../escaped", "{tmp_path}/escaped", ""])
def test_a_file_cannot_leave_its_folder(name, tmp_path):
    (tmp_path / "bench").mkdir()
    with pytest.raises(ValueError, match="leads out"):
        unpack({name.format(tmp_path=tmp_path): b"x"}, tmp_path / "bench")
    assert [path.name for path in tmp_path.rglob("*")] == ["bench"]
