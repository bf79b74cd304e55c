"""Subscriptions."""

import pytest

import flatsat

MS = 1_000_000


def test_samples_of_several_fields_come_in_order_of_time(bench):
    with bench.subscribe("tick.count", "far.count") as stream:
        bench.run_for("30ms")
        samples = stream.before("30ms")
        assert [sample.time for sample in samples] == sorted(sample.time for sample in samples)
        ticks = [(time, value) for time, path, value in samples if path == "tick.count"]
        assert ticks == [(0, 0), (0, 1), (10 * MS, 2), (20 * MS, 3)]
        assert [sample.value for sample in samples if sample.path == "far.count"] == [0, 1, 2]
        bench.run_for("10ms")
        assert stream.before("40ms") == [(30 * MS, "tick.count", 4)]
        bench.run_for("1ms")
        bench.run_for("1ms")
        assert len(stream.before(bench.now)) == 2
        assert stream.before(bench.now) == []


def test_a_quiet_field_does_not_keep_its_reader_waiting(bench):
    with bench.subscribe("amplifier.gain") as stream:
        bench.run_for("1s")
        assert stream.before("1s") == [(0, "amplifier.gain", 10.0)]


@pytest.mark.parametrize(
    ("path", "value"),
    [("bus.a_cut", True), ("amplifier.gain", 0.5), ("clock.epoch", "x"), ("bc.torque", [1, 2])],
)
def test_each_type_streams(bench, path, value):
    with bench.subscribe(path) as stream:
        assert next(stream).value == bench.read(path)
        bench.write(path, value)
        sample = next(stream)
        assert (sample.value, type(sample.value)) == (value, type(value))
    assert list(stream) == []


def test_columns_hold_every_sample_until_the_run_is_over(bench):
    stream = bench.subscribe("tick.count")
    bench.run_for("1s")
    bench.end()
    assert [value for column in stream.columns() for value in column.values] == list(range(101))


def test_traffic_carries_the_words_and_the_errors(bench):
    with bench.subscribe_traffic() as traffic:
        bench.run_for("10ms")
        bench.write("bus.a_cut", True)
        bench.run_for("10ms")
        good, lost = traffic.before("20ms")
    assert (good.time, good.bus, good.channel, good.has_error) == (0, "bus", "A", False)
    assert good.words == [0x2822, 100, 65535, 0x2800] and good.gaps[0] > 0
    assert (lost.time, lost.words, lost.has_error, lost.gaps) == (10 * MS, good.words[:3], True, (0, 0))


@pytest.mark.bench("counter.toml")
@pytest.mark.parametrize("allow_missed", [False, True])
def test_a_slow_reader_is_told_where_and_how_much_it_missed(bench, allow_missed):
    stream = bench.subscribe("tick.count", allow_missed=allow_missed)
    bench.run_for("5s")
    bench.end()
    received, raised = 0, 0
    while True:
        try:
            for column in stream.columns():
                assert column.values[0] == received + stream.missed
                received += len(column.values)
            break
        except flatsat.Missed as gap:
            raised += gap.count
    assert stream.missed > 0 and received + stream.missed == 5_000_001
    assert raised == (0 if allow_missed else stream.missed)
