"""Writes tickets.csv and running.csv: a made-up help desk, as a ticket system would export it.

How a ticket came in decides, much later, whether it closes with a call or a survey, and each
reopening makes an escalation likelier. The network team is slow and escalates more, a high priority
halves each wait, staff work on weekdays from 8 to 18, and a ticket whose customer stays silent for
five days is rejected.
"""

import csv
import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

FINISHED = 1500
# The usual hours of work before each event.
HOURS = {"Triage": 1, "Assign": 1.5, "Ask customer": 2, "Escalate": 5, "Resolve": 5, "Close": 3}
SLOWNESS = {"Accounts": 0.6, "Devices": 1, "Network": 2.5}
RUNNING = [
    ("T1501", "Open by phone", "2026-05-11 08:02", "High", ""),
    ("T1501", "Triage", "2026-05-11 08:31", "High", ""),
    ("T1502", "Open by web", "2026-05-11 08:44", "Low", ""),
    ("T1503", "Open by phone", "2026-05-11 09:09", "High", ""),
    ("T1503", "Triage", "2026-05-11 09:41", "High", ""),
    ("T1502", "Triage", "2026-05-11 10:00", "Low", ""),
    ("T1504", "Open by web", "2026-05-11 10:11", "Low", ""),
    ("T1503", "Assign", "2026-05-11 10:22", "High", "Accounts"),
    ("T1504", "Triage", "2026-05-11 11:06", "Low", ""),
    ("T1502", "Assign", "2026-05-11 11:40", "Low", "Network"),
    ("T1503", "Resolve", "2026-05-11 12:19", "High", "Accounts"),
    ("T1504", "Assign", "2026-05-11 12:34", "Low", "Devices"),
    ("T1502", "Ask customer", "2026-05-11 16:11", "Low", "Network"),
    ("T1504", "Resolve", "2026-05-11 16:43", "Low", "Devices"),
    ("T1504", "Reopen", "2026-05-12 07:58", "Low", "Devices"),
    ("T1504", "Assign", "2026-05-12 09:18", "Low", "Devices"),
]


def events(team: str, rng: random.Random) -> Iterator[str]:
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
        if rng.random() < (0.6 if reopened else 0.35 if team == "Network" else 0.03):
            yield "Escalate"
        yield "Resolve"
        reopened = rng.random() < 0.15
        if not reopened:
            break
        yield "Reopen"
    yield "Call back" if by_phone else "Send survey"
    yield "Close"


def after_work(time: datetime, hours: float) -> datetime:
    """The time at which so many office hours have passed."""
    left = timedelta(hours=hours)
    while True:
        opens = time.replace(hour=8, minute=0, second=0, microsecond=0)
        start, closes = max(time, opens), opens + timedelta(hours=10)
        if time.weekday() < 5 and start + left < closes:
            return start + left
        if time.weekday() < 5 and start < closes:
            left -= closes - start
        time = opens + timedelta(days=1)


def ticket(number: int, rng: random.Random) -> Iterator[tuple[str, ...]]:
    priority = "High" if rng.random() < 0.3 else "Low"
    team, shown, last = rng.choice(list(SLOWNESS)), "", ""
    time = after_work(datetime(2026, 1, 5), 0.55 * number)
    for event in events(team, rng):
        luck = rng.lognormvariate(0, 0.6)
        if event in ("Customer replies", "Reopen"):
            time += timedelta(hours=min(12 * luck, 110))
        elif (last, event) == ("Ask customer", "Reject"):
            time += timedelta(days=5)
        elif last:
            pace = SLOWNESS.get(shown, 1) * (0.5 if priority == "High" else 1)
            time = after_work(time, 0.02 + HOURS.get(event, 1) * pace * luck)
        shown, last = team if event == "Assign" else shown, event
        yield f"T{number}", event, f"{time:%Y-%m-%d %H:%M}", priority, shown


def write(name: str, rows: list[tuple[str, ...]]) -> None:
    with Path(__file__).with_name(name).open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["Case ID", "Activity", "Timestamp", "Priority", "Team"])
        writer.writerows(sorted(rows, key=lambda row: row[2]))


if __name__ == "__main__":
    rng = random.Random(0)
    write("tickets.csv", [row for number in range(FINISHED) for row in ticket(number + 1, rng)])
    write("running.csv", list(RUNNING))
