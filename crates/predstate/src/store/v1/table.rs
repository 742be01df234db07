//! A model of a table's rows.

use serde::{Deserialize, Serialize};

use super::arrays::{Alphabet, Matrix};
use crate::store::wire::{Open, Pack, wire};
use crate::table::{self, mixture, repaired, schema, tree, tree_lidd, variable};
use crate::{Error, Result};

wire! {
    struct TableModel = table::TableModel {
        summary: TableSummary,
        schema: Schema,
        mixture: Mixture,
        nbe: Nbe,
        tree: Tree,
        information: Vec<f64>,
    }
}

wire! {
    struct TableSummary = table::TableSummary {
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
    struct ClassCount = table::ClassCount {
        classes: usize,
        parameters: usize,
        log_likelihood: f64,
        aic: f64,
        bic: f64,
        entropy: f64,
        held_out_log_likelihood: Option<f64>,
        chosen: bool,
    }
}

wire! {
    struct Schema = schema::Schema {
        variables: Vec<Variable>,
        missing: Vec<String>,
        weight: Option<String>,
    }
}

wire! {
    struct Variable = table::Variable { name: String, values: Alphabet, ranges: Vec<NumberRange>, }
}

wire! {
    struct NumberRange = variable::NumberRange { least: f64, examples: Vec<String>, }
}

wire! {
    struct Mixture = mixture::Mixture { weights: Vec<f64>, parts: Vec<Part>, }
}

#[derive(Serialize, Deserialize)]
pub(in crate::store) enum Part {
    Classes(Nbe),
    Tree(TreeLidd),
    Spectral(Repaired),
}

impl Open<mixture::Part> for Part {
    fn open(self) -> Result<mixture::Part> {
        match self {
            Self::Classes(part) => part.open().map(mixture::Part::Classes),
            Self::Tree(part) => part.open().map(mixture::Part::Tree),
            Self::Spectral(part) => part.open().map(mixture::Part::Spectral),
        }
    }
}

impl Pack<mixture::Part> for Part {
    fn pack(core: &mixture::Part) -> Self {
        match core {
            mixture::Part::Classes(part) => Self::Classes(Pack::pack(part)),
            mixture::Part::Tree(part) => Self::Tree(Pack::pack(part)),
            mixture::Part::Spectral(part) => Self::Spectral(Pack::pack(part)),
        }
    }
}

wire! {
    struct Nbe = table::Nbe { shares: Vec<f64>, profiles: Vec<Matrix>, }
}

wire! {
    struct TreeLidd = tree_lidd::TreeLidd { tree: Tree, states: usize, entries: Vec<u16>, }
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
