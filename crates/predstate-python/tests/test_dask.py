"""Fits on two worker processes, beside the same fits on one machine."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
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
    return tickets[["Case ID", "Activity"]]


def assert_same(found, expected, rows):
    """One machine's passes over hidden states are in single precision."""
    ours, theirs = (model.score(rows, per="event")["probability"] for model in (found, expected))
    assert (ours - theirs).abs().max() < 1e-4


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


def awkward():
    """Ids with stray spaces, an index, and dates whose order only the last rows show."""
    cases = np.arange(40).repeat(2)
    days = np.where(cases < 39, ["01/02/2024", "02/01/2024"] * 40, "25/03/2024")
    ids = [f"T{case}" + " " * (row % 2) for row, case in enumerate(cases)]
    events = np.where(cases < 39, ["b", "a"] * 40, ["a", "z"] * 40)
    rows = {"case": ids, "event": events, "date": days, "share": (1 + cases % 3) / 100}
    return pd.DataFrame(rows).set_index("case")


@pytest.mark.filterwarnings("ignore:the weights")
@pytest.mark.parametrize("reading", [{}, {"end_events": "z"}, {"weight": "share"}])
def test_what_only_the_whole_frame_shows_holds_for_each_partition(client, reading):
    rows = awkward()
    frame = dd.from_pandas(rows, npartitions=5, sort=False)
    found = predstate.dask.fit(frame, method="ctw", depth=2, **reading)
    expected = predstate.fit(rows, method="ctw", depth=2, **reading)
    assert found.summary["sequences"] == pytest.approx(expected.summary["sequences"])
    assert found.predict(["a"]) == pytest.approx(expected.predict(["a"]), abs=0.02)
    assert found.predict(["a"])["b"] > 0.8
    assert predstate.dask.score(expected, frame) == pytest.approx(expected.score(rows))


def test_a_partition_may_have_no_event_as_early_as_asked(client):
    rows = pd.DataFrame({"case": np.arange(40).repeat(2), "event": ["a", "b"] * 40})
    rows["time"] = range(80)
    frame = dd.from_pandas(rows, npartitions=8)
    found = predstate.dask.fit(frame, method="ctw", depth=1, as_of=4)
    assert found.summary["events"] == 5
    assert predstate.dask.score(found, frame, as_of=4) == pytest.approx(found.score(rows, as_of=4))
    with pytest.raises(predstate.InputError, match="as early as"):
        predstate.dask.fit(frame, as_of=-1)


def test_an_end_event_that_no_partition_has_is_an_error(client):
    with pytest.raises(predstate.InputError, match="closed"):
        predstate.dask.fit(dd.from_pandas(awkward(), npartitions=2), end_events="closed")


def test_times_and_attributes_are_learned_on_the_sample(client, tickets, timed, model):
    frame = dd.from_pandas(tickets, npartitions=3)
    found = predstate.dask.fit(frame, sample=6000, attributes="all", effort="quick")
    ours, theirs = (own.query(tickets[:40], time_left=True)["median"] for own in (found, timed))
    assert np.median(ours / theirs) == pytest.approx(1, abs=0.3)
    assert predstate.dask.score(found, frame)["log_loss"] < model.score(tickets)["log_loss"]


def test_a_stream_is_sampled_from_its_end(client):
    frame = dd.from_pandas(pd.DataFrame({"event": list("abc") * 1000}), npartitions=3)
    found = predstate.dask.fit(frame, method="ctw", sample=300)
    assert found.summary["events"] == 3000 and found.predict(["a", "b"])["c"] > 0.99
