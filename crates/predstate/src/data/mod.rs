//! What is read and what is answered: names, sequences of ids, and sheets of cells.

mod alphabet;
mod event_log;
mod fingerprint;
mod rewards;
mod sequences;
mod sheet;
mod times;
mod vocabulary;
mod weights;

pub use alphabet::{Alphabet, composed};
pub use event_log::EventLog;
pub(crate) use fingerprint::Fingerprint;
pub use sequences::{MISSING, Sequence, Sequences, Shape, Step};
pub use sheet::{Column, Sheet, Texts, serialize_count};
pub use times::{TimeUnit, Times};
pub use vocabulary::{END_NAME, UNSEEN_NAME, Vocabulary};
pub use weights::rescale_weights;
