"""Print the 1553 messages that pychapter10 finds in a recording, as a JSON list in time order."""

import json
import struct
import sys

from chapter10 import C10

TYPE_1553 = 0x19
BLOCK_STATUS_BITS = {
    "bus": 13,
    "me": 12,
    "rt2rt": 11,
    "fe": 10,
    "timeout": 9,
    "le": 5,
    "se": 4,
    "we": 3,
}


def describe(packet, message):
    flags = (getattr(message, name) << bit for name, bit in BLOCK_STATUS_BITS.items())
    return {
        "stamp": message.ipts,
        "date": message.get_time().isoformat(timespec="microseconds"),
        "channel": packet.channel_id,
        "block_status": sum(flags),
        "gap_word": message.gap_time,
        "words": [word for (word,) in struct.iter_unpack("<H", message.data)],
    }


def main(path):
    messages = [
        describe(packet, message)
        for packet in C10(path)
        if packet.data_type == TYPE_1553
        for message in packet
    ]
    messages.sort(key=lambda message: message["stamp"])
    json.dump(messages, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
