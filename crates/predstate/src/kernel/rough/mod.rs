//! The gradient in single precision, for searches: twice the lanes, and none of them padding.
//!
//! The data is dealt to the lanes as it lies, in stretches of equal length. One that begins or ends
//! inside a sequence also runs over some steps beyond, in which the chain forgets that it was cut.
//! The two lanes at such a seam must agree on the posteriors there.

mod products;
mod schedule;
mod sweeps;
mod table;

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use products::Strips;
use schedule::{LaneRange, LaneSchedule};
use sweeps::{LaneSums, Probe, RoundedModel};
use table::Emissions;

use super::chain::{Chain, ChainForm};
use super::gradient::{Gradient, emission_counts};
use super::instructions::vectorized;
use super::lanes::{LANES, Lanes};
use super::layout::with_width;
use super::pass::sequence_at;
use super::products::{add_scaled, matrix_times_vector, vector_times_matrix};
use super::reduce::reduce;
use crate::data::Sequences;

/// With no transition less likely, a state that underflows is found again at the next step.
const LEAST_TRANSITION: f64 = 1e-15;
/// A less likely emission counts as 0, which keeps products clear of slow, subnormal numbers...
const LEAST_EMISSION: f64 = 1e-20;
/// ...and changes nothing while every step is at least this likely.
const LEAST_STEP: f32 = 1e-12;
/// Under this many steps, most lanes would be idle.
const FEWEST_STEPS: usize = 512;
/// The steps of a stretch: many times its overlap, and few enough to stay in the cache.
const STRETCH: usize = 1024;
/// The most vectors of `u` that a thread keeps: 16 MiB.
const MOST_VECTORS: usize = 1 << 18;
/// The steps beyond a seam. If more are needed, the exact pass is the faster.
const OVERLAPS: Range<usize> = 24..512;
/// How far apart two lanes' posteriors may be. It moves a stretch's counts by some millionths.
const AGREEMENT: f32 = 1e-3;
/// The same at a seam between two units of work, which cannot be run again with more overlap.
const LOOSE_AGREEMENT: f32 = 0.05;

thread_local!(static MEMORY: Cell<(LaneSchedule, Vec<Lanes>)> = Cell::default());

impl Chain<'_> {
    /// The [`gradient`](Self::gradient) to about five digits, and up to twice as fast, but
    /// with nothing for the normalizer. Where single precision would not do, it is the exact one:
    /// with actions or operators, transitions near 0, or a chain that is slow to forget.
    pub fn rough_gradient(&self, data: &Sequences) -> Gradient {
        self.try_rough_gradient(data).unwrap_or_else(|| self.gradient(data))
    }

    pub(super) fn try_rough_gradient(&self, data: &Sequences) -> Option<Gradient> {
        let ChainForm::Factored {
            transitions: [transitions],
            emissions: [emissions],
            emits_first: false,
        } = self.form
        else {
            return None;
        };
        let (states, shape, steps) = (self.start.len(), data.shape(), data.symbols().len());
        let heaviest = data.weights().iter().copied().fold(0.0, f64::max);
        if steps < FEWEST_STEPS
            || heaviest == 0.0
            || transitions.values().iter().any(|&p| p < LEAST_TRANSITION)
        {
            return None;
        }
        let width = states.next_multiple_of(4);
        // After the symbols comes a missing event.
        let emission = |symbol: usize, j: usize| {
            let (row, missing) =
                (emissions.row(j), || emissions.row(j)[..shape.events()].iter().sum());
            let p = row.get(symbol).copied().unwrap_or_else(missing);
            if p < LEAST_EMISSION { 0.0 } else { p as f32 }
        };
        let mut opening = vec![0.0; width];
        vector_times_matrix(self.start, transitions, &mut opening);
        let model = RoundedModel {
            states,
            width,
            opening: opening.iter().map(|&p| p as f32).collect(),
            forward: Strips::new(states, |i, j| transitions[(i, j)]),
            backward: Strips::new(states, |i, j| transitions[(j, i)]),
            emissions: Emissions::new(shape.symbols + 1, [states, width], emission),
        };
        let pass = RoughPass { chain: self, model, data, heaviest, has_failed: false.into() };
        let seams = pass.seams();
        let mut units: Vec<_> = seams.windows(LANES + 1).step_by(LANES).collect();
        let total = reduce(&mut units, &|seams| pass.run(seams), &|a, b| a?.merge(b?))??;

        let mut by_transitions = vec![0.0; states * states];
        add_scaled(&mut by_transitions, heaviest, &total.transitions);
        for (row, start) in by_transitions.chunks_mut(states).zip(self.start) {
            add_scaled(row, heaviest * start, &total.openings);
        }
        let mut start = vec![0.0; states];
        matrix_times_vector(transitions, &total.openings, &mut start);
        let posteriors = |o, j| heaviest * total.emissions[(o << pass.model.emissions.shift) + j];
        Some(Gradient {
            log_likelihood: heaviest * total.log_likelihood,
            start: start.iter().map(|by| heaviest * by).collect(),
            operators: vec![by_transitions],
            normalizer: vec![0.0; states],
            emission_counts: vec![emission_counts(shape, emissions, posteriors)],
        })
    }
}

struct RoughPass<'a> {
    chain: &'a Chain<'a>,
    model: RoundedModel,
    data: &'a Sequences,
    /// The unit of the weights.
    heaviest: f64,
    has_failed: AtomicBool,
}

/// The [`LaneSums`] of some stretches, and the posteriors at their outer seams.
struct UnitSums {
    log_likelihood: f64,
    transitions: Vec<f64>,
    openings: Vec<f64>,
    emissions: Vec<f64>,
    edges: [Vec<f32>; 2],
}

impl UnitSums {
    fn merge(mut self, later: Self) -> Option<Self> {
        let [first, last] = later.edges;
        let seam = std::mem::replace(&mut self.edges[1], last);
        self.log_likelihood += later.log_likelihood;
        add_scaled(&mut self.transitions, 1.0, &later.transitions);
        add_scaled(&mut self.openings, 1.0, &later.openings);
        add_scaled(&mut self.emissions, 1.0, &later.emissions);
        (distance(&seam, &first) <= LOOSE_AGREEMENT).then_some(self)
    }
}

impl RoughPass<'_> {
    /// Where the stretches begin, and then where the last ends: between sequences, if that is near.
    fn seams(&self) -> Vec<usize> {
        let steps = self.data.symbols().len();
        // A unit does much more arithmetic than it takes to clear and merge its emissions' counts.
        let stretch = STRETCH.max(self.data.shape().symbols / 4);
        let stretch = stretch.min(MOST_VECTORS / self.model.states).max(STRETCH / 4);
        let count = LANES * steps.div_ceil(LANES * stretch);
        let seam = |k: usize| {
            let even = k * steps / count;
            let Range { start, end } = self.sequence_around(even);
            let nearer = if even - start <= end - even { start } else { end };
            if nearer.abs_diff(even) <= OVERLAPS.start { nearer } else { even }
        };
        (0..count).map(seam).chain([steps]).collect()
    }

    /// The sequence that a seam cuts, or an empty range if it lies between two.
    fn sequence_around(&self, seam: usize) -> Range<usize> {
        match self.data.offsets()[sequence_at(self.data, seam)..] {
            [start, end, ..] if start < seam => start..end,
            _ => seam..seam,
        }
    }

    /// Runs one stretch in each lane, with more overlap until they agree.
    fn run(&self, seams: &[usize]) -> Option<UnitSums> {
        let mut overlap = OVERLAPS.start;
        while OVERLAPS.contains(&overlap) && !self.has_failed.load(Relaxed) {
            let Some((total, gap)) = self.try_overlap(seams, overlap) else { break };
            if gap <= AGREEMENT {
                return Some(total);
            }
            // The gap falls geometrically, from at most 2.
            let needed = (AGREEMENT / 2.0).ln() / (gap / 2.0).min(0.9).ln();
            overlap = (1.5 * needed * overlap as f32) as usize;
        }
        self.has_failed.store(true, Relaxed);
        None
    }

    /// The total, and the widest gap at a seam; nothing if a step is too unlikely.
    fn try_overlap(&self, seams: &[usize], overlap: usize) -> Option<(UnitSums, f32)> {
        let (model, instructions) = (&self.model, self.chain.instructions);
        let stretches = std::array::from_fn(|lane| {
            let own = seams[lane]..seams[lane + 1];
            let from = self.sequence_around(own.start).start.max(own.start.saturating_sub(overlap));
            LaneRange { run: from..self.sequence_around(own.end).end.min(own.end + overlap), own }
        });
        let mut probes = Vec::new();
        for (lane, LaneRange { own, run }) in stretches.iter().enumerate() {
            // A seam between sequences has no overlap, and nothing to check.
            let time =
                |seam: usize| (run.start < seam && seam < run.end).then(|| seam - 1 - run.start);
            probes.extend([own.start, own.end].map(|seam| Probe {
                time: time(seam),
                lane,
                posterior: Vec::new(),
            }));
        }
        let (mut schedule, mut trellis) = MEMORY.take();
        vectorized!(instructions, simd => {
            schedule.deal(simd, self.data, &stretches, self.heaviest, model.emissions.shift);
        });
        let steps = schedule.weights.len();
        trellis.resize(trellis.len().max(steps * model.stride()), Lanes::default());
        let own = &mut trellis[..steps * model.stride()];
        let (log_likelihood, least) = vectorized!(instructions, simd => {
            with_width!(model, [4, 8, 12], width => model.forward(simd, width, &schedule, own))
        });
        let LaneSums { transitions, openings, emissions } = vectorized!(instructions, simd => {
            with_width!(model, [4, 8, 12], width => model.backward(simd, width, &schedule, own, &mut probes))
        });
        MEMORY.set((schedule, trellis));

        let is_sound =
            least >= LEAST_STEP && openings.iter().chain(&transitions).sum::<f64>().is_finite();
        let inner = probes[1..]
            .chunks_exact(2)
            .map(|seam| distance(&seam[0].posterior, &seam[1].posterior));
        let gap = inner.fold(0.0, f32::max);
        let edges = [0, 2 * LANES - 1].map(|probe| std::mem::take(&mut probes[probe].posterior));
        let total = UnitSums { log_likelihood, transitions, openings, emissions, edges };
        (is_sound && self.chain.carries_on(steps * LANES * model.states.pow(2)))
            .then_some((total, gap))
    }
}

fn distance(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum()
}
