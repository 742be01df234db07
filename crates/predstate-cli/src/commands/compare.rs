use std::path::PathBuf;
use strum::VariantArray;

use predstate::{Method, Result};

use crate::flags::{LearnFlags, one_of};
use crate::input::LogFlags;
use crate::print::Printer;

/// Fit every method on one split, and show losses, size and time
#[derive(clap::Args)]
#[command(after_help = "Examples:
  predstate compare tickets.csv
  predstate compare may.csv --test june.csv --methods ctw,hmm,psr")]
pub struct Args {
    /// The event log; `-` is standard input
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// Score on this log, instead of on a part held out of DATA
    #[arg(long, value_name = "FILE")]
    test: Option<PathBuf>,
    /// The methods to set beside a plain n-gram, between commas [default: all]
    #[arg(long, value_delimiter = ',', value_parser = one_of::<Method>())]
    methods: Vec<Method>,
    #[command(flatten)]
    learning: LearnFlags,
    #[command(flatten)]
    reading: LogFlags,
}

pub fn run(args: Args, printer: &Printer) -> Result<()> {
    let log = args.reading.read(&args.data, printer)?;
    let test = args.test.map(|path| args.reading.read(&[path], printer)).transpose()?;
    let methods = if args.methods.is_empty() { Method::VARIANTS } else { &args.methods };
    let learner = args.learning.learner(Method::default(), printer.progress());
    let comparison = learner.compare(&log, test.as_ref(), methods)?;
    comparison.notes.iter().for_each(|note| printer.note(note));
    printer.sheet(&comparison.sheet)
}
