//! From a sheet to a model: what every method shares.

use super::analysis::analyse;
use super::chow_liu::{chow_liu, information};
use super::folds::Splits;
use super::latent_classes::ClassSearch;
use super::numbers::NumberSearch;
use super::recipe::votes;
use super::stacking::mixed;
use super::{TableLearner, TableMethod, auto, copies, spectral};
use crate::data::{Sheet, rescale_weights};
use crate::error::ensure;
use crate::table::classes::Estimates;
use crate::table::joint::ln_within;
use crate::table::mixture::{TableMixture, TablePart};
use crate::table::numbers::mixtures::NumberModel;
use crate::table::rows::{CodedRows, EMPTY};
use crate::table::schema::Schema;
use crate::table::{Nbe, Primitive, TableModel, TableSummary};
use crate::wording::counted;
use crate::{Hint, Progress, Result, Spelling};

/// Where the ranges earn less weight than this beside Gaussians, trees would not earn them much more.
const OUTCLASSED: f64 = 0.1;

/// A method's model of the categories and ranges.
pub(super) struct LearnedTable {
    pub mixture: TableMixture,
    pub choices: Vec<String>,
    pub held_out: HeldOutRows,
}

/// A model's scores of the held-out rows.
#[derive(Default)]
pub(super) struct HeldOutRows {
    /// Of their categories and ranges.
    pub codes: Vec<f64>,
    /// Of their categories alone, where there are numbers.
    pub categories: Vec<f64>,
}

impl HeldOutRows {
    /// Scores rows, of which the `numeric` columns hold numbers.
    pub fn of(
        part: &TablePart,
        rows: &CodedRows,
        numeric: &[usize],
        progress: &Progress,
    ) -> Result<Self> {
        let (codes, mut categories) = (part.log_likelihoods(rows, progress)?, Vec::new());
        if !numeric.is_empty() {
            let mut rows = rows.coded();
            for row in 0..rows.len() {
                numeric.iter().for_each(|&column| rows.row_mut(row)[column] = EMPTY);
            }
            categories = part.log_likelihoods(&rows, progress)?;
        }
        Ok(Self { codes, categories })
    }

    /// Those of an average.
    pub fn mixed<'a>(weights: &[f64], parts: impl Iterator<Item = &'a Self>) -> Self {
        let (codes, categories): (Vec<_>, Vec<_>) =
            parts.map(|part| (&part.codes[..], &part.categories[..])).unzip();
        Self { codes: mixed(weights, &codes), categories: mixed(weights, &categories) }
    }

    /// Those of several folds, end to end.
    pub fn joined(folds: impl IntoIterator<Item = Self>) -> Self {
        folds.into_iter().fold(Self::default(), |mut all, mut fold| {
            all.codes.append(&mut fold.codes);
            all.categories.append(&mut fold.categories);
            all
        })
    }
}

/// All that a method finds.
struct Found {
    nbe: Nbe,
    estimates: Estimates,
    mixture: TableMixture,
    numbers: NumberModel,
    /// Of whole rows.
    held_out: Vec<f64>,
}

/// One fit's data, and its account so far.
struct Fitting<'a> {
    learner: &'a TableLearner,
    schema: &'a Schema,
    splits: &'a Splits,
    /// `ln P(numbers | ranges)` of each held-out row.
    within: Vec<f64>,
    summary: TableSummary,
    notes: Vec<Hint>,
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
        let (rows, design) = training_rows(&schema, sheet, &mut notes)?;
        let validation = validation.map(|sheet| -> Result<_> {
            let mut own = Vec::new();
            let rows = training_rows(&schema, sheet, &mut own)?.0;
            notes.extend(
                own.into_iter().map(|note| Hint::from("in the validation rows, ").then(note)),
            );
            Ok(rows)
        });
        let validation = validation.transpose().map_err(|error| error.at("the validation rows"))?;
        let (splits, quantities) =
            (Splits::new(&rows, validation.as_ref(), self.seed), schema.quantities());
        let summary = TableSummary {
            method: self.method.to_string(),
            rows: rows.total_weight(),
            columns: rows.columns(),
            empty_cells: rows.gaps().count(),
            ..TableSummary::default()
        };
        let within: Vec<_> = splits
            .held_out()
            .map(|(rows, row)| ln_within(&quantities, rows.numbers(row)))
            .collect();
        let mut fitting =
            Fitting { learner: self, schema: &schema, splits: &splits, within, summary, notes };
        let Found { nbe, estimates, mixture, numbers, held_out } = match self.method {
            TableMethod::Nbe => {
                let width = schema.terms().len();
                fitting.analyse(&CodedRows { width, numbers: design, ..rows.coded() })?
            }
            _ => fitting.learn()?,
        };
        let Fitting { mut summary, notes, .. } = fitting;
        let spelling = self.spelling.unwrap_or(Spelling::Keywords);
        summary.notes = notes.iter().map(|note| note.spell(spelling)).collect();
        summary.held_out_log_likelihood = splits.mean(&held_out);
        if let [TablePart::Spectral(repaired)] = &mixture.parts[..] {
            let named = |&(column, value): &Primitive| {
                let variable = &schema.variables[column];
                (variable.name().into(), variable.values().name(value as u32).into())
            };
            let queries = repaired.lidd.core_queries().iter();
            summary.core_queries = queries.map(|query| query.iter().map(named).collect()).collect();
        }
        let (votes, ending) = (votes(&splits.all, None), self.progress.part(1.0..1.0));
        let tree = chow_liu(&splits.all.sparse, &votes, &ending)?;
        let information = information(&splits.all.sparse, &votes, &tree);
        let empty_share = |counts: &Vec<f64>| counts[counts.len() - 1] / summary.rows;
        let empty_shares = splits.all.rows.counts().iter().map(empty_share).collect();
        let copies = Default::default();
        let mut model = TableModel {
            summary,
            schema,
            mixture,
            numbers,
            nbe,
            estimates,
            tree,
            information,
            empty_shares,
            copies,
        };
        model.copies = copies::measure(&rows, &splits, &held_out, &model.joint(), &ending)?;
        Ok(model)
    }
}

impl Fitting<'_> {
    /// Latent class analysis of rows whose numbers are their covariates.
    fn analyse(&mut self, rows: &CodedRows) -> Result<Found> {
        let analysis =
            analyse(rows, self.splits, self.learner, &mut self.notes, &self.learner.progress)?;
        self.add_baseline("independent columns".into(), analysis.independent);
        let LearnedTable { mixture, choices, held_out } = analysis.learned;
        (self.summary.class_counts, self.summary.choices) = (analysis.counts, choices);
        let (numbers, held_out) = (NumberModel::default(), self.with_numbers(&held_out.codes));
        Ok(Found { nbe: analysis.nbe, estimates: analysis.estimates, mixture, numbers, held_out })
    }

    /// Any other method's model, and the best smoothed classes beside it.
    fn learn(&mut self) -> Result<Found> {
        let Self { learner, splits, schema, .. } = *self;
        let (progress, search) =
            (&learner.progress, ClassSearch { splits, learner, stop: (30, 1e-3) });
        let (one, best) = search.choose(&progress.part(0.0..0.1))?;
        let nbe = search.fit(&best, &progress.part(0.1..0.1))?;
        if best.classes > 1 {
            self.add_baseline(counted(best.classes, "latent class"), best.mean);
        }
        self.add_baseline("independent columns".into(), one.mean);

        let quantities =
            if learner.method == TableMethod::Spectral { Vec::new() } else { schema.quantities() };
        let (numeric, classes): (Vec<_>, _) =
            (quantities.iter().map(|q| q.0).collect(), TablePart::Classes(nbe.clone()));
        let (first, last) = if numeric.is_empty() { (0.1, 1.0) } else { (0.4, 0.8) };
        let gaussians =
            NumberSearch::run(splits, learner, &quantities, &classes, &progress.part(0.1..first))?;
        let rest = progress.part(first..last);
        let mut enough = None;
        // Classes are exact for one column of categories, so beside that only the ranges need trees.
        if let Some(gaussians) = &gaussians
            && learner.method == TableMethod::Auto
            && schema.variables.len() <= numeric.len() + 1
        {
            let score = |(nbe, fold): (&Nbe, &super::folds::RowFold)| {
                HeldOutRows::of(&TablePart::Classes(nbe.clone()), &fold.held_out, &numeric, &rest)
            };
            let held_out = HeldOutRows::joined(
                best.models.iter().zip(&splits.folds).map(score).collect::<Result<Vec<_>>>()?,
            );
            if gaussians.weigh(&self.with_numbers(&held_out.codes), &held_out.categories).0[0]
                < OUTCLASSED
            {
                enough = Some(LearnedTable {
                    mixture: TableMixture::of(classes.clone()),
                    choices: Vec::new(),
                    held_out,
                });
            }
        }
        let LearnedTable { mixture, choices, held_out } = match (enough, learner.method) {
            (Some(learned), _) => learned,
            (_, TableMethod::Spectral) => spectral::learn(splits, learner, &rest)?,
            (_, TableMethod::Lidd) => auto::learn(splits, learner, &numeric, None, &rest)?,
            _ => auto::learn(splits, learner, &numeric, Some(&best), &rest)?,
        };
        let ranged = self.with_numbers(&held_out.codes);
        let (numbers, more, held_out) = match gaussians {
            Some(gaussians) => {
                gaussians.finish(&ranged, &held_out.categories, &progress.part(last..1.0))?
            }
            None => (NumberModel::default(), Vec::new(), ranged),
        };
        self.summary.choices = [choices, more].concat();
        Ok(Found { nbe, estimates: Estimates::default(), mixture, numbers, held_out })
    }

    /// The scores of whole rows, from those of their categories and ranges.
    fn with_numbers(&self, codes: &[f64]) -> Vec<f64> {
        codes.iter().zip(&self.within).map(|(codes, within)| codes + within).collect()
    }

    fn add_baseline(&mut self, name: String, mean: Option<f64>) {
        let whole = mean.zip(self.splits.mean(&self.within)).map(|(codes, within)| codes + within);
        self.summary.baselines.extend(whole.map(|mean| (name, mean)));
    }
}

/// The rows that count for something, with rescaled weights, and their covariates' terms.
fn training_rows(
    schema: &Schema,
    sheet: &Sheet,
    notes: &mut Vec<Hint>,
) -> Result<(CodedRows, Vec<f64>)> {
    let table = schema.read(sheet, &[])?;
    let (mut rows, design) = (table.rows, table.design);
    notes.extend(table.notes.into_iter().map(Hint::from));
    let lacking: Vec<_> =
        (0..rows.len()).filter(|&row| design.row(row).iter().any(|x| x.is_nan())).collect();
    lacking.iter().for_each(|&row| rows.weights[row] = 0.0);
    if !lacking.is_empty() {
        notes.push(
            format!("left out {} with an empty covariate", counted(lacking.len(), "row")).into(),
        );
    }
    if schema.weight.is_some() {
        notes.extend(rescale_weights(&mut rows.weights, schema.survey_weights));
    }
    let counted = counted_rows(&rows);
    ensure(!counted.is_empty(), "no row has both a filled cell and a weight above 0")?;
    let design = counted.iter().flat_map(|&row| design.row(row)).copied().collect();
    Ok((rows.select(counted), design))
}

/// The rows with a filled cell and some weight.
pub(super) fn counted_rows(rows: &CodedRows) -> Vec<usize> {
    /// A lighter row counts for nothing, and `f32` could not hold its counts.
    const LIGHTEST: f64 = 1e-12;
    let counts = |&row: &usize| {
        rows.weights[row] >= LIGHTEST && rows.row(row).iter().any(|&cell| cell != EMPTY)
    };
    (0..rows.len()).filter(counts).collect()
}
