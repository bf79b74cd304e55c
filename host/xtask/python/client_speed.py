"""Times the Python client, and checks every value that it gets. Usage: client_speed.py FLATSAT"""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import grpc

import flatsat
from flatsat import control_pb2 as pb

READS = 5000
# A stretch is read before the next is run, so none is dropped, and the run's own time counts too.
STRETCH, STRETCHES = 50_000, 60
PERIOD = 1000
BENCH = f'[models.tick]\nkind = "signal.counter"\nperiod = "{PERIOD}ns"\n'


def reads(bench):
    """The bare call sends bytes made ahead to the same server, and does not decode the answer."""
    bench.write("tick.count", 7)
    request = pb.Paths(paths=["tick.count"]).SerializeToString()
    ours, theirs = [], []
    with grpc.insecure_channel(bench.address, [("grpc.enable_http_proxy", 0)]) as channel:
        bare = channel.unary_unary("/flatsat.control.v1.Control/Read")
        for _ in range(READS):
            start = time.perf_counter()
            value = bench.read("tick.count")
            middle = time.perf_counter()
            answer = bare(request)
            theirs.append(time.perf_counter() - middle)
            ours.append(middle - start)
            assert value == pb.Values.FromString(answer).values[0].int == 7
    return {"read_us": statistics.median(ours) * 1e6, "bare_us": statistics.median(theirs) * 1e6}


def total_in_columns(stream, last):
    total = 0
    for column in stream.columns():
        total += sum(column.values)
        if column.values[-1] == last:
            return total


def total_singly(stream, last):
    total = 0
    for sample in stream:
        total += sample.value
        if sample.value == last:
            return total


def samples_per_second(bench, add_up):
    bench.write("tick.count", 0)
    with bench.subscribe("tick.count") as stream:
        start, total = time.perf_counter(), 0
        for stretch in range(1, STRETCHES + 1):
            bench.run_for(STRETCH * PERIOD)
            total += add_up(stream, stretch * STRETCH)
        elapsed = time.perf_counter() - start
    count = STRETCH * STRETCHES
    assert total == count * (count + 1) // 2
    return count / elapsed


with tempfile.TemporaryDirectory() as folder:
    file = Path(folder, "bench.toml")
    file.write_text(BENCH)
    with flatsat.start(file, binary=sys.argv[1], arguments=["--no-record"]) as bench:
        speeds = reads(bench)
        speeds["in_columns_per_s"] = samples_per_second(bench, total_in_columns)
        speeds["singly_per_s"] = samples_per_second(bench, total_singly)
print(json.dumps(speeds))
