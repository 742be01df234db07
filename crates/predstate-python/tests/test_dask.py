"""Fits on two worker processes, beside the same fits on one machine."""

import dask.dataframe as dd
import pytest
from distributed import Client, LocalCluster

import predstate
import predstate.dask

EXACT = [
    {"method": "ctw"},
    {"method": "tpsr", "states": 6, "depth": 2},
    {"method": "hmm", "states": 5, "iterations": 8, "tolerance": 0, "restarts": 1},
]


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **settings) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def rows(tickets):
    """Without times, so that the order of a case's rows must survive the shuffle."""
    return tickets.drop(columns="Timestamp")


def assert_same(found, expected, rows):
    ours, theirs = (model.score(rows, per="event")["probability"] for model in (found, expected))
    assert (ours - theirs).abs().max() < 1e-8


@pytest.mark.parametrize("settings", EXACT)
def test_the_model_is_that_of_one_machine(client, rows, settings):
    found = predstate.dask.fit(dd.from_pandas(rows, npartitions=10), **settings)
    assert_same(found, predstate.fit(rows, **settings), rows)


@pytest.mark.parametrize("settings", EXACT)
def test_a_lost_worker_changes_nothing(client, rows, settings, monkeypatch):
    reduce, calls = predstate.dask._reduce, []

    def lose_a_worker_first(merge, tasks):
        calls.append(merge)
        if len(calls) == 2:
            held = client.has_what()
            client.restart_workers([max(held, key=lambda worker: len(held[worker]))])
        return reduce(merge, tasks)

    monkeypatch.setattr(predstate.dask, "_reduce", lose_a_worker_first)
    found = predstate.dask.fit(dd.from_pandas(rows, npartitions=4), **settings)
    assert len(calls) >= 2
    assert_same(found, predstate.fit(rows, **settings), rows)


def test_the_default_searches_on_a_sample_and_scores_add_up(client, rows, model):
    frame = dd.from_pandas(rows, npartitions=3)
    found = predstate.dask.fit(frame, sample=4000, effort="quick")
    assert found.summary["events"] == len(rows)
    total = predstate.dask.score(found, frame)
    assert total == pytest.approx(found.score(rows))
    assert total["log_loss"] < 1.03 * model.score(rows)["log_loss"]
    assert len(predstate.dask.score(found, frame, per="sequence").compute()) == 1500
