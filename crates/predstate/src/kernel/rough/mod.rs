//! The gradient in single precision, for searches: twice the lanes, and none of them padding.
//!
//! The data is dealt to the lanes as it lies, in stretches of equal length. One that begins or ends
//! inside a sequence also runs over some steps beyond, in which the chain forgets that it was cut.
//! The two lanes at such a seam must agree on the posterior there.

mod sweeps;

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use sweeps::{Column, Probe, RoundedModel, Sums, in_strips};

use super::chain::{Chain, Form};
use super::gradient::{Gradient, emission_counts};
use super::instructions::vectorized;
use super::lanes::{LANES, Lanes};
use super::products::{add_scaled, dot, matrix_times_vector};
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

thread_local!(static MEMORY: Cell<(Vec<Column>, Vec<Lanes>)> = Cell::default());

impl Chain<'_> {
    /// The [`gradient`](Self::gradient) to about five digits, and two or three times as fast, but
    /// with nothing for the normalizer. Where single precision would not do, it is the exact one:
    /// with actions or operators, transitions near 0, or a chain that is slow to forget.
    pub fn rough_gradient(&self, data: &Sequences) -> Gradient {
        self.try_rough_gradient(data).unwrap_or_else(|| self.gradient(data))
    }

    pub(super) fn try_rough_gradient(&self, data: &Sequences) -> Option<Gradient> {
        let Form::Factored {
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
        // After the symbols come a missing event, and a step that tells nothing.
        let width = states.next_multiple_of(4);
        let mut rows = vec![[0.0; 4]; (shape.symbols + 2) * width / 4];
        for j in 0..states {
            let missing = emissions.row(j)[..shape.events()].iter().sum();
            for (o, &p) in emissions.row(j).iter().chain(&[missing, 1.0]).enumerate() {
                rows.as_flattened_mut()[o * width + j] =
                    if p < LEAST_EMISSION { 0.0 } else { p as f32 };
            }
        }
        let model = RoundedModel {
            states,
            opening: (0..states).map(|j| dot(self.start, &transitions.column(j)) as f32).collect(),
            forward: in_strips(states, |i, j| transitions[(i, j)]),
            backward: in_strips(states, |i, j| transitions[(j, i)]),
            emissions: rows,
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
        let posteriors = |o, j| heaviest * total.emissions[o * width + j];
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

/// The [`Sums`] of some stretches, and the posteriors at their outer seams.
struct Total {
    log_likelihood: f64,
    transitions: Vec<f64>,
    openings: Vec<f64>,
    emissions: Vec<f64>,
    edges: [Vec<f32>; 2],
}

impl Total {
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

    fn sequence_at(&self, position: usize) -> usize {
        self.data.offsets().partition_point(|&offset| offset <= position) - 1
    }

    /// The sequence that a seam cuts, or an empty range if it lies between two.
    fn sequence_around(&self, seam: usize) -> Range<usize> {
        match self.data.offsets()[self.sequence_at(seam)..] {
            [start, end, ..] if start < seam => start..end,
            _ => seam..seam,
        }
    }

    /// Runs one stretch in each lane, with more overlap until they agree.
    fn run(&self, seams: &[usize]) -> Option<Total> {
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
    fn try_overlap(&self, seams: &[usize], overlap: usize) -> Option<(Total, f32)> {
        let (model, instructions) = (&self.model, self.chain.instructions);
        let run_of = |own: &[usize]| {
            self.sequence_around(own[0]).start.max(own[0].saturating_sub(overlap))
                ..self.sequence_around(own[1]).end.min(own[1] + overlap)
        };
        let runs: Vec<_> = seams.windows(2).map(run_of).collect();
        let steps = runs.iter().map(Range::len).max()?;
        let (mut columns, mut vectors) = MEMORY.take();
        let idle = Column {
            weights: Lanes([-0.0; LANES]),
            rows: [self.row(self.data.shape().symbols + 1); LANES],
        };
        columns.clear();
        columns.resize(steps, idle);
        let mut probes = Vec::new();
        for (lane, (run, own)) in runs.iter().zip(seams.windows(2)).enumerate() {
            self.deal(lane, run.clone(), own[0]..own[1], &mut columns);
            // A seam between sequences has no overlap, and nothing to check.
            let time =
                |seam: usize| (run.start < seam && seam < run.end).then(|| seam - 1 - run.start);
            probes.extend(own.iter().map(|&seam| Probe {
                time: time(seam),
                lane,
                posterior: Vec::new(),
            }));
        }
        vectors.resize(vectors.len().max(steps * (model.states + 1)), Lanes::default());
        let (totals, us) = vectors[..steps * (model.states + 1)].split_at_mut(steps);
        vectorized!(instructions, simd => model.forward(simd, &columns, us, totals));
        let (log_likelihood, least) =
            vectorized!(instructions, simd => sweeps::log_likelihood(simd, &columns, totals));
        let Sums { transitions, openings, emissions } = vectorized!(instructions, simd => model.backward(simd, &columns, (us, totals), &mut probes));
        MEMORY.set((columns, vectors));

        let is_sound =
            least >= LEAST_STEP && openings.iter().chain(&transitions).sum::<f64>().is_finite();
        let inner = probes[1..]
            .chunks_exact(2)
            .map(|seam| distance(&seam[0].posterior, &seam[1].posterior));
        let gap = inner.fold(0.0, f32::max);
        let edges = [0, 2 * LANES - 1].map(|probe| std::mem::take(&mut probes[probe].posterior));
        let emissions = emissions.as_flattened().iter().copied().map(f64::from).collect();
        let total = Total { log_likelihood, transitions, openings, emissions, edges };
        (is_sound && self.chain.carries_on(steps * LANES * model.states.pow(2)))
            .then_some((total, gap))
    }

    /// Where a symbol's emissions begin.
    fn row(&self, symbol: usize) -> u32 {
        (symbol * self.model.states.div_ceil(4)) as u32
    }

    /// Writes the steps of `run` down a lane. Only its `own` have weight.
    fn deal(&self, lane: usize, run: Range<usize>, own: Range<usize>, columns: &mut [Column]) {
        let (data, lane) = (self.data, lane % LANES);
        let (missing, row) = (data.shape().symbols as u32, self.row(1));
        for (column, symbol) in columns.iter_mut().zip(&data.symbols()[run.clone()]) {
            (column.rows[lane], column.weights.0[lane]) = (missing.min(*symbol) * row, 0.0);
        }
        let first = self.sequence_at(own.start);
        let sequences = data.offsets()[first..].windows(2).zip(&data.weights()[first..]);
        for (ends, weight) in sequences.take_while(|(ends, _)| ends[0] < own.end) {
            let steps = ends[0].max(own.start) - run.start..ends[1].min(own.end) - run.start;
            let weight = (weight / self.heaviest) as f32;
            columns[steps.clone()].iter_mut().for_each(|column| column.weights.0[lane] = weight);
            if ends[0] >= own.start && !steps.is_empty() {
                columns[steps.start].weights.0[lane] = -weight;
            }
        }
        if run.start < own.start {
            columns[0].weights.0[lane] = -0.0;
        }
    }
}

fn distance(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum()
}
