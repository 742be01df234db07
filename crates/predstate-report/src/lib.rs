//! A predstate model as one HTML page.

use predstate::table::TableModel;
use predstate::{Error, EventLog, Model, Result};

/// The page of a sequence model. With a log, it also shows the most surprising cases.
pub fn sequence_page(_model: &Model, _log: Option<&EventLog>) -> Result<String> {
    Err(Error::setting("not built yet"))
}

/// The page of a table model.
pub fn table_page(_model: &TableModel) -> Result<String> {
    Err(Error::setting("not built yet"))
}

/// The graph of a sequence model's states, in Graphviz's DOT language.
pub fn state_graph_dot(_model: &Model) -> Result<String> {
    Err(Error::setting("not built yet"))
}
