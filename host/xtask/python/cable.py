"""Joins this network namespace to another by two TUN devices, and delays and loses whole packets.

Usage: cable.py FAR_PROCESS ROUND_TRIP_MS LOSS_PERCENT SEED
"""

import collections
import contextlib
import fcntl
import os
import random
import select
import struct
import subprocess
import sys
import time

TUNSETIFF, IFF_TUN, IFF_NO_PI = 0x400454CA, 0x0001, 0x1000


def device(name):
    descriptor = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(descriptor, TUNSETIFF, struct.pack("16sH22x", name, IFF_TUN | IFF_NO_PI))
    return descriptor


far_process, round_trip_ms, loss_percent, seed = map(int, sys.argv[1:])
random.seed(seed)
near, far = device(b"near"), device(b"far")
there = f"nsenter --net=/proc/{far_process}/ns/net"
for command in [
    f"ip link set far netns {far_process}",
    "ip address add 10.15.53.1/24 dev near",
    "ip link set near up",
    f"{there} ip address add 10.15.53.2/24 dev far",
    f"{there} ip link set far up",
]:
    subprocess.run(command.split(), check=True)
print("ready", flush=True)

under_way = collections.deque()
while True:
    wait = max(0, under_way[0][0] - time.monotonic()) if under_way else None
    for source in select.select([near, far], [], [], wait)[0]:
        packet = os.read(source, 1 << 16)
        if random.random() * 100 < loss_percent:
            print("lost", flush=True)
        else:
            due = time.monotonic() + round_trip_ms / 2000
            under_way.append((due, far if source == near else near, packet))
    while under_way and under_way[0][0] <= time.monotonic():
        with contextlib.suppress(OSError):  # The link is down.
            os.write(*under_way.popleft()[1:])
