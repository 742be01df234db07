"""A table's columns as the library reads them: dates as ISO text, and durations as seconds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from predstate import _frames
from predstate._frames import Cells, Sheet

_SECOND = np.timedelta64(1, "s")


def to_sheet(frame: Any) -> Sheet:
    """The columns of a pandas, polars or Arrow table."""

    def named(index: int, name: str) -> tuple[str, Cells]:
        found = _frames.times(frame, index)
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
    return _frames.from_array(column)


def to_times(cells: NDArray[Any], dtype: Any) -> NDArray[Any]:
    """ISO texts as dates, or seconds as durations, of a NumPy type."""
    if np.dtype(dtype).kind == "M":
        return np.array(cells, dtype="datetime64").astype(dtype)
    return np.asarray(np.round(cells.astype(float) * 1e6).astype("timedelta64[us]").astype(dtype))
