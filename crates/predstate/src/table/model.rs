//! A learned model of a table, with the names of its columns and values.

use serde::Serialize;

use super::classes::Estimates;
use super::copies::{Copies, CopyRates};
use super::covariates::class_priors;
use super::joint::Joint;
use super::mixture::{TableMixture, TablePart};
use super::numbers::mixtures::NumberModel;
use super::rows::SparseRows;
use super::schema::{Schema, Table};
use super::tree::Tree;
use super::{Classes, Lidd, Nbe, TableSummary, Variable};
use crate::data::Sheet;
use crate::error::ensure;
use crate::{Error, Matrix, Result};

/// A distribution over the rows of a table. Whatever its method, it also keeps the best latent
/// classes and the tree of columns that the fit found.
#[derive(Clone, Debug, PartialEq)]
pub struct TableModel {
    /// What the fit read and chose.
    pub summary: TableSummary,
    pub(crate) schema: Schema,
    /// The model of categories and ranges.
    pub(crate) mixture: TableMixture,
    pub(crate) numbers: NumberModel,
    pub(crate) nbe: Nbe,
    pub(crate) estimates: Estimates,
    pub(crate) tree: Tree,
    /// Each column's mutual information with its parent.
    pub(crate) information: Vec<f64>,
    /// The share of each column's training cells that were empty, if that is known.
    pub(crate) empty_shares: Vec<f64>,
    pub(crate) copies: Copies,
}

/// An edge of the tree of columns, by their indices among the [`TableModel::variables`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Link {
    /// The column nearer the root.
    pub parent: usize,
    /// The column further from it.
    pub column: usize,
    /// Their mutual information in the training rows, in nats.
    pub information: f64,
}

impl TableModel {
    /// The modelled columns.
    pub fn variables(&self) -> &[Variable] {
        &self.schema.variables
    }

    /// Reads a sheet's cells as this model's values. `missing` adds to the fit's markers of an empty cell.
    pub fn read<'a>(&self, sheet: &'a Sheet, missing: &[String]) -> Result<Table<'a>> {
        self.schema.read(sheet, missing)
    }

    /// The best latent class model that the fit found, largest class first.
    pub fn nbe(&self) -> &Nbe {
        &self.nbe
    }

    /// The same, under the names of the columns and values.
    pub fn classes(&self) -> Classes {
        Classes::new(&self.nbe, &self.estimates, &self.schema)
    }

    /// `P(class | row)` under the [`nbe`](Self::nbe), a row for each of the table's. A row's
    /// covariates count if it has them all.
    pub fn class_probabilities(&self, table: &Table) -> Result<Matrix> {
        self.check_read(table)?;
        let priors = |row: usize| match (&self.estimates.coefficients, table.design.row(row)) {
            (Some(coefficients), terms) if !terms.iter().any(|x| x.is_nan()) => {
                class_priors(coefficients, terms)
            }
            _ => self.nbe.shares.clone(),
        };
        Ok(self.nbe.memberships_given(&SparseRows::new(&table.rows), priors).0)
    }

    /// How often the model draws a row that only one training row has, and how often chance would.
    pub fn copy_rates(&self) -> CopyRates {
        self.copies.rates
    }

    /// The tree that joins the columns that tell most about each other, depth first from its root.
    pub fn links(&self) -> Vec<Link> {
        let link = |&column: &usize| {
            let information = self.information[column];
            Some(Link { parent: self.tree.parents[column]?, column, information })
        };
        self.tree.order.iter().filter_map(link).collect()
    }

    /// The model as the thesis's LiDD, if it was learned by `nbe` or `spectral`.
    pub fn lidd(&self) -> Result<Lidd> {
        match &self.mixture.parts[..] {
            [TablePart::Classes(nbe)] => Lidd::from_nbe(nbe),
            [TablePart::Spectral(repaired)] => Ok(repaired.lidd.clone()),
            _ => Err(Error::input("this model samples each column only once")
                .help(hint!("to ask about one twice, fit with {method=nbe} or {method=spectral}"))),
        }
    }

    pub(super) fn check_read(&self, table: &Table) -> Result<()> {
        let is_own = table.rows.sizes == self.schema.sizes()
            && table.rows.width == self.schema.quantities().len()
            && table.design.columns() == self.schema.terms().len();
        ensure(is_own, "the table was read by another model")
    }

    pub(super) fn joint(&self) -> Joint<'_> {
        Joint {
            quantities: self.schema.quantities(),
            mixture: &self.mixture,
            numbers: &self.numbers,
        }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        self.schema.validate()?;
        let sizes = self.schema.sizes();
        let fits = self.tree.order.len() == sizes.len() && self.information.len() == sizes.len();
        ensure(
            fits && self.information.iter().all(|nats| nats.is_finite()),
            "its tree is unsound",
        )?;
        self.nbe.validate(&sizes)?;
        self.estimates.validate(&self.nbe, self.schema.terms().len())?;
        self.numbers.validate(&sizes, self.schema.quantities().len())?;
        let is_category = |&column: &usize| !self.variables()[column].is_cut();
        ensure(self.numbers.predictors.iter().all(is_category), "a predictor holds numbers")?;
        self.mixture.validate(&sizes)
    }
}
