"""Table models as scikit-learn estimators, for pipelines and cross-validation."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, DensityMixin, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from predstate import _core, _filling, _frames, _reading, _table_cells
from predstate._errors import InputError
from predstate.table import TableModel

__all__ = ["Imputer", "LatentClasses"]

_WEIGHT = "(weight)"


class _TableEstimator(BaseEstimator):
    """Takes a frame or a two-dimensional array, whose columns are known by their order."""

    model_: TableModel
    missing: Sequence[Any]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def _fit(self, X: Any, sample_weight: Any, **settings: Any) -> None:
        sheet = self._sheet(X, reset=True)
        if sample_weight is not None:
            sheet = _weighted(sheet, np.asarray(sample_weight, dtype=np.float64))
            settings["weight"] = _WEIGHT
        settings["missing"] = _reading.as_list(self.missing)
        self.model_ = TableModel(_core.TableModel.fit(sheet, None, _reading.as_settings(settings)))

    def _rows(self, X: Any) -> tuple[_frames.Sheet, list[str]]:
        check_is_fitted(self)
        return self._sheet(X, reset=False), []

    def _sheet(self, X: Any, *, reset: bool) -> _frames.Sheet:
        if _frames.library(X):
            columns = [cells for _, cells in _table_cells.to_sheet(X)]
        else:
            X = _array(X)
            columns = [_table_cells.from_array(column) for column in X.T]
        validate_data(self, X, reset=reset, skip_check_array=True)
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(len(columns))])
        sheet = list(zip(names, columns, strict=True))
        if header := _core.TableModel.header_rows(sheet):
            raise InputError(f"the rows {header} of X are part of a survey's header; drop them")
        return sheet


def _array(X: Any) -> NDArray[Any]:
    """A two-dimensional array. Lists of mixed cells keep each cell's type."""
    if isinstance(X, list | tuple):
        X = np.array(X, dtype=object)
        X = np.array(X.tolist()) if all(isinstance(cell, Real) for cell in X.flat) else X
    return np.asarray(check_array(X, dtype=None, ensure_all_finite=False))


def _weighted(sheet: _frames.Sheet, weights: NDArray[np.float64]) -> _frames.Sheet:
    """The sheet with a column of weights, and without the rows that have none."""
    first = sheet[0][1]
    if weights.shape != (first[1] if isinstance(first, tuple) else first).shape:
        raise InputError(f"sample_weight needs a number for each row, not shape {weights.shape}")
    if not (kept := weights != 0).any():
        raise InputError("every sample weight is zero")
    return [
        (name, (cells[0], cells[1][kept]) if isinstance(cells, tuple) else cells[kept])
        for name, cells in [*sheet, (_WEIGHT, weights)]
    ]


class Imputer(OneToOneFeatureMixin, TransformerMixin, _TableEstimator):
    """Fills each empty cell with its likeliest category or its mean, given the rest of its row.

    `missing` lists values that mark an empty cell, beside `None` and NaN. The other parameters
    are those of `predstate.table.fit`. The fitted `model_` answers every other question.
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        states: int | None = None,
        effort: str = "normal",
        missing: Sequence[Any] = (),
        seed: int = 0,
    ) -> None:
        self.method = method
        self.states = states
        self.effort = effort
        self.missing = missing
        self.seed = seed

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Imputer:
        """Learns the distribution of the rows."""
        self._fit(X, sample_weight, **self.get_params())
        return self

    def transform(self, X: Any) -> Any:
        """`X` with its empty cells filled: a frame for a frame, and an array for an array."""
        rows = self._rows(X)
        filled, _ = self.model_._core.impute(rows, {})
        if _frames.library(X):
            return _filling.fill(X, rows[0], filled, 1)
        return _filling.fill_array(_array(X).copy(), rows[0], filled)


class LatentClasses(DensityMixin, TransformerMixin, _TableEstimator):
    """Latent class analysis: within a class, the columns are independent.

    Without `n_classes`, their number is that of the least BIC. Once fitted it has `n_classes_`,
    the classes' shares in `weights_`, and `profiles_[column][value]`, a probability for each class.
    """

    def __init__(
        self,
        n_classes: int | None = None,
        *,
        restarts: int | None = None,
        missing: Sequence[Any] = (),
        seed: int = 0,
    ) -> None:
        self.n_classes = n_classes
        self.restarts = restarts
        self.missing = missing
        self.seed = seed

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> LatentClasses:
        """Learns the classes."""
        settings = {"states": self.n_classes, "restarts": self.restarts, "seed": self.seed}
        self._fit(X, sample_weight, method="nbe", **settings)
        classes = self.model_.classes
        self.weights_, self.profiles_ = np.array(classes["shares"]), classes["profiles"]
        self.n_classes_ = len(self.weights_)
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Each row's probability of each class."""
        rows = self._rows(X)
        return self.model_._core.class_probabilities(rows)[0]

    def transform(self, X: Any) -> NDArray[np.float64]:
        """The class probabilities, as features for a later step."""
        return self.predict_proba(X)

    def predict(self, X: Any) -> NDArray[np.intp]:
        """Each row's likeliest class, from 0."""
        return np.asarray(self.predict_proba(X).argmax(axis=1))

    def fit_predict(self, X: Any, y: Any = None) -> NDArray[np.intp]:
        """Learns the classes, and gives each row's."""
        return self.fit(X).predict(X)

    def score_samples(self, X: Any) -> NDArray[np.float64]:
        """Each row's log-likelihood."""
        rows = self._rows(X)
        return _frames.to_array(dict(self.model_._core.score_rows(rows)[0])["log_likelihood"])

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood of a row."""
        return float(self.score_samples(X).mean())

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """A name for each class."""
        return np.array([f"class{index}" for index in range(self.n_classes_)], dtype=object)
