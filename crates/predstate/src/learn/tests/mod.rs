//! The learners, against processes whose probabilities are known.

mod contexts;
mod fit;
mod hmm;
mod parts;
mod search;
mod spectral;
