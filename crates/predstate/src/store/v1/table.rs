//! A model of a table's rows.

use serde::{Deserialize, Serialize};

use super::arrays::{Alphabet, Matrix};
use crate::store::wire::{Open, Pack, wire};
use crate::table::numbers::quantity::Quantity;
use crate::table::{self, mixture, repaired, schema, tree, tree_lidd};
use crate::{Error, Result};

wire! {
    struct TableModel <= table::TableModel {
        summary: TableSummary,
        schema: Schema,
        mixture: Mixture,
        nbe: Nbe,
        tree: Tree,
        information: Vec<f64>,
        .. numbers, estimates, empty_shares, copies
    }
}

wire! {
    struct TableSummary <= table::TableSummary {
        method: String,
        rows: f64,
        columns: usize,
        empty_cells: usize,
        notes: Vec<String>,
        choices: Vec<String>,
        held_out_log_likelihood: Option<f64>,
        baselines: Vec<(String, f64)>,
        class_counts: Vec<ClassCount>,
        core_queries: Vec<Vec<(String, String)>>,
    }
}

wire! {
    struct ClassCount <= table::ClassCount {
        classes: usize,
        parameters: usize,
        log_likelihood: f64,
        aic: f64,
        bic: f64,
        entropy: f64,
        held_out_log_likelihood: Option<f64>,
        chosen: bool,
        .. adjusted_bic, g_squared, chi_squared, degrees_of_freedom, identified, bootstrap_p_value, starts, starts_at_best
    }
}

wire! {
    struct Schema <= schema::Schema {
        variables: Vec<Variable>,
        missing: Vec<String>,
        weight: Option<String>,
        .. survey_weights, ids, covariates, new_category_cost
    }
}

#[derive(Deserialize)]
pub(in crate::store) struct Variable {
    name: String,
    values: Alphabet,
    ranges: Vec<NumberRange>,
}

#[derive(Deserialize)]
struct NumberRange {
    least: f64,
    examples: Vec<String>,
}

impl Open<table::Variable> for Variable {
    fn open(self) -> Result<table::Variable> {
        let edges = self.ranges.iter().skip(1).map(|range| range.least).collect();
        let examples: Vec<_> = self.ranges.into_iter().map(|range| range.examples).collect();
        let unsound = || Error::input("a column's ranges hold no numbers");
        let quantity = (!examples.is_empty())
            .then(|| Quantity::of_ranges(edges, examples).ok_or_else(unsound));
        Ok(table::Variable {
            name: self.name,
            values: self.values.open()?,
            quantity: quantity.transpose()?,
        })
    }
}

wire! {
    struct Mixture <= mixture::TableMixture { weights: Vec<f64>, parts: Vec<Part>, .. smoothing }
}

#[derive(Deserialize)]
pub(in crate::store) enum Part {
    Classes(Nbe),
    Tree(TreeLidd),
    Spectral(Repaired),
}

impl Open<mixture::TablePart> for Part {
    fn open(self) -> Result<mixture::TablePart> {
        match self {
            Self::Classes(part) => part.open().map(mixture::TablePart::Classes),
            Self::Tree(part) => part.open().map(mixture::TablePart::Tree),
            Self::Spectral(part) => part.open().map(mixture::TablePart::Spectral),
        }
    }
}

wire! {
    struct Nbe = table::Nbe { shares: Vec<f64>, profiles: Vec<Matrix>, }
}

wire! {
    struct TreeLidd <= tree_lidd::TreeLidd { tree: Tree, states: usize, entries: Vec<u16>, }
}

wire! {
    struct Repaired = repaired::Repaired { lidd: Lidd, marginals: Vec<Vec<f64>>, }
}

wire! {
    struct Lidd = table::Lidd {
        start: Vec<f64>,
        operators: Vec<Vec<Matrix>>,
        normalizer: Vec<f64>,
        core_queries: Vec<Vec<(usize, usize)>>,
    }
}

/// Each column's parent.
#[derive(Serialize, Deserialize)]
pub(in crate::store) struct Tree(Vec<Option<usize>>);

impl Open<tree::Tree> for Tree {
    fn open(self) -> Result<tree::Tree> {
        self.0.try_into().map_err(Error::input)
    }
}

impl Pack<tree::Tree> for Tree {
    fn pack(core: &tree::Tree) -> Self {
        Self(core.parents.clone())
    }
}
