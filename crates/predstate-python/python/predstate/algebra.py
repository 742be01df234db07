"""The matrices that define a process, its tests, and linear policies, as in Wiewiora's thesis.

A history or a test is a list of events, or of `(action, event)` pairs. An event of `None` is not
looked at, so `[("a", None), ("b", "y")]` is an e-test. Where several are asked for, a number stands
for all of at most that length. A learned model is taken as its linear part.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from predstate import _core
from predstate._errors import SettingError
from predstate._frames import spell
from predstate._model import Model

__all__ = [
    "LinearPolicy",
    "hankel_matrix",
    "hankel_spectrum",
    "predictor",
    "sequences",
    "steady_state",
    "steady_state_matrix",
    "system_matrix",
]

Steps = Sequence[Any]
_Array = NDArray[np.float64]
_Names = list[tuple[str | None, str]]


def sequences(model: Model, length: int) -> list[list[Any]]:
    """Every sequence of at most `length` steps, the short first."""
    found = _linear(model).sequences(length)
    return [
        [event if action is None else (action, event) for action, event in own] for own in found
    ]


def hankel_matrix(
    model: Model, histories: int | Iterable[Steps], tests: int | Iterable[Steps]
) -> _Array:
    """`P(history, test)`: a row for each history, and a column for each test."""
    return _block(model, "hankel", histories, tests)


def system_matrix(
    model: Model, histories: int | Iterable[Steps], tests: int | Iterable[Steps]
) -> _Array:
    """`P(test | history)`. The row of a history that cannot happen is 0."""
    return _block(model, "system", histories, tests)


def steady_state_matrix(
    model: Model, contexts: int | Iterable[Steps], tests: int | Iterable[Steps]
) -> _Array:
    """`P(context, test)` from the `steady_state`."""
    return _block(model, "steady", contexts, tests)


def steady_state(model: Model) -> _Array:
    """The long-run average of the state under random actions, with a new start after each end."""
    return np.array(_linear(model).steady_state())


def hankel_spectrum(model: Model, length: int) -> _Array:
    """The singular values of the Hankel matrix to `length`, each step divided by √actions."""
    return np.array(_linear(model).hankel_spectrum(length))


def predictor(model: Model, *tests: Steps, weights: Iterable[float] | None = None) -> _Array:
    """The vector whose product with a state is a test's probability, or a weighted sum's."""
    factors = [1.0] * len(tests) if weights is None else list(weights)
    if len(factors) != len(tests):
        raise SettingError("weights needs an entry for each test")
    return np.array(_linear(model).predictor(list(zip(factors, map(_names, tests), strict=True))))


class LinearPolicy:
    """A way of choosing a model's actions at random, whose probabilities are linear in a state.

    Get one from `uniform`, `reactive`, `from_arrays` or `from_a_tests`. Arrays are in the order of
    the model's `actions` and `events`.
    """

    def __init__(self, core: _core.LinearPolicy, model: Model) -> None:
        self._core, self._model = core, model

    @staticmethod
    def uniform(model: Model) -> LinearPolicy:
        """Every action is equally likely, whatever has happened."""
        return LinearPolicy(_core.LinearPolicy.uniform(_linear(model)), model)

    @staticmethod
    def reactive(model: Model, first: ArrayLike, after: ArrayLike) -> LinearPolicy:
        """The first action is drawn from `first`, and later ones from `after[last event]`."""
        rows = _array("after", after, (len(model.events), len(model.actions)))
        start = _array("first", first, (len(model.actions),)).tolist()
        if any(
            (own < 0).any() or not np.allclose(own.sum(-1), 1) for own in (rows, np.array(start))
        ):
            raise SettingError(
                "first and each row of after must be a distribution over the actions"
            )
        return LinearPolicy(_core.LinearPolicy.reactive(_linear(model), start, rows), model)

    @staticmethod
    def from_arrays(
        model: Model, start: ArrayLike, operators: ArrayLike, normalizer: ArrayLike
    ) -> LinearPolicy:
        """`P(a₁…aₙ given o₁…oₙ) = start @ operators[a₁, o₁] @ … @ normalizer`."""
        size = np.size(start)
        stack = _array("operators", operators, (len(model.actions), len(model.events), size, size))
        first = _array("start", start, (size,)).tolist()
        last = _array("normalizer", normalizer, (size,)).tolist()
        core = _core.LinearPolicy(_linear(model), first, stack.reshape(-1, size, size), last)
        return LinearPolicy(core, model)

    @staticmethod
    def from_a_tests(
        model: Model, first: ArrayLike, updates: ArrayLike, normalizer: ArrayLike
    ) -> LinearPolicy:
        """From the thesis's terms: `first[a]` is `r(ε)ᵀV(a)`, and `updates[o, a]` is `V(o,a)`."""
        size, actions = np.size(normalizer), len(model.actions)
        stack = _array("updates", updates, (len(model.events), actions, size, size))
        states = _array("first", first, (actions, size)).tolist()
        last = _array("normalizer", normalizer, (size,)).tolist()
        core = _core.LinearPolicy.from_a_tests(
            _linear(model), states, stack.reshape(-1, size, size), last
        )
        return LinearPolicy(core, model)

    @property
    def dimension(self) -> int:
        """The length of its state."""
        return self._core.dimension()

    def probability(self, steps: Steps) -> float:
        """The probability that it takes the steps' actions, if it is shown their events."""
        return self._core.probability(_names(steps))

    def a_test(self, history: Steps, action: str, test: Iterable[tuple[Any, Any]]) -> float:
        """The probability that after `history` and `action` it acts as each `(event, action)`."""
        answers = _names([(answer, event) for event, answer in test])
        return self._core.a_test(_names(history), spell(action), answers)

    def couple(self) -> Model:
        """The process without actions that following it makes. Its events are `action+event`."""
        actions = [f"{action}+" for action in self._model.actions] or [""]
        names = [action + event for action in actions for event in self._model.events]
        return Model(self._core.couple(names))

    def generalized_test(
        self, conditioned: Iterable[Steps], conditioning: Iterable[Steps], history: Steps = ()
    ) -> float:
        """The probability of one of the `conditioned` futures, given one of the `conditioning`.

        Those include the others. Each step is conditioned in turn on staying within them.
        """
        inner, outer = ([_names(own) for own in each] for each in (conditioned, conditioning))
        if any(own not in outer for own in inner):
            raise SettingError("each of conditioned must be among conditioning")
        return self._core.generalized_test(inner, outer, _names(history))


def _linear(model: Model) -> _core.Linear:
    if not isinstance(model, Model):
        raise TypeError(f"model must be a Model, not {type(model).__name__}")
    return _core.Linear(model._core)


def _names(steps: Steps) -> _Names:
    if isinstance(steps, str):
        raise TypeError(f"a history or a test is a list of steps: write [{steps!r}]")
    pairs = (step if isinstance(step, tuple) else (None, step) for step in steps)
    return [(None if action is None else spell(action), spell(event)) for action, event in pairs]


def _block(model: Model, matrix: str, *sides: int | Iterable[Steps]) -> _Array:
    linear = _linear(model)
    rows, columns = (
        [_names(own) for own in side] if isinstance(side, Iterable) else linear.sequences(side)
        for side in sides
    )
    return linear.block(matrix, rows, columns)


def _array(name: str, given: ArrayLike, shape: tuple[int, ...]) -> _Array:
    if np.shape(given) != shape:
        raise SettingError(f"{name} must have the shape {shape}, not {np.shape(given)}")
    return np.asarray(given, np.float64)
