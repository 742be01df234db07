"""Learn what comes next in logs of discrete events.

>>> import predstate
>>> model = predstate.fit([["open", "assign", "close"]] * 50)
>>> following = model.predict(["open"])
>>> max(following, key=following.get)
'assign'
"""

from importlib.metadata import version

from predstate import algebra, table
from predstate._classifier import Classifier
from predstate._core import Filter
from predstate._errors import Error, InputError, LimitError, SettingError
from predstate._insight import Clusters, backtest, cluster, drift
from predstate._jobs import anomalies, compare, fit, load
from predstate._live import Live
from predstate._model import Model
from predstate._policy import Agent, Policy
from predstate._results import Page, Summary
from predstate.table import TableModel

__version__ = version("predstate")
__all__ = [
    "Agent",
    "Classifier",
    "Clusters",
    "Error",
    "Filter",
    "InputError",
    "LimitError",
    "Live",
    "Model",
    "Page",
    "Policy",
    "SettingError",
    "Summary",
    "TableModel",
    "algebra",
    "anomalies",
    "backtest",
    "cluster",
    "compare",
    "drift",
    "fit",
    "load",
    "table",
]
