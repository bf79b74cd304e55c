"""Starting, ending and reaching a bench."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import flatsat

BENCH = Path(__file__).with_name("bench.toml")


def is_gone(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    return False


def test_options_reach_the_run_and_its_files_are_complete(tmp_path):
    changes = {"models.tick.period": "1ms", "models.amplifier.gain": 2.5, "record.fields": ["tick.count"]}
    with flatsat.start(BENCH, out=tmp_path, seed=9, duration=10**9 + 1, set=changes) as bench:
        assert (bench.status().end, bench.read("amplifier.gain")) == (10**9 + 1, 2.5)
        bench.run_for("1s")
    assert is_gone(bench.pid)
    assert (bench.summary["sim_s"], bench.summary["values"]["tick.count"]) == (1, 1000)
    assert re.search(r'"seed": *9\b', (tmp_path / "summary.json").read_text())
    assert (tmp_path / "values.csv").read_text().endswith("1000\n")
    with pytest.raises(flatsat.Disconnected):
        bench.read("tick.count")


def test_an_exception_ends_a_running_bench(tmp_path):
    with pytest.raises(KeyError), flatsat.start(BENCH, out=tmp_path, speed=1) as bench:
        bench.resume()
        raise KeyError
    assert is_gone(bench.pid) and (tmp_path / "summary.json").exists()


def test_a_killed_python_takes_its_bench_along(tmp_path):
    script = "import flatsat, os, sys\nwith flatsat.start(sys.argv[1], out='out'): os.kill(os.getpid(), 9)"
    killed = subprocess.run([sys.executable, "-c", script, BENCH.absolute()], cwd=tmp_path, check=False)
    assert killed.returncode == -signal.SIGKILL
    deadline, summary = time.monotonic() + 60, tmp_path / "out/summary.json"
    while not (summary.exists() and "interrupted" in summary.read_text()):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_refused_bench_gives_the_programs_message(start_bench):
    with pytest.raises(flatsat.StartFailed, match=r"(?s)status 2.*peroid"):
        start_bench(set={"models.tick.peroid": "1ms"})
    with pytest.raises(flatsat.StartFailed, match="FLATSAT_BINARY"):
        start_bench(binary="./missing")
    with pytest.raises(TypeError, match="'sed'.*seed"):
        start_bench(sed=1)


def test_a_bench_that_is_never_ready_is_given_up(start_bench):
    with pytest.raises(flatsat.StartFailed, match="not ready within"):
        start_bench(arguments=["--listen=127.0.0.1:0"], timeout=0.2)


def test_a_bench_that_dies_says_how(bench):
    stream = bench.subscribe("tick.count")
    os.kill(bench.pid, signal.SIGKILL)
    with pytest.raises(flatsat.Disconnected, match="killed by signal 9"):
        bench.run_for("1s")
    with pytest.raises(flatsat.Disconnected, match="killed by signal 9"):
        list(stream)


def test_a_death_that_no_call_met_is_raised_at_the_end(tmp_path):
    with pytest.raises(flatsat.RunFailed, match="signal 9"), flatsat.start(BENCH, out=tmp_path) as bench:
        os.kill(bench.pid, signal.SIGKILL)


def test_a_lost_node_fails_the_run_by_name(bench):
    children = "".join(file.read_text() for file in Path(f"/proc/{bench.pid}/task").glob("*/children"))
    os.kill(int(children), signal.SIGKILL)
    with pytest.raises(flatsat.RunFailed, match="IO1"):
        bench.run_for("1m")


def test_tls_needs_the_certificate_and_the_token(start_bench, run_flatsat, tmp_path):
    for folder in ("ours", "other"):
        run_flatsat("link", "keys", tmp_path / folder)
    keys = tmp_path / "ours/node.keys"
    bench = start_bench(keys=tmp_path / "ours/server.keys")
    bench.write("tick.count", 7)
    with flatsat.connect(bench.address, keys=keys) as client:
        assert next(client.subscribe("tick.count")).value == client.read("tick.count") == 7

    for wrong in (None, tmp_path / "other/node.keys"):
        with pytest.raises(flatsat.Disconnected):
            flatsat.connect(bench.address, keys=wrong)
    keys.write_text(keys.read_text().replace('token = "', 'token = "0'))
    with pytest.raises(flatsat.Unauthenticated):
        flatsat.connect(bench.address, keys=keys)


def test_bad_addresses_and_keys_are_refused_before_connecting(bench, tmp_path):
    with pytest.raises(flatsat.InvalidArgument, match="HOST:PORT"):
        flatsat.connect("127.0.0.1")
    with pytest.raises(flatsat.InvalidArgument, match="not a loopback address"):
        flatsat.connect(bench.address.replace("127.0.0.1", "0.0.0.0"))
    for text, cause in [("format = 2", "not 2"), ("format = 1", "certificate"), ("?", "line 1")]:
        (tmp_path / "bad.keys").write_text(text)
        with pytest.raises(flatsat.InvalidArgument, match=f"bad.keys: .*{cause}"):
            flatsat.connect(bench.address, keys=tmp_path / "bad.keys")


def test_a_proxy_in_the_environment_is_not_used(start_bench, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        monkeypatch.setenv("grpc_proxy", f"http://127.0.0.1:{proxy.getsockname()[1]}")
        for name in ("no_proxy", "no_grpc_proxy"):
            monkeypatch.delenv(name, raising=False)
        with flatsat.connect(start_bench().address) as client:
            assert client.now == 0
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()


@pytest.mark.bench("endless.toml")
def test_a_failure_in_mid_run_is_raised_by_the_waiting_call(bench):
    with pytest.raises(flatsat.RunFailed, match="timeline"):
        bench.run_for("2s")
