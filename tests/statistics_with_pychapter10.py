"""Print the load, errors and timing that follow from the messages pychapter10 finds in a recording."""

import json
import statistics
import struct
import sys
from collections import defaultdict
from itertools import pairwise

from chapter10 import C10

TYPE_1553 = 0x19
FLAGS = dict(message="me", format="fe", timeout="timeout", word_count="le", sync="se", invalid_word="we")


def is_faulty(message):
    return any(getattr(message, flag) for flag in FLAGS.values())


def gaps_us(message):
    return (message.gap_time & 0xFF) / 10, (message.gap_time >> 8) / 10


def duration_us(message):
    return 10 * len(message.data) + sum(max(gap - 2, 0) for gap in gaps_us(message))


def spread(values):
    return {"min": min(values), "mean": statistics.fmean(values), "max": max(values)} if values else None


def timing(channel, commands, messages):
    intervals = [(later.ipts - earlier.ipts) / 10 for earlier, later in pairwise(messages)]
    gaps = [gaps_us(message) for message in messages if not is_faulty(message)]
    return {
        "channel": channel,
        "commands": " ".join(f"{word:04X}" for word in commands),
        "messages": len(messages),
        "errors": sum(map(is_faulty, messages)),
        "rate_hz": len(intervals) * 1e6 / sum(intervals) if intervals else None,
        "interval_us": spread(intervals),
        "jitter_us": statistics.pstdev(intervals) if len(intervals) > 1 else None,
        "response_us": spread([first for first, _ in gaps if first]),
        "receiver_response_us": spread([second for _, second in gaps if second]),
    }


def main(path):
    by_channel, by_command = defaultdict(list), defaultdict(list)
    for packet in C10(path):
        for message in packet if packet.data_type == TYPE_1553 else ():
            commands = struct.unpack_from("<HH" if message.rt2rt else "<H", message.data)
            by_channel[packet.channel_id].append(message)
            by_command[packet.channel_id, commands].append(message)
    everything = [message for messages in by_channel.values() for message in messages]
    start = min(message.ipts for message in everything)
    span_us = max((message.ipts - start) / 10 + duration_us(message) for message in everything)
    channels = [
        {
            "channel": channel,
            "load": sum(map(duration_us, messages)) / span_us,
            "load_b": sum(duration_us(message) for message in messages if message.bus) / span_us,
            "errors_by_kind": {
                name: sum(getattr(message, flag) for message in messages) for name, flag in FLAGS.items()
            },
        }
        for channel, messages in sorted(by_channel.items())
    ]
    by_message = [timing(*key, by_command[key]) for key in sorted(by_command)]
    json.dump({"messages": len(everything), "channels": channels, "by_message": by_message}, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
