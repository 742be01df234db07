"""From whatever the caller has to a log or a sheet, and from keywords to settings."""

import datetime
import math
import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from predstate import _core, _frames, _log_frames, _results
from predstate._errors import SettingError

# A pandas or polars frame, an Arrow table, a path, a list of `Path`s, or a list of sequences.
Data = Any

READING = (
    *("format", "encoding", "separator", "sheet", "case", "event", "time", "action", "reward"),
    *("attributes", "weight", "columns", "dates", "zone", "elapsed", "gap", "split", "missing"),
    *("finished", "as_of", "open", "end_events"),
)
# Keywords that take several names, or one alone.
_LISTS = ("attributes", "columns", "missing", "end_events", "trust")
# Keywords whose several columns are joined.
_JOINED = ("case", "event", "time")


def as_settings(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Keywords for the library, which checks their names and types. `None` is the default."""

    def plain(name: str, value: Any) -> Any:
        if name in _LISTS:
            return as_list(value)
        if name in _JOINED and isinstance(value, list | tuple):
            return "+".join(as_list(value))
        if name in ("gap", "as_of"):
            return written(value)
        value = value.tolist() if hasattr(value, "tolist") else value
        is_finite = isinstance(value, float) and math.isfinite(value)
        if not is_finite and not isinstance(value, int | Collection):
            raise SettingError(f"{name} cannot be {value!r:.80}")
        return value

    return {name: plain(name, value) for name, value in keywords.items() if value is not None}


def written(value: Any) -> str:
    """A time, a duration or a number, as the command line takes it."""
    if isinstance(value, datetime.timedelta):
        return f"{value.total_seconds():f}s"
    if isinstance(value, np.timedelta64):
        return f"{value / np.timedelta64(1, 's'):f}s"
    return _frames.spell(value)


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
        found = _core.Log.from_files(files, as_settings({**reading, "label": label}))
    elif _frames.library(data):
        found = _log_frames.read(data, as_settings({**reading, "label": label}))
    elif isinstance(data, Iterable) and not isinstance(data, Mapping | bytes):
        if unused := sorted(set(reading) - {"open", "end_events", "kept"}):
            raise SettingError(f"{unused[0]} does not apply to a list of sequences")
        labels = None if label is None else as_list(label)
        found = _core.Log.from_sequences(data, labels, as_settings(reading))
    else:
        kinds = "a data frame, an Arrow table, a path or a list of sequences"
        raise TypeError(f"data must be {kinds}, not {type(data).__name__}")
    _results.note(found.notes)
    return found


def sheet(data: Data, reading: Mapping[str, Any]) -> _frames.Sheet:
    """Reads a table."""
    if files := paths(data):
        found, notes = _core.read_table(files, as_settings(reading))
        _results.note(notes)
        return found
    if not _frames.library(data):
        raise TypeError(
            f"a table must be a data frame, an Arrow table or a path, not {type(data).__name__}"
        )
    if reading:
        raise SettingError(f"{next(iter(reading))} does not apply to a table in memory")
    return _frames.to_sheet(data)
