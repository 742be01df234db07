"""What comes back besides frames: summaries, pages and notes."""

import html
import inspect
import logging
import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

_log = logging.getLogger("predstate")


class Summary(dict[str, Any]):
    """The fields that the command prints with `--json`. It shows itself as the command's prose.

    The answer of `check` or `equal` is true if the model is valid, or the models are equal.
    """

    def __init__(self, fields: dict[str, Any], prose: str = "", verdict: str | None = None) -> None:
        super().__init__(fields)
        self._prose, self._verdict = prose, verdict

    def __bool__(self) -> bool:
        return self._verdict is None or bool(self[self._verdict])

    def __repr__(self) -> str:
        return self._prose or super().__repr__()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))


class Page(str):
    """A self-contained HTML page, which a notebook shows."""

    __slots__ = ()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the page to a file."""
        Path(path).write_text(self, encoding="utf-8")

    def _repr_html_(self) -> str:
        style = "width:100%;height:40em;border:0"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self)}"></iframe>'


def note(notes: Iterable[str]) -> None:
    """Logs what the command would print on standard error."""
    for text in notes:
        _log.info("%s", text)


def warn(notes: Iterable[str]) -> None:
    """Warns of what may make an answer differ from what the caller expects."""
    for text in notes:
        warnings.warn(text, stacklevel=_depth())


def _depth() -> int:
    """How many calls deep in this package the caller is, and one more."""
    frame, depth = inspect.currentframe(), 0
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, depth = frame.f_back, depth + 1
    return depth
