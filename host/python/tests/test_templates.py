"""The model in each language, built and tested in a folder outside the checkout."""

import subprocess

import pytest
from pytest import approx


def check_wheel(bench):
    # 50 mN m on 0.01 kg m2, from the first command at 5 ms.
    bench.run_to("2001ms")
    assert bench.read("wheel.speed") == approx(10)
    bench.run_until("obc.speed.tenths >= 200", within="3s")


def check_gyro(bench):
    assert bench.run_until("gyro.ready", within="1s").time == 500_000_000
    bench.write("gyro.rate.2", 0.5)
    bench.run_for("1s")
    assert bench.read("obc.rates.z") == approx(5000, abs=10)


def check_panel(bench):
    bench.run_until("panel.heating", within="1h")
    assert bench.read("panel.temperature") == approx(278, abs=0.1)
    bench.run_until("panel.temperature > 283", within="30m")


def check_battery(bench):
    # 12 A for 25 minutes is half of 10 A h.
    bench.run_to("1500001ms")
    assert bench.read_many("battery.charge", "battery.condition") == {
        "battery.charge": approx(0.5),
        "battery.condition": "good",
    }
    assert bench.call("battery.endurance", 2) == approx(2.5)


@pytest.mark.parametrize(
    ("template", "build", "model", "check"),
    [
        ("model-c", "make", "wheel", check_wheel),
        ("model-cpp", "make", "gyro", check_gyro),
        ("model-fortran", "make", "panel", check_panel),
        ("model-rust", "cargo build", "battery", check_battery),
    ],
)
def test_a_template_works_alike_on_a_node_and_after_a_restore(
    template, build, model, check, start_bench, run_flatsat, tmp_path, monkeypatch
):
    folder = tmp_path / model
    run_flatsat("new", folder, "--from", template)
    monkeypatch.delenv("CARGO_TARGET_DIR", raising=False)
    subprocess.run(build.split(), cwd=folder, check=True, timeout=600)

    def next_seconds(bench):
        fields = bench.models()[model].fields
        with bench.subscribe(*fields) as samples, bench.subscribe_traffic() as traffic:
            end = bench.run_for("3s").time
            return samples.before(end), traffic.before(end)

    unbroken = start_bench(folder / "bench.toml")
    check(unbroken)
    expected = next_seconds(unbroken)
    assert len({sample.time for sample in expected[0]}) >= 3

    remote = start_bench(folder / "bench.toml", set={f"models.{model}.at": "IO1"})
    check(remote)
    remote.store("middle")
    remote.run_for("1s")
    remote.restore("middle")
    assert next_seconds(remote) == expected
