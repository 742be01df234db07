"""Jobs on a live stream of interleaved cases."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from predstate import _core, _reading, _results
from predstate._errors import SettingError
from predstate._frames import spell
from predstate._log_frames import Frame

# The kept flags that say how a time or an attribute is written.
_SPELLING = ("dates", "zone", "elapsed", "missing", "attributes", "attribute_kinds")
_FIRST = np.zeros(1, np.uint32)


class Live:
    """Answers each event as it arrives. See `Model.live_predictions` and `live_anomalies`."""

    def __init__(
        self,
        start: Callable[[bool, bool, bool], _core.Live],
        kept: Mapping[str, str],
        end_events: Sequence[str] | None,
        memory: int | None,
    ) -> None:
        """`start` makes the job for a stream that has ends, times or attributes."""
        if memory is not None and memory < 1:
            raise SettingError("memory must be at least 1 megabyte")
        ends = json.loads(kept.get("end_events", "[]")) if end_events is None else end_events
        self._end_events = set(_reading.as_list(ends))
        self._kept = {name: kept[name] for name in _SPELLING if name in kept}
        self._start, self._memory, self._has_begun = start, memory, False
        self._job = self._new_job(times=False, attributes=False)

    def push(
        self,
        case: object,
        event: object,
        *,
        action: object = None,
        time: object = None,
        attributes: Mapping[str, Any] | None = None,
    ) -> list[dict[str, Any]]:
        """Takes a case's next event, and returns the rows that the command would print for it.

        The first event shows whether the stream has times and attributes. Other keys of
        `attributes` than the model's are passed over, so it may be the whole record.
        """
        if not self._has_begun:
            if time is not None or attributes:
                self._job = self._new_job(times=time is not None, attributes=bool(attributes))
            _results.note(self._job.notes())
            self._has_begun = True
        name, inputs = spell(event).strip(), self._inputs(time, attributes or {})
        taken = None if action is None else spell(action)
        rows = self._job.push(spell(case).strip(), taken, name, name in self._end_events, inputs)
        _results.warn(self._job.notes())
        return rows

    def _new_job(self, *, times: bool, attributes: bool) -> _core.Live:
        job = self._start(bool(self._end_events), times, attributes)
        if self._memory is not None:
            job.set_memory(int(self._memory * 2**20))
        return job

    def _inputs(
        self, time: object, attributes: Mapping[str, Any]
    ) -> tuple[Frame, dict[str, Any]] | None:
        """A log of one row, with the time and the attributes."""
        if time is None and not attributes:
            return None
        known = json.loads(self._kept.get("attributes", "[]"))
        row = {
            "(event)": "event",
            **{name: attributes[name] for name in known if name in attributes},
        }
        reading = {"case": "none", "event": "(event)", "time": "none", "kept": self._kept}
        if time is not None and spell(time):
            row["(time)"], reading["time"] = time, "(time)"
        return ([(name, ([_cell(value)], _FIRST)) for name, value in row.items()], []), reading


def _cell(value: Any) -> str:
    """As in a frame, a duration is its seconds."""
    return spell(value.total_seconds() if hasattr(value, "total_seconds") else value)
