"""Each job that a peer also does, beside that peer, through Python and on one core."""

import logging
import os
import tempfile
import timeit
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from workloads import Log, Table

import predstate
import predstate.hmm

HMM_CALLS = ["fit", "score", "decode", "predict_proba"]
HMM_SIZES = [(2, 2), (4, 16), (5, 16), (16, 16), (16, 5000), (64, 16), (256, 16)]


def seconds(work: Callable[[], object], runs: int = 3) -> float:
    return min(timeit.repeat(work, number=1, repeat=runs))


def dynamax_calls(model: predstate.hmm.CategoricalHMM, rows: np.ndarray) -> list[Callable]:
    """Its compiled low-level functions, in `f32`; for `fit`, the E-step alone."""
    import jax
    from dynamax.hidden_markov_model import inference

    start, moves = jax.numpy.asarray(model.startprob_), jax.numpy.asarray(model.transmat_)
    logs, rows = jax.numpy.log(model.emissionprob_.T + 1e-30), jax.numpy.asarray(rows)
    passes = [
        lambda shown: inference.hmm_two_filter_smoother(start, moves, shown).trans_probs,
        lambda shown: inference.hmm_filter(start, moves, shown).marginal_loglik,
        lambda shown: inference.hmm_posterior_mode(start, moves, shown),
        lambda shown: inference.hmm_smoother(start, moves, shown).smoothed_probs,
    ]
    compiled = [jax.jit(jax.vmap(lambda row, own=own: own(logs[row]))) for own in passes]
    return [lambda own=own: own(rows).block_until_ready() for own in compiled]


def hidden_states() -> None:
    from hmmlearn.hmm import CategoricalHMM as Peer

    print("\nNanoseconds an event, and times the speed of hmmlearn / dynamax.\n")
    print(f"| states | events | length | {' | '.join(HMM_CALLS)} |\n{'|---' * 7}|")
    for states, events in HMM_SIZES:
        steps = min(200_000, 20 * (60_000 // states))
        symbols = np.random.default_rng(1).integers(0, events, (steps, 1))
        for length in (steps, 20):
            settings = {"n_iter": 1, "n_features": events, "implementation": "scaling"}
            data = symbols, np.full(steps // length, length)
            kinds = predstate.hmm.CategoricalHMM, Peer
            ours, theirs = (kind(states, random_state=0, **settings).fit(*data) for kind in kinds)
            ours.init_params = theirs.init_params = ""
            compiled, cells = dynamax_calls(ours, symbols.reshape(-1, length)), []
            for name, of_dynamax in zip(HMM_CALLS, compiled, strict=True):
                took = seconds(partial(getattr(ours, name), *data), 7)
                peers = seconds(partial(getattr(theirs, name), *data), 1), seconds(of_dynamax, 2)
                ratios = " / ".join(f"{peer / took:.1f}" for peer in peers)
                cells.append(f"{1e9 * took / steps:.1f} ({ratios})")
            print(f"| {states} | {events} | {length} | {' | '.join(cells)} |", flush=True)
    live = predstate.fit(Log(100, 10, 12).draw(), method="hmm", states=4).filter()
    took = seconds(lambda: [(live.push("1"), live.distribution())[0] for _ in range(100_000)])
    print(f"\nA live filter of 4 states, push and read: {10 * took:.2f} µs")


def spectral() -> None:
    from splearn import Spectral
    from splearn.datasets.base import load_data_sample

    np.float_ = np.float64  # scikit-splearn still uses the name that NumPy 2 dropped.
    for cases, events in [(10_000, 8), (2_000, 20)]:
        rows = Log(cases, 20, events).draw()["observation"].to_numpy().reshape(cases, -1)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "log.pautomac")
            lines = [f"{cases} {events}", *(" ".join(map(str, [len(row), *row])) for row in rows)]
            path.write_text("\n".join(lines) + "\n")
            ours = seconds(partial(predstate.fit, path, method="tpsr", states=16, depth=3))
            sample = load_data_sample(str(path)).data
        peer = Spectral(rank=16, lrows=3, lcolumns=3, version="factor", mode_quiet=True)
        ratio = seconds(partial(peer.fit, sample), 1) / ours
        print(f"tpsr, {cases} cases of {events} events: {ours:.3f} s, {ratio:.0f}× scikit-splearn")


def latent_classes() -> None:
    """An iteration is the difference between a longer and a shorter fit."""
    from stepmix.stepmix import StepMix

    frame = Table(20_000, 60, empty=0).draw() % 2

    def ours(classes: int, iterations: int) -> float:
        settings = {"states": classes, "iterations": iterations, "tolerance": 0, "restarts": 1}
        # With one row to validate on, a fit trains twice on all the rows.
        fit = partial(predstate.table.fit, frame, validation=frame[:1], method="nbe", prior=1)
        return seconds(partial(fit, **settings)) / 2

    def theirs(classes: int, iterations: int) -> float:
        settings = {"max_iter": iterations, "abs_tol": 0, "rel_tol": 0, "progress_bar": 0}
        peer = StepMix(classes, measurement="binary", random_state=0, **settings)
        return seconds(partial(peer.fit, frame.to_numpy(float)), 2)

    for classes in (2, 16, 64):
        took = (ours(classes, 25) - ours(classes, 5)) / 20
        ratio = (theirs(classes, 25) - theirs(classes, 5)) / 20 / took
        print(f"nbe, an iteration of {classes} classes: {1e3 * took:.2f} ms, {ratio:.0f}× StepMix")


if __name__ == "__main__":
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    for part in (hidden_states, spectral, latent_classes):
        print()
        part()
