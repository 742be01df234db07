"""Table models as scikit-learn estimators, for pipelines and cross-validation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, DensityMixin, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from predstate import _core, _filling, _frames, _reading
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
            sheet.append((_WEIGHT, np.asarray(sample_weight, dtype=np.float64).ravel()))
            settings["weight"] = _WEIGHT
        settings["missing"] = _reading.as_list(self.missing)
        self.model_ = TableModel(_core.TableModel.fit(sheet, None, _reading.as_json(settings)))

    def _rows(self, X: Any) -> tuple[_frames.Sheet, list[str]]:
        check_is_fitted(self)
        return self._sheet(X, reset=False), []

    def _sheet(self, X: Any, *, reset: bool) -> _frames.Sheet:
        if _frames.library(X):
            columns = [cells for _, cells in _frames.to_sheet(X)]
        elif (X := np.asarray(X, dtype=None if hasattr(X, "dtype") else object)).ndim == 2:
            columns = [_frames.from_array(column) for column in X.T]
        else:
            raise InputError(f"X must have rows and columns, but its shape is {X.shape}")
        validate_data(self, X, reset=reset, skip_check_array=True)
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(len(columns))])
        return list(zip(names, columns, strict=True))


class Imputer(OneToOneFeatureMixin, TransformerMixin, _TableEstimator):
    """Fills each empty cell with its likeliest value, given the rest of its row.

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
        filled, _ = self.model_._core.impute(rows, "{}")
        if _frames.library(X):
            return _filling.fill(X, rows[0], filled, 1)
        return _filling.fill_array(
            np.array(X, dtype=None if hasattr(X, "dtype") else object), rows[0], filled
        )


class LatentClasses(DensityMixin, TransformerMixin, _TableEstimator):
    """Latent class analysis: within a class, the columns are independent.

    Without `n_classes`, their number is chosen on held-out rows. Once fitted it has `n_classes_`,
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
