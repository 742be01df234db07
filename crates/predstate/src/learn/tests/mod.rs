//! The learners, against processes whose probabilities are known.

mod contexts;
mod fit;
mod hmm;
mod search;
mod spectral;
