"""What a log shows of its process: whether a model holds, what changed, and its kinds of case."""

from typing import Any, Literal

from predstate import _asked, _core, _frames, _reading, _results
from predstate._errors import SettingError
from predstate._model import Time
from predstate._reading import Data, as_settings
from predstate._results import Page, Summary


def backtest(
    data: Data,
    *,
    as_of: Time | None = None,
    reach: str | None = None,
    per: Literal["period"] | None = None,
    **settings: Any,
) -> Any:
    """Fits the log as it stood at a time, and judges what came after: a summary, or a frame.

    By default that is when four fifths of the cases had begun. `reach` also judges the chance of
    some events, and `settings` are those of `fit`.
    """
    if per not in (None, "period"):
        raise SettingError(f"per must be 'period', not {per!r}")
    log = _reading.log(data, _reading.take(settings))
    cut = {"as_of": _asked.time(log, as_of), "reach": reach}
    told, (rows, notes) = _core.backtest(log, cut, as_settings(settings))
    _results.warn(notes)
    return Summary(*told) if per is None else _frames.from_sheet(rows, data)


def drift(
    data: Data,
    *,
    by: str | None = None,
    false_alarms: float | None = None,
    seed: int = 0,
    **reading: Any,
) -> Any:
    """A row for each time that the process changed, or `by` a column, each group that differs.

    `false_alarms` is how often a steady process may give any row at all, 0.01 by default.
    """
    log = _reading.log(data, reading if by is None else {**reading, "attributes": [by]})
    settings = as_settings({"by": by, "false_alarms": false_alarms, "seed": seed})
    rows, notes = _core.drift(log, settings)
    _results.warn(notes)
    return _frames.from_sheet(rows, data)


class Clusters:
    """The kinds of case that `cluster` found. It shows itself as their description.

    Attributes:
        cases: A frame with each case's likeliest `cluster`, and its `probability`.
        summary: Each kind's share, its typical cases, and what sets it apart.
    """

    def __init__(self, core: _core.Clusters, like: Data) -> None:
        self._core = core
        self.cases = _frames.from_sheet(core.cases(), like)
        self.summary = Summary(*core.summary())

    def report(self) -> Page:
        """A page that describes the kinds."""
        return Page(self._core.report())

    def __repr__(self) -> str:
        return repr(self.summary)


def cluster(data: Data, *, clusters: int | None = None, seed: int = 0, **reading: Any) -> Clusters:
    """Sorts cases into kinds, by which events follow which. Their number is chosen by default."""
    settings = as_settings({"clusters": clusters, "seed": seed})
    found = Clusters(_core.Clusters(_reading.log(data, reading), settings), data)
    _results.warn(found.summary["notes"])
    return found
