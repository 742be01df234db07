//! Latent class analysis: the classes of maximum likelihood, their number, and how sure they are.

mod errors;
mod figures;
mod likelihood;
mod logit;
mod ratio_test;

use super::TableLearner;
use super::fit::{HeldOutRows, LearnedTable};
use super::folds::Splits;
use super::latent_classes::{ClassSearch, ClassTrial, PATIENCE, WORTHWHILE};
use super::nbe::{Em, tidied};
use crate::table::classes::Estimates;
use crate::table::mixture::{PartSettings, TableMixture, TablePart};
use crate::table::rows::CodedRows;
use crate::table::{ClassCount, Nbe};
use crate::wording::counted;
use crate::{Hint, Progress, Result};
use likelihood::{Maximum, Responses};

/// The numbers of classes that are tried.
const SIZES: &[usize] =
    &[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 20, 24, 32, 48, 64, 96, 128, 192];
/// The passes with a prior that smooth the classes for answers: few, so that they stay the same classes.
const SMOOTHING_PASSES: usize = 10;

/// What the analysis found.
pub(super) struct Analysis {
    pub nbe: Nbe,
    pub estimates: Estimates,
    pub counts: Vec<ClassCount>,
    /// The same classes, smoothed.
    pub learned: LearnedTable,
    /// The held-out score of one class.
    pub independent: Option<f64>,
}

struct TriedClasses {
    maximum: Maximum,
    trial: ClassTrial,
    figures: ClassCount,
}

/// Analyses `rows`, whose numbers are the terms of their covariates, the intercept first.
pub(super) fn analyse(
    rows: &CodedRows,
    splits: &Splits,
    learner: &TableLearner,
    notes: &mut Vec<Hint>,
    progress: &Progress,
) -> Result<Analysis> {
    let (responses, search) =
        (Responses::new(rows), ClassSearch { splits, learner, stop: (100, 1e-4) });
    let candidate = |classes: usize, progress: &Progress| -> Result<_> {
        let maximum = responses.maximize(classes, learner, progress)?;
        let trial = search.trial(classes, learner.prior.unwrap_or(1.0), progress)?;
        let figures =
            ClassCount { held_out_log_likelihood: trial.mean, ..figures::of(&responses, &maximum) };
        Ok(TriedClasses { maximum, trial, figures })
    };
    let is_better = |a: &ClassCount, b: &ClassCount| match splits.validated {
        true => a.held_out_log_likelihood > b.held_out_log_likelihood.map(|mean| mean + WORTHWHILE),
        false => a.bic < b.bic,
    };
    let searching = progress.part(0.0..if learner.bootstrap.is_some() { 0.2 } else { 0.9 });
    let sizes = if learner.states.is_some() { learner.states.as_slice() } else { SIZES };
    let (mut tried, mut best) = (Vec::<TriedClasses>::new(), 0);
    for (index, &classes) in sizes.iter().enumerate() {
        let done = index as f64 / (index + 3) as f64;
        tried.push(candidate(classes, &searching.part(done..done))?);
        if is_better(&tried[index].figures, &tried[best].figures) {
            best = index;
        } else if index >= best + PATIENCE {
            break;
        }
    }
    let mut choices = Vec::new();
    let distinct = tidied(&tried[best].maximum.best.nbe, &responses.sparse).shares.len();
    if let Some(asked) = learner.states.filter(|&asked| distinct < asked) {
        choices.push(format!("the others of {asked} were empty, or duplicates"));
        tried.insert(0, candidate(distinct, &searching.part(1.0..1.0))?);
    }
    tried[best].figures.chosen = true;
    if let Some(samples) = learner.bootstrap {
        let count = tried.len() as f64;
        for (index, TriedClasses { maximum, figures, .. }) in tried.iter_mut().enumerate() {
            let progress =
                progress.part(0.2..1.0).part(index as f64 / count..(index + 1) as f64 / count);
            figures.bootstrap_p_value =
                ratio_test::p_value(rows, &responses, maximum, samples, learner, &progress)?;
        }
    }

    let TriedClasses { maximum, trial, figures } = &tried[best];
    let (nbe, estimates) = errors::estimates(rows, &maximum.best, figures, notes, progress)?;
    if maximum.reached == 1 && maximum.starts > 1 {
        notes.push(hint!(
            "only one start reached the best fit, so more {restarts} may find a better one"
        ));
    }
    let trial = search.with_better_prior(trial.clone(), progress)?;
    let iterations = if trial.prior > 0.0 { SMOOTHING_PASSES } else { 0 };
    let em = Em { prior: trial.prior, iterations, tolerance: 0.0 };
    let smoothed = em.run(nbe.clone(), &splits.all.sparse, progress)?.0;
    let reason = match (learner.states, splits.validated) {
        (Some(_), _) => "",
        (_, true) => ", which best predict the validation rows",
        (_, false) => ", which have the least BIC",
    };
    choices.insert(0, format!("{}{reason}", counted(trial.classes, "class")));
    choices.extend(
        (trial.prior > 0.0).then(|| format!("prior {} for answers about rows", trial.prior)),
    );
    let smoothing = vec![PartSettings { prior: trial.prior, passes: 100 }];
    let learned = LearnedTable {
        mixture: TableMixture { smoothing, ..TableMixture::of(TablePart::Classes(smoothed)) },
        choices,
        held_out: HeldOutRows { codes: trial.scores, categories: Vec::new() },
    };
    let independent =
        tried.iter().find(|one| one.trial.classes == 1).and_then(|one| one.trial.mean);
    let counts = tried.into_iter().map(|candidate| candidate.figures).collect();
    Ok(Analysis { nbe, estimates, counts, learned, independent })
}
