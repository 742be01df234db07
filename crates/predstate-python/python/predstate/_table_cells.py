"""A table's columns as the library reads them: dates as ISO text, and durations as seconds."""

import importlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from predstate import _frames
from predstate._frames import Cells, Sheet

_SECOND = np.timedelta64(1, "s")


def to_sheet(frame: Any) -> Sheet:
    """The columns of a pandas, polars or Arrow table."""

    def named(index: int, name: str) -> tuple[str, Cells]:
        found = times(frame, index)
        return _frames.to_sheet(frame, [index])[0] if found is None else (name, from_array(found))

    return [named(index, name) for index, name in enumerate(_frames.header(frame))]


def from_array(column: NDArray[Any]) -> Cells:
    """One column of a NumPy array."""
    if column.dtype.kind == "m":
        return np.asarray(column / _SECOND)
    if column.dtype.kind == "M":
        values, codes = np.unique(column, return_inverse=True)
        texts = np.where(np.isnat(values), "", np.datetime_as_string(values, unit="auto"))
        return texts.tolist(), codes.astype(np.uint32)
    if column.dtype == object:
        column = np.frompyfunc(_none_if_missing, 1, 1)(column)
    return _frames.from_array(column)


def times(frame: Any, index: int) -> NDArray[Any] | None:
    """A column as NumPy's dates in UTC or its durations, if it holds those."""
    kind = _frames.library(frame)
    module = importlib.import_module(str(kind))
    if kind == "pandas":
        column = frame.iloc[:, index]
        if column.dtype.kind == "M":
            dates = module.DatetimeIndex(column)
            return np.asarray(dates if dates.tz is None else dates.tz_convert(None))
        return np.asarray(module.TimedeltaIndex(column)) if column.dtype.kind == "m" else None
    if kind == "polars":
        column = frame.to_series(index)
        is_time = column.dtype in (module.Date, module.Datetime, module.Duration)
        return np.asarray(column.to_numpy()) if is_time else None
    column, types = frame.column(index), module.types
    is_time = any(own(column.type) for own in (types.is_date, types.is_timestamp, types.is_duration))
    return np.asarray(column.to_numpy(zero_copy_only=False)) if is_time else None


def to_times(cells: NDArray[Any], dtype: Any) -> NDArray[Any]:
    """ISO texts as dates, or seconds as durations, of a NumPy type."""
    if np.dtype(dtype).kind == "M":
        return np.array(cells, dtype="datetime64").astype(dtype)
    return np.asarray(np.round(cells.astype(float) * 1e6).astype("timedelta64[us]").astype(dtype))


def _none_if_missing(value: object) -> object:
    """pandas' own markers are known by name, so that pandas need not be installed."""
    return None if type(value).__name__ in ("NAType", "NaTType") else value
