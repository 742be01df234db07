//! The columns of a table model, and how their cells are read.

use serde::{Deserialize, Serialize};

use super::numbers::Curve;
use crate::Result;
use crate::store::v1::arrays::Alphabet;
use crate::store::wire::{Open, Pack, wire};
use crate::table::numbers::quantity;
use crate::table::{self, covariates, notation, schema};

wire! {
    struct Schema = schema::Schema {
        variables: Vec<Variable>,
        missing: Vec<String>,
        weight: Option<String>,
        survey_weights: bool,
        ids: Vec<String>,
        covariates: Vec<Covariate>,
        new_category_cost: f64,
    }
}

wire! {
    struct Variable = table::Variable { name: String, values: Alphabet, quantity: Option<Quantity>, }
}

wire! {
    struct Covariate = covariates::Covariate { name: String, notation: Notation, levels: Vec<String>, }
}

wire! {
    struct Quantity = quantity::Quantity {
        notation: Notation,
        decimals: i32,
        bounds: (f64, f64),
        edges: Vec<f64>,
        marginal: Curve,
        examples: Vec<Vec<String>>,
    }
}

#[derive(Serialize, Deserialize)]
pub(in crate::store) enum Notation {
    Plain,
    Styled { decimal: char, group: Option<char>, prefix: String, suffix: String },
    Date,
    DateTime(char),
}

impl Open<notation::Notation> for Notation {
    fn open(self) -> Result<notation::Notation> {
        Ok(match self {
            Self::Plain => notation::Notation::Plain,
            Self::Styled { decimal, group, prefix, suffix } => {
                notation::Notation::Styled(notation::Style { decimal, group, prefix, suffix })
            }
            Self::Date => notation::Notation::Date,
            Self::DateTime(between) => notation::Notation::DateTime(between),
        })
    }
}

impl Pack<notation::Notation> for Notation {
    fn pack(core: &notation::Notation) -> Self {
        match core.clone() {
            notation::Notation::Plain => Self::Plain,
            notation::Notation::Styled(notation::Style { decimal, group, prefix, suffix }) => {
                Self::Styled { decimal, group, prefix, suffix }
            }
            notation::Notation::Date => Self::Date,
            notation::Notation::DateTime(between) => Self::DateTime(between),
        }
    }
}
