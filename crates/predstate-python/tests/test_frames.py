"""A frame is read as the same rows in a file would be."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import predstate

ROWS = pd.DataFrame(
    {
        "case": ["x", "y", "x", "y"],
        "event": ["b", "c", "a", "a"],
        "time": pd.to_datetime(["2024-03-02", "2024-03-04", "2024-03-01", "2024-03-03"]),
    }
)
ANY = predstate.Model.from_arrays([1], np.full((3, 1, 1), 1 / 3), events=["a", "b", "c"])


def cases(frame, **reading):
    steps = pl.DataFrame(ANY.score(frame, per="event", **reading))
    return {case: "".join(own["event"]) for (case,), own in steps.group_by("case")}


@pytest.mark.parametrize(
    "frame",
    [
        ROWS.set_index("case"),
        ROWS.set_index("time"),
        ROWS.set_index(["case", "time"]),
        ROWS.set_index("case", drop=False),
        ROWS.set_index("time").rename_axis(None),
        ROWS.set_index(pd.Index([9, 3, 5, 1])),
        ROWS.assign(time=ROWS["time"].dt.tz_localize("Europe/Berlin")),
        ROWS.assign(time=ROWS["time"].dt.tz_localize("dateutil/Asia/Tokyo")),
        ROWS.assign(time=ROWS["time"].dt.tz_localize("-03:30")),
        ROWS.assign(time=ROWS["time"].dt.date),
        ROWS.assign(time=ROWS["time"] - ROWS["time"].min()),
        ROWS.assign(extra=[[1], [2], [3], [4]]),
        ROWS.convert_dtypes(dtype_backend="pyarrow"),
        pl.from_pandas(ROWS).with_columns(pl.col("time").dt.date()),
        pl.from_pandas(ROWS).with_columns(pl.col("time").dt.replace_time_zone("Asia/Tokyo")),
        pa.Table.from_pandas(ROWS.assign(time=ROWS["time"].dt.date)),
    ],
)
def test_cases_and_their_order_survive(frame):
    assert cases(frame) == {"x": "ab", "y": "ac"}


def test_an_unnamed_index_of_ids_is_not_passed_over():
    frame = pd.Series([["a", "b"], ["a", "c"]]).explode().to_frame("event")
    with pytest.raises(predstate.InputError, match='case="index"'):
        cases(frame)
    assert cases(frame, case="index") == {"0": "ab", "1": "ac"}
    assert cases(frame, case="none") == {"1": "abac"}
    assert cases(pd.concat([frame.reset_index(drop=True)] * 2)) == {"1": "abacabac"}


def test_an_index_is_neither_a_step_nor_the_only_column():
    wide = pd.DataFrame({"who": ["x", "y"], "jan": ["a", "a"], "feb": ["b", "c"]}).set_index("who")
    assert cases(wide, format="wide") == {"x": "ab", "y": "ac"}
    assert cases(ROWS.set_index("time")[["event"]].set_axis(["weather"], axis=1)) == {"1": "abac"}


def test_an_unused_column_of_dates_stops_the_run():
    frame = ROWS.rename(columns={"time": "seen"})
    for data in (frame, pl.from_pandas(frame)):
        with pytest.raises(predstate.InputError, match='time="seen"'):
            cases(data)
    assert cases(frame, time="none") == {"x": "ba", "y": "ca"}


def test_reading_keywords_take_pythons_own_values():
    assert len(cases(ROWS, gap=datetime.timedelta(hours=12))) == 4
    assert cases(ROWS, as_of=pd.Timestamp("2024-03-03")) == {"x": "ab", "y": "a"}
    assert len(cases(ROWS.assign(visit=[1, 1, 2, 2]), case=["case", "visit"])) == 4


def test_a_model_reads_later_data_as_it_read_its_own():
    frame = pd.DataFrame({"who": np.arange(60).repeat(2), "what": ["a", "b"] * 60})
    model = predstate.fit(frame, case="who", event="what", end_events="b", method="ctw")
    assert model.predict(frame[:-1], top=1)[["case", "event"]].to_numpy().tolist() == [["59", "b"]]
    with pytest.raises(predstate.InputError, match="none of its events"):
        model.score(frame.assign(what="z"))
