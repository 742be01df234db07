"""A model for each label."""

from functools import cached_property
from typing import Any

from predstate import _core, _frames, _reading
from predstate._model import Model
from predstate._reading import Data
from predstate._results import Summary
from predstate._saved import Saved


class Classifier(Saved[_core.Classifier]):
    """Tells which label a sequence has. Get one from `fit` with `label`, or from `load`."""

    @property
    def summary(self) -> Summary:
        """The summary of each label's fit."""
        return Summary(*self._core.summary())

    @cached_property
    def models(self) -> dict[str, Model]:
        """The model of each label."""
        return {label: Model(core) for label, core in self._core.models()}

    def predict(self, data: Data, **reading: Any) -> Any:
        """Each label's probability: a dict for one history, or a frame for the cases in `data`."""
        log = next(iter(self.models.values()))._histories(data, reading)
        rows = self._core.predict(log)
        return (
            _frames.to_dict(rows, "label")
            if _reading.is_history(data)
            else _frames.from_sheet(rows, data)
        )

    def __repr__(self) -> str:
        return f"<predstate.Classifier: {', '.join(self.models)}>"
