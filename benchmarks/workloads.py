"""Made-up logs and tables, of the shapes that users have."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Log:
    cases: int
    length: int
    events: int
    actions: int = 0

    def draw(self) -> pd.DataFrame:
        """From a hidden chain of 10 states, in which each state favours a few events."""
        rng = np.random.default_rng(1)
        moves = rng.dirichlet(np.full(10, 0.3), (max(self.actions, 1), 10)).cumsum(2)
        actions = rng.integers(0, len(moves), (self.cases, self.length))
        states, draws = np.zeros_like(actions), rng.random((*actions.shape, 1))
        for step in range(self.length):
            rows = moves[actions[:, step], states[:, step - 1], :-1]
            states[:, step] = (draws[:, step] > rows).sum(1)
        events = np.zeros_like(states)
        for state, shows in enumerate(rng.dirichlet(np.full(self.events, 0.2), 10)):
            events[states == state] = rng.choice(self.events, (states == state).sum(), p=shows)
        frame = pd.DataFrame({"case": np.arange(self.cases).repeat(self.length)})
        if self.actions:
            frame["action"] = actions.ravel()
        return frame.assign(observation=events.ravel())


@dataclass(frozen=True)
class TimedLog:
    cases: int

    def draw(self) -> pd.DataFrame:
        """Cases of 8 events over a year. A team sets the pace, and the first event the label."""
        rng, frame = np.random.default_rng(2), Log(self.cases, 8, 12).draw()
        teams, starts = rng.integers(0, 20, (self.cases, 1)), rng.uniform(0, 3e7, (self.cases, 1))
        waits = rng.exponential(3600 * (1 + teams), (self.cases, 8))
        frame = frame.rename(columns={"observation": "event"})
        return frame.assign(
            time=pd.to_datetime((1.7e9 + starts + waits.cumsum(1)).ravel().round(), unit="s"),
            team=np.char.add("team ", teams.repeat(8).astype(str)),
            amount=rng.lognormal(4, 1, len(frame)).round(2),
            kind=frame.groupby("case")["event"].transform("first") % 3,
        )


@dataclass(frozen=True)
class RewardLog:
    steps: int

    def draw(self) -> pd.DataFrame:
        """The reward is for an action that matches the last observation."""
        frame = Log(1, self.steps, 4, actions=4).draw()
        return frame.assign(reward=(frame["action"] == frame["observation"].shift()).astype(int))


@dataclass(frozen=True)
class Table:
    rows: int
    columns: int
    empty: float = 0.05

    def draw(self) -> pd.DataFrame:
        """Each column has four values, and mostly repeats the one before it."""
        rng, size = np.random.default_rng(1), (self.rows, self.columns)
        cells = (rng.integers(0, 3, size) * (rng.random(size) < 0.3)).cumsum(1) % 4
        return pd.DataFrame(cells).add_prefix("c").mask(rng.random(size) < self.empty)


LOGS = {
    "small": Log(100, 10, 12),
    "stream": Log(1, 200_000, 2),
    "actions": Log(1, 50_000, 6, actions=4),
    "alphabet": Log(20_000, 6, 5_000),
    "million": Log(1_000_000, 5, 20),
}
# Each has ten times the rows of the last, to show how the cost grows.
TIMED = {"timed-small": TimedLog(500), "timed": TimedLog(5_000), "timed-large": TimedLog(50_000)}
REWARDS = {"rewards-small": RewardLog(2_000), "rewards": RewardLog(20_000)}
TABLES = {"small-table": Table(200, 10), "large-table": Table(50_000, 40)}
