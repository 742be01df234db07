use std::path::PathBuf;

use predstate::Result;
use predstate::infer::Detecting;
use predstate_formats::{Arrival, models};

use crate::input::LogFlags;
use crate::print::Printer;

/// Find the cases that do not fit, and say where
#[derive(clap::Args)]
#[command(after_help = "Examples:
  predstate anomalies tickets.psr last-night.csv
  predstate anomalies tickets.psr running.csv --open --false-alarms 1%
  tail -n +1 -f events.csv | predstate anomalies tickets.psr --live")]
pub struct Args {
    /// A model file, or a .pomdp file
    model: PathBuf,
    /// The event log; `-` is standard input
    #[arg(required_unless_present = "live")]
    data: Vec<PathBuf>,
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
    #[arg(long, conflicts_with_all = ["data", "all"])]
    live: bool,
    /// Set the threshold on this log of normal cases, which the model did not train on
    #[arg(long, value_name = "FILE")]
    normal: Option<PathBuf>,
    #[command(flatten)]
    reading: LogFlags,
}

pub(super) fn share(text: &str) -> Result<f64, std::num::ParseFloatError> {
    match text.strip_suffix('%') {
        Some(percent) => Ok(percent.parse::<f64>()? / 100.0),
        None => text.parse(),
    }
}

pub fn run(args: Args, printer: &Printer) -> Result<()> {
    let mut model = models::open(&args.model)?;
    if let Some(path) = args.normal {
        let normal = args.reading.read(&[path], printer)?;
        model.calibration = Some(model.calibration_on(&normal, &printer.progress())?);
    }
    let Args { false_alarms, all, stretches, .. } = args;
    let detecting = Detecting { false_alarms, all, stretches, progress: printer.progress() };
    if args.live {
        let (mut live, mut out) = (detecting.live(model)?, printer.stream());
        live.notes.iter().for_each(|note| printer.note(note));
        for arrival in args.reading.live()? {
            let Arrival { case, action, event, is_last, .. } = arrival?;
            out.write(&live.push(&case, action.as_deref(), &event)?)?;
            if is_last {
                live.finish(&case);
            }
        }
        return Ok(());
    }
    let log = args.reading.read(&args.data, printer)?;
    let found = detecting.anomalies(&model, &log)?;
    model.unknown_events(&log).iter().chain(&found.notes).for_each(|note| printer.note(note));
    printer.sheet(&found.sheet)
}
