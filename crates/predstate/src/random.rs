//! Seeded randomness that does not depend on the platform or the number of threads.

use rand::{Rng, RngExt, SeedableRng};

/// The generator behind every random choice.
pub type Random = rand::rngs::ChaCha8Rng;

/// One of a seed's independent streams. Give each parallel job its own.
pub fn stream(seed: u64, index: u64) -> Random {
    let mut random = Random::seed_from_u64(seed);
    random.set_stream(index);
    random
}

/// An index, drawn with probability proportional to its weight.
pub fn draw(weights: &[f64], random: &mut impl Rng) -> usize {
    draw_of(weights, weights.iter().sum(), random)
}

/// The same, for weights whose `total` is known.
pub fn draw_of(weights: &[f64], total: f64, random: &mut impl Rng) -> usize {
    // Whole blocks are passed by their sums, which vectorize.
    const BLOCK: usize = 64;
    let (mut left, mut passed) = (random.random::<f64>() * total, 0);
    for block in weights.chunks_exact(BLOCK) {
        let sum = crate::kernel::sum_of(block, |weight| weight);
        if left < sum {
            break;
        }
        (left, passed) = (left - sum, passed + BLOCK);
    }
    let reached = (passed..weights.len()).find(|&index| {
        left -= weights[index];
        left < 0.0
    });
    reached.or_else(|| weights.iter().rposition(|&weight| weight > 0.0)).unwrap_or(0)
}
