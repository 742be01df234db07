"""A model of labels."""

from functools import cached_property
from typing import Any, Literal

from predstate import _asked, _core, _frames, _reading, _results
from predstate._errors import SettingError
from predstate._model import Model
from predstate._reading import Data, as_settings
from predstate._results import Page, Summary
from predstate._saved import Saved


class Classifier(Saved[_core.Classifier]):
    """Tells which label a case has. Get one from `fit` with `label`, or from `load`.

    Cases are taken as running, unless `ended` or the log tells the finished ones.
    """

    @property
    def summary(self) -> Summary:
        """What the fit read, and its held-out accuracy and loss beside the base rate's."""
        return Summary(*self._core.summary())

    @property
    def labels(self) -> list[str]:
        """The labels, sorted."""
        return self._core.labels()

    @cached_property
    def models(self) -> dict[str, Model]:
        """The model of each label. Many labels share their counts instead, and have none."""
        return {label: Model(core) for label, core in self._core.models()}

    def predict(
        self, data: Data, *, ended: bool = False, top: int | None = None, **reading: Any
    ) -> Any:
        """Each label's probability: a dict for one history, or a frame for the cases in `data`."""
        # The labels are not needed, and those of running cases may not yet agree.
        kept = {name: value for name, value in self._pooled.reading().items() if name != "label"}
        log = _asked.histories(self._pooled, data, {"kept": kept, **reading}, ended=ended)
        rows = self._core.predict(
            log, as_settings({"ended": ended, "top": top, "all": top is None})
        )
        if _reading.is_history(data):
            return _frames.to_dict(rows, "label")
        return _frames.from_sheet(rows, data)

    def score(
        self,
        data: Data,
        *,
        label: Any = None,
        ended: bool = False,
        per: Literal["sequence"] | None = None,
        **reading: Any,
    ) -> Any:
        """How well it labels `data`: a dict, or a frame `per` sequence.

        `label` is as for `fit`, and by default the column that it was fitted on.
        """
        if per not in (None, "sequence"):
            raise SettingError(f"per must be 'sequence', not {per!r}")
        total, (rows, notes) = self._core.score(
            _asked.log(self._pooled, data, reading, label), ended
        )
        _results.warn(notes)
        return Summary(total) if per is None else _frames.from_sheet(rows, data)

    def report(self, data: Data = None, *, label: Any = None, **reading: Any) -> Page:
        """A page on how well it tells the labels, and what sets each one's cases apart."""
        log = None if data is None else _asked.log(self._pooled, data, reading, label)
        return Page(self._core.report(log))

    def __repr__(self) -> str:
        return f"<predstate.Classifier: {', '.join(self.labels)}>"

    @cached_property
    def _pooled(self) -> _core.Model:
        return self._core.pooled()
