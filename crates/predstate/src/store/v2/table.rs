//! A model of a table's rows.

mod columns;
mod numbers;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use self::columns::Schema;
use self::numbers::NumberModel;
use crate::store::v1::arrays::Matrix;
use crate::store::v1::table::{Nbe, Repaired, Tree};
use crate::store::wire::{Open, Pack, wire};
use crate::table::{self, classes, copies, mixture, packed, tree_lidd};
use crate::{Error, Result};

wire! {
    struct TableModel = table::TableModel {
        summary: TableSummary,
        schema: Schema,
        mixture: Mixture,
        numbers: NumberModel,
        nbe: Nbe,
        estimates: Estimates,
        tree: Tree,
        information: Vec<f64>,
        empty_shares: Vec<f64>,
        copies: Copies,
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
        adjusted_bic: Option<f64>,
        g_squared: Option<f64>,
        chi_squared: Option<f64>,
        degrees_of_freedom: Option<f64>,
        identified: Option<bool>,
        bootstrap_p_value: Option<f64>,
        starts: Option<usize>,
        starts_at_best: Option<usize>,
        entropy: f64,
        held_out_log_likelihood: Option<f64>,
        chosen: bool,
    }
}

wire! {
    struct Estimates = classes::Estimates { coefficients: Option<Matrix>, errors: Option<StandardErrors>, }
}

wire! {
    struct StandardErrors = classes::StandardErrors { shares: Vec<f64>, profiles: Vec<Matrix>, coefficients: Matrix, }
}

wire! {
    struct Copies = copies::Copies { rates: CopyRates, fingerprints: Vec<u32>, }
}

wire! {
    struct CopyRates = table::CopyRates { seen: f64, unseen: f64, }
}

wire! {
    struct Mixture = mixture::TableMixture { weights: Vec<f64>, parts: Vec<Part>, smoothing: Vec<Smoothing>, }
}

wire! {
    struct Smoothing = mixture::PartSettings { prior: f64, passes: usize, }
}

#[derive(Serialize, Deserialize)]
pub(in crate::store) enum Part {
    Classes(Nbe),
    PackedClasses(PackedNbe),
    Tree(TreeLidd),
    Spectral(Repaired),
}

impl Open<mixture::TablePart> for Part {
    fn open(self) -> Result<mixture::TablePart> {
        match self {
            Self::Classes(part) => part.open().map(mixture::TablePart::Classes),
            Self::PackedClasses(part) => part.open().map(mixture::TablePart::PackedClasses),
            Self::Tree(part) => part.open().map(mixture::TablePart::Tree),
            Self::Spectral(part) => part.open().map(mixture::TablePart::Spectral),
        }
    }
}

impl Pack<mixture::TablePart> for Part {
    fn pack(core: &mixture::TablePart) -> Self {
        match core {
            mixture::TablePart::Classes(part) => Self::Classes(Pack::pack(part)),
            mixture::TablePart::PackedClasses(part) => Self::PackedClasses(Pack::pack(part)),
            mixture::TablePart::Tree(part) => Self::Tree(Pack::pack(part)),
            mixture::TablePart::Spectral(part) => Self::Spectral(Pack::pack(part)),
        }
    }
}

wire! {
    struct PackedNbe = packed::PackedNbe { classes: usize, entries: Entries, }
}

wire! {
    struct TreeLidd = tree_lidd::TreeLidd { tree: Tree, states: usize, entries: Entries, }
}

/// Numbers of 16 bits: a byte each that points into the `palette`, or with no palette two bytes
/// each, the low one first.
#[derive(Serialize, Deserialize)]
pub(in crate::store) struct Entries {
    palette: Vec<u16>,
    bytes: ByteBuf,
}

impl Open<Vec<u16>> for Entries {
    fn open(self) -> Result<Vec<u16>> {
        if self.palette.is_empty() {
            return Ok(self
                .bytes
                .as_chunks()
                .0
                .iter()
                .map(|&pair| u16::from_le_bytes(pair))
                .collect());
        }
        let entries = self.bytes.iter().map(|&byte| self.palette.get(usize::from(byte)).copied());
        entries
            .collect::<Option<_>>()
            .ok_or_else(|| Error::input("a probability is not in its palette"))
    }
}

impl Pack<Vec<u16>> for Entries {
    fn pack(core: &Vec<u16>) -> Self {
        let (mut palette, mut places) = (Vec::new(), vec![None; 1 << 16]);
        let place = |&entry: &u16| {
            let place = &mut places[usize::from(entry)];
            if place.is_none() {
                *place = u8::try_from(palette.len()).ok();
                palette.push(entry);
            }
            *place
        };
        match core.iter().map(place).collect::<Option<Vec<_>>>() {
            Some(bytes) => Self { palette, bytes: bytes.into() },
            None => {
                let bytes: Vec<_> = core.iter().flat_map(|entry| entry.to_le_bytes()).collect();
                Self { palette: Vec::new(), bytes: bytes.into() }
            }
        }
    }
}
