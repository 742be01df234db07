"""Tables of categories and numbers with empty cells: fill them, score rows, ask about columns."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from predstate import _core, _filling, _frames, _reading, _results, _table_cells
from predstate._errors import SettingError
from predstate._lidd import Lidd
from predstate._reading import Data, as_list, as_settings
from predstate._results import Page, Summary
from predstate._saved import Saved

__all__ = ["Lidd", "TableModel", "fit"]

_READING = ("format", "encoding", "separator", "sheet")


class TableModel(Saved[_core.TableModel]):
    """A model of a table's rows. Get one from `predstate.table.fit` or `predstate.load`.

    `None`, NaN and empty text are empty cells. Methods that read `data` take `missing`, for more
    texts that mark one.
    """

    @property
    def summary(self) -> Summary:
        """What the fit read and chose, and its held-out log-likelihood."""
        return Summary(*self._core.summary())

    @property
    def classes(self) -> Summary:
        """The latent classes: their `shares`, and `profiles[column][value]` for each.

        With `method="nbe"`, also `share_errors`, `profile_errors` and covariates' `odds_ratios`.
        """
        return Summary(*self._core.classes())

    @property
    def copy_rates(self) -> dict[str, float]:
        """The share of draws that equal a unique training row: `seen`, and by chance `unseen`."""
        return dict(zip(("seen", "unseen"), self._core.copy_rates(), strict=True))

    def score(self, data: Data, *, per: Literal["row"] | None = None, **reading: Any) -> Any:
        """The mean log-likelihood of a row, in a dict; or a frame with that of each row."""
        if per not in (None, "row"):
            raise SettingError(f"per must be 'row', not {per!r}")
        if per is None:
            return Summary(_noted(self._core.score(_rows(data, reading))))
        rows = _rows(data, reading)
        return _by_row(_noted(self._core.score_rows(rows)), data, rows[0])

    def impute(
        self,
        data: Data,
        *,
        probabilities: bool = False,
        draws: int | None = None,
        seed: int = 0,
        **reading: Any,
    ) -> Any:
        """The table with its empty cells filled, and every other cell as it was.

        `probabilities` adds a column for each one that was filled. `draws` gives that many copies
        of the table for multiple imputation, each drawn from a model of resampled rows.
        """
        settings = as_settings({"probabilities": probabilities, "draws": draws, "seed": seed})
        rows = _rows(data, reading)
        filled = _noted(self._core.impute(rows, settings))
        if not _frames.library(data):
            return _frames.from_sheet(filled, data)
        if _core.TableModel.header_rows(rows[0]):
            body = _body(data, rows[0])
            data = data[body] if _frames.library(data) == "polars" else data.take(body)
            return _filling.fill(data, _table_cells.to_sheet(data), filled, draws or 1)
        return _filling.fill(data, rows[0], filled, draws or 1)

    def query(
        self,
        data: Data = None,
        *,
        of: str | Sequence[str] = (),
        given: Mapping[str, Any] | None = None,
        classes: bool = False,
        **reading: Any,
    ) -> Any:
        """The distribution of the columns `of`, `given` some values or each row of `data`.

        With `classes`, each row's probability of each latent class instead.
        """
        question = as_settings({"of": as_list(of), "given": _pairs(given)})
        if data is None and not classes:
            return _frames.from_sheet(_noted(self._core.query(None, question)), None)
        rows = _rows(data, reading)
        answer = self._core.classify(rows) if classes else self._core.query(rows, question)
        return _by_row(_noted(answer), data, rows[0])

    def sample(
        self,
        count: int = 10,
        *,
        given: Mapping[str, Any] | None = None,
        allow_copies: bool = False,
        seed: int = 0,
    ) -> Any:
        """Draws rows, which all have the `given` values.

        Unless `allow_copies`, they repeat a unique training row no more often than chance does.
        """
        if count < 0 or seed < 0:
            raise SettingError("count and seed must be 0 or more")
        settings = {"count": count, "given": _pairs(given), "allow_copies": allow_copies}
        rows, notes = self._core.sample(as_settings({**settings, "seed": seed}))
        _results.note(notes)
        dates = self._core.date_columns()

        def typed(name: str, cells: _frames.Cells) -> _frames.Cells:
            return (
                _table_cells.to_times(_frames.to_array(cells), "M8[us]") if name in dates else cells
            )

        return _frames.from_sheet([(name, typed(name, cells)) for name, cells in rows], None)

    def lidd(self) -> Lidd:
        """The model as the thesis's LiDD, if it was learned by `nbe` or `spectral`."""
        return Lidd(_core.Lidd(self._core))

    def report(self) -> Page:
        """Pictures of the class profiles and the tree of columns."""
        return Page(self._core.report())

    def __repr__(self) -> str:
        return "<predstate.TableModel: {method}, {columns} columns>".format(**self.summary)


def fit(data: Data, *, validation: Data = None, **settings: Any) -> TableModel:
    """Learns a model of a table's rows, from a frame, an Arrow table or a path.

    `settings` are the flags of `predstate table fit`, with underscores: `method`, `states`,
    `effort`, `weight`, `missing`, `ignore`, `categorical`, `covariates`, `seed` and the rest.
    """
    reading = _reading.take(settings, _READING)
    for name in {"missing", "ignore", "categorical", "covariates", "id"} & set(settings):
        settings[name] = as_list(settings[name])
    held_out = None if validation is None else _sheet(validation, reading)
    model = TableModel(_core.TableModel.fit(_sheet(data, reading), held_out, as_settings(settings)))
    _results.warn(model.summary["notes"])
    return model


def _rows(data: Data, reading: dict[str, Any]) -> tuple[_frames.Sheet, list[str]]:
    missing = as_list(reading.pop("missing", None))
    return _sheet(data, reading), missing


def _sheet(data: Data, reading: dict[str, Any]) -> _frames.Sheet:
    if _frames.library(data) and not reading:
        return _table_cells.to_sheet(data)
    return _reading.sheet(data, reading)


def _body(frame: Any, sheet: _frames.Sheet) -> Any:
    """The positions of a frame's rows, without those that continue a survey tool's header."""
    return np.delete(np.arange(len(frame)), _core.TableModel.header_rows(sheet))


def _by_row(answer: _frames.Sheet, data: Any, sheet: _frames.Sheet) -> Any:
    """An answer whose first column numbers the rows of `data`, under their own pandas index."""
    frame = _frames.from_sheet(answer, data)
    if _frames.library(data) == "pandas" and not np.array_equal(data.index, np.arange(len(data))):
        frame.index = data.index[_body(data, sheet)[_frames.to_array(answer[0][1]) - 1]]
    return frame


def _pairs(given: Mapping[str, Any] | None) -> list[tuple[str, str]]:
    return [(str(column), _frames.spell(value)) for column, value in (given or {}).items()]


def _noted(answer: tuple[Any, list[str]]) -> Any:
    _results.warn(answer[1])
    return answer[0]
