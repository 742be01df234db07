"""Writes tickets.csv and running.csv: a made-up help desk, as a ticket system would export it.

How a ticket came in decides, much later, whether it closes with a call or a survey, and each
reopening makes an escalation likelier.
"""

import csv
import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

FINISHED = 1500
RUNNING = [
    ["Open by phone", "Triage"],
    ["Open by web", "Triage", "Assign", "Ask customer"],
    ["Open by phone", "Triage", "Assign", "Resolve"],
    ["Open by web", "Triage", "Assign", "Resolve", "Reopen", "Assign"],
]


def ticket(rng: random.Random) -> Iterator[str]:
    by_phone = rng.random() < 0.35
    yield "Open by phone" if by_phone else "Open by web"
    yield "Triage"
    if rng.random() < (0.03 if by_phone else 0.15):
        yield "Reject"
        return
    reopened = False
    while True:
        yield "Assign"
        while rng.random() < (0.15 if by_phone else 0.4):
            yield "Ask customer"
            if rng.random() < 0.12:
                yield "Reject"
                return
            yield "Customer replies"
        if rng.random() < (0.6 if reopened else 0.08):
            yield "Escalate"
        yield "Resolve"
        reopened = rng.random() < 0.15
        if not reopened:
            break
        yield "Reopen"
    yield "Call back" if by_phone else "Send survey"
    yield "Close"


def write(name: str, cases: list[list[str]], first_number: int, rng: random.Random) -> None:
    rows = []
    for number, events in enumerate(cases, first_number):
        time = datetime(2026, 1, 5) + timedelta(hours=2 * number)
        for event in events:
            time += timedelta(minutes=1 + int(rng.expovariate(1 / 180)))
            rows.append((f"T{number}", event, f"{time:%Y-%m-%d %H:%M}"))
    with Path(__file__).with_name(name).open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["Case ID", "Activity", "Timestamp"])
        writer.writerows(sorted(rows, key=lambda row: row[2]))


if __name__ == "__main__":
    rng = random.Random(0)
    write("tickets.csv", [list(ticket(rng)) for _ in range(FINISHED)], 1, rng)
    write("running.csv", RUNNING, FINISHED + 1, rng)
