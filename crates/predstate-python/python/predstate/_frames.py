"""pandas, polars and Arrow tables, to and from the library's sheets. No step loops over rows."""

import importlib
import importlib.util
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from predstate._errors import InputError

# Text is its distinct values and a code for each row.
Cells = tuple[list[str], NDArray[np.uint32]] | NDArray[Any]
Sheet = list[tuple[str, Cells]]


def library(data: object) -> str | None:
    """The library whose table this is."""
    for kind in type(data).__mro__:
        name = kind.__module__.partition(".")[0]
        if name in ("pandas", "polars", "pyarrow"):
            return name if kind.__name__ in ("DataFrame", "Table", "RecordBatch") else None
    return None


def header(frame: Any) -> list[str]:
    names = frame.column_names if library(frame) == "pyarrow" else frame.columns
    return [str(name) for name in names]


def times(frame: Any, index: int) -> NDArray[Any] | None:
    """A column as NumPy's dates in UTC or its durations, if it holds those."""
    kind = library(frame)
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
    is_time = any(
        own(column.type) for own in (types.is_date, types.is_timestamp, types.is_duration)
    )
    return np.asarray(column.to_numpy(zero_copy_only=False)) if is_time else None


def to_sheet(frame: Any, columns: Sequence[int] | None = None) -> Sheet:
    """The given columns of a table, or all of them."""
    names, kind = header(frame), library(frame)

    def cells(index: int) -> Cells:
        try:
            if kind == "pandas":
                return _from_pandas(frame.iloc[:, index])
            if kind == "polars":
                return _from_polars(frame.to_series(index))
            return _from_arrow(frame.column(index))
        except (TypeError, NotImplementedError) as error:
            raise InputError(f"the column {names[index]!r} cannot be read: {error}") from error

    return [(names[i], cells(i)) for i in (range(len(names)) if columns is None else columns)]


def from_sheet(sheet: Sheet, like: object) -> Any:
    """A table of `like`'s library; else of pandas if it is installed, or a dict of arrays."""
    kind = library(like) or ("pandas" if importlib.util.find_spec("pandas") else None)
    if kind is None:
        return {name: to_array(cells) for name, cells in sheet}
    module = importlib.import_module(kind)
    if kind == "pandas":
        return module.DataFrame({name: to_array(cells) for name, cells in sheet})

    def column(cells: Cells) -> Any:
        if not isinstance(cells, tuple):
            return cells
        texts = [text or None for text in cells[0]]
        if kind == "polars":
            return module.Series(texts, dtype=module.String).gather(cells[1])
        return module.array(texts, module.string()).take(cells[1])

    table = module.DataFrame if kind == "polars" else module.table
    return table({name: column(cells) for name, cells in sheet})


def with_typed_times(sheet: Sheet) -> Sheet:
    """A drawn log with its times as numbers or dates. Those with an offset from UTC stay text."""

    def typed(texts: list[str]) -> NDArray[Any] | None:
        if not any("T" in text for text in texts):
            return np.array([text or "nan" for text in texts], np.float64)
        has_offset = any(text[-6:-5] in ("+", "-") for text in texts)
        return None if has_offset else np.array(texts, "datetime64[us]")

    def column(name: str, cells: Cells) -> Cells:
        if name == "time" and isinstance(cells, tuple) and (own := typed(cells[0])) is not None:
            return own[cells[1]]
        return cells

    return [(name, column(name, cells)) for name, cells in sheet]


def to_dict(sheet: Sheet, key: str) -> dict[str, float]:
    """The probability in each row, by the name in its column `key`."""
    names, probabilities = (to_array(dict(sheet)[name]).tolist() for name in (key, "probability"))
    return dict(zip(names, probabilities, strict=True))


def to_array(cells: Cells) -> NDArray[Any]:
    """Cells as one array, in which empty text is `None`."""
    if not isinstance(cells, tuple):
        return cells
    return np.array([text or None for text in cells[0]], dtype=object)[cells[1]]


def spell(value: object) -> str:
    """A value's name, the same whichever type of column holds it: 7.0 is `7`."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating):
        return "" if value != value else np.format_float_positional(value, trim="-")
    if type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(value, list | tuple | dict | set | np.ndarray):
        raise TypeError(f"a cell holds a {type(value).__name__}")
    return "" if value is None else str(value)


def _coded(values: Any, codes: NDArray[Any]) -> Cells:
    """Text from distinct values and their codes, of which −1 is an empty cell."""
    return ["", *map(spell, values)], (codes + 1).astype(np.uint32)


def _numbers(cells: NDArray[Any]) -> Cells | None:
    """An array with no empty cells, unless as NaN, if it is of a type that a sheet holds."""
    if cells.dtype.kind == "i" or (cells.dtype.kind == "u" and cells.itemsize < 8):
        return cells.astype(np.int64, copy=False)
    return cells if cells.dtype in (np.float64, np.bool_) else None


def _from_pandas(column: Any) -> Cells:
    if isinstance(column.dtype, np.dtype) and (cells := _numbers(column.to_numpy())) is not None:
        return cells
    codes, values = column.factorize()
    return _coded(np.asarray(values) if values.dtype.kind == "f" else values.tolist(), codes)


def _from_polars(column: Any) -> Cells:
    import polars

    is_plain = column.dtype.is_integer() or column.dtype == polars.Boolean
    is_array = column.dtype == polars.Float64 or (is_plain and not column.null_count())
    if is_array and (cells := _numbers(column.to_numpy())) is not None:
        return cells
    if column.dtype.is_nested():
        raise TypeError(f"its cells are of type {column.dtype}")
    if column.dtype in (polars.Categorical, polars.Enum):
        column = column.cast(polars.String)
    values = column.drop_nulls().unique(maintain_order=True)
    codes = column.replace_strict(values, np.arange(len(values)), default=-1).fill_null(-1)
    return _coded(values.to_numpy() if values.dtype.is_float() else values, codes.to_numpy())


def _from_arrow(column: Any) -> Cells:
    import pyarrow

    types = pyarrow.types
    if isinstance(column, pyarrow.ChunkedArray):
        column = column.combine_chunks()
    is_whole = types.is_integer(column.type) and not column.null_count
    is_array = types.is_float64(column.type) or is_whole
    if is_array and (cells := _numbers(column.to_numpy(zero_copy_only=False))) is not None:
        return cells
    coded = column if types.is_dictionary(column.type) else column.dictionary_encode()
    values, codes = coded.dictionary, coded.indices.cast("int64").fill_null(-1).to_numpy()
    return _coded(
        values.to_numpy() if types.is_floating(values.type) else values.to_pylist(), codes
    )


def from_array(column: NDArray[Any]) -> Cells:
    """One column of a NumPy array."""
    if (cells := _numbers(column)) is not None:
        return cells
    # Objects of several types cannot be sorted, and comparing a NaN sets a flag that is no error.
    with np.errstate(invalid="ignore"):
        texts = np.frompyfunc(spell, 1, 1)(column) if column.dtype == object else column
    values, codes = np.unique(texts, return_inverse=True)
    return _coded(values, codes)
