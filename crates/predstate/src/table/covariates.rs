//! Columns that predict a row's latent class: `P(class | x) = softmax(xᵀ·coefficients)`.

use super::mixture::softmax;
use super::notation::Notation;
use super::variable::{is_empty, marks_no_number};
use crate::data::{Alphabet, Texts, composed};
use crate::kernel::add_scaled;
use crate::limits::Limit;
use crate::{Error, Matrix, Result};

/// Each term has a coefficient for each class, and Newton's method solves for them all at once.
pub(super) const TERMS: Limit = Limit { of: "terms from covariates", most: 100 };

/// A number, or categories of which each but the first is a term.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Covariate {
    pub name: String,
    pub notation: Notation,
    /// None for a number.
    pub levels: Vec<String>,
}

impl Covariate {
    pub(super) fn infer(name: &str, mut texts: Vec<&str>, categorical: bool) -> Result<Self> {
        texts.sort_unstable();
        texts.dedup();
        let notation = Notation::infer(&texts);
        let numbers = texts.iter().filter(|text| notation.read(text).is_some()).count();
        let is_numeric =
            texts.iter().all(|text| notation.read(text).is_some() || marks_no_number(text));
        if is_numeric {
            let key = |text: &str| notation.read(text).unwrap_or(f64::MAX);
            texts.sort_by(|a, b| key(a).total_cmp(&key(b)));
        }
        let is_number = is_numeric && numbers > 0 && !categorical;
        if texts.len() < 2 || is_number && numbers < 2 {
            let error = Error::input(format!("the covariate {name:?} never varies"));
            return Err(error.help(hint!("leave it out of {covariates}")));
        }
        let levels = texts.into_iter().filter(|_| !is_number).map(String::from).collect();
        Ok(Self { name: name.into(), notation, levels })
    }

    /// The name of each of its terms.
    pub fn terms(&self) -> Vec<String> {
        match &self.levels[..] {
            [] => vec![self.name.clone()],
            [_, others @ ..] => {
                others.iter().map(|level| format!("{}={level}", self.name)).collect()
            }
        }
    }

    /// Writes each row's terms into a design matrix, from column `first`. An unknown cell stays NaN.
    pub(super) fn read(
        &self,
        texts: &Texts,
        missing: &[String],
        design: &mut Matrix,
        first: usize,
    ) {
        let levels: Alphabet = self.levels.iter().map(String::as_str).collect();
        for row in 0..design.rows() {
            let text = Some(texts.get(row).trim()).filter(|text| !is_empty(text, missing));
            if self.levels.is_empty() {
                design[(row, first)] =
                    text.and_then(|text| self.notation.read(text)).unwrap_or(f64::NAN);
            } else if let Some(level) = text.and_then(|text| levels.id(&composed(text))) {
                for term in 1..levels.len() {
                    design[(row, first + term - 1)] = f64::from(term == level as usize);
                }
            }
        }
    }
}

/// `P(class | terms)`, from coefficients with a row for each term.
pub(super) fn class_priors(coefficients: &Matrix, terms: &[f64]) -> Vec<f64> {
    let mut odds = vec![0.0; coefficients.columns()];
    terms
        .iter()
        .enumerate()
        .for_each(|(term, &x)| add_scaled(&mut odds, x, coefficients.row(term)));
    softmax(odds).1
}
