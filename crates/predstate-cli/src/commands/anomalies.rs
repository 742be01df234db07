use std::path::{Path, PathBuf};

use predstate::infer::Detecting;
use predstate::{Error, Learner, Result};
use predstate_formats::models::{self, ModelFormat};

use crate::input::LogFlags;
use crate::print::Printer;
use crate::{labels, live};

/// Find the cases that do not fit, and say where
#[derive(clap::Args)]
#[command(after_help = "Examples:
  predstate anomalies tickets.csv --false-alarms 1%
  predstate anomalies tickets.psr last-night.csv
  predstate anomalies tickets.psr running.csv --open --false-alarms 1%
  tail -n +1 -f events.csv | predstate anomalies tickets.psr --live")]
pub struct Args {
    /// A model file or a .pomdp file, and then the event log; `-` is standard input. With no model,
    /// each case of the log is judged by the others
    #[arg(required = true, value_name = "[MODEL] DATA")]
    files: Vec<PathBuf>,
    /// The share of normal cases that may be flagged, as 0.001 or 0.1% [default: 0.1%]
    #[arg(long, value_name = "RATE", value_parser = share)]
    false_alarms: Option<f64>,
    /// List every case in order, instead of the flagged ones, worst first
    #[arg(long)]
    all: bool,
    /// Flag stretches within cases [default: for a model of one stream]
    #[arg(long)]
    stretches: bool,
    /// Judge each event of standard input as it arrives
    #[arg(long, conflicts_with = "all")]
    live: bool,
    /// Set the threshold on this log of normal cases, which the model did not train on
    #[arg(long, value_name = "FILE")]
    normal: Option<PathBuf>,
    #[command(flatten)]
    stream: live::LiveFlags,
    #[command(flatten)]
    reading: LogFlags,
}

pub(super) fn share(text: &str) -> Result<f64, std::num::ParseFloatError> {
    match text.strip_suffix('%') {
        Some(percent) => Ok(percent.parse::<f64>()? / 100.0),
        None => text.parse(),
    }
}

/// Whether the first file is a model, and not a log. A `.json` file or a pipe may be either, and is
/// a model if anything else is to be read.
fn is_model(path: &Path, has_more: bool) -> Result<bool> {
    Ok(match ModelFormat::of(path) {
        ModelFormat::Pomdp => true,
        ModelFormat::Arrays => has_more,
        _ if path.extension().is_some_and(|own| own.eq_ignore_ascii_case("psr")) => true,
        _ if !path.is_file() => has_more && path != "-",
        _ => labels::kind_of(path)?.is_some(),
    })
}

pub fn run(args: Args, printer: &Printer) -> Result<()> {
    let Args { false_alarms, all, stretches, files, reading, .. } = &args;
    let (false_alarms, all, stretches) = (*false_alarms, *all, *stretches);
    let detecting = Detecting { false_alarms, all, stretches, progress: printer.progress() };
    let (first, data) = (&files[0], &files[1..]);
    let needs_model = args.live || args.normal.is_some();
    if !needs_model && !is_model(first, !data.is_empty())? {
        let learner = Learner { progress: printer.progress(), ..Learner::default() };
        let found = detecting.search(&learner, &reading.read(files, printer)?)?;
        found.notes.iter().for_each(|note| printer.note(note));
        return printer.sheet(&found.sheet);
    }
    if args.live != data.is_empty() {
        let error = Error::setting("a model judges either a log or a live stream");
        return Err(error.help("name the log after the model, or give --live alone"));
    }
    let mut model = models::open(first)?;
    if let Some(path) = &args.normal {
        let normal = reading.read_for(&model.reading, std::slice::from_ref(path), printer)?;
        model.calibration = Some(model.calibration_on(&normal, &printer.progress())?);
    }
    if args.live {
        return live::anomalies(model, &detecting, &args.stream, reading, printer);
    }
    let log = reading.read_for(&model.reading, data, printer)?;
    model.check_events(&log)?;
    let found = detecting.anomalies(&model, &log)?;
    model.misfit(&log).iter().for_each(|note| printer.note(note));
    model.unknown_events(&log).iter().chain(&found.notes).for_each(|note| printer.note(note));
    printer.sheet(&found.sheet)
}
