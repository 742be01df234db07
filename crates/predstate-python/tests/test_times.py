"""Times, attributes and live streams, and the jobs on a whole log, beside the command line."""

import datetime

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import predstate

NOW = "2026-05-12 12:00"


@pytest.fixture(scope="module")
def running(root):
    return pd.read_csv(root / "examples/running.csv", parse_dates=["Timestamp"])


@pytest.mark.parametrize(
    ("job", "keywords", "flags"),
    [
        ("predict", {"suffix": True}, "--suffix"),
        ("predict", {"no_end": True, "now": pd.Timestamp(NOW)}, "--no-end --now 2026-05-12T12:00"),
        ("query", {"time_to_next": True, "interval": 0.5}, "--time-to-next --interval 0.5"),
        ("query", {"time_left": True, "now": NOW}, "--time-left --now 2026-05-12T12:00"),
        ("query", {"time_left": True, "within": datetime.timedelta(1)}, "--time-left --within 1d"),
        ("query", {"reach": "Reopen", "within": 3, "why": True}, "--reach Reopen --within 3 --why"),
    ],
)
def test_answers_are_the_command_lines(
    timed, running, command, root, tmp_path, job, keywords, flags
):
    timed.save(tmp_path / "model.psr")
    line = [job, tmp_path / "model.psr", root / "examples/running.csv", *flags.split()]
    found = getattr(timed, job)(running, **keywords)
    assert len(found)
    assert_frame_equal(found, command(*line, rows=True), check_dtype=False, rtol=1e-4)


def test_the_suffix_of_a_history_is_a_list(model):
    assert model.predict(["Open by web", "Triage", "Reject"], suffix=True) == ["(end)"]


def test_a_sample_has_dates_and_reads_back(timed):
    drawn = timed.sample(50)
    assert drawn["time"].dtype.kind == "M"
    assert drawn.groupby("case")["time"].is_monotonic_increasing.all()
    assert len(predstate.fit(drawn, method="ctw").query(drawn, time_left=True)) == 50


def test_an_attribute_that_gives_the_outcome_away_needs_trust(tickets):
    last = tickets.groupby("Case ID")["Activity"].transform("last")
    leaking = {"data": tickets.assign(outcome=last), "attributes": "outcome", "method": "ctw"}
    with pytest.raises(predstate.Error, match="trust"):
        predstate.fit(**leaking, effort="quick")
    summary = predstate.fit(**leaking, effort="quick", trust="outcome").summary
    assert "outcome" in [own["input"] for own in summary["inputs"]]


def test_a_live_stream_answers_as_a_file_does(timed, running):
    live, last = timed.live_predictions(top=1), {}
    for row in running.to_dict("records"):
        case = row["Case ID"]
        (last[case],) = live.push(case, row["Activity"], time=row["Timestamp"], attributes=row)
    for case, event, probability in timed.predict(running, top=1).itertuples(index=False):
        assert (last[case]["event"], last[case]["probability"]) == (
            event,
            pytest.approx(probability),
        )


def test_a_live_stream_raises_an_alarm_at_the_odd_event(model):
    live = model.live_anomalies(false_alarms=0.01)
    alarms = [live.push(7, event) for event in ("Open by web", "Triage", "Close")]
    assert [len(own) for own in alarms] == [0, 0, 1] and alarms[2][0]["case"] == "7"


@pytest.fixture(scope="module")
def changed():
    """Cases that end in `b` for 100 days, and then in `c`."""
    cases = np.arange(200).repeat(2)
    events = np.where(np.arange(400) % 2, np.where(cases < 100, "b", "c"), "a")
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(400) * 12, "h")
    return pd.DataFrame({"case": cases, "event": events, "time": times})


def test_drift_finds_the_day_and_the_groups(changed):
    (time,) = predstate.drift(changed)["time"]
    assert abs(pd.Timestamp(time) - changed["time"][200]) <= pd.Timedelta(days=2)
    teams = changed.assign(team=np.where(changed["case"] < 100, "old", "new"))
    assert "100%, against 0%" in predstate.drift(teams, by="team")["change"][0]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_backtest_judges_only_what_came_after(changed):
    found = predstate.backtest(changed, as_of=changed["time"][299], method="ctw")
    assert (found["training_cases"], found["events"]) == (150, 150)
    assert len(predstate.backtest(changed, per="period", method="ctw")) > 1


def test_clusters_part_two_kinds():
    found = predstate.cluster([list("abcabc"), list("acbacb")] * 50)
    kinds = found.cases["cluster"].to_numpy().reshape(-1, 2)
    assert (kinds == kinds[0]).all() and kinds[0, 0] != kinds[0, 1]
    assert [own["share"] for own in found.summary["clusters"]] == [0.5, 0.5]
    assert found.report().startswith("<!")


def test_data_of_another_process_is_warned_of_at_the_callers_line(model, tickets):
    with pytest.warns(UserWarning) as heard:
        model.score(tickets[::-1].drop(columns="Timestamp"))
    assert heard[0].filename == __file__
