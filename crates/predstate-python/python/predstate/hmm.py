"""`CategoricalHMM`, in place of hmmlearn 0.3.3's. The passes over the data run in Rust."""

from __future__ import annotations

import math
import sys
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, check_random_state

from predstate import _core

__all__ = ["CategoricalHMM", "ConvergenceMonitor"]

Array = NDArray[np.float64]
# Each letter of `params` and `init_params`, with the attribute that it stands for.
_PARTS = {"s": "startprob_", "t": "transmat_", "e": "emissionprob_"}


class ConvergenceMonitor:
    """The log-likelihood at each iteration of a fit: `history`, and their number, `iter`."""

    def __init__(self, tol: float, n_iter: int, verbose: bool) -> None:
        self.tol, self.n_iter, self.verbose = tol, n_iter, verbose
        self.history: deque[float] = deque()
        self.iter = 0

    def report(self, log_prob: float) -> None:
        """Records an iteration, and prints it if `verbose`."""
        self.history.append(log_prob)
        self.iter += 1
        if self.verbose:
            print(f"{self.iter:10d} {log_prob:16.8f} {self._gain:+16.8f}", file=sys.stderr)

    @property
    def converged(self) -> bool:
        """Whether the last iteration gained less than `tol`. Running out of them does not count."""
        return self._gain < self.tol

    @property
    def _gain(self) -> float:
        return self.history[-1] - self.history[-2] if len(self.history) > 1 else math.nan

    def __repr__(self) -> str:
        return f"ConvergenceMonitor(converged={self.converged}, history={list(self.history)})"


class CategoricalHMM(BaseEstimator):
    """A hidden Markov model of numbered symbols, with hmmlearn's interface and its numbers.

    `X` is a column of symbols from 0, and `lengths` cuts it into sequences. The parameters are
    `startprob_`, `transmat_` and `emissionprob_`; `params` says which of them `fit` updates, and
    `init_params` which it draws first. A prior is a Dirichlet's parameter, so 1 adds nothing.
    Both values of `implementation` run the same scaled passes.
    """

    startprob_: Array
    transmat_: Array
    emissionprob_: Array

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        *,
        emissionprob_prior: ArrayLike = 1.0,
        n_features: int | None = None,
        algorithm: str = "viterbi",
        random_state: Any = None,
        n_iter: int = 10,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "ste",
        implementation: str = "log",
    ) -> None:
        self.n_components = n_components
        self.startprob_prior = startprob_prior
        self.transmat_prior = transmat_prior
        self.emissionprob_prior = emissionprob_prior
        self.n_features = n_features
        self.algorithm = algorithm
        self.random_state = random_state
        self.n_iter = n_iter
        self.tol = tol
        self.verbose = verbose
        self.params = params
        self.init_params = init_params
        self.implementation = implementation
        self.monitor_ = ConvergenceMonitor(tol, n_iter, verbose)

    def fit(self, X: ArrayLike, lengths: ArrayLike | None = None) -> CategoricalHMM:
        """Runs up to `n_iter` iterations of Baum-Welch."""
        column = _column(X)
        if self.n_features is None:
            self.n_features = max(int(column.max()), 0) + 1
        _core.check_hmm_size(self.n_components, self.n_features)
        symbols = _symbols(column, lengths, self.n_features)
        self._draw_parameters(self.n_features)
        parameters = self._parameters()
        monitor = self.monitor_
        monitor.tol, monitor.n_iter, monitor.verbose = self.tol, self.n_iter, self.verbose
        monitor.history.clear()
        monitor.iter = 0
        for _ in range(self.n_iter):
            log_prob, *counts = symbols.counts(parameters)
            if not math.isfinite(log_prob):
                raise ValueError("a sequence has probability 0 under these parameters")
            start, moves, shows = map(self._maximize, _PARTS, parameters, counts)
            self.startprob_, self.transmat_, self.emissionprob_ = parameters = start, moves, shows
            monitor.report(log_prob)
            if monitor.converged:
                break
        return self

    def score(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """The log-likelihood of the sequences."""
        symbols, parameters = self._prepare(X, lengths)
        return symbols.score(parameters)

    def predict_proba(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Array:
        """The probability of each state at each step, given its whole sequence."""
        symbols, parameters = self._prepare(X, lengths)
        return symbols.smoothed(parameters)

    def score_samples(self, X: ArrayLike, lengths: ArrayLike | None = None) -> tuple[float, Array]:
        """`score` and `predict_proba`."""
        symbols, parameters = self._prepare(X, lengths)
        return symbols.score(parameters), symbols.smoothed(parameters)

    def decode(
        self, X: ArrayLike, lengths: ArrayLike | None = None, algorithm: str | None = None
    ) -> tuple[float, NDArray[np.int64]]:
        """The likeliest path and its log-probability.

        For `algorithm="map"`, the likeliest state at each step and the sum of their probabilities.
        """
        symbols, parameters = self._prepare(X, lengths)
        algorithm = algorithm or self.algorithm
        if algorithm == "viterbi":
            return symbols.viterbi(parameters)
        if algorithm != "map":
            raise ValueError(f"algorithm must be 'viterbi' or 'map', not {algorithm!r}")
        posteriors = symbols.smoothed(parameters)
        return float(posteriors.max(axis=1).sum()), posteriors.argmax(axis=1)

    def predict(self, X: ArrayLike, lengths: ArrayLike | None = None) -> NDArray[np.int64]:
        """The states that `decode` finds."""
        return self.decode(X, lengths)[1]

    def sample(
        self, n_samples: int = 1, random_state: Any = None, currstate: int | None = None
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """A column of symbols, and the states that they came from."""
        parameters = self._parameters()
        random = check_random_state(self.random_state if random_state is None else random_state)
        if currstate is None:
            currstate = int((parameters[0].cumsum() > random.rand()).argmax())
        if not 0 <= currstate < self.n_components or n_samples < 1:
            raise ValueError("currstate must be one of the states, and n_samples 1 or more")
        symbols, states = _core.sample_hmm(parameters, currstate, random.rand(2 * n_samples - 1))
        return symbols[:, np.newaxis], states

    def get_stationary_distribution(self) -> Array:
        """The distribution over states that a transition leaves as it is."""
        check_is_fitted(self, "transmat_")
        values, vectors = np.linalg.eig(np.transpose(self.transmat_))
        vector = vectors[:, values.real.argmax()]
        return np.asarray((vector / vector.sum()).real)

    def aic(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """Akaike's information criterion: lower is better."""
        return -2 * self.score(X, lengths) + 2 * self._free_parameters()

    def bic(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """The Bayesian information criterion: lower is better."""
        return -2 * self.score(X, lengths) + math.log(np.size(X)) * self._free_parameters()

    def _free_parameters(self) -> int:
        return sum(part.size - part.size // part.shape[-1] for part in self._parameters())

    def _draw_parameters(self, symbols: int) -> None:
        """The same draws in the same order as hmmlearn, so that a seed gives the same fit."""
        drawn = {
            key
            for key, name in _PARTS.items()
            if key in self.init_params or not hasattr(self, name)
        }
        random = check_random_state(self.random_state)
        concentration = np.full(self.n_components, 1 / self.n_components)
        if "s" in drawn:
            self.startprob_ = random.dirichlet(concentration)
        if "t" in drawn:
            self.transmat_ = random.dirichlet(concentration, self.n_components)
        self.random_state = check_random_state(self.random_state)
        if "e" in drawn:
            weights = self.random_state.rand(self.n_components, symbols)
            self.emissionprob_ = weights / weights.sum(axis=1, keepdims=True)

    def _maximize(self, key: str, old: Array, counts: Array) -> Array:
        """The posterior mode. A row with no counts stays as it was, as does a forbidden move."""
        if key not in self.params:
            return old
        weights = np.maximum(counts + (np.asarray(getattr(self, _PARTS[key] + "prior")) - 1), 0)
        if key != "e":
            weights[old == 0] = 0
        totals = weights.sum(axis=-1, keepdims=True)
        return np.asarray(np.divide(weights, totals, out=old.copy(), where=totals > 0))

    def _parameters(self) -> tuple[Array, Array, Array]:
        check_is_fitted(self, list(_PARTS.values()))
        if self.implementation not in ("log", "scaling"):
            raise ValueError(
                f"implementation must be 'log' or 'scaling', not {self.implementation!r}"
            )
        start, moves = np.asarray(self.startprob_, float), np.asarray(self.transmat_, float)
        shows = np.atleast_2d(np.asarray(self.emissionprob_, float))
        if self.n_features is None:
            self.n_features = shows.shape[1]
        widths = (), (self.n_components,), (self.n_features,)
        for name, part, width in zip(_PARTS.values(), (start, moves, shows), widths, strict=True):
            if part.shape != (shape := (self.n_components, *width)):
                raise ValueError(f"{name} must have the shape {shape}, not {part.shape}")
            if not (part.min() >= 0 and abs(part.sum(axis=-1) - 1).max() < 1.001e-5):
                raise ValueError(f"{name} must be non-negative, and its rows must sum to 1")
        self.startprob_, self.transmat_, self.emissionprob_ = start, moves, shows
        return start, moves, shows

    def _prepare(
        self, X: ArrayLike, lengths: ArrayLike | None
    ) -> tuple[_core.Symbols, tuple[Array, Array, Array]]:
        parameters = self._parameters()
        return _symbols(_column(X), lengths, parameters[2].shape[1]), parameters


def _column(X: ArrayLike) -> NDArray[np.int64]:
    array = np.asarray(X)
    if array.ndim != 2 or 1 not in array.shape or array.size == 0:
        raise ValueError(f"X must be one column of symbols, but its shape is {array.shape}")
    if array.dtype.kind not in "iu":
        raise ValueError(f"the symbols in X must be integers, not {array.dtype}")
    return np.ascontiguousarray(array.ravel(), dtype=np.int64)


def _symbols(column: NDArray[np.int64], lengths: ArrayLike | None, count: int) -> _core.Symbols:
    sizes = np.asarray([len(column)] if lengths is None else lengths)
    if sizes.ndim != 1 or sizes.dtype.kind not in "iu":
        raise ValueError("lengths must be a list of integers")
    return _core.Symbols(column, np.ascontiguousarray(sizes, dtype=np.int64), count)
