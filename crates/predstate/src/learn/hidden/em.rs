//! EM with momentum, and the count of the work that it takes.

use rayon::prelude::*;

use super::corpus::{divide, steps_in};
use super::exact::Exact;
use super::prior::Estimate;
use super::tally::Tally;
use crate::kernel::beam::{Beam, Grid, Grids, Piece, Route};
use crate::{Progress, Result};

/// The least belief that keeps a state in the beam.
const THRESHOLD: f32 = 1e-4;
/// The share of each pass's change that is repeated before the next.
const MOMENTUM: f32 = 0.93;
/// A pass that changes the log-likelihood by less than this many nats has converged.
const CONVERGED: f64 = 0.005;
/// The most jobs that run at once. It does not depend on the threads, so results do not.
const MOST_JOBS: usize = 8;
/// A job shorter than this is not worth a thread.
const SHORTEST_JOB: usize = 4_000;
/// The most steps whose counts `f32` adds up without losing the small ones.
const LONGEST_JOB: usize = 200_000;

/// Runs passes for one search.
pub(super) struct Em {
    routes: Vec<Route>,
    /// The arithmetic done so far, scaled to about a nanosecond of one core.
    pub work: f64,
    pub progress: Progress,
}

impl Em {
    pub fn new(tally: &Tally, progress: Progress) -> Self {
        Self { routes: tally.form.routes(tally.layout), work: 0.0, progress }
    }

    /// Up to `passes` passes, and the log-likelihood at the last. Nesterov's momentum speeds up
    /// the directions in which most of the information is hidden, where plain EM crawls.
    pub fn climb(
        &mut self,
        tally: &mut Tally,
        pieces: &[Piece],
        passes: usize,
        estimate: Estimate,
    ) -> Result<f64> {
        let exact = Exact::new(tally, pieces);
        let mut pass = |tally: &mut Tally| match &exact {
            Some(exact) => self.exact_pass(tally, exact, estimate),
            None => self.pass(tally, pieces, estimate),
        };
        let mut log_likelihood = pass(tally)?;
        let mut earlier = tally.counts.clone();
        for _ in 1..passes {
            let mut ahead = std::mem::replace(&mut earlier, tally.counts.clone());
            ahead.combine(&tally.counts, |old, new| {
                let growth = (new + 1e-6) / (old + 1e-6) - 1.0;
                new * (1.0 + MOMENTUM * growth).clamp(0.5, 2.0)
            });
            tally.counts = ahead;
            let before = std::mem::replace(&mut log_likelihood, pass(tally)?);
            if (log_likelihood - before).abs() < CONVERGED {
                break;
            }
        }
        Ok(log_likelihood)
    }

    /// The same, ending on the beam, which also finds how sure the model is of each state.
    pub fn climb_and_weigh(
        &mut self,
        tally: &mut Tally,
        pieces: &[Piece],
        passes: usize,
        estimate: Estimate,
    ) -> Result<f64> {
        let log_likelihood = self.climb(tally, pieces, passes, estimate)?;
        if tally.squares.is_empty() {
            self.pass(tally, pieces, estimate)
        } else {
            Ok(log_likelihood)
        }
    }

    /// For each pair of states, the log-likelihood that merging them would lose.
    pub fn merge_losses(&mut self, tally: &Tally, pieces: &[Piece]) -> Grid {
        let (states, visits) = (tally.states(), tally.visits());
        let shares = Grid::from_fn(states, states, |i, j| {
            (visits[i] + 1e-6) / (visits[i] + visits[j] + 2e-6)
        });
        let model =
            tally.with_missing(tally.probabilities(Estimate::Quick { discount: 0.0, spread: 0.1 }));
        let jobs = divide(pieces, (steps_in(pieces) / SHORTEST_JOB).min(MOST_JOBS));
        let found: Vec<_> =
            jobs.par_iter().map(|job| self.beam(&model).merge_losses(job, &shares)).collect();
        let blocks = states.div_ceil(16) as f64;
        for (_, pass) in &found {
            self.work += (40.0 + 0.7 * blocks * states as f64) * pass.steps as f64
                + 3.0 * blocks * pass.rows as f64;
        }
        Grid::from_fn(states, states, |i, j| {
            found.iter().map(|(losses, _)| losses.row(i)[j] + losses.row(j)[i]).sum()
        })
    }

    /// One M-step, and one E-step on the beam. Returns the log-likelihood between them.
    fn pass(&mut self, tally: &mut Tally, pieces: &[Piece], estimate: Estimate) -> Result<f64> {
        let model = tally.with_missing(tally.probabilities(estimate));
        let (size, steps) = (model.moves.size() + model.shows.size(), steps_in(pieces));
        // Each job fills counts of its own, so a large model needs longer jobs.
        let jobs = divide(
            pieces,
            (steps / (SHORTEST_JOB + size / 20)).min(MOST_JOBS).max(steps / LONGEST_JOB),
        );
        let (mut counts, mut log_likelihood) = (model.zeros_like(), 0.0);
        let mut squares = vec![0.0; tally.states()];
        let blocks = tally.states().div_ceil(16) as f64;
        for jobs in jobs.chunks(MOST_JOBS) {
            self.progress.report(super::STAGE, 0.0)?;
            for (more, pass) in
                jobs.par_iter().map(|job| self.beam(&model).counts(job)).collect::<Vec<_>>()
            {
                counts.combine(&more, |sum, more| sum + more);
                squares.iter_mut().zip(pass.squares).for_each(|(sum, more)| *sum += more);
                log_likelihood += pass.log_likelihood;
                self.work += (25.0 + 3.0 * blocks) * pass.steps as f64
                    + (1.4 + 0.6 * blocks) * pass.rows as f64;
            }
        }
        self.work += (3.0 + 0.5 * jobs.len() as f64) * size as f64;
        tally.counts = tally.without_missing(counts, model);
        tally.squares = squares;
        tally.gather_ends();
        Ok(log_likelihood)
    }

    fn exact_pass(&mut self, tally: &mut Tally, exact: &Exact, estimate: Estimate) -> Result<f64> {
        let (counts, log_likelihood) =
            exact.counts(tally, &tally.probabilities(estimate), &self.progress)?;
        self.work += exact.work(tally) + 8.0 * (counts.moves.size() + counts.shows.size()) as f64;
        *tally = tally.with_counts(counts);
        tally.gather_ends();
        Ok(log_likelihood)
    }

    fn beam<'a>(&'a self, model: &'a Grids) -> Beam<'a> {
        Beam { model, routes: &self.routes, threshold: THRESHOLD }
    }
}

#[cfg(test)]
mod tests {
    use super::super::corpus::{Corpus, Layout};
    use super::super::tally::Form;
    use super::*;
    use crate::data::Shape;
    use crate::kernel::tests::cases::{hmm, sample};

    #[test]
    fn both_kinds_of_pass_count_alike() {
        let (shape, random) =
            (Shape { symbols: 3, actions: 2, ends: false }, &mut crate::random::stream(0, 0));
        let data = sample(
            &hmm(shape, 3, 0.0, random),
            &[&[15_000][..], &[20; 500]].concat(),
            0.05,
            random,
        );
        let layout = Layout::of(&data);
        let corpus = Corpus::new(layout, &data, usize::MAX);
        for form in Form::ALL {
            let (mut tally, pieces) = (Tally::new(layout, form), corpus.pieces());
            let mut em = Em::new(&tally, Progress::default());
            em.pass(&mut tally, &pieces, Estimate::EXPLORING).unwrap();
            let mut by_beam = tally.split(&[0], 0.0, random).split(&[0, 1], 0.9, random);
            let (mut by_kernel, exact) = (by_beam.clone(), Exact::new(&by_beam, &pieces).unwrap());
            let found = em.pass(&mut by_beam, &pieces, Estimate::EXPLORING).unwrap();
            let expected = em.exact_pass(&mut by_kernel, &exact, Estimate::EXPLORING).unwrap();
            assert!((found / expected - 1.0).abs() < 1e-5);
            let mut next =
                [by_beam, by_kernel].map(|tally| tally.probabilities(Estimate::EXPLORING));
            let [found, expected] = next.each_mut().map(Grids::entries_mut);
            assert!(found.zip(expected).all(|(a, b)| (*a - *b).abs() < 1e-3), "{form:?}");
        }
    }
}
