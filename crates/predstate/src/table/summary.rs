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
    /// What the user should know of how the table was read, a sentence each.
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
    /// The maximum of the total over the training rows.
    pub log_likelihood: f64,
    /// `2·parameters − 2·log_likelihood`.
    pub aic: f64,
    /// `ln(rows)·parameters − 2·log_likelihood`.
    pub bic: f64,
    /// The BIC with `(rows + 2) / 24` for the rows, as Sclove adjusts it.
    pub adjusted_bic: Option<f64>,
    /// The likelihood-ratio statistic against the table's own cells, from its complete rows.
    pub g_squared: Option<f64>,
    /// Pearson's statistic for the same.
    pub chi_squared: Option<f64>,
    /// Their degrees of freedom: the free cells, less the parameters of the classes.
    pub degrees_of_freedom: Option<f64>,
    /// False if it has more parameters than the table has free cells.
    pub identified: Option<bool>,
    /// Of the bootstrap likelihood-ratio test against one class fewer.
    pub bootstrap_p_value: Option<f64>,
    /// How many starts were run.
    pub starts: Option<usize>,
    /// How many of them reached this fit.
    pub starts_at_best: Option<usize>,
    /// `1 − mean entropy of a row's class / ln(classes)`: 1 when every row's class is certain.
    pub entropy: f64,
    /// Nats a held-out row, for smoothed classes.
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
        if self.class_counts.is_empty() { Ok(()) } else { write_counts(f, &self.class_counts) }
    }
}

/// A table of the figures that any of the counts has.
fn write_counts(f: &mut fmt::Formatter<'_>, counts: &[ClassCount]) -> fmt::Result {
    let figure = |value: Option<f64>, decimals: usize| match value {
        Some(value) if value.abs() >= 1e9 => format!("{value:.2e}"),
        Some(value) => format!("{value:.decimals$}"),
        None => String::new(),
    };
    let cells = |count: &ClassCount| {
        let starts = count.starts_at_best.zip(count.starts);
        [
            ("classes", count.classes.to_string()),
            ("parameters", count.parameters.to_string()),
            ("log-likelihood", figure(Some(count.log_likelihood), 3)),
            ("AIC", figure(Some(count.aic), 2)),
            ("BIC", figure(Some(count.bic), 2)),
            ("adj. BIC", figure(count.adjusted_bic, 2)),
            ("G²", figure(count.g_squared, 2)),
            ("χ²", figure(count.chi_squared, 2)),
            ("df", figure(count.degrees_of_freedom, 0)),
            ("BLRT p", figure(count.bootstrap_p_value, 3)),
            ("entropy", figure(Some(count.entropy), 3)),
            ("held-out", figure(count.held_out_log_likelihood, 4)),
            ("starts", starts.map(|(best, all)| format!("{best}/{all}")).unwrap_or_default()),
        ]
    };
    let rows: Vec<_> = counts.iter().map(cells).collect();
    let widest =
        |at: usize| rows.iter().map(|row| row[at].1.len()).max().filter(|&widest| widest > 0);
    let shown: Vec<_> = (0..rows[0].len())
        .filter_map(|at| Some((at, widest(at)?.max(rows[0][at].0.chars().count()))))
        .collect();
    f.write_str("\n\n")?;
    shown.iter().try_for_each(|&(at, width)| write!(f, " {:>width$}", rows[0][at].0))?;
    for (row, count) in rows.iter().zip(counts) {
        f.write_str("\n")?;
        shown.iter().try_for_each(|&(at, width)| write!(f, " {:>width$}", row[at].1))?;
        f.write_str(if count.chosen { "  chosen" } else { "" })?;
        f.write_str(if count.identified == Some(false) { "  not identified" } else { "" })?;
    }
    Ok(())
}
