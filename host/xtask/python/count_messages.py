"""Reads every 1553 message of a Chapter 10 file with pychapter10, and prints the count and the rate."""

import json
import sys
import time

from chapter10 import C10

MIL_STD_1553 = 0x19

start = time.perf_counter()
messages = sum(1 for packet in C10(sys.argv[1]) if packet.data_type == MIL_STD_1553 for _ in packet)
print(json.dumps({"messages": messages, "messages_per_s": messages / (time.perf_counter() - start)}))
