"""Tables of categorical columns with empty cells: fill them in, score rows, ask about columns."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from predstate import _core, _filling, _frames, _reading, _results
from predstate._errors import SettingError
from predstate._reading import Data, as_json, as_list
from predstate._results import Page, Summary
from predstate._saved import Saved

__all__ = ["TableModel", "fit"]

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
        """The latent classes: their `shares`, and `profiles[column][value]` for each."""
        return Summary(*self._core.classes())

    def score(self, data: Data, *, per: Literal["row"] | None = None, **reading: Any) -> Any:
        """The mean log-likelihood of a row, in a dict; or a frame with that of each row."""
        if per not in (None, "row"):
            raise SettingError(f"per must be 'row', not {per!r}")
        if per is None:
            return Summary(_noted(self._core.score(_rows(data, reading))))
        return _frames.from_sheet(_noted(self._core.score_rows(_rows(data, reading))), data)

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
        of the table, with the cells drawn instead of the likeliest.
        """
        settings = as_json({"probabilities": probabilities, "draws": draws, "seed": seed})
        rows = _rows(data, reading)
        filled = _noted(self._core.impute(rows, settings))
        if not _frames.library(data):
            return _frames.from_sheet(filled, data)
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
        if classes:
            return _frames.from_sheet(_noted(self._core.classify(_rows(data, reading))), data)
        rows = None if data is None else _rows(data, reading)
        question = as_json({"of": as_list(of), "given": _pairs(given)})
        return _frames.from_sheet(_noted(self._core.query(rows, question)), data)

    def sample(
        self, count: int = 10, *, given: Mapping[str, Any] | None = None, seed: int = 0
    ) -> Any:
        """Draws rows, which all have the `given` values."""
        if count < 0 or seed < 0:
            raise SettingError("count and seed must be 0 or more")
        return _frames.from_sheet(self._core.sample(count, _pairs(given), seed), None)

    def report(self) -> Page:
        """Pictures of the class profiles and the tree of columns."""
        return Page(self._core.report())

    def __repr__(self) -> str:
        return "<predstate.TableModel: {method}, {columns} columns>".format(**self.summary)


def fit(data: Data, *, validation: Data = None, **settings: Any) -> TableModel:
    """Learns a model of a table's rows, from a frame, an Arrow table or a path.

    `settings` are the flags of `predstate table fit`, with underscores: `method`, `states`,
    `effort`, `weight`, `missing`, `ignore`, `categorical`, `seed` and the rest.
    """
    reading = _reading.take(settings, _READING)
    for name in {"missing", "ignore", "categorical"} & set(settings):
        settings[name] = as_list(settings[name])
    held_out = None if validation is None else _reading.sheet(validation, reading)
    model = TableModel(
        _core.TableModel.fit(_reading.sheet(data, reading), held_out, as_json(settings))
    )
    _results.warn(model.summary["notes"])
    return model


def _rows(data: Data, reading: dict[str, Any]) -> tuple[_frames.Sheet, list[str]]:
    missing = as_list(reading.pop("missing", None))
    return _reading.sheet(data, reading), missing


def _pairs(given: Mapping[str, Any] | None) -> list[tuple[str, str]]:
    return [(str(column), _frames.spell(value)) for column, value in (given or {}).items()]


def _noted(answer: tuple[Any, list[str]]) -> Any:
    _results.warn(answer[1])
    return answer[0]
