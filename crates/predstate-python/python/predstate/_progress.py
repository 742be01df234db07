"""A progress bar for long work: in a notebook's cell, or on a terminal."""

import html
import sys
import time
from typing import Any

# Work that ends sooner shows no bar.
_QUIET_SECONDS = 0.5


def _in_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")


class Bar:
    """The library calls `show` about ten times a second, and `close` at the end."""

    def __init__(self) -> None:
        self._start = time.monotonic()
        self._cell: Any = None
        self._is_on_terminal = False

    def show(self, stage: str, done: float) -> None:
        if time.monotonic() - self._start < _QUIET_SECONDS:
            return
        if _in_notebook():
            self._display(f'<progress value="{done:.3f}"></progress> {html.escape(stage)}')
        elif sys.stderr is not None and sys.stderr.isatty():
            self._is_on_terminal = True
            print(f"\r{done:4.0%} {stage:50}", end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._cell is not None:
            self._display("")
        if self._is_on_terminal:
            print(f"\r{'':55}\r", end="", file=sys.stderr, flush=True)

    def _display(self, content: str) -> None:
        from IPython.display import display

        if self._cell is None:
            self._cell = display({"text/html": content}, raw=True, display_id=True)
        else:
            self._cell.update({"text/html": content}, raw=True)
