//! From a sheet to a model: what every method shares.

use rayon::prelude::*;

use super::chow_liu::{chow_liu, information};
use super::folds::Task;
use super::latent_classes::{ClassSearch, Trial};
use super::recipe::votes;
use super::{TableLearner, TableMethod, auto, spectral};
use crate::data::Sheet;
use crate::error::ensure;
use crate::table::mixture::{Mixture, Part};
use crate::table::rows::{EMPTY, Rows};
use crate::table::schema::Schema;
use crate::table::{ClassCount, Nbe, Primitive, TableModel, TableSummary};
use crate::wording::counted;
use crate::{Progress, Result};

/// What a method gives.
pub(super) struct Learned {
    pub mixture: Mixture,
    pub choices: Vec<String>,
    pub held_out: Option<f64>,
}

impl TableLearner {
    /// Learns a model, making its choices on rows that it holds out and then training on all.
    pub fn fit(&self, sheet: &Sheet) -> Result<TableModel> {
        self.fit_validated(sheet, None)
    }

    /// The same, but if there is a `validation` sheet the choices are made on that.
    pub fn fit_validated(&self, sheet: &Sheet, validation: Option<&Sheet>) -> Result<TableModel> {
        self.check()?;
        let (schema, mut notes) = Schema::infer(sheet, self)?;
        let rows = weighty(schema.read(sheet, &[])?.rows)?;
        let validation = validation.map(|sheet| {
            let table = schema.read(sheet, &[])?;
            notes.extend(table.notes.iter().map(|note| format!("in the validation rows, {note}")));
            weighty(table.rows)
        });
        let validation = validation.transpose().map_err(|error| error.at("the validation rows"))?;
        let task = Task::new(&rows, validation.as_ref(), self.seed);
        let mut summary = TableSummary {
            method: self.method.to_string(),
            rows: rows.total_weight(),
            columns: rows.columns(),
            empty_cells: rows.gaps().count(),
            notes,
            ..TableSummary::default()
        };
        let (nbe, learned) = self.learn(&task, &mut summary)?;
        (summary.choices, summary.held_out_log_likelihood) = (learned.choices, learned.held_out);
        if let [Part::Spectral(repaired)] = &learned.mixture.parts[..] {
            let named = |&(column, value): &Primitive| {
                let variable = &schema.variables[column];
                (variable.name().into(), variable.values().name(value as u32).into())
            };
            let queries = repaired.lidd.core_queries().iter();
            summary.core_queries = queries.map(|query| query.iter().map(named).collect()).collect();
        }
        let votes = votes(&task.all, None);
        let tree = chow_liu(&task.all.sparse, &votes, &self.progress.part(1.0..1.0))?;
        let information = information(&task.all.sparse, &votes, &tree);
        Ok(TableModel { summary, schema, mixture: learned.mixture, nbe, tree, information })
    }

    /// The best latent classes, and the method's own model.
    fn learn(&self, task: &Task, summary: &mut TableSummary) -> Result<(Nbe, Learned)> {
        let careful = self.method == TableMethod::Nbe;
        let share = if careful { 0.5 } else { 0.1 };
        let (search, rest) =
            (ClassSearch { task, learner: self, careful }, self.progress.part(share..1.0));
        let (trials, best) = search.choose(&self.progress.part(0.0..share))?;
        let mut baseline = |name: String, trial: &Trial| {
            summary.baselines.extend(trial.mean.map(|mean| (name, mean)))
        };
        if !careful && best.classes > 1 {
            baseline(counted(best.classes, "latent class"), &best);
        }
        trials
            .iter()
            .filter(|trial| trial.classes == 1)
            .for_each(|trial| baseline("independent columns".into(), trial));
        let learned = match self.method {
            TableMethod::Nbe => {
                return classes(&search, &trials, &best, &mut summary.class_counts, &rest);
            }
            TableMethod::Auto => auto::learn(task, self, Some(&best), &rest)?,
            TableMethod::Lidd => auto::learn(task, self, None, &rest)?,
            TableMethod::Spectral => spectral::learn(task, self, &rest)?,
        };
        Ok((search.fit(&best, &rest.part(1.0..1.0))?, learned))
    }
}

/// Fits each size that was tried to all the rows, to list its figures, and keeps the best.
fn classes(
    search: &ClassSearch,
    trials: &[Trial],
    best: &Trial,
    counts: &mut Vec<ClassCount>,
    progress: &Progress,
) -> Result<(Nbe, Learned)> {
    let models: Vec<_> =
        trials.par_iter().map(|trial| search.fit(trial, progress)).collect::<Result<_>>()?;
    let chosen = trials.iter().position(|trial| trial.classes == best.classes).unwrap_or(0);
    counts.extend(models.iter().zip(trials).map(|(nbe, trial)| search.describe(nbe, trial)));
    counts[chosen].chosen = true;
    let (nbe, kept) = (models[chosen].clone(), counts[chosen].classes);
    let mut choices = vec![format!("{}, prior {}", counted(kept, "class"), best.prior)];
    if kept < best.classes {
        choices.push(format!("the others of {} were empty, or duplicates", best.classes));
    }
    Ok((
        nbe.clone(),
        Learned { mixture: Mixture::of(Part::Classes(nbe)), choices, held_out: best.mean },
    ))
}

/// The rows that count for something.
fn weighty(rows: Rows) -> Result<Rows> {
    /// A lighter row counts for nothing, and `f32` could not hold its counts.
    const LIGHTEST: f64 = 1e-12;
    let counts = |&row: &usize| {
        rows.weights[row] >= LIGHTEST && rows.row(row).iter().any(|&cell| cell != EMPTY)
    };
    let rows = rows.select((0..rows.len()).filter(counts));
    ensure(rows.len() > 0, "no row has both a filled cell and a weight above 0").map(|()| rows)
}
