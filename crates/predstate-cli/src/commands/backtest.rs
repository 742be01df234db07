use std::path::PathBuf;

use predstate::insight::Backtesting;
use predstate::{Method, Result};

use crate::flags::{LearnFlags, one_of};
use crate::input::LogFlags;
use crate::print::Printer;

/// Fit a model to the past of a log, and judge it on what came after
///
/// The cut is at --as-of, or by default when four fifths of the cases had begun.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  predstate backtest tickets.csv
  predstate backtest tickets.csv --as-of 2024-08-01 --reach escalate --per period")]
pub struct Args {
    /// The event log, with times; `-` is standard input
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// Also judge the chance of reaching these events, as in `query`
    #[arg(long, value_name = "SET")]
    reach: Option<String>,
    /// Print a row for each figure of each period, instead of the summary
    #[arg(long)]
    per: Option<Per>,
    /// How to learn
    #[arg(long, default_value = "auto", value_parser = one_of::<Method>())]
    method: Method,
    #[command(flatten)]
    learning: LearnFlags,
    #[command(flatten)]
    reading: LogFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Per {
    Period,
}

pub fn run(args: Args, printer: &Printer) -> Result<()> {
    let Args { data, reach, per, method, learning, mut reading } = args;
    let as_of = reading.as_of.take();
    let log = reading.read(&data, printer)?;
    let as_of = as_of.map(|text| reading.reader().time(&text, &log)).transpose()?;
    let learner = learning.learner(method, printer.progress());
    let found = Backtesting { as_of, reach }.run(&learner, &log)?;
    found.notes.iter().for_each(|note| printer.note(note));
    match per {
        Some(Per::Period) => printer.sheet(&found.sheet()),
        None => printer.report(&found, &found.to_string()),
    }
}
