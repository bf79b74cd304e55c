"""Prints how many rows a second Reelay judges, reading included, by the benchmark's two properties."""

import csv
import sys
import time

import reelay

# A row is a millisecond. Reelay has only past operators, so the response is stated backwards.
PATTERN = "{volts > 26.5} and not ((not {done}) since[50:] ({request} and not {done}))"


def main() -> None:
    monitor = reelay.discrete_timed_monitor(pattern=PATTERN, semantics="boolean", condense=False)
    start, count = time.perf_counter(), 0
    with open(sys.argv[1], newline="") as file:
        rows = csv.reader(file)
        next(rows)
        for _, volts, request, done in rows:
            count += 1
            values = {"volts": float(volts), "request": request == "1", "done": done == "1"}
            if not monitor.update(values)["value"]:
                sys.exit(f"row {count} violates the properties")
    print(count / (time.perf_counter() - start))


main()
