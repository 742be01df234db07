"""A Dask frame as partitions of whole cases, each of which is read as the whole would be."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import dask
import dask.dataframe
import numpy as np
import pandas as pd

from predstate import _core, _log_frames
from predstate._errors import InputError

_CASE, _ORDER = "(case)", ["(partition)", "(row)"]


@dataclass(frozen=True)
class PartReader:
    """How each partition is read."""

    # The keywords, with what only the whole frame can show.
    reading: dict[str, Any]
    # Keywords that name the columns, so that no partition finds others.
    roles: dict[str, str]
    is_case_a_row: bool

    def log(self, rows: Any) -> _core.Log:
        return _core.Log.from_frame(_log_frames.cells(rows), {**self.reading, **self.roles})

    def thinned(self, rows: Any, share: float) -> Any:
        """The rows of an even share of a partition's cases, and of one at least."""
        if share >= 1 or not len(rows):
            return rows
        cases = (
            np.arange(len(rows)) if self.is_case_a_row else _ids(rows, self.reading | self.roles)[1]
        )
        return rows[np.ceil((cases + 1.0) * share) > np.ceil(cases * share)]


def whole_cases(frame: Any, reading: Mapping[str, Any]) -> tuple[list[Any], PartReader]:
    """The columns in use, with each case in one partition and its rows in their order."""
    if not isinstance(frame, dask.dataframe.DataFrame):
        raise TypeError(f"frame must be a Dask data frame, not {type(frame).__name__}")
    head = _head(frame)
    levels = _log_frames.index_levels(head, reading)
    reading = _log_frames.with_roles(head, levels, reading)
    found = _log_frames.find_columns(head, levels, reading)
    used, roles = found["used"], found["settings"]
    meta = _select(frame._meta, levels, used)
    frame = frame.map_partitions(_select, levels, used, meta=meta, enforce_metadata=False)
    has_texts = any(dtype.kind != "M" for dtype in meta.dtypes.filter(roles["time"].split("+")))
    if has_texts and "dates" not in reading:
        reading |= _date_order(frame, reading | roles)
    is_case_a_row = _log_frames.is_case_a_row(found, reading)
    if not is_case_a_row:
        frame = (
            _by_case(frame, reading | roles) if found["case"] else frame.repartition(npartitions=1)
        )
    partitions, reading = list(frame.to_delayed()), _with_kept_ends(reading)
    if "as_of" in reading:
        partitions = _begun(partitions, reading | roles)
    return partitions, PartReader(reading, roles, is_case_a_row)


def _begun(partitions: list[Any], reading: dict[str, Any]) -> list[Any]:
    """Those with an event as early as `as_of`. Only the whole frame needs one."""
    found = dask.compute(*(dask.delayed(_has_begun)(rows, reading) for rows in partitions))
    if not any(found):
        raise InputError(f"no event is as early as {reading['as_of']!r}")
    return [rows for rows, has_begun in zip(partitions, found, strict=True) if has_begun]


def _has_begun(rows: Any, reading: dict[str, Any]) -> bool:
    return len(rows) > 0 and _core.has_begun(_log_frames.cells(rows), reading)


def _head(frame: Any) -> Any:
    heads: list[Any] = []
    for partition in frame.partitions:
        heads.append(partition.map_partitions(_first_rows, meta=frame._meta).compute())
        if sum(map(len, heads)) >= _core.HEAD_ROWS:
            break
    if not any(map(len, heads)):
        raise InputError("the frame has no rows")
    return _first_rows(pd.concat([head for head in heads if len(head)]))


def _first_rows(rows: Any) -> Any:
    return rows.head(_core.HEAD_ROWS)


def _select(rows: Any, levels: Mapping[int, str], used: list[int]) -> Any:
    return _log_frames.with_index(rows, levels).iloc[:, used].reset_index(drop=True)


def _with_kept_ends(reading: dict[str, Any]) -> dict[str, Any]:
    """A partition may hold no finished case, which is no error for keywords that a model kept."""
    given = {name: reading[name] for name in ("end_events", "finished") if reading.get(name)}
    if not given or ["none"] in given.values() or "none" in given.values():
        return reading
    kept = {
        name: own
        for name, own in reading.get("kept", {}).items()
        if name not in ("end_events", "finished")
    }
    kept |= {name: own if isinstance(own, str) else json.dumps(own) for name, own in given.items()}
    return {name: own for name, own in reading.items() if name not in given} | {"kept": kept}


def _date_order(frame: Any, reading: dict[str, Any]) -> dict[str, str]:
    """The keyword `dates`, if only one order of day and month fits every partition."""
    tasks = [dask.delayed(_date_orders)(rows, reading) for rows in frame.to_delayed()]
    orders = set.intersection(*(set(own) for own in dask.compute(*tasks) if own is not None))
    if not orders:
        raise InputError("no one order of day and month fits all the dates")
    return {"dates": orders.pop()} if len(orders) == 1 else {}


def _date_orders(rows: Any, reading: dict[str, Any]) -> list[str] | None:
    return _core.date_orders(_log_frames.cells(rows), reading) if len(rows) else None


def _by_case(frame: Any, reading: dict[str, Any]) -> Any:
    keyed = frame.map_partitions(_with_keys, reading, meta=_with_keys(frame._meta, reading))
    shuffled = keyed.shuffle(on=_CASE, ignore_index=True)
    return shuffled.map_partitions(_restore_order, meta=frame._meta)


def _ids(rows: Any, reading: dict[str, Any]) -> tuple[list[str], Any]:
    return _core.case_ids(_log_frames.cells(rows), reading)


def _with_keys(rows: Any, reading: dict[str, Any], partition_info: Any = None) -> Any:
    """The rows with their place, and with a hash of their case's id as a log would spell it."""
    keys = np.zeros(0, np.uint64)
    if len(rows):
        names, codes = _ids(rows, reading)
        keys = pd.util.hash_array(np.array(names, object))[codes]
    partition = (partition_info or {}).get("number", 0)
    return rows.assign(**{_CASE: keys, _ORDER[0]: partition, _ORDER[1]: np.arange(len(rows))})


def _restore_order(rows: Any) -> Any:
    return rows.sort_values(_ORDER).drop(columns=[_CASE, *_ORDER]).reset_index(drop=True)
