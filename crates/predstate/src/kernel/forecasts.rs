//! The losses that need each step's whole distribution.

use super::aligned::Aligned;
use super::block::{MOST_ROWS, Predictors, Verdict};
use super::chain::{Chain, ChainForm};
use super::layout::Layout;
use super::pass::{self, Batch, Job};
use super::semiring::Semiring;
use super::underflow::Suspects;
use super::{Operator, vectorized};
use crate::Matrix;
use crate::data::{Sequences, Step};

/// Sums over the steps of a sequence.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Losses {
    /// `−Σ ln P`.
    pub log: f64,
    /// `Σ (1 − P)²`.
    pub squared: f64,
    /// The steps whose symbol was the likeliest outcome.
    pub hits: f64,
}

impl Chain<'_> {
    /// Each sequence's losses under a stochastic model that keeps the share `unseen` for one more
    /// outcome. It gives nothing for a sequence that must be taken step by step: one with a missing
    /// event, an impossible one, or a state near underflow.
    pub(crate) fn losses(&self, data: &Sequences, unseen: f64) -> Vec<Option<Losses>> {
        let Some(predictors) = self.predictors(data) else { return vec![None; data.len()] };
        let predictors = Predictors::new(&predictors, self.instructions);
        let job = Forecasting { predictors, unseen, suspects: Suspects::new(self, data) };
        let (logs, total) =
            pass::run(&Layout::new(*self, data, Semiring::Sum, false), &job, &mut []);
        let known = (-unseen).ln_1p();
        let of_sequence = |(log, ends): (f64, &[usize])| {
            let log = 0.0 - log - (ends[1] - ends[0]) as f64 * known;
            log.is_finite().then_some(Losses { log, ..Losses::default() })
        };
        let mut found: Vec<_> =
            logs.into_iter().zip(data.offsets().windows(2)).map(of_sequence).collect();
        for (sequence, piece) in total.pieces {
            found[sequence] = found[sequence].zip(piece).map(|(sum, (squared, hits))| Losses {
                squared: sum.squared + squared,
                hits: sum.hits + hits,
                ..sum
            });
        }
        job.suspects.found().into_iter().for_each(|sequence| found[sequence] = None);
        found
    }

    fn predictors(&self, data: &Sequences) -> Option<Vec<Matrix>> {
        Some(match self.form {
            ChainForm::Factored { emits_first: true, .. } => return None,
            ChainForm::Factored { transitions, emissions, .. } => transitions
                .iter()
                .zip(emissions)
                .map(|(moves, emissions)| moves.times(emissions))
                .collect(),
            ChainForm::Operators { operators, normalizer } => operators
                .chunks(data.shape().symbols)
                .map(|own| Operator::predictors(own, normalizer))
                .collect(),
        })
    }
}

struct Forecasting {
    predictors: Predictors,
    unseen: f64,
    suspects: Suspects,
}

#[derive(Default)]
struct PieceLosses {
    /// Each piece's sequence, with its squared loss and hits unless an event is missing.
    pieces: Vec<(usize, Option<(f64, f64)>)>,
    scratch: Aligned,
}

impl Job for Forecasting {
    type Output = ();
    type Total = PieceLosses;
    const GOES_BACK: bool = false;

    fn size(&self) -> usize {
        1
    }

    fn run(&self, batch: &mut Batch, total: &mut PieceLosses, _: &mut [()]) {
        let (layout, unseen, mut sums) = (batch.layout, self.unseen, [(0.0, 0.0); MOST_ROWS]);
        let (symbols, actions, shape) =
            (layout.data.symbols(), layout.data.actions(), layout.data.shape());
        batch.forward(&mut |at| {
            self.suspects.check_alphas(at);
            if at.time == 0 {
                sums.fill((0.0, 0.0));
            }
            vectorized!(layout.chain.instructions, simd => at.block.forecast(
                simd,
                (at.alphas, &self.predictors, &mut total.scratch),
                #[inline(always)]
                |row, time| {
                    let position = at.pieces[row].position + at.time + time;
                    let symbol = symbols[position].min(shape.symbols as u32 - 1);
                    Step { action: actions.get(position).copied().unwrap_or(0), symbol }
                },
                #[inline(always)]
                |row, Verdict { probability, was_likeliest }| {
                    let probability = probability * (1.0 - unseen);
                    sums[row].0 += (1.0 - probability).powi(2);
                    sums[row].1 += f64::from(was_likeliest & (probability >= unseen));
                },
            ));
        });
        for (piece, sums) in batch.pieces.iter().zip(sums) {
            let last = symbols[piece.position..][..piece.steps]
                .iter()
                .fold(0, |last, &symbol| symbol.max(last));
            total.pieces.push((piece.sequence, (!shape.is_missing(last)).then_some(sums)));
        }
    }

    fn merge(&self, mut earlier: PieceLosses, later: PieceLosses) -> PieceLosses {
        earlier.pieces.extend(later.pieces);
        earlier
    }
}
