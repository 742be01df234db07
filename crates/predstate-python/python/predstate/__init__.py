"""Learn what comes next in logs of discrete events.

>>> import predstate
>>> model = predstate.fit([["open", "assign", "close"]] * 50)
>>> following = model.predict(["open"])
>>> max(following, key=following.get)
'assign'
"""

from importlib.metadata import version

from predstate import table
from predstate._classifier import Classifier
from predstate._core import Filter
from predstate._errors import Error, InputError, LimitError, SettingError
from predstate._jobs import compare, fit, load
from predstate._model import Model
from predstate._results import Page, Summary
from predstate.table import TableModel

__version__ = version("predstate")
__all__ = [
    "Classifier",
    "Error",
    "Filter",
    "InputError",
    "LimitError",
    "Model",
    "Page",
    "SettingError",
    "Summary",
    "TableModel",
    "compare",
    "fit",
    "load",
    "table",
]
