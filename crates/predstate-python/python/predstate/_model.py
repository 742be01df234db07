"""A model of sequences, and the questions that it answers."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from predstate import _core, _frames, _reading, _results
from predstate._errors import SettingError
from predstate._reading import Data, as_json, as_list
from predstate._results import Page, Summary
from predstate._saved import Saved


class Model(Saved[_core.Model]):
    """A model of what comes next. Get one from `fit`, `load` or `Model.from_arrays`.

    Methods that read `data` take `fit`'s reading keywords, and give rows as a frame of the same
    library as `data`. For a blend, `decode`, the arrays and the algebra use its best hidden states.
    """

    @staticmethod
    def from_arrays(
        start: ArrayLike,
        operators: ArrayLike,
        normalizer: ArrayLike | None = None,
        *,
        events: Sequence[str] | None = None,
        actions: Sequence[str] | None = None,
        **more: Any,
    ) -> Model:
        """A linear model: `P(o₁…oₙ) = start @ operators[o₁] @ … @ operators[oₙ] @ normalizer`.

        `operators` is events × n × n, or actions × events × n × n. Names default to numbers, and
        the normalizer to ones. `more` takes `rewards` (actions × n), `discount` and `ends`.
        """
        shape = np.shape(operators)
        if len(shape) not in (3, 4):
            raise SettingError(f"operators must have 3 or 4 axes, but its shape is {shape}")
        arrays = {"start": start, "operators": operators, "normalizer": normalizer, **more}
        arrays["events"] = as_list(
            range(shape[-3] - bool(more.get("ends"))) if events is None else events
        )
        arrays["actions"] = as_list(
            range(shape[0]) if actions is None and len(shape) == 4 else actions
        )
        return Model(_core.Model.from_arrays(as_json(arrays)))

    @property
    def summary(self) -> Summary | None:
        """What the fit read and chose, and its held-out loss; `None` if it was not fitted."""
        told = self._core.summary()
        return told and Summary(*told)

    @property
    def events(self) -> list[str]:
        """The events that it knows."""
        return self._core.names()[0]

    @property
    def actions(self) -> list[str]:
        """The actions that it knows; empty if it has none."""
        return self._core.names()[1]

    @property
    def outcomes(self) -> list[str]:
        """The events, then `(end)` and `(unseen)` if it predicts them."""
        return self._core.names()[2]

    @property
    def operators(self) -> NDArray[np.float64]:
        """A matrix for each action, if it has actions, and each event and then the end."""
        operators = self._core.operators()
        return operators if self.actions else operators.squeeze(0)

    @property
    def start(self) -> NDArray[np.float64]:
        """The state before any step."""
        return self._core.vectors()[0]

    @property
    def normalizer(self) -> NDArray[np.float64]:
        """The vector whose product with a state is 1."""
        return self._core.vectors()[1]

    @property
    def rewards(self) -> NDArray[np.float64] | None:
        """A row for each action, whose product with a state is the expected reward."""
        return self._core.rewards()

    def predict(
        self,
        data: Data = (),
        *,
        action: str | Sequence[str] | None = None,
        top: int | None = None,
        all: bool = False,
        steps: int = 1,
        adapt: bool = False,
        **reading: Any,
    ) -> Any:
        """What comes next: after one history, or for each running case in `data`.

        A history is a list of events, or of `(action, event)` pairs. For it the answer is a dict
        from every outcome to its probability, likeliest first. For cases, or with `steps`, or for
        each action when none is given, it is a frame of the `top` few. `action_column` names the
        column of actions.
        """
        is_dict = _reading.is_history(data) and steps == 1
        is_dict &= action is not None or len(self.actions) < 2
        settings = {"action": as_list(action), "top": top, "steps": steps, "adapt": adapt}
        settings["all"] = all or (is_dict and top is None)
        rows = self._core.predict(self._histories(data, reading), as_json(settings))
        return _frames.to_dict(rows, "event") if is_dict else _frames.from_sheet(rows, data)

    def query(
        self,
        data: Data = (),
        *,
        next: Sequence[str] = (),
        reach: str | None = None,
        within: int | None = None,
        steps_left: bool = False,
        plan: Sequence[str] = (),
        samples: int | None = None,
        seed: int = 0,
        **reading: Any,
    ) -> Any:
        """A frame that answers one question about the future, for a history or each running case.

        `next` is the probability that the coming steps are in these sets; `reach`, that of an event
        of a set before the end or `within` some steps; `steps_left`, their expected number. A set
        is an event, `a|b`, `!a|b`, `*` or `(end)`. `plan` gives the actions to take.
        """
        asking = {"next": as_list(next), "reach": reach, "within": within, "steps_left": steps_left}
        asking |= {"plan": as_list(plan), "samples": samples, "seed": seed}
        return _frames.from_sheet(
            self._core.query(self._histories(data, reading), as_json(asking)), data
        )

    def sample(
        self,
        count: int | None = None,
        *,
        length: int | None = None,
        after: Sequence[Any] = (),
        plan: Sequence[str] = (),
        seed: int = 0,
    ) -> Any:
        """Draws sequences, or futures `after` a history, as a frame that `fit` reads."""
        settings = {"count": count, "length": length, "plan": as_list(plan), "seed": seed}
        rows, notes = self._core.sample(as_json({**settings, "after": as_list(_flat(after))}))
        _results.note(notes)
        return _frames.from_sheet(rows, None)

    def filter(self, *, adapt: bool = False) -> _core.Filter:
        """A live filter: push an event, read the next distribution. With `adapt` it learns too."""
        return self._core.filter(adapt)

    def score(
        self,
        data: Data,
        *,
        per: Literal["sequence", "event"] | None = None,
        adapt: bool = False,
        **reading: Any,
    ) -> Any:
        """Its losses on `data`, in nats: a dict, or a frame `per` sequence or event.

        With `adapt`, a copy of the model learns from each event after it is charged.
        """
        if per not in (None, "sequence", "event"):
            raise SettingError(f"per must be 'sequence' or 'event', not {per!r}")
        log = self._read(data, reading)
        if per is None:
            return Summary(self._core.score(log, adapt))
        return _frames.from_sheet(self._core.score_rows(log, adapt, per == "event"), data)

    def decode(self, data: Data, *, method: str | None = None, **reading: Any) -> Any:
        """The state at each step, by `method`: viterbi, smoothed, filtered or predictive."""
        rows, notes = self._core.decode(self._read(data, reading), json.dumps(method))
        _results.note(notes)
        return _frames.from_sheet(rows, data)

    def anomalies(
        self,
        data: Data,
        *,
        false_alarms: float | None = None,
        all: bool = False,
        stretches: bool = False,
        normal: Data = None,
        **reading: Any,
    ) -> Any:
        """The cases that do not fit, worst first, or with `all` every case.

        `false_alarms` is the share of normal cases that may be flagged, 0.001 by default. It is
        calibrated on the fit's held-out cases, or on `normal`.
        """
        settings = as_json({"false_alarms": false_alarms, "all": all, "stretches": stretches})
        usual = None if normal is None else self._read(normal, reading)
        rows, notes = self._core.anomalies(self._read(data, reading), usual, settings)
        _results.note(notes)
        return _frames.from_sheet(rows, data)

    def minimize(
        self,
        *,
        keep: Literal["rewards", "observations"] = "rewards",
        from_: Literal["any", "start"] = "any",
        tolerance: float | None = None,
        merge: bool = False,
    ) -> tuple[Model, Summary]:
        """The smallest linear model that predicts the same, and an account of what went.

        With `merge` it only merges states, so that the result can be saved as a `.pomdp` file.
        """
        settings = as_json({"keep": keep, "from": from_, "tolerance": tolerance})
        core, told = self._core.minimize(settings, merge)
        return Model(core), Summary(*told)

    def check(self, *, depth: int | None = None) -> Summary:
        """Whether it is a valid process, with a search for a negative probability to `depth`."""
        return Summary(*self._core.check(as_json({"depth": depth})), verdict="valid")

    def equal(
        self, other: Model, *, tolerance: float | None = None, rewards: bool = False
    ) -> Summary:
        """Whether two models are the same process, and if not a shortest test that shows it."""
        if not isinstance(other, Model):
            raise TypeError(f"other must be a Model, not {type(other).__name__}")
        settings = as_json({"tolerance": tolerance, "rewards": rewards})
        return Summary(*self._core.equal(other._core, settings), verdict="equal")

    def convert(self, to: str = "linear") -> Model:
        """The same process in another form; `predstate convert --help` lists them."""
        core, notes = self._core.convert(to)
        _results.note(notes)
        return Model(core)

    def report(self, data: Data = None, **reading: Any) -> Page:
        """Pictures of the model, and of how it does on `data`."""
        return Page(self._core.report(None if data is None else self._read(data, reading)))

    def dot(self) -> str:
        """The graph of its states, for Graphviz."""
        return self._core.dot()

    def __repr__(self) -> str:
        sizes = f"{len(self.events)} events, {len(self.actions)} actions"
        return f"<predstate.Model: {sizes}, {self._core.parameters()} parameters>"

    def _read(self, data: Data, reading: dict[str, Any]) -> _core.Log:
        log = _reading.log(data, reading)
        _results.warn(self._core.unknown_events(log))
        return log

    def _histories(self, data: Data, reading: dict[str, Any]) -> _core.Log:
        if "action_column" in reading:
            reading["action"] = reading.pop("action_column")
        if not _reading.is_history(data):
            return self._read(data, reading)
        if reading:
            raise SettingError(f"{next(iter(reading))} does not apply to one history")
        log = self._core.history(_flat(data))
        _results.warn(self._core.unknown_events(log))
        return log


def _flat(history: Sequence[Any]) -> list[Any]:
    """A history's names, with each action before its event."""
    return [name for step in history for name in (step if isinstance(step, tuple) else (step,))]
