"""CategoricalHMM beside hmmlearn's."""

import pickle

import numpy as np
import pytest
from hmmlearn import hmm as peer
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from predstate.hmm import CategoricalHMM

LENGTHS = [300, 1, 40, 2, 157]
X = np.random.default_rng(0).integers(0, 5, (sum(LENGTHS), 1))
PARTS = ("startprob_", "transmat_", "emissionprob_")


def both(**settings):
    return [kind(3, random_state=1, **settings) for kind in (CategoricalHMM, peer.CategoricalHMM)]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"params": "te", "n_features": 7},
        {"tol": 0.5, "n_iter": 100, "implementation": "scaling"},
        {"startprob_prior": 2.0, "transmat_prior": np.eye(3) * 5 + 1, "emissionprob_prior": 1.5},
    ],
)
def test_a_seed_gives_the_same_fit_and_the_same_answers(settings):
    ours, theirs = (model.fit(X, LENGTHS) for model in both(**settings))
    for part in PARTS:
        assert_allclose(getattr(ours, part), getattr(theirs, part), atol=1e-9)
    assert_allclose(ours.monitor_.history, theirs.monitor_.history)
    for call in ("score", "predict_proba", "aic", "bic"):
        assert_allclose(
            getattr(ours, call)(X, LENGTHS), getattr(theirs, call)(X, LENGTHS), atol=1e-8
        )
    for algorithm in ("viterbi", "map"):
        found, expected = (model.decode(X, LENGTHS, algorithm) for model in (ours, theirs))
        # Paths that take the same moves in another order tie, and rounding picks between them.
        assert found[0] == pytest.approx(expected[0]) and np.mean(found[1] == expected[1]) > 0.98
    assert_allclose(ours.get_stationary_distribution(), theirs.get_stationary_distribution())
    for found, expected in zip(ours.sample(200), theirs.sample(200), strict=True):
        assert_array_equal(found, expected)


def test_given_parameters_and_their_zeros_are_kept():
    ours, theirs = both(init_params="e", transmat_prior=2.0)
    for model in (ours, theirs):
        model.startprob_ = [1.0, 0, 0]
        model.transmat_ = [[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0, 1]]
        model.fit(X, LENGTHS)
    assert_allclose(ours.transmat_, theirs.transmat_, atol=1e-9)
    assert ours.transmat_[0, 2] == 0


def test_it_is_a_scikit_learn_estimator():
    ours, theirs = both(n_iter=4)
    assert ours.get_params() == theirs.get_params() == clone(ours).get_params()
    with pytest.raises(NotFittedError):
        ours.score(X)
    assert pickle.loads(pickle.dumps(ours.fit(X))).score(X) == ours.score(X)


def test_the_faults_that_it_does_not_copy():
    model = CategoricalHMM(3, random_state=0, n_iter=2, tol=1e-12).fit(X)
    assert not model.monitor_.converged
    assert model.set_params(n_iter=7).fit(X).monitor_.iter == 7
    assert model.score(X, [0, 100, 0, 400]) == model.score(X, [100, 400])
    with pytest.raises(ValueError, match="-1"):
        model.score([[0], [-1]])
    no_moves = CategoricalHMM(3, random_state=0).fit([[0], [1], [1]], [1, 1, 1])
    assert np.isfinite(no_moves.score([[0], [1]]))


def test_an_impossible_sequence_scores_minus_infinity():
    model = CategoricalHMM(2, n_features=6, random_state=0).fit(X)
    assert model.score([[0], [5]]) == model.decode([[0], [5]])[0] == -np.inf


@pytest.mark.parametrize(
    ("data", "lengths", "naming"),
    [
        (X.ravel(), None, "shape"),
        (X * 0.5, None, "integers"),
        (X, [3], "lengths"),
        (X, [600, -100], "lengths"),
        (X + 2**40, None, "n_features"),
    ],
)
def test_bad_input_is_named(data, lengths, naming):
    with pytest.raises(ValueError, match=naming):
        CategoricalHMM(2).fit(data, lengths)


def test_ties_on_a_long_stream_go_as_in_hmmlearn():
    """Half the states are copies of the others, so every step has paths that tie."""
    rng = np.random.default_rng(0)
    stream = rng.integers(0, 3, (30_001, 1))
    moves, shows = rng.dirichlet(np.ones(3), (2, 3))
    ours, theirs = (kind(6) for kind in (CategoricalHMM, peer.CategoricalHMM))
    for model in (ours, theirs):
        model.startprob_ = np.full(6, 1 / 6)
        model.transmat_ = np.tile(moves, (2, 2)) / 2
        model.emissionprob_ = np.tile(shows, (2, 1))
    (found, path), (expected, their_path) = ours.decode(stream), theirs.decode(stream)
    assert found == pytest.approx(expected, rel=1e-10)
    assert np.mean(path == their_path) > 0.999
