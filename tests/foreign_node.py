"""A simNetwork node on grpcio. Usage: foreign_node.py PROTO_DIR ADDRESS BEHAVIOUR"""

import queue
import sys
import threading
import time

import grpc

proto_dir, address, behaviour = sys.argv[1:]
sys.path.append(proto_dir)
pb = grpc.protos("simnetwork.proto")
outgoing = queue.Queue()


def send(**kind):
    outgoing.put(pb.Frame(**kind).SerializeToString())


def beat():
    while True:
        time.sleep(0.1)
        send(heartbeat={})


def describe():
    callee = "tick.missing" if behaviour == "needs-missing" else "tick.reset"
    entries = [
        pb.Entry(name="step", role="SCHEDULED", period=100_000_000),
        pb.Entry(name=callee, role="CALLS", result={"integer": 0}),
    ]
    fields = [pb.Field(name="total", initial={"integer": 0})]
    return pb.Model(name="foreign", kind="python.counter", fields=fields, entries=entries)


def step():
    match behaviour:
        case "garbage":
            outgoing.put(b"\xff" * 9)
        case "out-of-turn":
            send(describe={})
        case "undeclared":
            send(act={"stop": {}})
        case "escapes":
            send(act={"save": "../escaped", "value": {"bytes": b"x"}})
        case "fails":
            send(fail="the wheel is stuck")
        case "chatters":
            send(**{"return": {}})
            send(**{"return": {}})
        case "good":
            send(call={"routine": 1})


send(hello={"protocol": 99 if behaviour == "future" else 1, "name": "PY"})
threading.Thread(target=beat, daemon=True).start()
channel = grpc.insecure_channel(address, options=[("grpc.enable_http_proxy", 0)])
join = channel.stream_stream("/flatsat.simnetwork.SimNetwork/Join", response_deserializer=pb.Frame.FromString)
total = 0
for frame in join(iter(outgoing.get, None)):
    match frame.WhichOneof("kind"):
        case "welcome":
            settings = {"models.foreign.kind": '"python.counter"'}
            send(
                announce={"name": "PY", "fields": 2 if behaviour == "miscounts" else 1, "settings": settings}
            )
        case "describe":
            send(descriptions={"models": [describe()]})
        case "invoke" if frame.invoke.HasField("entry"):
            step()
        case "invoke":
            send(**{"return": {}})
        case "return":
            total += getattr(frame, "return").result.integer
            send(**{"return": {"updates": [{"field": 0, "value": {"integer": total}}]}})
        case "goodbye":
            break
