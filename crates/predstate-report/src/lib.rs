//! A predstate model as one HTML page, which holds no script and needs no network.
//!
//! Each module turns a part of a model into plain figures and texts. The files in `templates/`
//! make the markup, and escape every text that goes into it.
//!
//! ```
//! # fn main() -> predstate::Result<()> {
//! use predstate::{EventLog, Learner, Method};
//!
//! let log = EventLog::from_cases([["open", "fix", "close"], ["open", "wait", "close"]]);
//! let model = Learner { method: Method::Ctw, ..Learner::default() }.fit(&log)?;
//! assert!(predstate_report::sequence_page(&model, Some(&log))?.contains("wait"));
//! # Ok(())
//! # }
//! ```

mod cases;
mod charts;
mod diagram;
mod sequence;
mod states;
mod table;
mod wording;

use askama::Template;
use predstate::table::TableModel;
use predstate::{Error, EventLog, Model, Result};

/// The page of a sequence model. With a log, it also shows that log's most surprising cases.
pub fn sequence_page(model: &Model, log: Option<&EventLog>) -> Result<String> {
    sequence::Page::new(model, log)?.render().map_err(Error::input)
}

/// The page of a table model: its latent classes and its tree of columns.
pub fn table_page(model: &TableModel) -> Result<String> {
    table::Page::new(model).render().map_err(Error::input)
}

/// The graph of states that [`sequence_page`] draws, in Graphviz's DOT language.
pub fn state_graph_dot(model: &Model) -> Result<String> {
    Ok(states::States::of(model).graph.to_dot())
}
