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
