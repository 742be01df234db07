use std::path::PathBuf;

use crate::input::LogFlags;

/// Measure how well a model predicts data
#[derive(clap::Args)]
pub struct Args {
    model: PathBuf,
    #[arg(required = true)]
    data: Vec<PathBuf>,
    #[command(flatten)]
    reading: LogFlags,
}

pub fn run(args: Args, printer: &crate::print::Printer) -> predstate::Result<()> {
    let model = predstate_formats::models::open(&args.model)?;
    printer.record(&model.score(&args.reading.read(&args.data, printer)?)?)
}
