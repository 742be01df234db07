//! The E-step of a small model on much data, where the exact kernel outruns the beam.

use super::corpus::{FROM_AVERAGE, FROM_START, steps_in};
use super::tally::{Form, Tally};
use crate::data::{MISSING, Sequences};
use crate::kernel::beam::{Grids, Piece};
use crate::kernel::{Chain, Gradient, Operator};
use crate::{Matrix, Progress, Result};

/// With more states, dropping the unlikely ones saves more than running sequences side by side.
const MOST_STATES: usize = 16;
/// Fewer steps than this do not fill the kernel's batches.
const FEWEST_STEPS: usize = 20_000;

/// Pieces as the kernel takes them, for each row of starts that any has.
pub(super) struct Exact(Vec<(usize, Sequences)>);

impl Exact {
    /// `None` if the beam is the faster for this model.
    pub fn new(tally: &Tally, pieces: &[Piece]) -> Option<Self> {
        let (shape, size) =
            (tally.layout.shape, tally.counts.moves.size() + tally.counts.shows.size());
        if tally.states() > MOST_STATES || steps_in(pieces) < FEWEST_STEPS.max(size) {
            return None;
        }
        let (pairs, symbols) = (shape.pairs() as u32, shape.symbols as u32);
        let known = (0..pairs).map(|pair| (pair / symbols, pair % symbols));
        let steps: Vec<_> = known.chain((0..shape.actions as u32).map(|a| (a, MISSING))).collect();
        let with_start = |start| {
            let (mut symbols, mut actions) = (Vec::new(), Vec::new());
            let (mut offsets, mut weights) = (vec![0], Vec::new());
            for piece in pieces.iter().filter(|piece| piece.start == start) {
                let own = piece.steps.iter().map(|&number| steps[number as usize]);
                symbols.extend(own.clone().map(|step| step.1));
                if shape.actions > 1 {
                    actions.extend(own.map(|step| step.0));
                }
                offsets.push(symbols.len());
                weights.push(piece.weight.into());
            }
            (start, Sequences::from_parts(shape, symbols, actions, offsets, weights))
        };
        let groups = [FROM_START, FROM_AVERAGE].map(with_start);
        Some(Self(groups.into_iter().filter(|(_, data)| !data.is_empty()).collect()))
    }

    /// About the nanoseconds of one core that a pass takes.
    pub fn work(&self, tally: &Tally) -> f64 {
        let shares_a_matrix = tally.form.movers(tally.layout) == 1;
        let step = (tally.states() + 6).pow(2) as f64 / if shares_a_matrix { 28.0 } else { 14.0 };
        self.0
            .iter()
            .map(|(_, data)| step * data.symbols().len() as f64 + 30.0 * data.len() as f64)
            .sum()
    }

    /// The expected counts under a model of the tally's form, and the log-likelihood.
    pub fn counts(
        &self,
        tally: &Tally,
        model: &Grids,
        progress: &Progress,
    ) -> Result<(Grids, f64)> {
        let (states, shape, Grids { starts, moves, shows }) =
            (tally.states(), tally.layout.shape, model);
        let square =
            |mover| Matrix::from_fn(states, states, |i, j| moves.row(mover * states + i)[j].into());
        let shown = |action: usize, symbol: usize| (action * shape.symbols + symbol) % shows.rows();
        let emissions =
            |a| Matrix::from_fn(states, shape.symbols, |j, o| shows.row(shown(a, o))[j].into());
        let squares = (0..moves.rows() / states).map(square);
        let (operators, transitions, emissions): (Vec<_>, Vec<_>, Vec<_>) = match tally.form {
            Form::Transitions => (squares.map(Operator::Dense).collect(), Vec::new(), Vec::new()),
            _ => (Vec::new(), squares.collect(), (0..shape.actions).map(emissions).collect()),
        };
        let (ones, mut counts, mut total) = (vec![1.0; states], model.zeros_like(), 0.0);
        for (row, data) in &self.0 {
            let start: Vec<f64> = starts.row(*row).iter().map(|&p| p.into()).collect();
            let chain = match tally.form {
                Form::Transitions => Chain::of_operators(&start, &operators, &ones),
                _ => Chain::factored(&start, &transitions, &emissions, false),
            };
            let Gradient {
                log_likelihood,
                start: by_start,
                operators: by_moves,
                emission_counts,
                ..
            } = chain.watched(progress, super::STAGE, |chain| chain.gradient(data))?;
            total += log_likelihood;
            add_counts(counts.starts.row_mut(*row), starts.row(*row), &by_start);
            for (row, slopes) in by_moves.iter().flat_map(|own| own.chunks(states)).enumerate() {
                add_counts(counts.moves.row_mut(row), moves.row(row), slopes);
            }
            for (action, own) in emission_counts.iter().enumerate() {
                for (at, &count) in own.values().iter().enumerate() {
                    let (state, symbol) = (at / shape.symbols, at % shape.symbols);
                    counts.shows.row_mut(shown(action, symbol))[state] += count as f32;
                }
            }
        }
        Ok((counts, total))
    }
}

/// A parameter times its derivative is its expected count.
fn add_counts(counts: &mut [f32], parameters: &[f32], slopes: &[f64]) {
    for ((count, &parameter), slope) in counts.iter_mut().zip(parameters).zip(slopes) {
        *count += (f64::from(parameter) * slope) as f32;
    }
}
