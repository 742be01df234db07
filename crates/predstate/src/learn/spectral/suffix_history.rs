//! The suffix-history algorithm: a PSR whose state is the probabilities of core tests.

use rayon::prelude::*;

use super::basis::Basis;
use super::regression::not_finite;
use super::tpsr::describe;
use super::trie::Word;
use super::validation::Validator;
use crate::learn::{Learned, Task};
use crate::model::Psr;
use crate::{Matrix, Result};

/// The confidence κ of the estimate of rank, as Wolfe, James and Singh set it.
const KAPPA: f64 = 0.1;
/// The most candidates in a round beyond the cores, for histories and for tests: the commonest.
const MOST_EXTENSIONS: usize = 96;
/// A singular value under this share of the matrix's size is rounding.
const ROUNDING: f64 = 1e-7;

/// Which histories are used.
#[derive(Clone, Copy, PartialEq)]
enum HistoryChoice {
    /// Any suffix of the past.
    Suffixes,
    /// Only whole pasts, from the start of a sequence: James and Singh's form.
    Resets,
}

/// Indices into a basis. The first test is the empty one.
#[derive(Clone, PartialEq)]
struct CoreTests {
    histories: Vec<usize>,
    tests: Vec<usize>,
}

pub(super) fn learn(task: &Task) -> Result<Learned> {
    let validator = Validator::new(task, 2);
    let counts = validator.count(task)?;
    let mut bases: Vec<_> = counts
        .par_iter()
        .map(|(_, counts)| Basis::new(counts, validator.most_dimensions()))
        .collect();
    let whole = bases.pop().expect("the last is that of all the data");
    let try_form = |form| -> Result<_> {
        let estimated = discover(&whole, form, None, task)?.tests.len();
        let (dimension, trial) = validator.choose_dimension(estimated, |dimension, strength| {
            let models = bases.par_iter().map(|basis| fit(basis, form, dimension, task));
            validator.tune(models.collect::<Result<_>>()?, strength)
        })?;
        Ok((form, dimension, trial))
    };
    let mut best = try_form(HistoryChoice::Suffixes)?;
    if bases.iter().chain([&whole]).all(|basis| basis.trie.start().is_some()) {
        let resets = try_form(HistoryChoice::Resets)?;
        best = if resets.2.loss < best.2.loss { resets } else { best };
    }
    let (form, dimension, trial) = best;
    let mut model = fit(&whole, form, dimension, task)?;
    validator.set_final_strength(&mut model, &trial)?;
    let mut choices = vec![validator.describe(model.dimension()), describe(&whole)];
    choices.extend(
        (form == HistoryChoice::Resets).then(|| "histories from a sequence's start".to_owned()),
    );
    choices.push(format!("core tests: {}", model.labels.join("; ")));
    Ok(trial.learned(model, choices))
}

/// `M(a,o) = D⁻¹·D(a,o)` on the cores.
fn fit(basis: &Basis, form: HistoryChoice, dimension: usize, task: &Task) -> Result<Psr> {
    let CoreTests { histories, tests } = discover(basis, form, Some(dimension), task)?;
    let picker = Matrix::from_fn(basis.tests.len(), tests.len(), |t, j| f64::from(tests[j] == t));
    let mut model = basis.averages(&histories, &picker, &task.progress)?.solve(tests.len())?;
    let name = |&test: &usize| {
        let pairs = basis.tests[test].pairs.iter();
        let steps: Vec<_> = pairs.map(|&pair| basis.trie.shape.step(pair)).collect();
        if steps.is_empty() { "(empty)".to_owned() } else { task.vocabulary.spell(&steps) }
    };
    model.labels = tests.iter().map(name).collect();
    Ok(model)
}

/// Extends the cores by a step and thins them to the rank, until that stops growing. With a given
/// rank, it goes on while the cores change.
fn discover(
    basis: &Basis,
    form: HistoryChoice,
    rank: Option<usize>,
    task: &Task,
) -> Result<CoreTests> {
    let mut cores = CoreTests { histories: Vec::new(), tests: vec![0] };
    for _ in 0..=basis.trie.depth {
        task.progress.report("finding core tests", 0.0)?;
        let candidates = extend(basis, form, &cores);
        let system = submatrix(basis, &candidates);
        let wanted = rank.map_or_else(|| estimate_rank(basis, &candidates, &system), Ok)?;
        let next = thin(basis, &candidates, &system, wanted.max(1))?;
        if next == cores || (rank.is_none() && next.histories.len() <= cores.histories.len()) {
            break;
        }
        cores = next;
    }
    Ok(cores)
}

/// The cores, with each frequent `history∘ao` and `ao∘test`.
fn extend(basis: &Basis, form: HistoryChoice, cores: &CoreTests) -> CoreTests {
    let with = |cores: &[usize], words: &[Word], extends: &dyn Fn(&Word) -> bool| {
        let new = (0..words.len()).filter(|i| !cores.contains(i) && extends(&words[*i]));
        let mut all: Vec<_> = cores.iter().copied().chain(new.take(MOST_EXTENSIONS)).collect();
        all.sort_unstable();
        all
    };
    let extends_history = |word: &Word| {
        let shortest = if word.is_anchored { 1 } else { basis.policy.memory.max(1) };
        let is_parent = |core: &Word| {
            core.is_anchored == word.is_anchored && core.pairs == word.pairs[..word.pairs.len() - 1]
        };
        (word.is_anchored || form == HistoryChoice::Suffixes)
            && (word.pairs.len() <= shortest
                || cores.histories.iter().any(|&core| is_parent(&basis.histories[core])))
    };
    let extends_test =
        |word: &Word| cores.tests.iter().any(|&core| basis.tests[core].pairs == word.pairs[1..]);
    CoreTests {
        histories: with(&cores.histories, &basis.histories, &extends_history),
        tests: with(&cores.tests, &basis.tests, &extends_test),
    }
}

fn submatrix(basis: &Basis, CoreTests { histories, tests }: &CoreTests) -> Matrix {
    let mut system = Matrix::zeros(histories.len(), tests.len());
    for (i, &history) in histories.iter().enumerate() {
        for (test, success) in basis.system.row(history) {
            tests.binary_search(&test).into_iter().for_each(|j| system[(i, j)] = success);
        }
    }
    system
}

/// The number of singular values above `ε·‖D‖∞`, where ε is the mean error of an entry.
fn estimate_rank(basis: &Basis, candidates: &CoreTests, system: &Matrix) -> Result<usize> {
    let errors = Matrix::from_fn(system.rows(), system.columns(), |i, j| {
        let attempts = basis.count(candidates.histories[i]) * basis.attempts[candidates.tests[j]];
        let success = system[(i, j)].min(1.0);
        (success * (1.0 - success) / (attempts * (1.0 - KAPPA))).sqrt()
    });
    let error = errors.values().iter().sum::<f64>() / errors.values().len() as f64;
    let wide = if system.rows() > system.columns() { &system.transposed() } else { system };
    let norm = (0..wide.rows()).map(|i| wide.row(i).iter().sum()).fold(0.0, f64::max);
    let values = wide.svd().ok_or_else(not_finite)?.values;
    Ok(values.iter().filter(|&&value| value > error * norm).count())
}

/// The `rank` histories and tests that keep the matrix best conditioned, by pivoted QR on its
/// singular vectors. Entries are scaled to equal noise, and the empty test is always kept.
fn thin(basis: &Basis, candidates: &CoreTests, system: &Matrix, rank: usize) -> Result<CoreTests> {
    let CoreTests { histories, tests } = candidates;
    let counts: Vec<f64> = histories.iter().map(|&history| basis.count(history)).collect();
    let total: f64 = counts.iter().sum();
    let shares = Matrix::from_fn(1, counts.len(), |_, i| counts[i] / total);
    let (mean, root) = (shares.times(system), |i: usize| shares[(0, i)].sqrt());
    let scaled = Matrix::from_fn(histories.len(), tests.len(), |i, j| {
        root(i) * (system[(i, j)] - mean[(0, j)]) * basis.scales[tests[j]]
    });
    let svd = scaled.svd().ok_or_else(not_finite)?;
    let free = svd.values.iter().take(rank - 1).filter(|&&value| value > ROUNDING).count();
    let pivots = |vectors: Matrix, among: &[usize]| -> Vec<usize> {
        vectors.pivot_columns().into_iter().map(|(index, _)| among[index]).collect()
    };
    let by_test = Matrix::from_fn(free + 1, tests.len(), |k, j| match k {
        0 => f64::from(j == 0),
        _ => svd.v[(j, k - 1)] * svd.values[k - 1],
    });
    let mut tests = pivots(by_test, tests);
    tests.sort_unstable();
    let by_history = Matrix::from_fn(free + 1, histories.len(), |k, i| match k {
        0 => root(i),
        _ => svd.u[(i, k - 1)],
    });
    let mut histories = pivots(by_history, histories);
    histories.sort_unstable();
    Ok(CoreTests { histories, tests })
}
