"""Requires that pychapter10 finds one message in each frame, with the right counter and date.

Usage: check_times.py FILE.c10 EPOCH FRAME_MS COUNT
"""

import sys
from datetime import datetime, timedelta

from chapter10 import C10

MIL_STD_1553, TICKS_PER_MS = 0x19, 10_000

file, epoch, frame_ms, count = sys.argv[1], datetime.fromisoformat(sys.argv[2]), *map(int, sys.argv[3:])
seen = 0
for packet in C10(file):
    for message in packet if packet.data_type == MIL_STD_1553 else ():
        due = seen * frame_ms
        assert message.ipts == due * TICKS_PER_MS, (seen, message.ipts)
        assert message.get_time() == epoch + timedelta(milliseconds=due), (seen, message.get_time())
        seen += 1
assert seen == count, seen
