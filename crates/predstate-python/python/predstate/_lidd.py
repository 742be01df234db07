"""A table model in the form of the thesis's chapter 7."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from predstate import _core
from predstate._frames import spell

# Columns with their values: a dict, or pairs, among which a column may come twice.
Query = Mapping[str, Any] | Iterable[tuple[str, Any]]


class Lidd:
    """`H(x₁o₁ … xₙoₙ) = start · M(x₁,o₁) ⋯ M(xₙ,oₙ) · normalizer`. Get one from `TableModel.lidd`.

    A column that is asked about twice is sampled twice, independently given the state.
    """

    def __init__(self, core: _core.Lidd) -> None:
        self._core = core

    @property
    def dimension(self) -> int:
        """The length of its state."""
        return self._core.dimension()

    @property
    def core_queries(self) -> list[list[tuple[str, str]]]:
        """The queries whose probabilities make its state."""
        return self._core.core_queries()

    def probability(self, query: Query) -> float:
        """`H(query)` in a fixed order of the columns, which makes any LiDD commute."""
        return self._core.probability(_pairs(query), False)

    def in_order(self, query: Query) -> float:
        """`H(query)` in the order given. A learned LiDD may leave [0, 1]."""
        return self._core.probability(_pairs(query), True)

    def hankel(self, queries: Iterable[Query]) -> NDArray[np.float64]:
        """The matrix of `H` for each query followed by each."""
        return self._core.hankel([_pairs(query) for query in queries])

    def commutator(self) -> float:
        """How far its operators are from commuting: 0 if they all do."""
        return self._core.commutator()


def _pairs(query: Query) -> list[tuple[str, str]]:
    pairs = query.items() if isinstance(query, Mapping) else query
    return [(str(column), spell(value)) for column, value in pairs]
