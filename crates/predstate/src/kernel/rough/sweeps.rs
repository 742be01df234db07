//! Forward and back over sixteen stretches of the data, one in each lane of an `f32` vector.
//!
//! ```text
//! u[t] = (α[t−1]ᵀT)∘e[t]      α[t] = u[t] / Σu[t]
//! b[t] = β[t]∘e[t] / Σu[t]    β[t−1] = T·b[t]
//! ```

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x16};

use crate::kernel::lanes::{LANES, Lanes};

/// The most sums that a product keeps at once: twelve of AVX2's sixteen registers.
const STRIP: usize = 6;
/// Steps whose outer products are summed together, while they are still in the cache.
const BLOCK: usize = 64;
/// One more than a block, so that the rows of one do not fall on the same lines of the cache.
const BLOCK_ROW: usize = BLOCK + 1;

/// The numbers of four states.
pub type Four = [f32; 4];

/// A model in single precision.
pub struct RoundedModel {
    pub states: usize,
    /// `startᵀT`.
    pub opening: Vec<f32>,
    /// `T` and `Tᵀ`, [in strips](in_strips).
    pub forward: Vec<f32>,
    pub backward: Vec<f32>,
    /// A row of states for each symbol, padded with zeros.
    pub emissions: Vec<Four>,
}

/// One step of each lane.
#[derive(Clone, Copy, Default)]
pub struct Column {
    /// The sequence's weight, or 0 if another lane counts this step. It is negated at a first step.
    pub weights: Lanes,
    /// Where the symbol's row of emissions begins.
    pub rows: [u32; LANES],
}

/// A place at which to note each state's posterior.
pub struct Probe {
    pub time: Option<usize>,
    pub lane: usize,
    pub posterior: Vec<f32>,
}

/// What the way back adds up.
pub struct Sums {
    /// `Σ α[t−1]⊗b[t]`, over all steps but the first of a sequence.
    pub transitions: Vec<f64>,
    /// `Σ b[t]`, over those first steps.
    pub openings: Vec<f64>,
    /// `Σ α[t]∘β[t]`, laid out as the emissions.
    pub emissions: Vec<Four>,
}

/// Where each strip of a matrix's columns begins and ends. Their widths differ by at most one.
fn strips(states: usize) -> impl Iterator<Item = std::ops::Range<usize>> + Clone {
    let count = states.div_ceil(STRIP);
    (0..count).map(move |k| k * states / count..(k + 1) * states / count)
}

/// A square matrix, strip by strip, each row by row.
pub fn in_strips(states: usize, entry: impl Fn(usize, usize) -> f64) -> Vec<f32> {
    let places = strips(states)
        .flat_map(|strip| (0..states).flat_map(move |i| strip.clone().map(move |j| (i, j))));
    places.map(|(i, j)| entry(i, j) as f32).collect()
}

impl RoundedModel {
    /// Fills in `u` and `Σu` for each step.
    #[inline(always)]
    pub fn forward<S: Simd>(
        &self,
        simd: S,
        columns: &[Column],
        us: &mut [Lanes],
        totals: &mut [Lanes],
    ) {
        let (states, zero) = (self.states, f32x16::splat(simd, 0.0));
        let widths: Vec<_> = strips(states).map(|strip| strip.len()).collect();
        let mut emitted = vec![[Lanes::default(); 4]; states.div_ceil(4)];
        let before_all = vec![Lanes::default(); states];
        let (mut before, mut scale) = (&before_all[..], zero);
        for ((column, u), total) in columns.iter().zip(us.chunks_exact_mut(states)).zip(totals) {
            let is_first = column.weights.load(simd).is_sign_negative();
            let (opens, goes_on) =
                (is_first.select(zero + 1.0, zero), is_first.select(zero, scale));
            self.gather(simd, column, &mut emitted);
            multiply(simd, before, &self.forward, &widths, u);
            let mut sum = zero;
            for ((u, emitted), &opening) in
                u.iter_mut().zip(emitted.as_flattened()).zip(&self.opening)
            {
                let value = u.load(simd).mul_add(goes_on, opens * opening) * emitted.load(simd);
                (*u, sum) = (value.into(), sum + value);
            }
            (*total, scale, before) = (sum.into(), sum.recip(), u);
        }
    }

    /// Goes back over what [`forward`](Self::forward) left.
    #[inline(always)]
    pub fn backward<S: Simd>(
        &self,
        simd: S,
        columns: &[Column],
        (us, totals): (&[Lanes], &[Lanes]),
        probes: &mut [Probe],
    ) -> Sums {
        let mut probes: Vec<_> = probes.iter_mut().collect();
        probes.sort_by_key(|probe| probe.time);
        let (states, zero) = (self.states, f32x16::splat(simd, 0.0));
        let widths: Vec<_> = strips(states).map(|strip| strip.len()).collect();
        let (mut transitions, mut emissions) =
            (vec![0.0; states * states], vec![[0.0; 4]; self.emissions.len()]);
        let [mut emitted, mut posteriors] =
            [(); 2].map(|()| vec![[Lanes::default(); 4]; states.div_ceil(4)]);
        let [mut later, mut betas, mut openings] = [(); 3].map(|()| vec![Lanes::default(); states]);
        let [mut lefts, mut rights] = [(); 2].map(|()| vec![[Lanes::default(); BLOCK_ROW]; states]);
        let mut ends = zero + 1.0;
        for (time, (column, u)) in columns.iter().zip(us.chunks_exact(states)).enumerate().rev() {
            let (signed, scale) = (column.weights.load(simd), totals[time].load(simd).recip());
            let opens = signed.is_sign_negative().select(zero + 1.0, zero);
            let weight = signed.abs() * scale;
            let (opening, going_on) = (weight * opens, scale - scale * opens);
            self.gather(simd, column, &mut emitted);
            multiply(simd, &later, &self.backward, &widths, &mut betas);
            while let Some(probe) = probes.pop_if(|probe| probe.time == Some(time)) {
                let (lane, scale) = (probe.lane, scale[probe.lane]);
                let posterior =
                    |(u, beta): (&Lanes, &Lanes)| u.0[lane] * scale * (beta.0[lane] + ends[lane]);
                probe.posterior = u.iter().zip(&betas).map(posterior).collect();
            }
            let (emitted, slot) = (&emitted.as_flattened()[..states], time % BLOCK);
            let own = &mut posteriors.as_flattened_mut()[..states];
            for i in 0..states {
                let (alpha, beta) = (u[i].load(simd) * weight, betas[i].load(simd) + ends);
                (lefts[i][slot], rights[i][slot], own[i]) =
                    (alpha.into(), later[i], (alpha * beta).into());
                let unscaled = beta * emitted[i].load(simd);
                openings[i] = unscaled.mul_add(opening, openings[i].load(simd)).into();
                later[i] = (unscaled * going_on).into();
            }
            scatter(simd, column, &posteriors, &mut emissions);
            if slot == 0 {
                add_outer(simd, &lefts, &rights, BLOCK.min(columns.len() - time), &mut transitions);
            }
            ends = opens;
        }
        let openings = openings.iter().map(|lanes| lanes.0.iter().copied().map(f64::from).sum());
        Sums { transitions, openings: openings.collect(), emissions }
    }

    /// Each state's probability of each lane's symbol.
    #[inline(always)]
    fn gather<S: Simd>(&self, simd: S, column: &Column, out: &mut [[Lanes; 4]]) {
        for (group, out) in out.iter_mut().enumerate() {
            let emissions = &self.emissions[group..];
            let mut vectors = [f32x16::splat(simd, 0.0); 4];
            for (k, vector) in vectors.iter_mut().enumerate() {
                let rows = &column.rows[k..];
                let low = f32x4::simd_from(simd, emissions[rows[0] as usize])
                    .combine(emissions[rows[4] as usize]);
                let high = f32x4::simd_from(simd, emissions[rows[8] as usize])
                    .combine(emissions[rows[12] as usize]);
                *vector = low.combine(high);
            }
            for (out, vector) in out.iter_mut().zip(transpose(simd, vectors)) {
                *out = vector.into();
            }
        }
    }
}

/// Adds each lane's posteriors to its symbol's row.
#[inline(always)]
fn scatter<S: Simd>(simd: S, column: &Column, posteriors: &[[Lanes; 4]], sums: &mut [Four]) {
    for (group, [a, b, c, d]) in posteriors.iter().enumerate() {
        let sums = &mut sums[group..];
        let vectors = transpose(simd, [a.load(simd), b.load(simd), c.load(simd), d.load(simd)]);
        for (k, vector) in vectors.into_iter().enumerate() {
            let (low, high) = vector.split();
            let ((a, b), (c, d)) = (low.split(), high.split());
            for (block, term) in [a, b, c, d].into_iter().enumerate() {
                let sum = &mut sums[column.rows[4 * block + k] as usize];
                *sum = *(term + f32x4::simd_from(simd, *sum));
            }
        }
    }
}

/// Transposes each 4 × 4 block, by exchanging single entries and then pairs.
#[inline(always)]
fn transpose<S: Simd>(simd: S, [a, b, c, d]: [f32x16<S>; 4]) -> [f32x16<S>; 4] {
    let ((a, b), (c, d)) = (exchange::<S, 1, 3>(simd, a, b), exchange::<S, 1, 3>(simd, c, d));
    let ((a, c), (b, d)) = (exchange::<S, 2, 2>(simd, a, c), exchange::<S, 2, 2>(simd, b, d));
    [a, b, c, d]
}

/// Swaps the odd runs of `RUN` entries in `a` with the even ones in `b`. `BACK` is `4 − RUN`.
#[inline(always)]
fn exchange<S: Simd, const RUN: usize, const BACK: usize>(
    simd: S,
    a: f32x16<S>,
    b: f32x16<S>,
) -> (f32x16<S>, f32x16<S>) {
    let is_even = f32x16::from_fn(simd, |lane| (lane & RUN) as f32).simd_eq(0.0);
    let (a_ahead, b_behind) = (a.slide_within_blocks::<RUN>(a), b.slide_within_blocks::<BACK>(b));
    (is_even.select(a, b_behind), is_even.select(a_ahead, b))
}

/// `out = vectorᵀ·matrix`, in each lane.
#[inline(always)]
fn multiply<S: Simd>(
    simd: S,
    vector: &[Lanes],
    mut matrix: &[f32],
    widths: &[usize],
    mut out: &mut [Lanes],
) {
    for &width in widths {
        let (strip, own);
        (strip, matrix) = matrix.split_at(width * vector.len());
        (own, out) = out.split_at_mut(width);
        match width {
            1 => multiply_strip::<S, 1>(simd, vector, strip, own),
            2 => multiply_strip::<S, 2>(simd, vector, strip, own),
            3 => multiply_strip::<S, 3>(simd, vector, strip, own),
            4 => multiply_strip::<S, 4>(simd, vector, strip, own),
            5 => multiply_strip::<S, 5>(simd, vector, strip, own),
            _ => multiply_strip::<S, STRIP>(simd, vector, strip, own),
        }
    }
}

#[inline(always)]
fn multiply_strip<S: Simd, const WIDTH: usize>(
    simd: S,
    vector: &[Lanes],
    strip: &[f32],
    out: &mut [Lanes],
) {
    let mut sums = [f32x16::splat(simd, 0.0); WIDTH];
    for (factor, row) in vector.iter().zip(strip.as_chunks::<WIDTH>().0) {
        for j in 0..WIDTH {
            sums[j] = factor.load(simd).mul_add(row[j], sums[j]);
        }
    }
    for (out, sum) in out[..WIDTH].iter_mut().zip(sums) {
        *out = sum.into();
    }
}

/// `sums[i][j] += lefts[i]·rights[j]`, over the first `steps` and all lanes, three by three.
#[inline(always)]
fn add_outer<S: Simd>(
    simd: S,
    lefts: &[[Lanes; BLOCK_ROW]],
    rights: &[[Lanes; BLOCK_ROW]],
    steps: usize,
    sums: &mut [f64],
) {
    #[inline(always)]
    fn three(rows: &[[Lanes; BLOCK_ROW]], first: usize) -> [&[f32]; 3] {
        std::array::from_fn(|k| bytemuck::cast_slice(&rows[(first + k).min(rows.len() - 1)]))
    }
    let (states, lanes) = (lefts.len(), S::f32s::LEN);
    for i in (0..states).step_by(3) {
        for j in (0..states).step_by(3) {
            let (lefts, rights) = (three(lefts, i), three(rights, j));
            let mut tile = [[S::f32s::splat(simd, 0.0); 3]; 3];
            for k in 0..steps.min(BLOCK) * LANES / lanes {
                for (tile, left) in tile.iter_mut().zip(lefts) {
                    let left = S::f32s::from_slice(simd, &left[k * lanes..][..lanes]);
                    for (sum, right) in tile.iter_mut().zip(rights) {
                        *sum = left
                            .mul_add(S::f32s::from_slice(simd, &right[k * lanes..][..lanes]), *sum);
                    }
                }
            }
            for r in 0..3 {
                for c in 0..3 {
                    if i + r < states && j + c < states {
                        sums[(i + r) * states + j + c] += f64::from(tile[r][c].reduce_sum());
                    }
                }
            }
        }
    }
}

/// `Σ weight·ln(total)`, and the least total.
#[inline(always)]
pub fn log_likelihood<S: Simd>(simd: S, columns: &[Column], totals: &[Lanes]) -> (f64, f32) {
    const MANTISSA: u32 = 1 << 23;
    let (mut sums, mut least) = ([0.0; LANES], f32x16::splat(simd, 1.0));
    let (one, root_of_half) = (1.0_f32.to_bits(), std::f32::consts::FRAC_1_SQRT_2.to_bits());
    for (column, total) in columns.iter().zip(totals) {
        // `total = 2ᵏ·m`, with `m` within √2 of 1, and `ln m = 2·atanh((m − 1) / (m + 1))`.
        let bits = total.load(simd).to_bits() + (one - root_of_half);
        let power = ((bits >> 23) | (MANTISSA as f32).to_bits()).bitcast::<f32x16<S>>()
            - (MANTISSA + 127) as f32;
        let m = f32x16::from_bits((bits & (MANTISSA - 1)) + root_of_half);
        let s = (m - 1.0) / (m + 1.0);
        let series =
            (s * s).mul_add((s * s).mul_add((s * s).mul_add(2.0 / 7.0, 2.0 / 5.0), 2.0 / 3.0), 2.0);
        let terms =
            power.mul_add(std::f32::consts::LN_2, s * series) * column.weights.load(simd).abs();
        sums.iter_mut().zip(*terms).for_each(|(sum, term)| *sum += f64::from(term));
        least = least.min(total.load(simd));
    }
    (sums.iter().sum(), least.reduce_min())
}
