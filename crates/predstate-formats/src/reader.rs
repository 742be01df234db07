use std::collections::BTreeMap;
use std::path::Path;

use predstate::data::{Alphabet, Sheet};
use predstate::{Error, EventLog, Hint, Progress, Result, Spelling};
use serde::Deserialize;

use crate::log::LogBuilder;
use crate::rows::{self, Frame, Previewed, Purpose};
use crate::source;
use crate::table::SheetBuilder;
use crate::{DateOrder, Format, Live, sequences};

/// How to read data. Each field is the flag of the same name; the defaults find out for themselves.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reader {
    /// The layout. By default the file's name decides, or else its first line.
    pub format: Option<Format>,
    /// The encoding of text without a byte-order mark. UTF-8 by default.
    pub encoding: Option<String>,
    /// What stands between the cells of CSV, or the events of `lines`: one character, or `tab`.
    pub separator: Option<String>,
    /// The worksheet of a workbook. By default, the one that most looks like the data.
    pub sheet: Option<String>,
    /// The column of case ids, several joined by `+`, or `none` for one stream.
    pub case: Option<String>,
    /// The column of events, or several joined by `+`.
    pub event: Option<String>,
    /// The column that orders events, or `none` for the order of the file. With `+`, the parts of
    /// one time, or a time and what breaks its ties.
    pub time: Option<String>,
    /// The column of actions, or `none`.
    pub action: Option<String>,
    /// The column of each action's reward, or `none`.
    pub reward: Option<String>,
    /// The columns that help to predict, or `all`.
    pub attributes: Vec<String>,
    /// The column that says how many times each case counts.
    pub weight: Option<String>,
    /// The column of each case's class.
    pub label: Option<String>,
    /// The steps of a wide file: names, or ranges such as `jan..dec`.
    pub columns: Vec<String>,
    /// How to read a date such as `01/02/2024`.
    pub dates: Option<DateOrder>,
    /// The zone of times that name none, or an ambiguous one: `Europe/Berlin`, or `+01:00`.
    pub zone: Option<String>,
    /// Takes times such as `01:30:00` as lengths of time, and not as times of day.
    pub elapsed: bool,
    /// A longer silence starts a new case: `30m`, or a number if the times are numbers.
    pub gap: Option<String>,
    /// What stands between the events, where a cell or a line holds a whole case.
    pub split: Option<String>,
    /// Texts that stand for an empty cell.
    pub missing: Vec<String>,
    /// Takes a case as still running unless its last status is this, as in `status=Closed`.
    pub finished: Option<String>,
    /// Reads the log as it stood at this time.
    pub as_of: Option<String>,
    /// Takes every case as still running.
    pub open: bool,
    /// Takes a case as still running unless it stops at one of these events.
    pub end_events: Vec<String>,
    /// A model's `reading`: the flags of its own log, which apply where they fit and none is given.
    pub kept: BTreeMap<String, String>,
    /// How notes name a setting. As a keyword by default.
    #[serde(skip)]
    pub spelling: Option<Spelling>,
    /// Hears that reading goes on, and may stop it.
    #[serde(skip)]
    pub progress: Progress,
}

impl Reader {
    /// Reads files as one log; `-` is standard input. A case may go on from one file to the next.
    pub fn log(&self, paths: &[impl AsRef<Path>]) -> Result<EventLog> {
        let mut log = LogBuilder::new(self)?;
        each_file(paths, |path| {
            let (format, bytes) = self.open_file(path, Purpose::Log, &mut log.notes)?;
            if let Some(named) = Format::of_name(path).filter(|_| self.format.is_some()) {
                log.reading.insert("named_format".into(), named.to_string());
            }
            if format.has_rows() {
                let rows = rows::open(self, format, bytes, Purpose::Log, &mut log.notes)?;
                let stream = if paths.len() > 1 { source::name(path) } else { "1".into() };
                log.add_rows(Previewed::new(rows, Purpose::Log)?, &stream)?;
            } else {
                sequences::read(self, format, bytes, &source::name(path), &mut log)?;
            }
            log.end_file();
            Ok(())
        })?;
        log.finish(names(paths))
    }

    /// Reads a sheet as a log, by the same rules as a file.
    pub fn log_from_sheet(&self, sheet: &Sheet) -> Result<EventLog> {
        self.log_from_frame(Frame { sheet, dates: &[] })
    }

    /// The same for a data frame, which may have columns of dates.
    pub fn log_from_frame(&self, frame: Frame) -> Result<EventLog> {
        const SOURCE: &str = "the data";
        let mut log = LogBuilder::new(self)?;
        let rows = Previewed::new(frame.rows()?, Purpose::Log)?;
        log.add_rows(rows, "1").map_err(|error| error.at(SOURCE))?;
        log.end_file();
        log.finish(SOURCE.into())
    }

    /// Reads files as one table of text, each cell as it was, with notes for the user.
    pub fn table(&self, paths: &[impl AsRef<Path>]) -> Result<(Sheet, Vec<String>)> {
        let (mut sheet, mut notes) = (SheetBuilder::default(), Vec::new());
        each_file(paths, |path| {
            let (format, bytes) = self.open_file(path, Purpose::Table, &mut notes)?;
            let mut rows = rows::open(self, format, bytes, Purpose::Table, &mut notes)?;
            sheet.add_rows(rows.as_mut(), &self.progress)
        })?;
        Ok((sheet.finish(), notes))
    }

    /// The columns that hold the index of a data frame, in those of the files that are Parquet.
    pub fn index_columns(&self, paths: &[impl AsRef<Path>]) -> Vec<String> {
        let files = paths.iter().map(AsRef::as_ref).filter(|path| path.is_file());
        let names: Alphabet = files.filter_map(rows::index_columns).flatten().collect();
        names.into_names()
    }

    /// Reads events one at a time, each as soon as its line arrives; `-` is standard input.
    pub fn live(&self, path: &Path) -> Result<Live> {
        let open = || {
            let (format, bytes) = self.open_file(path, Purpose::Live, &mut Vec::new())?;
            Live::new(self, format, bytes, source::name(path))
        };
        open().map_err(|error| error.at(source::name(path)))
    }

    /// A note, with its settings as the caller's interface names them.
    pub(crate) fn spell(&self, note: Hint) -> String {
        note.spell(self.spelling.unwrap_or(Spelling::Keywords))
    }

    pub(crate) fn is_wide(&self) -> bool {
        self.format == Some(Format::Wide) || !self.columns.is_empty()
    }

    pub(crate) fn names_a_column(&self) -> bool {
        let flags = [
            &self.case,
            &self.event,
            &self.time,
            &self.action,
            &self.reward,
            &self.weight,
            &self.label,
            &self.finished,
        ];
        self.is_wide()
            || self.attributes.iter().any(|name| name != "all" && name != "none")
            || flags.into_iter().flatten().any(|name| name != "none")
    }
}

fn each_file(paths: &[impl AsRef<Path>], mut read: impl FnMut(&Path) -> Result<()>) -> Result<()> {
    if paths.is_empty() {
        return Err(Error::setting("no file was given"));
    }
    let mut paths = paths.iter().map(AsRef::as_ref);
    paths.try_for_each(|path| read(path).map_err(|error| error.at(source::name(path))))
}

fn names(paths: &[impl AsRef<Path>]) -> String {
    let first = source::name(paths[0].as_ref());
    if paths.len() == 1 { first } else { format!("{first} and {} more", paths.len() - 1) }
}
