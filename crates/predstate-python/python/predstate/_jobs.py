"""The jobs that start from data or from a file, rather than from a model."""

import os
from collections.abc import Sequence
from typing import Any, overload

from predstate import _core, _frames, _reading, _results
from predstate._classifier import Classifier
from predstate._errors import SettingError
from predstate._model import Model
from predstate._policy import Policy
from predstate._reading import Data, as_settings
from predstate.table import TableModel


@overload
def fit(data: Data, *, validation: Data = None, label: None = None, **settings: Any) -> Model: ...
@overload
def fit(
    data: Data, *, validation: Data = None, label: str | Sequence[Any], **settings: Any
) -> Classifier: ...
def fit(
    data: Data, *, validation: Data = None, label: Any = None, **settings: Any
) -> Model | Classifier:
    """Learns a model of what comes next.

    Args:
        data: A pandas or polars frame, an Arrow table, a path, a list of `Path`s, or a list of
            sequences. A sequence is a list of events, or of `(action, event)` pairs.
        validation: Data to make choices on, instead of parts held out of `data`.
        label: The column of each case's label, or a label for each sequence of a list. With it,
            the result is a `Classifier`.
        **settings: The command's flags, with underscores. For learning: `method`, `effort`,
            `states`, `depth`, `restarts`, `iterations`, `tolerance`, `prior`, `emit`, `ends`,
            `trust`, `survey_weights`, `seed`. For reading: `case`, `event`, `time`, `attributes`,
            `action`, `reward`, `weight`, `gap`, `finished`, `end_events`, `as_of` and the rest.
            The model keeps those, and reads later data with them.
    """
    reading = _reading.take(settings)
    log, learning = _reading.log(data, reading, label), as_settings(settings)
    _results.warn(_core.weights_note(log, learning))
    if label is not None:
        if validation is not None:
            raise SettingError("validation does not go with label")
        return Classifier(_core.Classifier.fit(log, learning))
    held_out = None if validation is None else _reading.log(validation, reading)
    core = _core.Model.fit(log, held_out, learning)
    _results.note(core.advice())
    return Model(core)


def anomalies(
    data: Data,
    *,
    false_alarms: float | None = None,
    all: bool = False,
    stretches: bool = False,
    **settings: Any,
) -> Any:
    """`Model.anomalies` without a model: each case is judged by the others.

    `settings` are those of `fit`.
    """
    log = _reading.log(data, _reading.take(settings))
    detecting = as_settings({"false_alarms": false_alarms, "all": all, "stretches": stretches})
    rows, notes = _core.anomalies(log, detecting, as_settings(settings))
    _results.note(notes)
    return _frames.from_sheet(rows, data)


def compare(
    data: Data, *, test: Data = None, methods: Sequence[str] | None = None, **settings: Any
) -> Any:
    """Fits every method, or those named, on one split. A row each: losses, size and time."""
    reading = _reading.take(settings)
    held_out = None if test is None else _reading.log(test, reading)
    chosen = _reading.as_list(methods) or None
    rows, notes = _core.compare(
        _reading.log(data, reading), held_out, chosen, as_settings(settings)
    )
    _results.note(notes)
    return _frames.from_sheet(rows, data)


def load(path: str | os.PathLike[str]) -> Any:
    """Opens a `.psr`, `.pomdp`, `.pomdpx` or `.json` file, as the kind of model that it holds."""
    return _wrap(_core.load(path))


def loads(content: bytes) -> Any:
    """Opens the bytes of a model file, which is how models are pickled."""
    return _wrap(_core.loads(content))


def _wrap(core: object) -> Model | TableModel | Classifier | Policy:
    if isinstance(core, _core.Model):
        return Model(core)
    if isinstance(core, _core.TableModel):
        return TableModel(core)
    if isinstance(core, _core.Policy):
        return Policy(core)
    assert isinstance(core, _core.Classifier)
    return Classifier(core)
