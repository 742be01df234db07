//! Forward and back over sixteen stretches of the data, one in each lane of an `f32` vector.
//!
//! ```text
//! u[t] = (α[t−1]ᵀT)∘e[t]      α[t] = u[t] / Σu[t]
//! b[t] = β[t]∘e[t] / Σu[t]    β[t−1] = T·b[t]
//! ```

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::products::{Strips, add_outer, ln};
use super::schedule::LaneSchedule;
use super::table::{EmissionSums, Emissions};
use crate::kernel::lanes::Lanes;

/// Steps whose outer products are summed together, while they are still in the cache.
const BLOCK: usize = 64;

/// A model in single precision. Its states are padded with zeros to a multiple of four.
pub struct RoundedModel {
    pub states: usize,
    pub width: usize,
    /// `startᵀT`.
    pub opening: Vec<f32>,
    /// `T` and `Tᵀ`.
    pub forward: Strips,
    pub backward: Strips,
    pub emissions: Emissions,
}

/// A place at which to note each state's posterior: first the filtered, and then the smoothed.
pub struct Probe {
    pub time: Option<usize>,
    pub lane: usize,
    pub posterior: Vec<f32>,
}

/// What the way back adds up.
pub struct LaneSums {
    /// `Σ α[t−1]⊗b[t]`, over all steps but the first of a sequence.
    pub transitions: Vec<f64>,
    /// `Σ b[t]`, over those first steps.
    pub openings: Vec<f64>,
    /// `Σ α[t]∘β[t]`, laid out as the emissions.
    pub emissions: Vec<f64>,
}

impl RoundedModel {
    /// The vectors that a step leaves: `u`, and then `1/Σu`. Their number is odd, which spreads the
    /// steps over the cache.
    #[inline(always)]
    pub fn stride(&self) -> usize {
        self.width + 1
    }

    /// Fills in the `trellis`; `width` is the model's, perhaps as a constant.
    /// Returns the weighted log-likelihood, and the least step's probability.
    #[inline(always)]
    pub fn forward<S: Simd>(
        &self,
        simd: S,
        width: usize,
        schedule: &LaneSchedule,
        trellis: &mut [Lanes],
    ) -> (f64, f32) {
        let zero = f32x16::splat(simd, 0.0);
        let (before_all, mut moved) =
            (vec![Lanes::default(); width], vec![Lanes::default(); width]);
        let (mut before, mut scale, mut least) = (&before_all[..], zero, zero + 1.0);
        let (mut log_likelihood, mut logs) = (0.0, zero);
        for (time, (signed, own)) in
            schedule.weights.iter().zip(trellis.chunks_exact_mut(width + 1)).enumerate()
        {
            let is_first = signed.load(simd).is_sign_negative();
            let (opens, goes_on) =
                (is_first.select(zero + 1.0, zero), is_first.select(zero, scale));
            let (places, mut sums) = (&schedule.places[time], [zero; 2]);
            self.forward.multiply(simd, before, &mut moved);
            let groups =
                moved.as_chunks::<4>().0.iter().zip(self.opening[..width].as_chunks::<4>().0);
            for (group, (u, (moved, opening))) in
                own.as_chunks_mut::<4>().0.iter_mut().zip(groups).enumerate()
            {
                let emitted = self.emissions.of(simd, places, 4 * group);
                for k in 0..4 {
                    let value =
                        moved[k].load(simd).mul_add(goes_on, opens * opening[k]) * emitted[k];
                    (u[k], sums[k % 2]) = (value.into(), sums[k % 2] + value);
                }
            }
            let total = sums[0] + sums[1];
            (scale, least, logs) =
                (total.recip(), least.min(total), ln(total).mul_add(signed.load(simd).abs(), logs));
            if time % BLOCK == 0 {
                log_likelihood += f64::from(std::mem::replace(&mut logs, zero).reduce_sum());
            }
            own[width] = scale.into();
            before = own;
        }
        (log_likelihood + f64::from(logs.reduce_sum()), least.reduce_min())
    }

    /// Goes back over what [`forward`](Self::forward) left, and writes over it.
    #[inline(always)]
    pub fn backward<S: Simd>(
        &self,
        simd: S,
        width: usize,
        schedule: &LaneSchedule,
        trellis: &mut [Lanes],
        probes: &mut [Probe],
    ) -> LaneSums {
        let (states, stride, zero) = (self.states, width + 1, f32x16::splat(simd, 0.0));
        let (mut transitions, mut emissions) =
            (vec![0.0; states * states], EmissionSums::new(&self.emissions));
        let (mut betas, mut openings) =
            (vec![Lanes::default(); width], vec![Lanes::default(); width]);
        let mut probes: Vec<_> = probes.iter_mut().collect();
        probes.sort_by_key(|probe| probe.time);
        // `b` for each step of a block and the one after it, but 0 at a first step.
        let (mut bs, mut ends) = (vec![Lanes::default(); (BLOCK + 1) * stride], zero + 1.0);
        for (block, alphas) in trellis.chunks_mut(BLOCK * stride).enumerate().rev() {
            bs.copy_within(..stride, alphas.len());
            for (slot, u) in alphas.chunks_exact_mut(stride).enumerate().rev() {
                let (time, (b, later)) =
                    (block * BLOCK + slot, bs[slot * stride..].split_at_mut(stride));
                let (signed, scale) = (schedule.weights[time].load(simd), u[width].load(simd));
                let (opens, weight) =
                    (signed.is_sign_negative().select(zero + 1.0, zero), signed.abs() * scale);
                let (opening, going_on) = (weight * opens, scale - scale * opens);
                self.backward.multiply(simd, later, &mut betas);
                while let Some(probe) = probes.pop_if(|probe| probe.time == Some(time)) {
                    probe.note(u, &betas, &ends.into());
                }
                let places = &schedule.places[time];
                let outputs =
                    b.as_chunks_mut::<4>().0.iter_mut().zip(openings.as_chunks_mut::<4>().0);
                let groups =
                    u.as_chunks_mut::<4>().0.iter_mut().zip(betas.as_chunks::<4>().0).zip(outputs);
                for (group, ((u, betas), (b, openings))) in groups.enumerate() {
                    let mut terms = self.emissions.of(simd, places, 4 * group);
                    for k in 0..4 {
                        let (alpha, beta) = (u[k].load(simd) * weight, betas[k].load(simd) + ends);
                        let unscaled = beta * terms[k];
                        openings[k] = unscaled.mul_add(opening, openings[k].load(simd)).into();
                        (u[k], b[k], terms[k]) =
                            (alpha.into(), (unscaled * going_on).into(), alpha * beta);
                    }
                    emissions.add(simd, places, 4 * group, terms);
                }
                ends = opens;
            }
            add_outer(simd, [alphas, &bs[stride..]], stride, states, &mut transitions);
        }
        let openings =
            openings[..states].iter().map(|lanes| lanes.0.iter().copied().map(f64::from).sum());
        LaneSums { transitions, openings: openings.collect(), emissions: emissions.total() }
    }
}

impl Probe {
    #[cold]
    fn note(&mut self, u: &[Lanes], betas: &[Lanes], ends: &Lanes) {
        let (lane, scale) = (self.lane, u[betas.len()].0[self.lane]);
        let alphas = u[..betas.len()].iter().map(|u| u.0[lane] * scale);
        let smoothed =
            alphas.clone().zip(betas).map(|(alpha, beta)| alpha * (beta.0[lane] + ends.0[lane]));
        self.posterior = alphas.chain(smoothed).collect();
    }
}
