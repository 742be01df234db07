"""A model of sequences, and the questions that it answers."""

from __future__ import annotations

import datetime
import functools
import json
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from predstate import _asked, _core, _frames, _live, _reading, _results
from predstate._errors import SettingError
from predstate._policy import Policy
from predstate._reading import Data, as_list, as_settings
from predstate._results import Page, Summary
from predstate._saved import Saved

# `"3d"`, a `timedelta`, or a number where the times are numbers.
Duration = str | float | datetime.timedelta | np.timedelta64
# `"2024-03-25 14:30"`, a date or a `Timestamp`, or such a number.
Time = str | float | datetime.date | np.datetime64


class Model(Saved[_core.Model]):
    """A model of what comes next. Get one from `fit`, `load` or `Model.from_arrays`.

    Methods that read `data` take `fit`'s reading keywords, and give rows as a frame of the same
    library as `data`. The keywords that its own log was read with apply unless others are given.
    For a blend, `decode`, the arrays and the algebra use its best hidden states.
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
        given = {name: value for name, value in arrays.items() if value is not None}
        try:
            text = json.dumps(given, default=lambda own: np.asarray(own).tolist(), allow_nan=False)
        except (TypeError, ValueError) as error:
            raise SettingError(f"the arrays must hold finite numbers: {error}") from error
        return Model(_core.Model.from_arrays(text))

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
        suffix: bool = False,
        no_end: bool = False,
        now: Time | None = None,
        adapt: bool = False,
        **reading: Any,
    ) -> Any:
        """What comes next: after one history, or for each running case in `data`.

        A history is a list of events, or of `(action, event)` pairs. For it the answer is a dict
        from every outcome to its probability, likeliest first. For cases, or with `steps`, or for
        each action when none is given, it is a frame of the `top` few. `action_column` names the
        column of actions.

        `suffix` gives the one best guess at the rest of each case, and for a history a list.
        `no_end` gives the events, given that one comes. `now` is the time of the question, up to
        which nothing more has happened.
        """
        is_dict = _reading.is_history(data) and steps == 1
        is_dict &= action is not None or len(self.actions) < 2
        settings: dict[str, Any] = {"action": as_list(action), "top": top, "steps": steps}
        settings["all"] = all or (is_dict and top is None and not suffix)
        log = _asked.histories(self._core, data, reading)
        settings |= {
            "suffix": suffix,
            "no_end": no_end,
            "adapt": adapt,
            "now": _asked.time(log, now),
        }
        rows = self._core.predict(log, as_settings(settings))
        if is_dict and suffix:
            return _frames.to_array(dict(rows)["event"]).tolist()
        return _frames.to_dict(rows, "event") if is_dict else _frames.from_sheet(rows, data)

    def query(
        self,
        data: Data = (),
        *,
        next: Sequence[str] = (),
        reach: str | None = None,
        steps_left: bool = False,
        time_to_next: bool = False,
        time_left: bool = False,
        within: Duration | None = None,
        interval: float | None = None,
        now: Time | None = None,
        why: bool = False,
        plan: Sequence[str] = (),
        policy: Policy | None = None,
        samples: int | None = None,
        seed: int = 0,
        **reading: Any,
    ) -> Any:
        """A frame that answers one question about the future, for a history or each running case.

        `next` is the probability that the coming steps are in these sets; `reach`, that of an event
        of a set before the end or `within` some steps; `steps_left`, their expected number. A set
        is an event, `a|b`, `!a|b`, `*` or `(end)`.

        `time_to_next` and `time_left` give a median and an `interval` in seconds, counted from the
        last event or from `now`; or the probability of being `within` a duration such as `"3d"`.
        `why` lists what moves each answer most: associations, which need not be causes.

        `plan` gives the actions to take, or a `policy` chooses them. With a policy and no other
        question, the answer is its expected return.
        """
        log = _asked.histories(self._core, data, reading)
        asking = {"next": as_list(next), "reach": reach, "steps_left": steps_left, "why": why}
        asking |= {"time_to_next": time_to_next, "time_left": time_left}
        settings = {"interval": interval, "now": _asked.time(log, now), "plan": as_list(plan)}
        settings = as_settings({**asking, **settings, "samples": samples, "seed": seed})
        limit = None if within is None else _reading.written(within)
        return _frames.from_sheet(self._core.query(log, settings, limit, _core_of(policy)), data)

    def sample(
        self,
        count: int | None = None,
        *,
        length: int | None = None,
        after: Sequence[Any] = (),
        plan: Sequence[str] = (),
        policy: Policy | None = None,
        seed: int = 0,
    ) -> Any:
        """Draws sequences, or futures `after` a history, as a frame that `fit` reads.

        It has times and rewards if the model has. Actions follow a `plan` or a `policy`.
        """
        settings = {"count": count, "length": length, "plan": as_list(plan), "seed": seed}
        settings["after"] = as_list(_asked.flat(after))
        rows, notes = self._core.sample(as_settings(settings), _core_of(policy))
        _results.note(notes)
        return _frames.from_sheet(_frames.with_typed_times(rows), None)

    def plan(
        self,
        *,
        discount: float | None = None,
        precision: float | None = None,
        seconds: float | None = None,
        effort: str | None = None,
        caution: float | None = None,
        minimize: bool = True,
        seed: int = 0,
    ) -> Policy:
        """The policy that earns the most reward, with bounds on the best return in its summary.

        It stops when the bounds are within `precision`, after `seconds`, or when the `effort` is
        spent. Ctrl-C gives the best policy so far, with a warning. `caution` is how much to hold
        against actions that a learned model's log seldom tried.
        """
        settings = {"discount": discount, "precision": precision, "seconds": seconds, "seed": seed}
        settings = as_settings({**settings, "effort": effort, "caution": caution})
        policy = Policy(_core.Policy.plan(self._core, {**settings, "minimize": minimize}))
        if policy.summary["stopped"] == "interrupt":
            _results.warn(["planning was interrupted, so this is the best policy so far"])
        return policy

    def filter(self, *, adapt: bool = False) -> _core.Filter:
        """A live filter: push an event, read the next distribution. With `adapt` it learns too."""
        return self._core.filter(adapt)

    def live_predictions(
        self,
        *,
        top: int | None = None,
        all: bool = False,
        steps: int = 1,
        no_end: bool = False,
        action: str | Sequence[str] | None = None,
        adapt: bool = False,
        end_events: Sequence[str] | None = None,
        memory: int | None = None,
    ) -> _live.Live:
        """Follows interleaved cases in `memory` megabytes, and predicts after each event."""
        settings = {"top": top, "all": all, "steps": steps, "no_end": no_end, "adapt": adapt}
        predicting = as_settings({**settings, "action": as_list(action)})
        return _live.Live(
            lambda *_: _core.Live.predictions(self._core, predicting),
            self._core.reading(),
            end_events,
            memory,
        )

    def live_anomalies(
        self,
        *,
        false_alarms: float | None = None,
        stretches: bool = False,
        end_events: Sequence[str] | None = None,
        memory: int | None = None,
    ) -> _live.Live:
        """Follows interleaved cases in `memory` megabytes, and raises alarms as events arrive.

        With `end_events`, given now or to `fit`, each case is also judged whole as it ends.
        """
        detecting = as_settings({"false_alarms": false_alarms, "stretches": stretches})
        start = functools.partial(_core.Live.anomalies, self._core, detecting)
        return _live.Live(start, self._core.reading(), end_events, memory)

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
        log = self._judged(data, reading)
        if per is None:
            return Summary(self._core.score(log, adapt))
        return _frames.from_sheet(self._core.score_rows(log, adapt, per == "event"), data)

    def decode(self, data: Data, *, method: str | None = None, **reading: Any) -> Any:
        """The state at each step, by `method`: viterbi, smoothed, filtered or predictive."""
        rows, notes = self._core.decode(_asked.log(self._core, data, reading), method)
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
        settings = as_settings({"false_alarms": false_alarms, "all": all, "stretches": stretches})
        usual = None if normal is None else _asked.log(self._core, normal, reading)
        rows, notes = self._core.anomalies(self._judged(data, reading), usual, settings)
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
        settings = as_settings({"keep": keep, "from": from_, "tolerance": tolerance})
        core, told = self._core.minimize(settings, merge)
        return Model(core), Summary(*told)

    def check(self, *, depth: int | None = None) -> Summary:
        """Whether it is a valid process, with a search for a negative probability to `depth`."""
        return Summary(*self._core.check(as_settings({"depth": depth})), verdict="valid")

    def equal(
        self, other: Model, *, tolerance: float | None = None, rewards: bool = False
    ) -> Summary:
        """Whether two models are the same process, and if not a shortest test that shows it."""
        if not isinstance(other, Model):
            raise TypeError(f"other must be a Model, not {type(other).__name__}")
        settings = as_settings({"tolerance": tolerance, "rewards": rewards})
        return Summary(*self._core.equal(other._core, settings), verdict="equal")

    def convert(self, to: str = "linear") -> Model:
        """The same process in another form; `predstate convert --help` lists them."""
        core, notes = self._core.convert(to)
        _results.note(notes)
        return Model(core)

    def report(
        self,
        data: Data = None,
        *,
        reach: str | None = None,
        within: Duration | None = None,
        **reading: Any,
    ) -> Page:
        """A page on the process and its model, and on `data`.

        It lists the running cases likeliest to `reach` some events, or not to end `within` a time.
        """
        log = None if data is None else self._judged(data, reading)
        limit = None if within is None else _reading.written(within)
        return Page(self._core.report(log, as_settings({"reach": reach, "within": limit})))

    def dot(self) -> str:
        """The graph of its states, for Graphviz."""
        return self._core.dot()

    def __repr__(self) -> str:
        sizes = f"{len(self.events)} events, {len(self.actions)} actions"
        return f"<predstate.Model: {sizes}, {self._core.parameters()} parameters>"

    def _judged(self, data: Data, reading: dict[str, Any]) -> _core.Log:
        log = _asked.log(self._core, data, reading)
        _results.warn(self._core.misfit(log))
        return log


def _core_of(policy: Policy | None) -> _core.Policy | None:
    if not isinstance(policy, Policy | None):
        raise TypeError(f"policy must be a Policy, not {type(policy).__name__}")
    return None if policy is None else policy._core
