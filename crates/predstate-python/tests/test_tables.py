import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import check_estimator

import predstate
from predstate.sklearn import Imputer, LatentClasses

KIND = np.random.default_rng(0).integers(0, 2, 200)
GAPS = np.arange(200) % 20


@pytest.fixture(scope="module")
def whole():
    columns = {
        "pet": np.array(["cat", "dog"])[KIND],
        "size": pd.Categorical(np.array(["small", "large"])[KIND]),
        "walks": pd.array(KIND * 3, dtype="Int64"),
        "barks": pd.array(KIND == 1, dtype="boolean"),
        "weight": KIND * 20 + 4.5,
    }
    return pd.DataFrame(columns, index=np.arange(200) * 2)


@pytest.fixture(scope="module")
def gappy(whole):
    return whole.mask(GAPS[:, None] == np.arange(5))


def test_impute_restores_cells_and_keeps_the_index_and_types(whole, gappy):
    model = pickle.loads(pickle.dumps(predstate.table.fit(gappy, effort="quick")))
    before = gappy.copy()
    pd.testing.assert_frame_equal(model.impute(gappy), whole)
    pd.testing.assert_frame_equal(gappy, before)
    arrow = [pa.Table.from_pandas(frame, preserve_index=False) for frame in (gappy, whole)]
    assert model.impute(arrow[0]).to_pylist() == arrow[1].to_pylist()
    assert model.impute(pl.from_arrow(arrow[0])).equals(pl.from_arrow(arrow[1]))
    drawn = model.impute(gappy, draws=2, probabilities=True)
    assert len(drawn) == 400 and drawn["pet_probability"].count() == 20


def test_queries_scores_and_samples_follow_the_data(gappy):
    model = predstate.table.fit(gappy, method="nbe")
    answer = model.query(of="pet", given={"barks": True}).set_index("pet")["probability"]
    assert answer["dog"] > 0.95
    assert model.score(gappy)["log_likelihood"] == pytest.approx(np.log(0.5), abs=0.1)
    assert (model.sample(50, given={"walks": 0})["pet"] == "cat").mean() > 0.9


def test_the_imputer_works_in_a_pipeline(whole, gappy):
    steps = Imputer(effort="quick"), OneHotEncoder(), LogisticRegression()
    assert clone(make_pipeline(*steps)).fit(gappy, KIND).score(gappy, KIND) == 1
    for columns in (["pet", "size"], ["weight", "walks"]):
        kind = object if "pet" in columns else float
        arrays = [frame[columns].to_numpy(kind, na_value=np.nan) for frame in (gappy, whole)]
        assert (Imputer("nbe").fit_transform(arrays[0]) == arrays[1]).all()


def test_latent_classes_are_found_and_feed_a_pipeline(gappy):
    classes = LatentClasses().fit(gappy)
    assert classes.n_classes_ == 2 and adjusted_rand_score(KIND, classes.predict(gappy)) == 1
    assert (
        make_pipeline(LatentClasses(2), LogisticRegression()).fit(gappy, KIND).score(gappy, KIND)
        == 1
    )
    with pytest.raises(ValueError, match="pet"):
        classes.predict(gappy.drop(columns="pet"))
    with pytest.raises(ValueError, match="weight"):
        LatentClasses().fit(gappy, sample_weight=-np.ones(200))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [Imputer("nbe"), LatentClasses()])
def test_the_estimators_keep_scikit_learns_contract(estimator):
    check_estimator(estimator)


@pytest.mark.filterwarnings("ignore")
def test_dates_and_durations_mean_the_same_in_any_unit_and_library():
    days = np.arange(200) % 50 + 200 * KIND
    dates = pd.Series(np.datetime64("2020-01-01") + days).mask(GAPS == 3)
    waits = pd.Series(days * np.timedelta64(1, "h")).mask(GAPS == 4)
    frames = [
        pd.DataFrame({"day": dates.astype(f"M8[{u}]"), "wait": waits.astype(f"m8[{u}]")})
        for u in ("ms", "ns")
    ]
    model = predstate.table.fit(frames[0], effort="quick")
    assert model.score(frames[1]) == model.score(frames[0])
    zoned = frames[1].assign(day=dates.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
    for frame in (frames[1], zoned):
        filled = model.impute(frame)
        assert (filled.dtypes == frame.dtypes).all()
        since = pd.to_datetime(filled["day"], utc=True) - pd.Timestamp("2020-01-01", tz="UTC")
        assert np.abs(since.dt.days - days).max() <= 5
        assert np.abs(filled["wait"].dt.total_seconds() / 3600 - days).max() <= 5
        arrow = pa.Table.from_pandas(frame)
        assert model.impute(arrow).equals(pa.Table.from_pandas(filled))
        assert model.impute(pl.from_arrow(arrow)).equals(pl.from_pandas(filled))
    assert model.sample(5)["day"].dtype.kind == "M"


def test_samples_have_the_types_of_the_data(gappy):
    drawn = predstate.table.fit(gappy, method="nbe").sample(5)
    assert [drawn[name].dtype.kind for name in ("walks", "barks", "weight")] == ["i", "b", "f"]


def test_pandas_markers_in_an_array_are_filled(whole, gappy):
    columns = ["pet", "walks", "barks"]
    filled = Imputer("nbe").fit_transform(gappy[columns].to_numpy())
    assert filled.tolist() == whole[columns].to_numpy().tolist()


@pytest.mark.filterwarnings("ignore")
def test_answers_by_row_keep_the_index_and_skip_a_surveys_header(whole):
    header = pd.DataFrame({"pet": ["Your pet?", '{"ImportId":"QID1"}']}, index=[-2, -1])
    survey = pd.concat([header, whole[["pet"]].mask(GAPS[:, None] == 0)])
    model = predstate.table.fit(survey, method="nbe")
    for answer in (model.score(survey, per="row"), model.query(survey, classes=True)):
        assert answer.index.equals(whole.index)
    assert set(model.impute(survey)["pet"]) == {"cat", "dog"}
