//! The flags that say how to read data, and the guard on writing over it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use predstate::data::Sheet;
use predstate::store::is_standard_output;
use predstate::{Error, EventLog, Result, Spelling};
use predstate_formats::{DateOrder, Format, Reader};
use same_file::Handle;

use crate::flags::one_of;
use crate::print::Printer;

/// Every flag on how to read a table.
#[derive(clap::Args)]
#[command(next_help_heading = "Reading")]
pub struct SheetFlags {
    /// How the data is laid out [default: by the file's name]
    #[arg(long, value_parser = one_of::<Format>())]
    format: Option<Format>,
    /// The encoding of text, such as windows-1252 [default: UTF-8]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// What stands between the cells of CSV: a character, or `tab` [default: found]
    #[arg(long, value_name = "CHAR")]
    separator: Option<String>,
    /// The worksheet of a workbook [default: the likeliest]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
}

impl SheetFlags {
    fn reader(&self) -> Reader {
        Reader {
            format: self.format,
            encoding: self.encoding.clone(),
            separator: self.separator.clone(),
            sheet: self.sheet.clone(),
            spelling: Some(Spelling::Flags),
            ..Reader::default()
        }
    }

    /// Reads the files as one sheet of `Column::Text`, each cell's text as it was.
    pub fn read(&self, paths: &[PathBuf], printer: &Printer) -> Result<Sheet> {
        let reader = Reader { progress: printer.progress(), ..self.reader() };
        let (sheet, notes) = reader.table(paths)?;
        notes.iter().for_each(|note| printer.note(note));
        Ok(sheet)
    }
}

/// Every flag on how to read sequences.
#[derive(clap::Args)]
#[command(next_help_heading = "Reading")]
pub struct LogFlags {
    #[command(flatten)]
    file: SheetFlags,
    /// The column of case ids, several joined by +, or `none` for one stream [default: found by name]
    #[arg(long, value_name = "COLUMN")]
    case: Option<String>,
    /// The column of events, or several joined by + [default: found by name]
    #[arg(long, value_name = "COLUMN")]
    event: Option<String>,
    /// The column that orders events, as in date+time or time+step, or `none` for file order [default: found by name]
    #[arg(long, value_name = "COLUMN")]
    time: Option<String>,
    /// The column of actions [default: `action`, beside `observation`]
    #[arg(long, value_name = "COLUMN")]
    pub action: Option<String>,
    /// The column of each action's reward [default: `reward`, beside actions]
    #[arg(long, value_name = "COLUMN")]
    reward: Option<String>,
    /// Columns that help to predict, or `all`
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub attributes: Vec<String>,
    /// The column that says how many times each case counts
    #[arg(long, value_name = "COLUMN")]
    weight: Option<String>,
    /// The steps of a wide file, as in a,b,c or jan..dec [default: all but the id]
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    columns: Vec<String>,
    /// How to read a date such as 01/02/2024 [default: as the column shows]
    #[arg(long, value_name = "ORDER", value_parser = one_of::<DateOrder>())]
    dates: Option<DateOrder>,
    /// The zone of times that name none or an ambiguous one, as in Europe/Berlin or +01:00
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    zone: Option<String>,
    /// Take times such as 01:30:00 as time elapsed, and not as times of day
    #[arg(long)]
    elapsed: bool,
    /// Start a new case after a longer silence, as in 30m
    #[arg(long, value_name = "DURATION")]
    gap: Option<String>,
    /// What stands between events, where a cell or a line holds a whole case
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    split: Option<String>,
    /// Texts that stand for an empty cell, as in NA,?
    #[arg(long, value_name = "TEXTS", value_delimiter = ',', allow_hyphen_values = true)]
    missing: Vec<String>,
    /// Take a case as still running unless its last row says so, as in status=Closed
    #[arg(long, value_name = "COLUMN=VALUE")]
    finished: Option<String>,
    /// Read the log as it stood at this time
    #[arg(long, value_name = "TIME")]
    pub as_of: Option<String>,
    /// Take every case as still running
    #[arg(long)]
    open: bool,
    /// Take a case as still running unless it stops at one of these events
    #[arg(long, value_name = "EVENTS", value_delimiter = ',')]
    end_events: Vec<String>,
}

impl LogFlags {
    /// The flags as the library's settings.
    pub fn reader(&self) -> Reader {
        Reader {
            case: self.case.clone(),
            event: self.event.clone(),
            time: self.time.clone(),
            action: self.action.clone(),
            weight: self.weight.clone(),
            columns: self.columns.clone(),
            dates: self.dates,
            reward: self.reward.clone(),
            attributes: self.attributes.clone(),
            zone: self.zone.clone(),
            elapsed: self.elapsed,
            gap: self.gap.clone(),
            split: self.split.clone(),
            missing: self.missing.clone(),
            finished: self.finished.clone(),
            as_of: self.as_of.clone(),
            open: self.open,
            end_events: self.end_events.clone(),
            ..self.file.reader()
        }
    }

    /// The same, with the flags that a model `kept`.
    pub fn reader_for(&self, kept: &BTreeMap<String, String>) -> Reader {
        Reader { kept: kept.clone(), ..self.reader() }
    }

    /// Reads the files as one log, and prints the reader's notes.
    pub fn read(&self, paths: &[PathBuf], printer: &Printer) -> Result<EventLog> {
        self.read_labelled(paths, None, printer)
    }

    /// The same, with the flags that a model `kept` where none is given.
    pub fn read_for(
        &self,
        kept: &BTreeMap<String, String>,
        paths: &[PathBuf],
        printer: &Printer,
    ) -> Result<EventLog> {
        read_log(self.reader_for(kept), paths, printer)
    }

    /// The same, with each case's label taken from a column.
    pub fn read_labelled(
        &self,
        paths: &[PathBuf],
        label: Option<&str>,
        printer: &Printer,
    ) -> Result<EventLog> {
        read_log(Reader { label: label.map(str::to_owned), ..self.reader() }, paths, printer)
    }
}

/// Reads files as one log, and prints the reader's notes.
pub fn read_log(reader: Reader, paths: &[PathBuf], printer: &Printer) -> Result<EventLog> {
    let log = Reader { progress: printer.progress(), ..reader }.log(paths)?;
    log.notes.iter().for_each(|note| printer.note(note));
    Ok(log)
}

/// Fails if `output` is one of the inputs, under any name. Call it before the work.
pub fn refuse_overwrite(output: &Path, inputs: impl IntoIterator<Item: AsRef<Path>>) -> Result<()> {
    // Only a regular file can be lost, and opening a pipe to compare it would wait for a writer.
    let handle = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    let written = match is_standard_output(output) {
        true => Handle::stdout()
            .ok()
            .filter(|out| out.as_file().metadata().is_ok_and(|own| own.is_file())),
        false => handle(output),
    };
    let Some(written) = written else { return Ok(()) };
    let is_written = |input: &Path| {
        let read = if input == "-" { Handle::stdin().ok() } else { handle(input) };
        read.as_ref() == Some(&written)
    };
    if inputs.into_iter().any(|input| is_written(input.as_ref())) {
        let error = Error::setting("the output would overwrite an input").at(output.display());
        return Err(error.help("give -o another name"));
    }
    Ok(())
}
