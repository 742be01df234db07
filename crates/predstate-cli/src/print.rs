//! Placeholder: not built yet.
#![allow(dead_code)]
use predstate::data::Sheet;
use predstate::{Error, Progress, Result};
use serde::Serialize;

pub struct Printer {
    json: bool,
}

impl Printer {
    pub fn new(json: bool) -> Self {
        Self { json }
    }
    /// Rows: a table on a terminal, CSV when piped, `{"rows": [{…}]}` with `--json`.
    pub fn sheet(&self, _sheet: &Sheet) -> Result<()> {
        todo!()
    }
    /// One flat record: names and values on a terminal, a one-row CSV when piped, JSON with `--json`.
    pub fn record(&self, record: &impl Serialize) -> Result<()> {
        self.report(record, &serde_json::to_string(record).unwrap())
    }
    /// A result that reads best as prose: `text`, or `value` with `--json`.
    pub fn report(&self, value: &impl Serialize, text: &str) -> Result<()> {
        if self.json {
            println!("{}", serde_json::to_string(value).unwrap())
        } else {
            println!("{text}")
        }
        Ok(())
    }
    /// A line on standard error.
    pub fn note(&self, text: impl std::fmt::Display) {
        eprintln!("note: {text}")
    }
    pub fn error(&self, error: &Error) {
        eprintln!("error: {error}")
    }
    /// A bar on standard error once work has taken a moment; cleared before anything is printed.
    pub fn progress(&self) -> Progress {
        Progress::default()
    }
}
