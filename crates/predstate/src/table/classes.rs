//! Latent classes, described under the names of the columns and values.

use std::fmt;

use indexmap::IndexMap;
use serde::Serialize;

use super::Nbe;
use super::numbers::normal::tail;
use super::schema::Schema;
use crate::error::ensure;
use crate::{Matrix, Result};

/// The most classes that fit across a terminal, without and with standard errors.
const SHOWN: (usize, usize) = (12, 7);
/// The deviations on each side of a 95% interval.
const REACH: f64 = 1.959_963_984_540_054;

/// By column and value, a number for each class.
type Profiles = IndexMap<String, IndexMap<String, Vec<f64>>>;

/// What a latent class analysis finds beside its classes.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Estimates {
    /// For each term of the covariates, what it adds to each class's log odds against the first.
    pub coefficients: Option<Matrix>,
    pub errors: Option<StandardErrors>,
}

/// Shaped as their estimates are.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct StandardErrors {
    pub shares: Vec<f64>,
    pub profiles: Vec<Matrix>,
    pub coefficients: Matrix,
}

impl Estimates {
    pub fn validate(&self, nbe: &Nbe, terms: usize) -> Result<()> {
        let fits = |matrix: &Matrix, rows: usize| {
            (matrix.rows(), matrix.columns()) == (rows, nbe.shares.len())
                && matrix.values().iter().all(|value| value.is_finite())
        };
        let errors_fit = |errors: &StandardErrors| {
            (errors.shares.len(), errors.profiles.len()) == (nbe.shares.len(), nbe.profiles.len())
                && errors.profiles.iter().zip(nbe.sizes()).all(|(own, size)| fits(own, size))
                && fits(&errors.coefficients, terms)
        };
        let sound = self.coefficients.iter().all(|own| fits(own, terms))
            && self.errors.iter().all(errors_fit);
        ensure(sound, "its estimates do not match its classes")
    }
}

/// The latent classes of a table, largest first.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Classes {
    /// Each class's share of the rows.
    pub shares: Vec<f64>,
    /// By column and value, the value's probability in each class.
    pub profiles: Profiles,
    /// The standard errors of the shares, if the model is identified.
    pub share_errors: Option<Vec<f64>>,
    /// The same for the profiles.
    pub profile_errors: Option<Profiles>,
    /// What each covariate does to the odds of each class against the first.
    pub odds_ratios: Vec<OddsRatio>,
}

/// The effect of one unit of a covariate, or of one of its categories against its first.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct OddsRatio {
    /// The class, from 2, whose odds against class 1 these are.
    pub class: usize,
    /// `(intercept)`, a column of numbers, or `column=category`.
    pub term: String,
    /// What it adds to the log odds.
    pub coefficient: f64,
    /// The standard error of that.
    pub standard_error: Option<f64>,
    /// `exp(coefficient)`.
    pub odds_ratio: f64,
    /// The lower end of its 95% interval.
    pub lower: Option<f64>,
    /// The upper end.
    pub upper: Option<f64>,
    /// Of Wald's two-sided test that the ratio is 1.
    pub p_value: Option<f64>,
}

impl Classes {
    pub(super) fn new(nbe: &Nbe, estimates: &Estimates, schema: &Schema) -> Self {
        let named = |profiles: &[Matrix]| -> Profiles {
            let columns = schema.variables.iter().zip(profiles).map(|(variable, profile)| {
                let values = variable.values().names().enumerate();
                let values = values.map(|(value, name)| (name.into(), profile.row(value).to_vec()));
                (variable.name().into(), values.collect())
            });
            columns.collect()
        };
        let (errors, mut odds_ratios) = (estimates.errors.as_ref(), Vec::new());
        for (coefficients, class) in
            estimates.coefficients.iter().flat_map(|c| (1..c.columns()).map(move |k| (c, k)))
        {
            for (index, term) in schema.terms().into_iter().enumerate() {
                let coefficient = coefficients[(index, class)];
                let error = errors.map(|errors| errors.coefficients[(index, class)]);
                odds_ratios.push(OddsRatio {
                    class: class + 1,
                    term,
                    coefficient,
                    standard_error: error,
                    odds_ratio: coefficient.exp(),
                    lower: error.map(|error| (coefficient - REACH * error).exp()),
                    upper: error.map(|error| (coefficient + REACH * error).exp()),
                    p_value: error.map(|error| 2.0 * tail(coefficient.abs() / error)),
                });
            }
        }
        Self {
            shares: nbe.shares.clone(),
            profiles: named(&nbe.profiles),
            share_errors: errors.map(|errors| errors.shares.clone()),
            profile_errors: errors.map(|errors| named(&errors.profiles)),
            odds_ratios,
        }
    }

    fn write_odds(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self
            .odds_ratios
            .iter()
            .map(|odds| odds.term.chars().count())
            .fold(16, usize::max)
            .min(40);
        let ratio = |ratio: f64| {
            if (1e-3..1e5).contains(&ratio) {
                format!("{ratio:.3}")
            } else {
                format!("{ratio:.1e}")
            }
        };
        for class in self.odds_ratios.chunk_by(|a, b| a.class == b.class) {
            let title = format!("class {} against 1", class[0].class);
            write!(
                f,
                "\n\n{title:0$} coefficient     error odds ratio         95% interval p-value",
                width + 2
            )?;
            for odds in class {
                let (term, coefficient) = (printable(&odds.term), odds.coefficient);
                let error =
                    odds.standard_error.map(|error| format!("{error:.4}")).unwrap_or_default();
                write!(
                    f,
                    "\n  {term:width$} {coefficient:11.4} {error:>9} {:>10}",
                    ratio(odds.odds_ratio)
                )?;
                if let (Some(lower), Some(upper), Some(p)) = (odds.lower, odds.upper, odds.p_value)
                {
                    write!(f, " {:>20} {p:7.4}", format!("{} to {}", ratio(lower), ratio(upper)))?;
                }
            }
        }
        Ok(())
    }
}

impl fmt::Display for Classes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let values = self.profiles.values().flat_map(IndexMap::keys);
        let width = values.map(|value| value.chars().count() + 2).fold(8, usize::max).min(40);
        let (shown, gap) = if self.share_errors.is_some() { (SHOWN.1, 8) } else { (SHOWN.0, 0) };
        let line =
            |f: &mut fmt::Formatter<'_>, label: &str, shares: &[f64], errors: Option<&Vec<f64>>| {
                write!(f, "\n{label:width$}")?;
                shares.iter().enumerate().take(shown).try_for_each(|(class, share)| {
                    write!(f, " {share:6.3}")?;
                    errors.iter().try_for_each(|errors| write!(f, " ({:.3})", errors[class]))
                })
            };
        let numbers = (1..=self.shares.len().min(shown)).map(|class| format!(" {class:6}"));
        write!(f, "{:width$}{}", "class", numbers.collect::<Vec<_>>().join(&" ".repeat(gap)))?;
        line(f, "share", &self.shares, self.share_errors.as_ref())?;
        for (column, values) in &self.profiles {
            write!(f, "\n{}", printable(column))?;
            for (value, shares) in values {
                let errors =
                    self.profile_errors.as_ref().and_then(|all| all.get(column)?.get(value));
                line(f, &format!("  {}", printable(value)), shares, errors)?;
            }
        }
        if self.share_errors.is_some() {
            write!(f, "\nStandard errors are in brackets.")?;
        }
        if self.shares.len() > shown {
            write!(f, "\nThese are the {shown} largest of {} classes.", self.shares.len())?;
        }
        self.write_odds(f)
    }
}

/// A user's text, with nothing in it that a terminal would obey.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
