import io
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import predstate


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[3]


@pytest.fixture(scope="session")
def tickets(root):
    return pd.read_csv(root / "examples/tickets.csv")


@pytest.fixture(scope="session")
def model(tickets):
    return predstate.fit(tickets, effort="quick")


@pytest.fixture(scope="session")
def timed(tickets):
    """A model that also uses the attributes."""
    return predstate.fit(tickets, attributes=["Priority", "Team"], effort="quick")


@pytest.fixture(scope="session")
def command():
    """Runs the command line, and gives what it prints as JSON, or with `rows` as a frame."""

    def run(*arguments, rows=False):
        line = [sys.executable, "-m", "predstate", *map(str, arguments)]
        done = subprocess.run(line if rows else [*line, "--json"], capture_output=True, check=True)
        return pd.read_csv(io.BytesIO(done.stdout)) if rows else json.loads(done.stdout)

    return run
