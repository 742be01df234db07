//! Models drawn by the bootstrap, so that imputations from them carry the doubt about the model.

use rand::RngExt;
use rand_distr::{Exp1, Gamma};

use super::fit::counted_rows;
use super::folds::TrainingRows;
use super::nbe::Em;
use super::recipe::{PartKind, Recipe};
use super::{TableLearner, numbers, spectral};
use crate::data::rescale_weights;
use crate::learn::folds::copies;
use crate::random::{Random, draw};
use crate::table::mixture::{PartSettings, TableMixture, TablePart};
use crate::table::numbers::mixtures::NumberModel;
use crate::table::rows::{CodedRows, EMPTY};
use crate::table::{Nbe, TableModel};
use crate::{Progress, Result};

/// The most cells that are drawn to stand for the training table. Fewer only add to the doubt.
const STAND_IN_CELLS: usize = 1 << 21;
/// A stronger prior predicts rows as well, but would pull every relation in the copies toward none.
const STRONGEST_PRIOR: f64 = 1.0;
/// With at most this many distinct rows, and this many copies of each, nothing can overfit and
/// passes are cheap. The model then gets this smoothing, so that it falls short of no relation.
const REPETITIVE: (usize, f64) = (256, 4.0);
const FAITHFUL: PartSettings = PartSettings { prior: 0.25, passes: 200 };

/// Learns a model again and again from resampled rows.
pub(crate) struct Resampler<'a> {
    model: &'a TableModel,
    /// The training rows, if they are at hand.
    training: Option<CodedRows>,
}

impl<'a> Resampler<'a> {
    /// Takes `rows` for the training rows if they have the same weight and empty cells.
    pub fn new(model: &'a TableModel, rows: &CodedRows) -> Self {
        let mut rows = rows.clone();
        rescale_weights(&mut rows.weights, model.schema.survey_weights);
        let (rows, summary) = (rows.select(counted_rows(&rows)), &model.summary);
        let is_same = (rows.total_weight() - summary.rows).abs() <= 1e-9 * summary.rows
            && rows.gaps().count() == summary.empty_cells;
        Self { model, training: (is_same && rows.len() > 0).then_some(rows) }
    }

    /// One part of the model and one of its mixtures, each picked by weight and learned again.
    pub fn draw(
        &self,
        random: &mut Random,
        progress: &Progress,
    ) -> Result<(TableMixture, NumberModel)> {
        let TableModel { mixture, numbers, schema, .. } = self.model;
        let rows = match &self.training {
            Some(rows) => reweighted(rows, random),
            None => self.stand_in(random, progress)?,
        };
        let (sample, index) = (TrainingRows::new(&rows), draw(&mixture.weights, random));
        let smoothing = mixture.smoothing.get(index).copied().unwrap_or_default();
        let distinct = sample.rows.len();
        let (prior, passes) = match distinct <= REPETITIVE.0
            && REPETITIVE.1 * distinct as f64 <= rows.total_weight()
        {
            true => (smoothing.prior.min(FAITHFUL.prior), FAITHFUL.passes),
            false => (smoothing.prior.min(STRONGEST_PRIOR), smoothing.passes),
        };
        let classes = |nbe: Nbe| -> Result<_> {
            let em = Em { prior, iterations: 200, tolerance: 1e-5 };
            Ok(TablePart::Classes(em.run(nbe, &sample.sparse, progress)?.0))
        };
        let part = match &mixture.parts[index] {
            TablePart::Classes(nbe) => classes(nbe.clone())?,
            TablePart::PackedClasses(nbe) => classes(nbe.unpacked(&rows.sizes))?,
            TablePart::Tree(lidd) => {
                let recipe = Recipe { kind: PartKind::Tree, states: lidd.states, prior, passes };
                recipe.make_on(lidd.tree.clone(), &sample, random, progress)?.part
            }
            TablePart::Spectral(repaired) => TablePart::Spectral(spectral::fit(
                &sample,
                repaired.lidd.dimension(),
                &TableLearner::default(),
                progress,
            )?),
        };
        let mut redrawn = NumberModel::default();
        if let Some(index) = draw(&numbers.weights, random).checked_sub(1) {
            let given = (&schema.quantities()[..], &numbers.predictors[..], &part);
            let refitted = numbers::refit(
                numbers.mixtures[index].clone(),
                sample.whole(),
                given,
                random,
                progress,
            )?;
            // The ranges stay only for a row that is wildly unlike the others.
            redrawn = NumberModel {
                predictors: numbers.predictors.clone(),
                weights: vec![1e-9, 1.0 - 1e-9],
                mixtures: vec![refitted],
            };
        }
        Ok((TableMixture::of(part), redrawn))
    }

    /// Rows from the model, as many as it was trained on, and with as many empty cells.
    fn stand_in(&self, random: &mut Random, progress: &Progress) -> Result<CodedRows> {
        let TableModel { schema, summary, empty_shares, .. } = self.model;
        let count =
            (summary.rows.round() as usize).min(STAND_IN_CELLS / schema.variables.len()).max(1);
        let mut rows =
            self.model.joint().complete(&schema.blank(count), random.random(), progress)?;
        let overall = summary.empty_cells as f64 / (summary.rows * schema.variables.len() as f64);
        for (column, place) in schema.number_places().into_iter().enumerate() {
            let share = empty_shares.get(column).copied().unwrap_or(overall);
            for row in (0..count).filter(|_| random.random::<f64>() < share) {
                rows.set_cell(row, (column, place), EMPTY, f64::NAN);
            }
        }
        Ok(rows)
    }
}

/// Rubin's Bayesian bootstrap: each copy of a row gets an exponential weight.
fn reweighted(rows: &CodedRows, random: &mut Random) -> CodedRows {
    /// No row weighs less, which `f32` could not count.
    const LIGHTEST: f64 = 1e-6;
    let weight = |(row, copies): (usize, f64)| {
        let drawn: f64 = match Gamma::new(copies, 1.0) {
            Ok(gamma) if copies > 1.0 => random.sample(gamma),
            _ => random.sample(Exp1),
        };
        (row, drawn.max(LIGHTEST) * rows.weights[row] / copies)
    };
    rows.reweighted(copies(&rows.weights).into_iter().enumerate().map(weight))
}
