"""Each command, against the real program. `sensor` and `far` run on a node."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import flatsat

MS = 1_000_000


def test_a_bench_starts_held_at_zero(bench):
    status = bench.status()
    assert (status.state, status.time, status.end, status.speed) == ("held", 0, 3_600_000 * MS, None)
    assert bench.read("tick.count") == 0


def test_a_look_has_values_nodes_and_the_new_log_lines(bench):
    bench.force("sensor.value", 2.5)
    bench.inject("state", target="wheel", state="off", at="1ms")
    bench.run_for("30ms")
    view = bench.look("amplifier.output")
    assert (view.status.time, view.values) == (30 * MS, {"amplifier.output": 25})
    assert (view.forced, list(view.nodes), view.lateness) == (["sensor.value"], ["IO1"], None)
    assert (1 * MS, "stimuli") in [(line.time, line.source) for line in view.log]
    last = view.log[-1]
    assert (last.source, last.level) == ("bc", "warning")
    assert bench.look(log_after=last.number).log == []


def test_the_shop_lists_fields_and_entries(bench):
    models = bench.models()
    assert models["sensor"].fields["sensor.value"] == flatsat.Field("sensor.value", float, "V", forced=False)
    assert models["tick"].kind == "signal.counter"
    assert models["tick"].routines["tick.reset"].argument is None


def test_each_type_is_written_and_read(bench):
    values = {"tick.count": -5, "amplifier.gain": 0.1, "bus.a_cut": True, "clock.epoch": "é"}
    values["bc.torque"] = [1, 0xABCD]
    for path, value in values.items():
        bench.write(path, value)
    assert bench.read_many(*values) == values
    assert bench.read("bus.a_cut") is True


def test_a_forced_field_ignores_its_model_until_released(bench):
    bench.force("sensor.value", 2)
    bench.run_for("1s")
    assert bench.read("amplifier.output") == 20.0
    assert bench.models()["sensor"].fields["sensor.value"].forced
    bench.release("sensor.value")
    bench.run_for("1s")
    assert 0 <= bench.read("sensor.value") < 1


def test_routines_reply_here_and_on_a_node(bench):
    bench.run_for("1s")
    assert (bench.call("tick.reset"), bench.call("far.reset")) == (100, 50)
    assert bench.read_many("tick.count", "far.count") == {"tick.count": 0, "far.count": 0}


def test_an_interrupt_service_runs_at_once(bench):
    bench.write("amplifier.output", 5)
    assert bench.call("amplifier.update") is None
    assert bench.read("amplifier.output") == 0


def test_an_event_reaches_the_timeline(bench):
    bench.emit("eclipse")
    assert bench.read("amplifier.gain") == 3


def test_a_stimulus_counts_from_now_and_is_undone(bench):
    bench.run_for("1s")
    name = bench.inject("value", field="amplifier.gain", factor=2, at=5 * MS, lasts=timedelta(seconds=1))
    assert name == "injected-1"
    assert bench.read("amplifier.gain") == 10
    bench.run_for("6ms")
    assert bench.read("amplifier.gain") == 20
    bench.run_for("1s")
    assert bench.read("amplifier.gain") == 10
    assert bench.inject("message", name="deaf", from_="sensor", loss=1) == "deaf"
    heard = bench.read("amplifier.input")
    bench.run_for("1s")
    assert bench.read("amplifier.input") == heard != bench.read("sensor.value")


def test_a_stimulus_that_matches_nothing_is_refused(bench):
    with pytest.raises(flatsat.Refused, match='the nearest is "wheel"'):
        bench.inject("state", target="weel", state="off")
    assert bench.inject("state", target="wheel", state="off") == "injected-1"
    assert bench.read("wheel.power") is False


def test_time_moves_exactly(bench):
    assert bench.run_for(1).time == 1
    assert bench.run_for(timedelta(milliseconds=15)).time == 15 * MS + 1
    assert bench.run_to("0.1s").time == bench.now == 100 * MS
    assert bench.read("tick.count") == 10
    with pytest.raises(flatsat.Refused, match="0.05 s is past"):
        bench.run_to("50ms")


@pytest.mark.bench("counter.toml")
def test_a_step_is_one_instant(bench):
    assert bench.step().time == 0
    assert bench.step(3).time == 3000
    assert bench.read("tick.count") == 4


def test_waiting_for_a_condition(bench):
    assert bench.run_until("tick.count == 5", within="1s").time == 40 * MS
    with pytest.raises(flatsat.TimedOut, match=r"`tick.count < 0` .* within 0.5 s; .* at 0.54 s"):
        bench.run_until("tick.count < 0", within="500ms")


def test_the_end_of_the_run(start_bench):
    assert start_bench(duration="1s").run_for("1s").time == 1000 * MS
    assert start_bench(duration="1s").run_to_end().state == "ended"
    with pytest.raises(flatsat.CutShort, match="ended at 1 s"):
        start_bench(duration="1s").run_for("2s")
    with pytest.raises(flatsat.CutShort, match="ended at 1 s"):
        start_bench(duration="1s").run_until("tick.count < 0", within="2s")


def test_resume_and_hold(bench):
    assert bench.set_speed(2).speed == 2
    with bench.subscribe("tick.count") as counts:
        assert bench.resume().state == "running"
        next(sample for sample in counts if sample.value == 3)
    held = bench.hold()
    assert held.state == "held" and bench.now == held.time >= 20 * MS
    assert bench.set_speed(None).speed is None


@pytest.mark.bench(speed=1)
def test_another_client_cuts_a_run_short(bench):
    with ThreadPoolExecutor() as pool, flatsat.connect(bench.address) as other:
        counts = other.subscribe("tick.count")
        waiting = pool.submit(bench.run_for, "1m")
        next(sample for sample in counts if sample.value == 2)
        other.hold()
        with pytest.raises(flatsat.CutShort, match="another command"):
            waiting.result()


def test_each_refusal_has_its_exception_and_changes_nothing(bench):
    with pytest.raises(flatsat.NotFound, match="tick.cuont"):
        bench.read("tick.cuont")
    with pytest.raises(flatsat.NotFound, match="nothing"):
        bench.subscribe("nothing")
    with pytest.raises(flatsat.LimitExceeded):
        bench.read_many(*["tick.count"] * 10_001)
    with pytest.raises(flatsat.Refused, match="tick.count"):
        bench.write("tick.count", "text")
    with pytest.raises(flatsat.InvalidArgument):
        bench.run_until("tick.count >")
    with pytest.raises(flatsat.InvalidArgument):
        bench.set_speed(-1)
    with pytest.raises(flatsat.InvalidArgument):
        bench.store("../outside")
    assert (bench.now, bench.read("tick.count")) == (0, 0)


@pytest.mark.parametrize("nodes", ["local", "spawn"])
def test_a_restored_bench_repeats_itself(start_bench, nodes):
    def next_second():
        with bench.subscribe("sensor.value", "far.count") as samples, bench.subscribe_traffic() as traffic:
            end = bench.run_for("1s").time
            return samples.before(end), traffic.before(end)

    bench = start_bench(nodes=nodes)
    bench.run_for("1005ms")
    bench.store("middle")
    samples, traffic = next_second()
    assert (len(samples), len(traffic)) == (62, 100)
    assert bench.restore("middle").time == 1005 * MS
    assert next_second() == (samples, traffic)
    with pytest.raises(flatsat.Refused, match="middle"):
        bench.store("middle")
