//! How often a drawn row repeats one that a single training row has, and the thinning of those.

use serde::Serialize;

use super::rows::CodedRows;

/// The share of drawn rows that equal a row which occurs just once in the training table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct CopyRates {
    /// Under the model, which has seen those rows.
    pub seen: f64,
    /// Under models that had not: what chance gives.
    pub unseen: f64,
}

/// What a sample needs to copy no more than chance does.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Copies {
    pub rates: CopyRates,
    /// The [`fingerprint`]s of those rows, in order; none if the model does not copy them.
    pub fingerprints: Vec<u32>,
}

impl Copies {
    pub fn holds(&self, rows: &CodedRows, row: usize) -> bool {
        !self.fingerprints.is_empty()
            && self.fingerprints.binary_search(&fingerprint(rows, row)).is_ok()
    }

    /// The share of copies to keep, so that with the others drawn again they are as rare as by chance.
    pub fn kept(&self) -> f64 {
        let CopyRates { seen, unseen } = self.rates;
        if seen > unseen { unseen * (1.0 - seen) / (seen * (1.0 - unseen)) } else { 1.0 }
    }
}

/// The CRC-32 of a row's codes and numbers.
pub(crate) fn fingerprint(rows: &CodedRows, row: usize) -> u32 {
    let codes = rows.row(row).iter().flat_map(|code| code.to_le_bytes());
    let numbers = rows.numbers(row).iter().flat_map(|number| (number + 0.0).to_le_bytes());
    crc32fast::hash(&codes.chain(numbers).collect::<Vec<_>>())
}
