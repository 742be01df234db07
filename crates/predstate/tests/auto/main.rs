//! The default learner, its blend, and what every fit shares.

mod blend;
mod fit;
mod search;
mod store;
