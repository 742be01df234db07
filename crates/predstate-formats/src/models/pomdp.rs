//! Cassandra's `.pomdp` format.

mod preamble;
mod read;
mod rewards;
mod rows;
mod tokens;

pub use read::read;
