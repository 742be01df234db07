//! Results on standard output; notes, errors and progress on standard error.

mod bar;
mod terminal;

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::Arc;

use predstate::data::{Column, Sheet};
use predstate::{Error, Progress, Result, Spelling};
use predstate_formats::write;
use serde::Serialize;
use serde_json::Value;

use bar::DelayedBar;
use terminal::harmless;

/// Rows past these are of no use on a terminal, and slow to lay out.
const TERMINAL_ROWS: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
enum OutputStyle {
    Table,
    Csv,
    Json,
}

pub struct Printer {
    style: OutputStyle,
    on_terminal: bool,
    /// Whether results go to standard error, since a file is being written to standard output.
    is_displaced: bool,
    bar: Arc<DelayedBar>,
}

impl Printer {
    pub fn new(json: bool) -> Self {
        let on_terminal = io::stdout().is_terminal();
        let plain = if on_terminal { OutputStyle::Table } else { OutputStyle::Csv };
        Self {
            style: if json { OutputStyle::Json } else { plain },
            on_terminal,
            is_displaced: false,
            bar: Arc::default(),
        }
    }

    /// Keeps standard output for the file that the command writes.
    pub fn leave_standard_output(&mut self) {
        (self.is_displaced, self.on_terminal) = (true, io::stderr().is_terminal());
    }

    /// Rows: a table on a terminal, CSV when piped, `{"rows": [{…}]}` with `--json`.
    pub fn sheet(&self, sheet: &Sheet) -> Result<()> {
        match self.style {
            OutputStyle::Csv => self.output(|out| write::csv(sheet, out)),
            OutputStyle::Json => self.output(|out| write::json(sheet, out)),
            OutputStyle::Table => {
                self.text(&terminal::table(sheet, sheet.rows().min(TERMINAL_ROWS)))?;
                if let more @ 1.. = sheet.rows().saturating_sub(TERMINAL_ROWS) {
                    self.note(format!("{more} more rows; send the output to a file for them all"));
                }
                Ok(())
            }
        }
    }

    /// Whether rows are laid out for a person to read.
    pub fn is_for_reading(&self) -> bool {
        self.style == OutputStyle::Table
    }

    /// Rows that come a batch at a time. With `--json`, each row is an object on its own line.
    pub fn stream(&self) -> RowStream<'_> {
        RowStream { printer: self, widths: None }
    }

    /// One flat record: names and values on a terminal, a one-row CSV when piped, JSON with `--json`.
    pub fn record(&self, record: &impl Serialize) -> Result<()> {
        let fields = match serde_json::to_value(record).map_err(Error::input)? {
            Value::Object(fields) if self.style != OutputStyle::Json => fields,
            other => return self.text(&other.to_string()),
        };
        let columns = fields.into_iter().map(|(name, value)| (name, one_cell(value)));
        let sheet = Sheet { columns: columns.collect() };
        match self.style {
            OutputStyle::Table => self.text(&terminal::record(&sheet)),
            _ => self.sheet(&sheet),
        }
    }

    /// A result that reads best as prose: `text`, or `value` with `--json`.
    pub fn report(&self, value: &impl Serialize, text: &str) -> Result<()> {
        match self.style {
            OutputStyle::Json => self.text(&serde_json::to_string(value).map_err(Error::input)?),
            _ => self.text(text.trim_end()),
        }
    }

    /// A line on standard error.
    pub fn note(&self, text: impl Display) {
        self.aside("note", &text);
    }

    pub fn error(&self, error: &Error) {
        self.aside("error", &error.spell(Spelling::Flags));
    }

    /// A bar on standard error once work has taken a moment; cleared before anything is printed.
    pub fn progress(&self) -> Progress {
        self.bar.progress()
    }

    fn aside(&self, kind: &str, text: &dyn Display) {
        self.bar.clear();
        // With standard error closed, there is nowhere left to complain.
        let _ = writeln!(io::stderr(), "{kind}: {}", harmless(&text.to_string()));
    }

    fn text(&self, text: &str) -> Result<()> {
        self.output(|out| Ok(writeln!(out, "{}", harmless(text))?))
    }

    fn output(&self, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        self.bar.clear();
        let stream: Box<dyn Write> = if self.is_displaced {
            Box::new(io::stderr().lock())
        } else {
            Box::new(io::stdout().lock())
        };
        let mut out = BufWriter::new(stream);
        let written = if self.on_terminal {
            let mut bytes = Vec::new();
            write(&mut bytes)?;
            out.write_all(harmless(&String::from_utf8_lossy(&bytes)).as_bytes())
                .map_err(Error::from)
        } else {
            write(&mut out)
        };
        written.and_then(|()| Ok(out.flush()?)).map_err(|error| error.at("standard output"))
    }
}

impl Drop for Printer {
    fn drop(&mut self) {
        self.bar.clear();
    }
}

/// Batches of rows under one header.
pub struct RowStream<'a> {
    printer: &'a Printer,
    /// The widths of the columns on a terminal; `None` until the header is out.
    widths: Option<Vec<usize>>,
}

impl RowStream<'_> {
    /// Prints a batch at once, after the header if it is the first.
    pub fn write(&mut self, batch: &Sheet) -> Result<()> {
        let is_first = self.widths.is_none();
        let widths = self.widths.get_or_insert_default();
        self.printer.output(|out| match self.printer.style {
            OutputStyle::Csv if is_first => write::csv(batch, out),
            OutputStyle::Csv => write::csv_rows(batch, out),
            OutputStyle::Json => write::json_lines(batch, out),
            OutputStyle::Table => {
                Ok(out.write_all(terminal::batch(batch, is_first, widths).as_bytes())?)
            }
        })
    }
}

fn one_cell(value: Value) -> Column {
    let text = |text: &str| Column::Text([text].into_iter().collect());
    match (value.as_i64(), value.as_f64(), value) {
        (Some(whole), ..) => Column::Integer(vec![whole]),
        (_, Some(number), _) => Column::Number(vec![number]),
        (.., Value::Bool(flag)) => Column::Flag(vec![flag]),
        (.., Value::Null) => text(""),
        (.., Value::String(string)) => text(&string),
        (.., nested) => text(&nested.to_string()),
    }
}
