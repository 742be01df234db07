//! Seeded randomness that does not depend on the platform or the number of threads.

use rand::{RngExt, SeedableRng};

/// The generator behind every random choice.
pub type Random = rand::rngs::ChaCha8Rng;

/// One of a seed's independent streams. Give each parallel job its own.
pub fn stream(seed: u64, index: u64) -> Random {
    let mut random = Random::seed_from_u64(seed);
    random.set_stream(index);
    random
}

/// An index, drawn with probability proportional to its weight.
pub fn draw(weights: &[f64], random: &mut Random) -> usize {
    let mut left = random.random::<f64>() * weights.iter().sum::<f64>();
    let reached = weights.iter().position(|weight| {
        left -= weight;
        left < 0.0
    });
    reached.or_else(|| weights.iter().rposition(|&weight| weight > 0.0)).unwrap_or(0)
}
