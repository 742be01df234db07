"""From whatever the caller has to a log or a sheet, and from keywords to settings."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from predstate import _core, _frames, _results
from predstate._errors import SettingError

# A pandas or polars frame, an Arrow table, a path, a list of `Path`s, or a list of sequences.
Data = Any

READING = (
    "format",
    "encoding",
    "separator",
    "sheet",
    "case",
    "event",
    "time",
    "action",
    "weight",
    "columns",
    "dates",
    "open",
    "end_events",
)


def as_json(settings: Mapping[str, Any]) -> str:
    """Keywords for the library, which checks their names and types. `None` is the default."""

    def plain(value: Any) -> Any:
        return value.tolist() if hasattr(value, "tolist") else list(value)

    fields = []
    for name, value in settings.items():
        try:
            if value is not None:
                fields.append(
                    f"{json.dumps(name)}:{json.dumps(value, default=plain, allow_nan=False)}"
                )
        except (TypeError, ValueError) as error:
            raise SettingError(f"{name} cannot be {value!r:.80}") from error
    return "{" + ",".join(fields) + "}"


def take(settings: dict[str, Any], names: Iterable[str] = READING) -> dict[str, Any]:
    """Moves the keywords with these names out of `settings`."""
    return {name: settings.pop(name) for name in names if name in settings}


def as_list(names: Any) -> list[str]:
    """One name, several, or `None`, as a list."""
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return [
        _frames.spell(name) for name in (names if several else [names] if names is not None else [])
    ]


def paths(data: Data) -> list[Path] | None:
    """The files that `data` names. In a list, plain text is an event and not a path."""
    if isinstance(data, str | os.PathLike):
        return [Path(data)]
    if isinstance(data, list | tuple) and data and all(isinstance(p, os.PathLike) for p in data):
        return [Path(path) for path in data]
    return None


def is_history(data: Data) -> bool:
    """Whether `data` is one list of names, rather than several cases."""
    if paths(data) or _frames.library(data):
        return False
    if hasattr(data, "ndim"):
        return bool(data.ndim == 1) and is_history(data.tolist())
    return isinstance(data, list | tuple) and not any(
        isinstance(step, Iterable) and not isinstance(step, str | tuple) for step in data
    )


def log(data: Data, reading: Mapping[str, Any], label: Any = None) -> _core.Log:
    """Reads an event log. `label` is a column, or for a list of sequences a label for each."""
    if files := paths(data):
        found = _core.Log.from_files(files, as_json({**reading, "label": label}))
    elif _frames.library(data):
        settings = as_json({**reading, "label": label})
        used = _core.columns_used(_frames.header(data), settings)
        found = _core.Log.from_sheet(_frames.to_sheet(data, used), settings)
    elif isinstance(data, Iterable) and not isinstance(data, Mapping | bytes):
        if unused := sorted(set(reading) - {"open", "end_events"}):
            raise SettingError(f"{unused[0]} does not apply to a list of sequences")
        labels = None if label is None else as_list(label)
        found = _core.Log.from_sequences(data, labels, as_json(reading))
    else:
        kinds = "a data frame, an Arrow table, a path or a list of sequences"
        raise TypeError(f"data must be {kinds}, not {type(data).__name__}")
    _results.note(found.notes)
    return found


def sheet(data: Data, reading: Mapping[str, Any]) -> _frames.Sheet:
    """Reads a table."""
    if files := paths(data):
        found, notes = _core.read_table(files, as_json(reading))
        _results.note(notes)
        return found
    if not _frames.library(data):
        raise TypeError(
            f"a table must be a data frame, an Arrow table or a path, not {type(data).__name__}"
        )
    if reading:
        raise SettingError(f"{next(iter(reading))} does not apply to a table in memory")
    return _frames.to_sheet(data)
