//! The data as the lanes meet it, step by step.

use std::ops::Range;

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::table::{Places, RowTable};
use crate::data::Sequences;
use crate::kernel::lanes::{LANES, Lanes};
use crate::kernel::pass::sequence_at;

/// What one lane does, by positions in the data.
pub struct LaneRange {
    /// The steps that it counts.
    pub own: Range<usize>,
    /// Those, and the overlap on each side.
    pub run: Range<usize>,
}

#[derive(Default)]
pub struct LaneSchedule {
    /// The sequence's weight, or 0 if another lane counts the step. It is negated at a first step.
    pub weights: Vec<Lanes>,
    /// Where each symbol's emissions begin. Past the end of its run, a lane reads on to no effect.
    pub places: Vec<Places>,
    /// The bits of those places, in the order of the data.
    flat: RowTable,
}

impl LaneSchedule {
    /// Writes each stretch down its lane, with weights in the given unit.
    #[inline(always)]
    pub fn deal<S: Simd>(
        &mut self,
        simd: S,
        data: &Sequences,
        stretches: &[LaneRange; LANES],
        unit: f64,
        shift: u32,
    ) {
        let steps = stretches.iter().fold(0, |steps, stretch| stretch.run.len().max(steps));
        let first = stretches[0].run.start;
        let starts = stretches.each_ref().map(|stretch| (stretch.run.start - first) as u32);
        let (reach, missing) = (starts[LANES - 1] as usize + steps, data.shape().symbols as u32);
        self.flat.reserve(reach, steps);
        let symbols = &data.symbols()[first..data.symbols().len().min(first + reach)];
        let (known, beyond) = self.flat.values[..reach].split_at_mut(symbols.len());
        known
            .iter_mut()
            .zip(symbols)
            .for_each(|(out, symbol)| *out = f32::from_bits(missing.min(*symbol) << shift));
        beyond.fill(f32::from_bits(missing << shift));
        self.places.resize(steps.next_multiple_of(4), [0; LANES]);
        for (group, places) in self.places.as_chunks_mut::<4>().0.iter_mut().enumerate() {
            let bits = self.flat.gather(simd, &starts, 4 * group);
            for k in 0..4 {
                places[k] = *bits[k].to_bits();
            }
        }

        // A weight is written only where it changes, and then carried down.
        self.weights.resize(steps + 1, Lanes::default());
        bytemuck::cast_slice_mut(&mut self.weights).fill(f32::NAN);
        for (lane, LaneRange { own, run }) in stretches.iter().enumerate() {
            let mut change =
                |position: usize, weight: f32| self.weights[position - run.start].0[lane] = weight;
            change(run.start, -0.0);
            let sequence = sequence_at(data, own.start);
            let starts = data.offsets()[sequence..].iter().take_while(|&&start| start < own.end);
            for (&start, weight) in starts.zip(&data.weights()[sequence..]) {
                let weight = (weight * unit.recip()) as f32;
                change(start.max(own.start), if start < own.start { weight } else { -weight });
            }
            change(own.end, 0.0);
            change(run.end, -0.0);
        }
        self.weights.pop();
        let mut carried = f32x16::splat(simd, 0.0);
        for weights in &mut self.weights {
            let signed = weights.load(simd).is_nan().select(carried, weights.load(simd));
            (*weights, carried) = (signed.into(), signed.abs());
        }
    }
}
