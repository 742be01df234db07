//! Readers and writers of event logs, tables and POMDP files for predstate.
//!
//! Every tabular format yields a header and rows of text. One builder turns those into an
//! [`EventLog`](predstate::EventLog), another into a [`Sheet`](predstate::data::Sheet).
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("tickets.csv");
//! std::fs::write(&path, "Case ID;Activity;Date\n7;close;25.02.2024\n7;open;24.02.2024\n")?;
//! let log = predstate_formats::Reader::default().log(&[path])?;
//! assert_eq!(log.last_events(), [("close".to_owned(), 1.0)]);
//! # Ok::<(), predstate::Error>(())
//! ```

mod cells;
mod columns;
mod format;
mod kept;
pub mod limits;
mod live;
mod log;
pub mod models;
mod reader;
mod rows;
mod sequences;
mod sniff;
mod source;
mod table;
mod times;
pub mod write;

pub use format::Format;
pub use live::{Arrival, Live};
pub use log::FoundColumns;
pub use reader::Reader;
pub use rows::{DateColumn, Frame};
pub use times::DateOrder;
