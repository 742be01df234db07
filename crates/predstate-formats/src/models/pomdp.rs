//! Cassandra's `.pomdp` format.

mod names;
mod preamble;
mod read;
mod rewards;
mod rows;
mod tokens;
mod write;

pub use read::read;
pub use write::write;
