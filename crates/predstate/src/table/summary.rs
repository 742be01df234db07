//! The account of a fit.

use std::fmt;

use serde::Serialize;

use crate::data::serialize_count;
use crate::wording::counted;

/// What a fit read, what it chose, and how well that predicted held-out rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct TableSummary {
    /// The learner's name.
    pub method: String,
    /// The number of training rows, by weight.
    #[serde(serialize_with = "serialize_count")]
    pub rows: f64,
    /// The number of modelled columns.
    pub columns: usize,
    /// The number of empty cells in them.
    pub empty_cells: usize,
    /// Columns that were left out or cut into ranges, a sentence each.
    pub notes: Vec<String>,
    /// What the learner chose, a sentence each.
    pub choices: Vec<String>,
    /// Nats a row, on the rows held out to make those choices.
    pub held_out_log_likelihood: Option<f64>,
    /// The same for plainer models, by name.
    pub baselines: Vec<(String, f64)>,
    /// Each number of latent classes that the `nbe` method tried.
    pub class_counts: Vec<ClassCount>,
    /// A spectral LiDD's core queries, each a list of (column, value).
    pub core_queries: Vec<Vec<(String, String)>>,
}

/// How a latent class model of one size fits.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct ClassCount {
    /// The number of classes.
    pub classes: usize,
    /// The number of free parameters.
    pub parameters: usize,
    /// The total over the training rows.
    pub log_likelihood: f64,
    /// `2·parameters − 2·log_likelihood`.
    pub aic: f64,
    /// `ln(rows)·parameters − 2·log_likelihood`.
    pub bic: f64,
    /// `1 − mean entropy of a row's class / ln(classes)`: 1 when every row's class is certain.
    pub entropy: f64,
    /// Nats a held-out row.
    pub held_out_log_likelihood: Option<f64>,
    /// Whether this is the model that was kept.
    pub chosen: bool,
}

impl fmt::Display for TableSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { method, rows, columns, empty_cells, .. } = self;
        let (rows, columns) = (counted(rows.round(), "row"), counted(columns, "column"));
        write!(f, "Read {rows} of {columns}, with {}.", counted(empty_cells, "empty cell"))?;
        write!(f, "\nMethod {method} chose:")?;
        self.choices.iter().try_for_each(|choice| write!(f, "\n  {choice}"))?;
        if let Some(score) = self.held_out_log_likelihood {
            write!(f, "\nLog-likelihood of held-out rows, in nats a row (higher is better):")?;
            write!(f, "\n  {score:.4}  this model")?;
            self.baselines
                .iter()
                .try_for_each(|(name, score)| write!(f, "\n  {score:.4}  {name}"))?;
        }
        if !self.class_counts.is_empty() {
            write!(
                f,
                "\n\nclasses parameters log-likelihood          AIC          BIC entropy  held-out"
            )?;
        }
        for count in &self.class_counts {
            let ClassCount { classes, parameters, log_likelihood, aic, bic, entropy, .. } = count;
            write!(
                f,
                "\n{classes:7} {parameters:10} {log_likelihood:14.2} {aic:12.2} {bic:12.2} {entropy:7.3}"
            )?;
            count.held_out_log_likelihood.iter().try_for_each(|score| write!(f, " {score:9.4}"))?;
            f.write_str(if count.chosen { "  chosen" } else { "" })?;
        }
        Ok(())
    }
}
