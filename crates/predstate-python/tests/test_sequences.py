import multiprocessing
import os
import pickle
import signal
import threading

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import predstate

HISTORY = ["Open by phone", "Triage", "Assign", "Resolve"]


def test_it_predicts_what_the_example_was_made_to_do(model):
    following = model.predict(HISTORY)
    assert sum(following.values()) == pytest.approx(1)
    assert following["Call back"] == pytest.approx(0.85, abs=0.04)
    assert following["Send survey"] < 0.01 and {"(end)", "(unseen)"} < set(following)


def test_every_kind_of_input_gives_the_same_model(tickets, tmp_path):
    tickets = tickets[:1000]
    tickets.to_csv(tmp_path / "tickets.csv", index=False)
    dated = tickets.assign(Timestamp=pd.to_datetime(tickets["Timestamp"]))
    arrow = pa.Table.from_pandas(dated.astype({"Activity": "category"}))
    inputs = [tmp_path / "tickets.csv", tickets, dated, arrow, pl.from_arrow(arrow)]
    settings = {"method": "ctw", "effort": "quick"}
    models = [predstate.fit(data, attributes="Team", **settings) for data in inputs]
    assert len(set(map(pickle.dumps, models))) == 1
    lists = [list(case) for _, case in tickets.groupby("Case ID")["Activity"]]
    found = predstate.fit(lists, **settings).predict(HISTORY)
    assert found == pytest.approx(models[0].predict(HISTORY))


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.table])
def test_rows_come_back_as_the_callers_kind(model, convert):
    data = convert({"case": [7, 7, 7, 8], "event": ["Open by web", None, "Assign", "Open by web"]})
    for rows in (model.predict(data), model.score(data, per="event"), model.decode(data)):
        assert type(rows) is type(data)
    rows = pl.DataFrame(model.score(data, per="sequence", open=True))
    assert (rows["case"].to_list(), rows["events"].to_list()) == (["7", "8"], [2, 1])


def test_model_files_are_the_command_lines(model, command, root, tmp_path):
    model.save(tmp_path / "model.psr")
    data = root / "examples/running.csv"
    assert command("score", tmp_path / "model.psr", data) == model.score(data)
    for copy in (predstate.load(tmp_path / "model.psr"), pickle.loads(pickle.dumps(model))):
        assert copy.predict(HISTORY) == model.predict(HISTORY)


def test_a_filter_agrees_with_predict_and_can_learn(model):
    live = model.filter()
    charged = [live.push(event) for event in HISTORY]
    assert charged[-1] == pytest.approx(model.predict(HISTORY[:-1])["Resolve"])
    assert live.predict() == pytest.approx(model.predict(HISTORY))
    assert_allclose(live.distribution(), [live.predict()[name] for name in model.outcomes])
    learning = predstate.fit([["a", "b"] * 20], method="ctw").filter(adapt=True)
    charged = [learning.push("a") for _ in range(200)]
    assert charged[1] < 0.2 and learning.model.predict(["a", "a"])["a"] > 0.9


def test_arrays_go_in_and_out():
    operators = np.array([[[0.6, 0.1], [0.0, 0.2]], [[0.1, 0.2], [0.3, 0.5]]])
    model = predstate.Model.from_arrays([1, 0], operators, events=["a", "b"])
    assert_allclose(model.operators, operators)
    by_hand = model.start @ operators[0] @ operators[1] @ model.normalizer
    assert model.score([["a", "b"]])["total_log_loss"] == pytest.approx(-np.log(by_hand))
    assert model.check() and not predstate.Model.from_arrays([1, 0], operators * 1.1).check()


def test_a_pomdp_is_minimized_and_asked_with_actions(root):
    tiger = predstate.load(root / "examples/models/tiger.pomdp")
    small, account = tiger.minimize()
    assert account["dimension"] == 2 and small.equal(tiger) and small.rewards.shape == (3, 2)
    listen, left = tiger.actions[0], tiger.events[0]
    assert small.predict([(listen, left)], action=listen)[left] == pytest.approx(0.85**2 + 0.15**2)


def test_samples_agree_with_a_query(model):
    asked = model.query(["Open by web"], reach="Reject")["probability"][0]
    drawn = model.sample(4000, after=["Open by web"])
    assert (drawn["event"] == "Reject").sum() / 4000 == pytest.approx(asked, abs=0.03)


def test_labels_are_told_apart():
    cases, labels = [list("aab"), list("abb")] * 30, ["x", "y"] * 30
    classifier = pickle.loads(pickle.dumps(predstate.fit(cases, label=labels, method="ctw")))
    assert classifier.predict(["a", "a"])["x"] > 0.95 and list(classifier.models) == ["x", "y"]


def test_a_labelled_case_is_running_unless_it_is_said_to_have_ended():
    frame = pd.DataFrame({"case": np.arange(200).repeat(2), "event": ["a", "b"] * 200})
    frame = frame.assign(kind=np.where(frame["case"] < 100, "short", "long"))
    frame = frame[(frame["kind"] == "long") | (frame["event"] == "a")]
    classifier = predstate.fit(frame, label="kind", method="ctw")
    assert classifier.predict(["a"])["short"] == pytest.approx(0.5, abs=0.1)
    assert classifier.predict(["a"], ended=True)["short"] > 0.9
    assert classifier.score(frame, ended=True)["accuracy"] == 1
    assert len(classifier.score(frame, per="sequence")) == 200
    assert len(classifier.predict(frame.drop(columns="kind"), top=1)) == 200
    assert "short" in classifier.report(frame)


def test_a_log_is_searched_without_a_model():
    cases = [list("abcd")] * 600 + [list("dcba")]
    assert list(predstate.anomalies(cases, false_alarms=0.01, method="ctw")["case"]) == ["601"]


def test_a_filter_that_adapts_learns_a_new_event():
    live = predstate.fit([["a", "b"] * 20], method="ctw").filter(adapt=True)
    for _ in range(50):
        live.push("c")
    assert live.predict()["c"] > 0.8 and sum(live.predict().values()) == pytest.approx(1)


def test_a_case_out_of_order_is_flagged(model):
    usual = ["Open by web", "Triage", "Assign", "Resolve", "Send survey", "Close"]
    assert list(model.anomalies([usual, usual[::-1]])["case"]) == ["2"]


def test_compare_has_a_row_for_each_method_and_the_baseline(tickets):
    assert len(predstate.compare(tickets, methods=["ctw", "tpsr"])) == 3


def test_the_report_shows_in_a_notebook(model):
    page = model.report()
    assert "Call back" in page and page._repr_html_().startswith("<iframe")


def test_an_unknown_event_is_warned_of(model):
    with pytest.warns(UserWarning, match="Triage"):
        model.predict(["Open by web", "Triagee"])


@pytest.mark.parametrize(
    ("data", "settings", "error", "naming"),
    [
        (7, {}, TypeError, "int"),
        (["ab", "cd"], {}, TypeError, "sequence 1"),
        ([["a", ["b"]]], {}, TypeError, "list"),
        ([[("go", "a"), "b"]], {}, TypeError, "action"),
        ([], {}, predstate.InputError, "no events"),
        ([["a"]], {"stats": 3}, predstate.SettingError, "stats"),
        ([["a"]], {"states": "many"}, predstate.SettingError, "states"),
        ([["a"]], {"states": object()}, predstate.SettingError, "states"),
        ([["a"]], {"ends": "no"}, predstate.SettingError, "ends"),
        ([["a"]], {"tolerance": np.nan}, predstate.SettingError, "tolerance"),
        ([["a"]], {"states": 10**6}, predstate.LimitError, "states"),
        (pd.DataFrame({"what": ["a"], "who": ["b"]}), {}, predstate.InputError, "what"),
        (
            pd.DataFrame({"event": ["a"], "w": [-1]}),
            {"weight": "w"},
            predstate.InputError,
            "weight",
        ),
        (pd.DataFrame({"event": [["a"]]}), {}, predstate.InputError, "event"),
        ("nowhere.csv", {}, FileNotFoundError, "nowhere.csv"),
    ],
)
def test_bad_input_is_named(data, settings, error, naming):
    with pytest.raises(error, match=naming):
        predstate.fit(data, **settings)


def test_ctrl_c_stops_a_fit_that_would_not_end():
    """The timer's thread runs only if the fit has released the GIL."""
    data = np.random.default_rng(0).integers(0, 9, (50, 500))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        predstate.fit(data, method="hmm", states=32, iterations=10**9, tolerance=0, restarts=1)


def fit_and_predict(_):
    return predstate.fit([["a", "b"]] * 50, method="hmm").predict(["a"])["b"]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_it_works_after_fork():
    here = fit_and_predict(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map_async(fit_and_predict, [0]).get(timeout=60) == [here]
