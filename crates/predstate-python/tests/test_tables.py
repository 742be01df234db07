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
