//! Placeholder: not built yet.
#![allow(dead_code)]
use std::path::{Path, PathBuf};

use predstate::data::Sheet;
use predstate::{EventLog, Result};

/// Every flag on how to read sequences, `--open` and `--end-events` included.
#[derive(clap::Args)]
pub struct LogFlags {}

impl LogFlags {
    /// Reads the files as one log, and prints the reader's notes.
    pub fn read(&self, _paths: &[PathBuf], _printer: &crate::print::Printer) -> Result<EventLog> {
        todo!()
    }
    /// The same, with each case's label taken from a column.
    pub fn read_labelled(
        &self,
        _paths: &[PathBuf],
        _label: Option<&str>,
        _printer: &crate::print::Printer,
    ) -> Result<EventLog> {
        todo!()
    }
}

/// Every flag on how to read a table.
#[derive(clap::Args)]
pub struct SheetFlags {}

impl SheetFlags {
    /// Reads the files as one sheet of `Column::Text`, each cell's text as it was.
    pub fn read(&self, _paths: &[PathBuf], _printer: &crate::print::Printer) -> Result<Sheet> {
        todo!()
    }
}

/// Fails if `output` is one of the inputs. Call it before the work.
pub fn refuse_overwrite(
    _output: &Path,
    _inputs: impl IntoIterator<Item: AsRef<Path>>,
) -> Result<()> {
    Ok(())
}
