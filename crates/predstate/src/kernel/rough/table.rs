//! A table of which each lane reads, or adds to, a row of its own.

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x16, u32x16};

use crate::kernel::lanes::{LANES, Lanes};

/// The most symbols whose [`EmissionSums`] are kept for each lane.
const FEW_SYMBOLS: usize = 32;

/// Where each lane's row begins.
pub type Places = [u32; LANES];

/// Rows that begin below a power of two. Masking a place shows the compiler that it needs no check.
#[derive(Default)]
pub struct RowTable {
    pub values: Vec<f32>,
    mask: u32,
}

impl RowTable {
    /// Makes room for rows of `width` that begin below `places`. What is new is zero.
    pub fn reserve(&mut self, places: usize, width: usize) {
        self.mask = places.next_power_of_two() as u32 - 1;
        self.values.resize(self.values.len().max(places.next_power_of_two() + width + 3), 0.0);
    }

    /// Four numbers of each lane's row, from `column` on, as a vector for each of the four.
    #[inline(always)]
    pub fn gather<S: Simd>(&self, simd: S, places: &Places, column: usize) -> [f32x16<S>; 4] {
        let (values, mut vectors) =
            (&self.values[column..][..self.mask as usize + 4], [f32x16::splat(simd, 0.0); 4]);
        for k in 0..4 {
            let mut fours = [f32x4::splat(simd, 0.0); 4];
            for block in 0..4 {
                let at = (places[4 * block + k] & self.mask) as usize;
                fours[block] = f32x4::from_slice(simd, &values[at..at + 4]);
            }
            vectors[k] = fours[0].combine(fours[1]).combine(fours[2].combine(fours[3]));
        }
        transpose(simd, vectors)
    }

    /// Adds to the numbers that [`gather`](Self::gather) reads.
    #[inline(always)]
    fn scatter<S: Simd>(&mut self, simd: S, places: &Places, column: usize, terms: [f32x16<S>; 4]) {
        let (mask, vectors) = (self.mask, transpose(simd, terms));
        let values = &mut self.values[column..][..mask as usize + 4];
        for k in 0..4 {
            let (low, high) = vectors[k].split();
            let fours = [low.split().0, low.split().1, high.split().0, high.split().1];
            for block in 0..4 {
                let at = (places[4 * block + k] & mask) as usize;
                (fours[block] + f32x4::from_slice(simd, &values[at..at + 4]))
                    .store_slice(&mut values[at..at + 4]);
            }
        }
    }
}

/// Each state's probability of each symbol.
pub struct Emissions {
    /// A symbol's row begins at `symbol << shift`.
    pub shift: u32,
    rows: RowTable,
    /// If the symbols fit two vectors, those of each state: AVX-512 picks from them in one step.
    columns: Vec<[Lanes; 2]>,
}

impl Emissions {
    /// From `entry(symbol, state)`, with the states padded to `width`.
    pub fn new(
        symbols: usize,
        [states, width]: [usize; 2],
        entry: impl Fn(usize, usize) -> f32,
    ) -> Self {
        let (shift, mut rows) = (width.next_power_of_two().ilog2(), RowTable::default());
        let mut columns = vec![[Lanes::default(); 2]; if symbols <= 2 * LANES { width } else { 0 }];
        rows.reserve(symbols << shift, width);
        for (symbol, state) in (0..symbols).flat_map(|symbol| (0..states).map(move |j| (symbol, j)))
        {
            rows.values[(symbol << shift) + state] = entry(symbol, state);
            if let Some(column) = columns.get_mut(state) {
                column[symbol / LANES].0[symbol % LANES] = entry(symbol, state);
            }
        }
        Self { shift, rows, columns }
    }

    /// The probability of each lane's symbol in four states, from `state` on.
    #[inline(always)]
    pub fn of<S: Simd>(&self, simd: S, places: &Places, state: usize) -> [f32x16<S>; 4] {
        let Some(columns) = self.columns.get(state..state + 4).filter(|_| S::f32s::LEN == LANES)
        else {
            return self.rows.gather(simd, places, state);
        };
        let bytes =
            (u32x16::load_array_ref(simd, places) >> self.shift) * 0x0404_0404 + 0x0302_0100;
        let mut picked = [f32x16::splat(simd, 0.0); 4];
        for k in 0..4 {
            picked[k] = columns[k][0]
                .load(simd)
                .concat_swizzle_dyn(columns[k][1].load(simd), bytes.to_bytes());
        }
        picked
    }
}

/// Sums laid out as some [`Emissions`].
pub struct EmissionSums {
    table: RowTable,
    /// The places of one copy. Lanes that add to one row wait on each other, so with few symbols
    /// each lane has a copy of its own.
    places: usize,
    /// Where each lane's copy begins.
    offsets: Places,
}

impl EmissionSums {
    pub fn new(emissions: &Emissions) -> Self {
        let (places, mut table) = (emissions.rows.mask as usize + 1, RowTable::default());
        let copies = if places >> emissions.shift <= FEW_SYMBOLS { LANES } else { 1 };
        table.reserve(copies * places, 1 << emissions.shift);
        Self { table, places, offsets: std::array::from_fn(|lane| (lane % copies * places) as u32) }
    }

    /// Adds to four states of each lane's symbol, from `state` on.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, places: &Places, state: usize, terms: [f32x16<S>; 4]) {
        let places =
            u32x16::load_array_ref(simd, places) + u32x16::load_array_ref(simd, &self.offsets);
        self.table.scatter(simd, &places, state, terms);
    }

    /// The sums of all copies.
    pub fn total(&self) -> Vec<f64> {
        let mut total = vec![0.0; self.places];
        for copy in self.table.values[..=self.table.mask as usize].chunks(self.places) {
            total.iter_mut().zip(copy).for_each(|(total, &count)| *total += f64::from(count));
        }
        total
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
    let is_even = (u32x16::block_splat([0, 1, 2, 3].simd_into(simd)) & RUN as u32).simd_eq(0);
    let (a_ahead, b_behind) = (a.slide_within_blocks::<RUN>(a), b.slide_within_blocks::<BACK>(b));
    (is_even.select(a, b_behind), is_even.select(a_ahead, b))
}
