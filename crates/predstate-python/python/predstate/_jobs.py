"""The jobs that start from data or from a file, rather than from a model."""

import json
import os
from collections.abc import Sequence
from typing import Any, overload

from predstate import _core, _frames, _reading, _results
from predstate._classifier import Classifier
from predstate._errors import SettingError
from predstate._model import Model
from predstate._reading import Data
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
            `seed`. For reading: `case`, `event`, `time`, `action`, `weight`, `format`, `open`,
            `end_events` and the rest.
    """
    reading = _reading.take(settings)
    log = _reading.log(data, reading, label)
    if label is not None:
        if validation is not None:
            raise SettingError("validation does not go with label")
        return Classifier(_core.Classifier.fit(log, _reading.as_json(settings)))
    held_out = None if validation is None else _reading.log(validation, reading)
    return Model(_core.Model.fit(log, held_out, _reading.as_json(settings)))


def compare(
    data: Data, *, test: Data = None, methods: Sequence[str] | None = None, **settings: Any
) -> Any:
    """Fits every method, or those named, on one split. A row each: losses, size and time."""
    reading = _reading.take(settings)
    held_out = None if test is None else _reading.log(test, reading)
    chosen = json.dumps(_reading.as_list(methods) or None)
    rows, notes = _core.compare(
        _reading.log(data, reading), held_out, chosen, _reading.as_json(settings)
    )
    _results.note(notes)
    return _frames.from_sheet(rows, data)


def load(path: str | os.PathLike[str]) -> Any:
    """Opens a `.psr`, `.pomdp` or `.json` file, as a `Model`, `TableModel` or `Classifier`."""
    return _wrap(_core.load(path))


def loads(content: bytes) -> Any:
    """Opens the bytes of a model file, which is how models are pickled."""
    return _wrap(_core.loads(content))


def _wrap(core: object) -> Model | TableModel | Classifier:
    if isinstance(core, _core.Model):
        return Model(core)
    if isinstance(core, _core.TableModel):
        return TableModel(core)
    assert isinstance(core, _core.Classifier)
    return Classifier(core)
