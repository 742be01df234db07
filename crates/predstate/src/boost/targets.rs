//! What is to be predicted of each row, and the gradient of its log loss.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, u32x8};

use super::{BLOCK, MOST_OUTPUTS};
use crate::kernel::lanes::{Lanes, ln};

/// Scores are cut to this, so that probabilities stay positive.
const LARGEST_SCORE: f32 = 30.0;

/// How scores become probabilities.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LinkFunction {
    /// Exactly one output is true.
    Softmax,
    /// Each output is true or false by itself.
    Logistic,
}

/// The truth about one row, a bit for each output.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Target {
    pub is_true: u32,
    /// The outputs that count. With none, the row is left out. For a softmax it is all or none.
    pub is_known: u32,
    pub weight: f32,
}

/// The truth about every row.
pub(crate) struct Targets {
    pub link: LinkFunction,
    pub outputs: usize,
    pub rows: Vec<Target>,
    /// For each row and output, a score to start from. If empty, rows start from the base rates.
    pub offsets: Vec<f32>,
}

impl Targets {
    pub(super) fn blocks(&self) -> usize {
        self.outputs.div_ceil(BLOCK)
    }

    /// The score that each output starts from, beside a row's offset.
    pub(super) fn bias(&self) -> Vec<f32> {
        let of_output = |output: usize| {
            let mut sums = [0.5f64; 2];
            for row in self.rows.iter().filter(|row| row.is_known >> output & 1 == 1) {
                sums[(row.is_true >> output & 1) as usize] += f64::from(row.weight);
            }
            match self.link {
                _ if !self.offsets.is_empty() => 0.0,
                LinkFunction::Softmax => libm::log(sums[1] / (sums[0] + sums[1])) as f32,
                LinkFunction::Logistic => libm::log(sums[1] / sums[0]) as f32,
            }
        };
        (0..self.outputs).map(of_output).collect()
    }

    /// Writes the gradient and the curvature of a row's loss. Returns the error that decides when
    /// to stop: the log loss of a softmax, and else the Brier score, which one sure miss cannot sway.
    #[inline(always)]
    pub(super) fn gradient<S: Simd>(
        &self,
        simd: S,
        row: usize,
        scores: &[[f32; BLOCK]],
        out: &mut [Lanes],
    ) -> f32 {
        let Target { is_true, is_known, weight } = self.rows[row];
        let (zero, one) = (f32x8::splat(simd, 0.0), f32x8::splat(simd, 1.0));
        let (mut odds, mut total, mut error) = ([zero; MOST_OUTPUTS / BLOCK], zero, zero);
        for (block, (odds, scores)) in odds.iter_mut().zip(scores).enumerate() {
            let scores = f32x8::load_array_ref(simd, scores).max(-LARGEST_SCORE).min(LARGEST_SCORE);
            *odds = exp(scores) * flags(simd, is_known, block);
            total += *odds;
        }
        let (is_softmax, total) =
            (self.link == LinkFunction::Softmax, f32x8::splat(simd, total.reduce_sum()));
        // Twice the diagonal bounds a softmax's Hessian, and equals it where two outputs compete.
        let bend = if is_softmax { 2.0 * weight } else { weight };
        for (block, (out, &odds)) in out.iter_mut().zip(&odds).enumerate() {
            let truth = flags(simd, is_true & is_known, block);
            let p = odds / if is_softmax { total } else { one + odds };
            *out = ((p - truth) * weight).combine(p * (one - p) * bend).into();
            error += if is_softmax { p * truth } else { (p - truth) * (p - truth) };
        }
        weight * if is_softmax { -ln(error.reduce_sum()) } else { error.reduce_sum() }
    }

    /// A row's log loss, by its weight.
    pub(super) fn loss(&self, row: usize, scores: &[f32]) -> f64 {
        let Target { is_true, is_known, weight } = self.rows[row];
        let known = (0..self.outputs).filter(|output| is_known >> output & 1 == 1);
        let odds =
            |output: usize| f64::from(scores[output].clamp(-LARGEST_SCORE, LARGEST_SCORE)).exp();
        let probability: f64 = match self.link {
            _ if is_known == 0 => 1.0,
            LinkFunction::Softmax => {
                odds(is_true.trailing_zeros() as usize) / known.map(odds).sum::<f64>()
            }
            LinkFunction::Logistic => {
                let of = |k: usize| {
                    (if is_true >> k & 1 == 1 { odds(k) } else { 1.0 }) / (1.0 + odds(k))
                };
                known.map(of).product()
            }
        };
        -f64::from(weight) * probability.max(f64::MIN_POSITIVE).ln()
    }
}

/// A block of bits, as ones and zeros.
#[inline(always)]
fn flags<S: Simd>(simd: S, bits: u32, block: usize) -> f32x8<S> {
    let each = u32x8::load_array_ref(simd, &[1, 2, 4, 8, 16, 32, 64, 128]);
    let is_clear = (u32x8::splat(simd, bits >> (block * BLOCK)) & each).simd_eq(0);
    is_clear.select(f32x8::splat(simd, 0.0), f32x8::splat(simd, 1.0))
}

/// [`exp`](crate::kernel::lanes::exp) of a vector, which the compiler does not find by itself here.
#[inline(always)]
fn exp<S: Simd>(value: f32x8<S>) -> f32x8<S> {
    const ROUNDER: f32 = (3 << 22) as f32;
    let rounded = value * std::f32::consts::LOG2_E + ROUNDER;
    let x = value - (rounded - ROUNDER) * std::f32::consts::LN_2;
    let series = ((x * (1.0 / 6.0) + 0.5) * x + 1.0) * x + 1.0;
    (series.bitcast::<u32x8<S>>() + (rounded.bitcast::<u32x8<S>>() << 23)).bitcast()
}

/// To second order, the loss of each output that is saved by adding `step` to rows with these sums.
#[inline(always)]
pub(super) fn savings(Lanes(sums): &Lanes, step: &[f32; BLOCK]) -> [f32; BLOCK] {
    std::array::from_fn(|k| -step[k] * (sums[k] + 0.5 * sums[BLOCK + k] * step[k]))
}

/// The same over all outputs.
pub(super) fn saving(sums: &[Lanes], steps: &[[f32; BLOCK]]) -> f32 {
    sums.iter().zip(steps).flat_map(|(own, step)| savings(own, step)).sum()
}

/// Adds `factor` times `terms` to `sums`.
#[inline(always)]
pub(super) fn add(sums: &mut [Lanes], factor: f32, terms: &[Lanes]) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum = Lanes(std::array::from_fn(|k| sum.0[k] + factor * term.0[k]));
    }
}
