"""Fit and score a Dask frame that no one machine holds. It needs `pip install predstate[dask]`.

Workers compute statistics that add up, and Dask reduces them. Each case must fit on one worker.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

import dask
import dask.dataframe
import numpy as np
import pandas as pd

from predstate import _core, _partitions, _reading, _results
from predstate._errors import InputError, SettingError
from predstate._model import Model
from predstate._partitions import PartReader
from predstate._reading import as_settings
from predstate._results import Summary

__all__ = ["fit", "score"]

# How many results one task adds up.
_FAN_IN = 8


def fit(frame: Any, *, sample: int = 2_000_000, **settings: Any) -> Model:
    """`predstate.fit` for a Dask frame, with the method `auto`, `hmm`, `ctw` or `tpsr`.

    Sizes are chosen on about `sample` events, on this machine, and times, attributes and rewards
    are learned from those. The model of events is then fitted to all.
    """
    if sample < 1:
        raise SettingError("sample must be at least 1")
    reading, learning = as_settings(_reading.take(settings)), as_settings(settings)
    partitions, reader = _partitions.whole_cases(frame, reading)
    partitions = list(dask.persist(*partitions))
    _check_ends(partitions, reader, reading)
    scale = 1.0
    if "weight" in reading:
        weights = dask.compute(*(dask.delayed(_weights)(rows, reader) for rows in partitions))
        is_survey = bool(learning.get("survey_weights"))
        scale, notes = _core.weight_scale(np.concatenate(weights), is_survey)
        _results.warn(notes)
    counted = [dask.delayed(_census)(rows, reader, scale) for rows in partitions]
    census = _reduce(_core.merge_censuses, counted).compute()
    shared = dask.delayed(census)
    parts = dask.persist(
        *(dask.delayed(_encode)(rows, reader, scale, shared, learning) for rows in partitions)
    )
    share = sample / max(_core.census_steps(census), 1)
    samples = dask.compute(*(dask.delayed(reader.thinned)(rows, share) for rows in partitions))
    del partitions
    log = _reading.log(pd.concat(filter(len, samples), ignore_index=True), reader.reading)
    gathering = _core.Gathering(census, log, scale, sample, learning)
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
    options = {"per": per, **_reading.take(reading, ["adapt"])}
    kept = model._core.reading()
    partitions, reader = _partitions.whole_cases(frame, as_settings({"kept": kept, **reading}))
    options |= reader.reading | reader.roles
    scores = [dask.delayed(_score)(shared, rows, options) for rows in partitions]
    if per is not None:
        empty = next(found for found in (task.compute() for task in scores) if found is not None)[
            :0
        ]
        scores = [dask.delayed(_or_else)(task, empty) for task in scores]
        return dask.dataframe.from_delayed(scores, meta=empty, verify_meta=False)
    found = [part for part in dask.compute(*scores) if part is not None]
    total = Summary({})
    # The errors of rewards are not sums over events, so they cannot be put together.
    for name in (name for name in found[0] if not name.startswith("reward_")):
        values, events = [part[name] for part in found], [part["events"] for part in found]
        is_mean = name in ("log_loss", "squared_loss", "accuracy")
        total[name] = float(np.average(values, weights=events)) if is_mean else sum(values)
    total["perplexity"] = math.exp(total["log_loss"])
    return total


def _check_ends(partitions: Sequence[Any], reader: PartReader, reading: dict[str, Any]) -> None:
    """Fails where one machine would: on an end event or a status that the whole frame lacks."""
    named, status = reading.get("end_events", []), reading.get("finished", "none")
    if not named and status == "none":
        return
    found = dask.compute(*(dask.delayed(_endings)(rows, reader) for rows in partitions))
    events = set().union(*(events for events, _ in found))
    if unknown := [name for name in named if name.strip() not in events]:
        raise InputError(f"`end_events` names {unknown[0]!r}, which is no event of the frame")
    if status != "none" and not reading.get("open") and not any(ended for _, ended in found):
        raise InputError(f"no case ends with {status!r}\n  help: check `finished`, or say `open`")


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


def _endings(rows: Any, reader: PartReader) -> tuple[list[str], bool]:
    if not len(rows):
        return [], False
    log = reader.log(rows)
    return log.events(), log.has_ended_case()


def _weights(rows: Any, reader: PartReader) -> Any:
    return reader.log(rows).weights() if len(rows) else np.zeros(0)


def _census(rows: Any, reader: PartReader, scale: float) -> bytes | None:
    return _core.census(reader.log(rows), scale) if len(rows) else None


def _encode(
    rows: Any, reader: PartReader, scale: float, census: bytes, learning: dict[str, Any]
) -> bytes | None:
    return _core.encode(reader.log(rows), scale, census, learning) if len(rows) else None


def _answer(part: bytes | None, request: bytes) -> bytes | None:
    return part and _core.answer(part, request)


def _score(model: Model, rows: Any, options: dict[str, Any]) -> Any:
    return model.score(rows, **options) if len(rows) else None


def _or_else(found: Any, otherwise: Any) -> Any:
    return otherwise if found is None else found
