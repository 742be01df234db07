"""What every kind of model has in common: its file."""

import os
from typing import Any, Generic, TypeVar

from predstate import _core

Core = TypeVar("Core", _core.Model, _core.TableModel, _core.Classifier, _core.Policy)


class Saved(Generic[Core]):
    def __init__(self, core: Core) -> None:
        self._core: Core = core

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the command line's file. If that fails, an earlier file stays whole."""
        self._core.save(path)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Saved[Core]":
        # What it holds never changes.
        return type(self)(self._core)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._core.dumps(),)


def _unpickle(content: bytes) -> Any:
    from predstate._jobs import loads

    return loads(content)
