//! Rounding learned probabilities to two bytes each, so that a model's file is a third of the size.

use super::{Blend, Hmm, Predictor, Psr};
use crate::kernel::likeliest;

/// A number's upper half as an `f32`, rounded to the nearest: a `bfloat16`.
pub(crate) fn to_short(value: f64) -> u16 {
    ((value as f32).to_bits().wrapping_add(1 << 15) >> 16) as u16
}

pub(crate) fn from_short(bits: u16) -> f64 {
    f32::from_bits(u32::from(bits) << 16).into()
}

/// Rounds each of a distribution's probabilities but the largest, which makes up the difference.
/// That moves each by under 0.8%, and costs some millionths of a nat.
fn round_distribution(mut entries: Vec<&mut f64>) {
    let before: Vec<f64> = entries.iter().map(|p| **p).collect();
    let (largest, mut gained) = (likeliest(&before), 0.0);
    for (i, p) in entries.iter_mut().enumerate() {
        // The errors cancel, as each entry is rounded the way that brings their sum nearer 0.
        let nearest = to_short(**p);
        let near = [nearest.saturating_sub(1), nearest, nearest + 1].map(from_short);
        let (below, above) = if near[1] <= **p { (near[1], near[2]) } else { (near[0], near[1]) };
        if i != largest && **p > f64::from(f32::MIN_POSITIVE) && below != **p {
            let rounded = if gained + (below + above) / 2.0 > **p { below } else { above };
            gained += rounded - std::mem::replace(*p, rounded);
        }
    }
    entries.get_mut(largest).into_iter().for_each(|p| **p -= gained);
}

impl Predictor {
    /// The same model, with the probabilities of its hidden states rounded.
    pub(crate) fn rounded(self) -> Self {
        match self {
            Self::Hmm(mut hmm) => {
                for matrix in hmm.transitions.iter_mut().chain(&mut hmm.emissions) {
                    let columns = matrix.columns();
                    matrix
                        .values_mut()
                        .chunks_mut(columns)
                        .for_each(|row| round_distribution(row.iter_mut().collect()));
                }
                Hmm { faint_bound: Default::default(), ..*hmm }.into()
            }
            Self::Psr(mut psr) if psr.is_stochastic() => {
                let (states, symbols) = (psr.dimension(), psr.shape.symbols);
                for operators in psr.operators.chunks_mut(symbols) {
                    let mut rows: Vec<Vec<_>> = (0..states).map(|_| Vec::new()).collect();
                    for operator in operators {
                        let mut owners = Vec::new();
                        operator.for_each(&mut |row, _, _| owners.push(row));
                        owners
                            .into_iter()
                            .zip(operator.values_mut())
                            .for_each(|(row, p)| rows[row].push(p));
                    }
                    rows.into_iter().for_each(round_distribution);
                }
                Psr { derived: Default::default(), ..*psr }.into()
            }
            Self::Blend(blend) => {
                Blend { parts: blend.parts.into_iter().map(Self::rounded).collect(), ..*blend }
                    .into()
            }
            other => other,
        }
    }
}
