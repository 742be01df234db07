"""The data that a model is asked about, read as its own log was."""

from collections.abc import Sequence
from typing import Any

from predstate import _core, _reading, _results
from predstate._errors import SettingError
from predstate._reading import Data


def log(model: _core.Model, data: Data, reading: dict[str, Any], label: Any = None) -> _core.Log:
    """Reads cases, and warns of what the model does not know in them."""
    found = _reading.log(data, {"kept": model.reading(), **reading}, label)
    _results.warn(model.check_events(found))
    return found


def histories(
    model: _core.Model, data: Data, reading: dict[str, Any], *, ended: bool = False
) -> _core.Log:
    """The same, or a log of the one history that `data` is."""
    if "action_column" in reading:
        reading["action"] = reading.pop("action_column")
    if not _reading.is_history(data):
        return log(model, data, reading)
    if unused := [name for name in reading if name != "kept"]:
        raise SettingError(f"{unused[0]} does not apply to one history")
    found = model.history(flat(data), ended)
    _results.warn(model.check_events(found))
    return found


def flat(history: Sequence[Any]) -> list[Any]:
    """A history's names, with each action before its event."""
    return [name for step in history for name in (step if isinstance(step, tuple) else (step,))]


def time(log: _core.Log, given: object) -> float | None:
    """A time on the scale of a log's own."""
    return None if given is None else log.time(_reading.written(given))
