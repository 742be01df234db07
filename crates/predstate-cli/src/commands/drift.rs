use std::path::PathBuf;

use predstate::Result;
use predstate::insight::Drifting;

use super::anomalies::share;
use crate::input::LogFlags;
use crate::print::Printer;

/// Find when a process changed, or which groups differ, and in what
#[derive(clap::Args)]
#[command(after_help = "Examples:
  predstate drift tickets.csv
  predstate drift tickets.csv --by team")]
pub struct Args {
    /// The event log; `-` is standard input
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// Compare the groups of cases that this column makes, instead of periods
    #[arg(long, value_name = "COLUMN")]
    by: Option<String>,
    /// How often a steady process may give any row at all, as 0.01 or 1%
    #[arg(long, default_value = "1%", value_name = "RATE", value_parser = share)]
    false_alarms: f64,
    /// The seed of the permutations
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    #[command(flatten)]
    reading: LogFlags,
}

pub fn run(args: Args, printer: &Printer) -> Result<()> {
    let Args { data, by, false_alarms, seed, mut reading } = args;
    reading.attributes = by.iter().cloned().collect();
    let log = reading.read(&data, printer)?;
    let drift = Drifting { by, false_alarms, seed, progress: printer.progress() }.find(&log)?;
    drift.notes.iter().for_each(|note| printer.note(note));
    printer.sheet(&drift.sheet())
}
