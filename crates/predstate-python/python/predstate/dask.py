"""Fit and score a Dask frame that no one machine holds. It needs `pip install predstate[dask]`.

Workers compute statistics that add up, and Dask reduces them. Each case must fit on one worker.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

import dask
import dask.dataframe
import numpy as np

from predstate import _core, _reading
from predstate._errors import InputError
from predstate._model import Model
from predstate._results import Summary

__all__ = ["fit", "score"]

# How many results one task adds up.
_FAN_IN = 8
_ORDER = ["(partition)", "(row)"]


def fit(frame: Any, *, sample: int = 2_000_000, **settings: Any) -> Model:
    """`predstate.fit` for a Dask frame, with the method `auto`, `hmm`, `ctw` or `tpsr`.

    Sizes are chosen on about `sample` events, on this machine. The model is then fitted to all.
    """
    reading = _reading.take(settings)
    learning = _reading.as_json(settings)
    partitions = dask.persist(*_whole_cases(frame, reading).to_delayed())
    counted = [dask.delayed(_census)(partition, reading) for partition in partitions]
    census = _reduce(_core.merge_censuses, counted).compute()
    if census is None:
        raise InputError("the frame has no rows")
    shared = dask.delayed(census)
    parts = dask.persist(
        *(dask.delayed(_encode)(rows, reading, shared, learning) for rows in partitions)
    )
    del partitions
    samples = dask.compute(*(dask.delayed(_sample)(part, shared, sample) for part in parts))
    gathering = _core.Gathering(census, [found for found in samples if found], learning)
    while request := gathering.request():
        shared = dask.delayed(request)
        answers = [dask.delayed(_answer)(part, shared) for part in parts]
        gathering.accept(_reduce(_merge_statistics, answers).compute())
    return Model(gathering.finish())


def score(
    model: Model, frame: Any, *, per: Literal["sequence", "event"] | None = None, **reading: Any
) -> Any:
    """`Model.score` for a Dask frame: the totals, or a Dask frame `per` sequence or event."""
    shared = dask.delayed(model)
    partitions = _whole_cases(frame, reading).to_delayed()
    scores = [dask.delayed(_score)(shared, rows, per, reading) for rows in partitions]
    if per is not None:
        empty = next(found for found in (task.compute() for task in scores) if found is not None)[
            :0
        ]
        scores = [dask.delayed(_or_else)(task, empty) for task in scores]
        return dask.dataframe.from_delayed(scores, meta=empty, verify_meta=False)
    found = [part for part in dask.compute(*scores) if part is not None]
    if not found:
        raise InputError("the frame has no rows")
    total = Summary("{}")
    for name in found[0]:
        values, events = [part[name] for part in found], [part["events"] for part in found]
        is_mean = name in ("log_loss", "squared_loss", "accuracy")
        total[name] = float(np.average(values, weights=events)) if is_mean else sum(values)
    total["perplexity"] = math.exp(total["log_loss"])
    return total


def _whole_cases(frame: Any, reading: dict[str, Any]) -> Any:
    """The columns in use, with each case in one partition and its rows in their order."""
    if not isinstance(frame, dask.dataframe.DataFrame):
        raise TypeError(f"frame must be a Dask data frame, not {type(frame).__name__}")
    header = [str(name) for name in frame.columns]
    columns = _core.columns_used(header, _reading.as_json(reading))
    used = frame[[frame.columns[index] for index in columns]]
    if reading.get("format") == "wide" or reading.get("columns"):
        return used
    others = _core.columns_used(header, _reading.as_json({**reading, "case": "none"}))
    case = [frame.columns[index] for index in columns if index not in others]
    if not case:
        return used.repartition(npartitions=1)
    numbered = used.map_partitions(_number_rows, meta=_number_rows(used._meta))
    shuffled = numbered.shuffle(on=case, ignore_index=True)
    return shuffled.map_partitions(_restore_order, meta=used._meta)


def _number_rows(rows: Any, partition_info: dict[str, Any] | None = None) -> Any:
    partition = (partition_info or {}).get("number", 0)
    return rows.assign(**{_ORDER[0]: partition, _ORDER[1]: np.arange(len(rows))})


def _restore_order(rows: Any) -> Any:
    return rows.sort_values(_ORDER).drop(columns=_ORDER)


def _reduce(merge: Callable[[list[bytes]], bytes], tasks: Sequence[Any]) -> Any:
    """A tree of merges, which passes over the `None` of an empty partition."""
    groups = [tasks[first : first + _FAN_IN] for first in range(0, len(tasks), _FAN_IN)]
    merged = [dask.delayed(_merge)(merge, list(group)) for group in groups]
    return merged[0] if len(merged) == 1 else _reduce(merge, merged)


def _merge(merge: Callable[[list[bytes]], bytes], found: list[bytes | None]) -> bytes | None:
    present = [item for item in found if item]
    return merge(present) if present else None


def _merge_statistics(found: list[bytes]) -> bytes:
    return _core.merge_statistics(found[0], found[1:])


def _census(rows: Any, reading: dict[str, Any]) -> bytes | None:
    return _core.census(_reading.log(rows, reading)) if len(rows) else None


def _encode(rows: Any, reading: dict[str, Any], census: bytes, learning: str) -> bytes | None:
    return _core.encode(_reading.log(rows, reading), census, learning) if len(rows) else None


def _sample(part: bytes | None, census: bytes, steps: int) -> bytes | None:
    return part and _core.sample_part(part, census, steps)


def _answer(part: bytes | None, request: bytes) -> bytes | None:
    return part and _core.answer(part, request)


def _score(model: Model, rows: Any, per: Any, reading: dict[str, Any]) -> Any:
    return model.score(rows, per=per, **reading) if len(rows) else None


def _or_else(found: Any, otherwise: Any) -> Any:
    return otherwise if found is None else found
