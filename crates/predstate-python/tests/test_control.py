"""Policies, agents and the algebra, against values worked out by hand."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import predstate
from predstate import algebra

LEFT, RIGHT = ("listen", "tiger-left"), ("listen", "tiger-right")


@pytest.fixture(scope="module")
def tiger(root):
    return predstate.load(root / "examples/models/tiger.pomdp")


@pytest.fixture(scope="module")
def policy(tiger):
    return tiger.plan(precision=1e-4)


def test_the_tigers_value_is_that_of_listening_until_two_ahead(tiger, policy):
    # The values at a lead of 0, 1 and 2, where the door is opened.
    agree, right = 0.85**2 + 0.15**2, 0.85**2 / (0.85**2 + 0.15**2)
    moves = np.array([[0, 1, 0], [1 - agree, 0, agree], [1, 0, 0]])
    value = np.linalg.solve(np.eye(3) - 0.95 * moves, [-1, -1, 110 * right - 100])[0]
    assert policy.summary["lower"] - 1e-9 <= value <= policy.summary["upper"] + 1e-9
    assert policy.summary["lower"] == pytest.approx(value, abs=1e-3)
    assert (policy.act(), policy.act([LEFT, LEFT])) == ("listen", "open-right")
    asked = tiger.query(policy=policy).iloc[0]
    assert asked["return"] == pytest.approx(value, abs=3 * asked["error"] + 1e-2)
    drawn = tiger.sample(3, length=4, policy=policy)
    assert list(drawn.groupby("case")["action"].first()) == ["listen"] * 3


def test_a_policy_is_saved_for_itself_and_for_other_tools(policy, tmp_path):
    for name in ("policy.psr", "policy.alpha"):
        policy.save(tmp_path / name)
    assert predstate.load(tmp_path / "policy.psr").summary == policy.summary
    assert (tmp_path / "policy.alpha").read_text().count("\n\n") == policy.summary["vectors"]
    assert "open-left" in policy.dot() and "open-left" in policy.report()


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda a: pickle.loads(pickle.dumps(a))]
)
def test_a_copy_of_an_agent_goes_its_own_way(policy, clone):
    agent = policy.agent()
    assert agent.observe("tiger-left", "listen") and agent.act() == "listen"
    other = clone(agent)
    assert other.values() == agent.values()
    agent.observe("tiger-left"), other.observe("tiger-right")
    assert (agent.act(), other.act()) == ("open-right", "listen")
    agent.reset()
    assert agent.values() == pytest.approx(other.values())


def test_an_agent_learned_from_numbers_acts_in_numbers():
    """The reward is for repeating the last observation."""
    random = np.random.default_rng(0)
    actions, shown = random.integers(0, 2, (2, 1500))
    rewards = (actions == np.roll(shown, 1)).astype(float)
    log = pd.DataFrame({"action": actions, "observation": shown, "reward": rewards})
    agent = predstate.fit(log, effort="quick").plan(discount=0.9).agent()
    agent.act()
    for observation in shown[:20]:
        agent.observe(observation)
        assert agent.act() == observation


def test_the_matrices_hold_the_tests_probabilities(tiger):
    twice = 0.5 * (0.85**2 + 0.15**2)
    assert_allclose(algebra.hankel_matrix(tiger, [[], [LEFT]], [[LEFT]]), [[0.5], [twice]])
    assert_allclose(
        algebra.system_matrix(tiger, [[LEFT]], [[LEFT], [("listen", None)]]), [[2 * twice, 1]]
    )
    assert_allclose(algebra.steady_state_matrix(tiger, [[LEFT]], [[LEFT]]), [[twice]])
    assert_allclose(algebra.steady_state(tiger), [0.5, 0.5])
    assert_allclose(algebra.predictor(tiger, [LEFT], [RIGHT], weights=[1, -1]), [0.7, -0.7])
    weights = np.array([3 ** (-len(own) / 2) for own in algebra.sequences(tiger, 2)])
    scaled = algebra.hankel_matrix(tiger, 2, 2) * np.outer(weights, weights)
    assert_allclose(algebra.hankel_spectrum(tiger, 2), np.linalg.svd(scaled, compute_uv=False)[:2])
    with pytest.raises(predstate.InputError, match="roar"):
        algebra.predictor(tiger, [("listen", "roar")])


def test_a_linear_policy_is_coupled_with_its_process(tiger):
    first, after = np.array([0.8, 0.1, 0.1]), np.array([[0.6, 0, 0.4], [0.7, 0.3, 0]])
    reactive = algebra.LinearPolicy.reactive(tiger, first, after)
    same = algebra.LinearPolicy.from_a_tests(tiger, first[:, None], after[..., None, None], [1])
    assert reactive.probability([LEFT, RIGHT]) == same.probability([LEFT, RIGHT]) == 0.8 * 0.6
    assert reactive.a_test([], "listen", [("tiger-right", "open-left")]) == pytest.approx(0.3)
    joint = reactive.couple()
    following = joint.predict(["listen+tiger-left"])["listen+tiger-right"]
    assert joint.check() and following == pytest.approx(0.6 * 2 * 0.85 * 0.15)
    heard = reactive.generalized_test([[LEFT]], [[LEFT], [RIGHT]], history=[LEFT])
    assert heard == pytest.approx(0.85**2 + 0.15**2)
    even = algebra.LinearPolicy.from_arrays(tiger, [1], np.full((3, 2, 1, 1), 1 / 3), [1])
    assert even.couple().equal(algebra.LinearPolicy.uniform(tiger).couple())


def test_latent_classes_are_a_lidd(root):
    survey = pd.read_csv(root / "examples/survey.csv")[["area", "home", "car", "commute"]]
    table = predstate.table.fit(survey, method="nbe", states=3, effort="quick")
    lidd, shares = table.lidd(), np.array(table.classes["shares"])
    city = np.array(table.classes["profiles"]["area"]["city"])
    twice = [("area", "city")] * 2
    # The classes are reported without the smoothing that the model predicts with.
    assert lidd.in_order(twice) == pytest.approx(shares @ city**2, abs=0.005)
    asked = table.query(of="area")
    (once,) = asked["probability"][(asked == "city").any(axis=1)]
    assert_allclose(lidd.hankel([{}, {"area": "city"}])[0], [1, once])
    assert lidd.commutator() < 1e-9 and len(lidd.core_queries) == lidd.dimension == 3
