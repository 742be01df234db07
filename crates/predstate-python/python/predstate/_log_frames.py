"""A data frame as the reader of logs takes it: with its index and its dates, and no spare cells."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from predstate import _core, _frames
from predstate._errors import InputError

# The columns, and which of them hold dates.
Frame = tuple[_frames.Sheet, list[dict[str, Any]]]
Reading = Mapping[str, Any]

_NAMING = ("case", "event", "time", "action", "reward", "weight", "label")


def read(frame: Any, reading: Reading) -> _core.Log:
    levels = index_levels(frame, reading)
    reading = with_roles(frame, levels, reading)
    head = _head(frame)
    found = find_columns(head, levels, reading)
    return _core.Log.from_frame(cells(with_index(frame, levels), found["used"]), reading)


def index_levels(frame: Any, reading: Reading) -> dict[int, str]:
    """The levels of a pandas index that count as columns, each with its name.

    One without a name counts if it holds dates, or if a keyword calls it as `reset_index` would.
    """
    if _frames.library(frame) != "pandas":
        return {}
    named = {part for role in _NAMING for part in re.split("[+,]", _flag(reading, role) or "")}
    levels = {}
    for level, own in enumerate(frame.index.names):
        name = _level_name(frame.index, level)
        if own is not None or name in named:
            levels[level] = name
        elif frame.index.get_level_values(level).dtype.kind == "M":
            levels[level] = f"__index_level_{level}__"
    header = _frames.header(frame)
    return {level: name for level, name in levels.items() if name not in header}


def with_index(frame: Any, levels: Mapping[int, str]) -> Any:
    """The frame with those levels as its first columns."""
    if not levels:
        return frame
    flat = frame.reset_index(drop=True)
    for place, (level, name) in enumerate(levels.items()):
        flat.insert(place, name, frame.index.get_level_values(level))
    return flat


def with_roles(frame: Any, levels: Mapping[int, str], reading: Reading) -> dict[str, Any]:
    """The keywords, with what an index shows: it is no step, and no rival to a lone column."""
    names, implied = [*levels.values()], {}
    if _flag(reading, "format") == "wide" and names:
        implied = {"case": "+".join(names)}
    elif names and len(frame.columns) == 1 and not _flag(reading, "columns"):
        implied = {"event": _frames.header(frame)[0]}
    return {**{role: name for role, name in implied.items() if not _flag(reading, role)}, **reading}


def find_columns(head: Any, levels: Mapping[int, str], reading: Reading) -> dict[str, Any]:
    """The columns that a log is read from, judged by a frame's first rows and those levels."""
    found = _core.find_columns(cells(with_index(head, levels), ()), reading)
    is_stream = not found["case"] and not is_case_a_row(found, reading)
    if is_stream and _frames.library(head) == "pandas" and not _flag(reading, "case"):
        used = [level for place, level in enumerate(levels) if place in found["used"]]
        for level in range(head.index.nlevels):
            if level not in used and _may_be_ids(head.index.get_level_values(level)):
                name = _level_name(head.index, level)
                raise InputError(
                    "no column is named as the case, but the index may be it\n"
                    f'  help: say `case="{name}"`, or `case="none"` for one stream'
                )
    return found


def is_case_a_row(found: Mapping[str, Any], reading: Reading) -> bool:
    return "event" not in found["settings"] or _flag(reading, "split") not in (None, "none")


def cells(frame: Any, used: Collection[int] | None = None) -> Frame:
    """The `used` columns whole, or all of them; and of the others, what shows their roles."""
    sheet, dates, head = [], [], _head(frame)
    for index, name in enumerate(_frames.header(frame)):
        is_used = used is None or index in used
        try:
            column, date = _column(frame if is_used else head, index)
        except InputError:
            if is_used:
                raise
            column, date = ([""], np.zeros(len(head), np.uint32)), None
        sheet.append((name, column))
        dates += [{"column": index, **date}] if date else []
    return sheet, dates


def _column(frame: Any, index: int) -> tuple[_frames.Cells, dict[str, Any] | None]:
    """A column's cells, and for dates, what they count. Durations are seconds."""
    times = _frames.times(frame, index)
    if times is not None and times.dtype.kind == "m":
        return np.asarray(times / np.timedelta64(1, "s")), None
    zone = None if times is None else _zone(frame, index)
    if times is None or zone == "":
        return _frames.to_sheet(frame, [index])[0][1], None
    unit, count = np.datetime_data(times.dtype)
    tick = np.array(count, f"m8[{unit}]").astype("m8[ns]").astype(np.int64)
    return times.view(np.int64), {"nanoseconds": int(tick), "zone": zone}


def _zone(frame: Any, index: int) -> str | None:
    """The name or the offset of a column's time zone, if it has one; empty if that has neither."""
    kind = _frames.library(frame)
    if kind == "polars":
        zone = getattr(frame.dtypes[index], "time_zone", None)
    elif kind == "pyarrow":
        zone = getattr(frame.schema.field(index).type, "tz", None)
    else:
        zone = frame.iloc[:0, index].dt.tz
    if zone is None or isinstance(zone, str):
        return zone
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    if (offset := zone.utcoffset(None)) is None:
        return ""
    hours, minutes = divmod(abs(int(offset.total_seconds())) // 60, 60)
    return f"{'-' if offset.days < 0 else '+'}{hours:02}:{minutes:02}"


def _head(frame: Any) -> Any:
    rows = _core.HEAD_ROWS
    return frame.slice(0, rows) if _frames.library(frame) == "pyarrow" else frame.head(rows)


def _flag(reading: Reading, name: str) -> Any:
    """A keyword as it was given, or else as a model kept it."""
    return reading.get(name, reading.get("kept", {}).get(name))


def _level_name(index: Any, level: int) -> str:
    unnamed = "index" if index.nlevels == 1 else f"level_{level}"
    return unnamed if index.names[level] is None else str(index.names[level])


def _may_be_ids(values: Any) -> bool:
    """Whether values repeat as ids do. Row numbers repeat in joined frames, but not in a row."""
    if values.dtype.kind in "Mm" or values.is_unique:
        return False
    return values.dtype.kind not in "iu" or bool((values[1:] == values[:-1]).any())
