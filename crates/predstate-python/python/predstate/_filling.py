"""Putting imputed cells back into the caller's table, with its index and its types."""

import datetime
import importlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from predstate import _frames, _table_cells
from predstate._frames import Sheet


def fill(frame: Any, before: Sheet, after: Sheet, copies: int) -> Any:
    """Copies of `frame`, whose cells were `before`, with those of `after` and its added columns."""
    kind, rows = _frames.library(frame), np.tile(np.arange(len(frame)), copies)
    result = frame[rows] if kind == "polars" else frame.take(rows)
    added = _frames.from_sheet(after[len(before) :], frame)
    for index, ((name, old), (_, new)) in enumerate(zip(before, after, strict=False)):
        cells = _frames.to_array(new)
        changed = (_frames.to_array(old)[rows] != cells) & (cells == cells)
        if not changed.any():
            continue
        if (times := _frames.times(frame, index)) is not None:
            times = times[rows]
            times[changed] = _table_cells.to_times(cells[changed], times.dtype)
            result = _with_times(result, index, times)
            continue
        if kind == "pandas":
            result.isetitem(index, _pandas(result.iloc[:, index], changed, cells[changed]))
            continue
        module = importlib.import_module(str(kind))
        column = _frames.from_sheet([(name, new)], frame)[name]
        if kind == "polars":
            result = result.with_columns(_polars(module, column, result[name].dtype))
        else:
            result = result.set_column(index, name, _arrow(module, column, result[name].type))
    for name in _frames.header(added):
        if kind == "pandas":
            result[name] = added[name].to_numpy()
        elif kind == "polars":
            result = result.with_columns(added[name])
        else:
            result = result.append_column(name, added[name])
    return result


def fill_array(array: NDArray[Any], before: Sheet, after: Sheet) -> NDArray[Any]:
    """The same for a two-dimensional array, which may be changed."""
    array = array.astype(object) if array.dtype.kind in "SU" else array
    for column, (_, old), (_, new) in zip(array.T, before, after, strict=True):
        cells = _frames.to_array(new)
        changed = (_frames.to_array(old) != cells) & (cells == cells)
        if array.dtype.kind in "Mm":
            column[changed] = _table_cells.to_times(cells[changed], array.dtype)
        elif changed.any():
            others = set(column[~changed])
            column[changed] = _typed(cells[changed], others, is_numeric=array.dtype != object)
    return array


def _with_times(frame: Any, index: int, times: NDArray[Any]) -> Any:
    """The frame with one column's dates, in UTC, or its durations replaced."""
    kind, name = _frames.library(frame), _frames.header(frame)[index]
    module = importlib.import_module(str(kind))
    if kind == "polars":
        return frame.with_columns(module.Series(name, times).cast(frame[name].dtype))
    if kind == "pyarrow":
        return frame.set_column(index, name, module.array(times).cast(frame.column(index).type))
    dtype, column = frame.iloc[:, index].dtype, module.Series(times, frame.index)
    if getattr(dtype, "tz", None) is not None:
        column = column.dt.tz_localize("UTC")
    frame.isetitem(index, column.astype(dtype))
    return frame


def _typed(cells: NDArray[Any], others: Iterable[Any], *, is_numeric: bool) -> NDArray[Any]:
    """Filled cells as the same kind of values as the others in their column."""
    known = {_frames.spell(value): value for value in others}
    is_text = not is_numeric and all(
        isinstance(value, str) for text, value in known.items() if text
    )
    texts, codes = np.unique(cells, return_inverse=True)
    dates = [type(value) for value in known.values() if isinstance(value, datetime.date)]
    parse = str if is_text else dates[0].fromisoformat if dates else _parse
    values = [known[text] if text in known else parse(text) for text in texts]
    return np.array(values, dtype=object)[codes]


def _pandas(column: Any, changed: NDArray[np.bool_], cells: NDArray[Any]) -> Any:
    import pandas

    filled = column.to_numpy(dtype=object, copy=True)
    filled[changed] = _typed(
        cells, column.dropna().unique(), is_numeric=column.dtype.kind in "biuf"
    )
    result = pandas.Series(filled, column.index, dtype=object)
    if isinstance(column.dtype, pandas.CategoricalDtype):
        categories = dict.fromkeys([*column.cat.categories, *set(filled[changed])])
        return result.astype(pandas.CategoricalDtype(list(categories), column.cat.ordered))
    try:
        return result.astype(column.dtype)
    except (TypeError, ValueError):
        return result


def _parse(text: Any) -> Any:
    if text in ("true", "false"):
        return text == "true"
    try:
        return int(text) if str(text).lstrip("-").isdigit() else float(text)
    except ValueError:
        return text


def _polars(polars: Any, column: Any, dtype: Any) -> Any:
    if dtype == polars.Boolean and column.dtype == polars.String:
        return column == "true"
    try:
        return column.cast(dtype)
    except polars.exceptions.PolarsError:
        return column


def _arrow(pyarrow: Any, column: Any, dtype: Any) -> Any:
    try:
        return column.cast(dtype)
    except pyarrow.ArrowException:
        return column
