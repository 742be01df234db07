"""A policy, and an agent that follows it."""

from __future__ import annotations

import re
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from predstate import _asked, _core, _frames, _reading
from predstate._errors import SettingError
from predstate._reading import Data
from predstate._results import Page, Summary
from predstate._saved import Saved

if TYPE_CHECKING:
    from predstate._model import Model


class Policy(Saved[_core.Policy]):
    """What to do after any history. Get one from `Model.plan` or `load`.

    `save` also writes pomdp-solve's `.alpha` and Graphviz's `.dot`, by the file's name.
    """

    @property
    def summary(self) -> Summary:
        """The bounds `lower` and `upper` on the best return, and how planning went."""
        return Summary(*self._core.summary())

    @cached_property
    def model(self) -> Model:
        """The model that it was planned in."""
        from predstate._model import Model

        return Model(self._core.model())

    @cached_property
    def actions(self) -> list[str] | list[int]:
        """The actions: whole numbers if all are named so, as Gymnasium's are, and else names."""
        names = self.model.actions or ["0"]
        are_numbers = all(re.fullmatch("0|-?[1-9][0-9]*", name) for name in names)
        return [int(name) for name in names] if are_numbers else names

    def act(self, data: Data = (), **reading: Any) -> Any:
        """The action to take after one history, or a frame for the running cases in `data`.

        The frame has each action's value too.
        """
        rows = self._core.act(_asked.histories(self.model._core, data, reading))
        if not _reading.is_history(data):
            return _frames.from_sheet(rows, data)
        return type(self.actions[0])(_frames.to_array(dict(rows)["action"])[0])

    def agent(self) -> Agent:
        """An agent at the start of an episode."""
        return Agent(self)

    def report(self) -> Page:
        """A page with its bounds and its graph."""
        return Page(self._core.report())

    def dot(self) -> str:
        """Its graph, for Graphviz."""
        return self._core.dot()

    def __repr__(self) -> str:
        return "<predstate.Policy: {vectors} vectors, earns {lower:.6g}>".format(**self.summary)


class Agent:
    """A policy with the belief of one episode. A copy shares the policy, and goes its own way."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self._core = _core.Agent(policy._core)
        self._action: Any = None

    def act(self) -> Any:
        """The best action now, as one of the policy's `actions`."""
        self._action = self.policy.actions[self._core.decide()[0]]
        return self._action

    def values(self) -> dict[Any, float]:
        """For each action, a return that is earned by taking it and then following the policy."""
        return dict(zip(self.policy.actions, self._core.decide()[1], strict=True))

    def observe(self, observation: Any, action: Any = None) -> bool:
        """Takes in what followed the last `act`, or another `action` if that was taken instead.

        The parts of a tuple or an array are joined as `event="a+b"` joins columns. It returns
        whether the model allowed the observation; if not, the belief moves by the action alone.
        """
        taken = self._action if action is None else action
        if taken is None:
            raise SettingError("no action is under way: call `act` first, or give `action`")
        is_allowed = self._core.observe(_name(taken), _name(observation))
        self._action = None
        return is_allowed

    def reset(self) -> None:
        """Starts a new episode."""
        self._core.reset()
        self._action = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Agent, (self.policy,), (self._core.state(), self._action)

    def __setstate__(self, state: tuple[list[tuple[int, float]], Any]) -> None:
        self._core.restore(state[0])
        self._action = state[1]


def _name(value: Any) -> str:
    if isinstance(value, np.ndarray):
        value = list(value.flat)
    return "+".join(map(_name, value)) if isinstance(value, tuple | list) else _frames.spell(value)
