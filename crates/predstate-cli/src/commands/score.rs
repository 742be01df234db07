use std::path::PathBuf;

use predstate::infer::Scoring;
use predstate::{Error, Result};
use predstate_formats::models;

use crate::input::LogFlags;
use crate::labels;
use crate::print::Printer;

/// Measure how well a model predicts data
#[derive(clap::Args)]
#[command(after_help = "Examples:
  predstate score tickets.psr last-week.csv
  predstate score tickets.psr running.csv --open --per event")]
pub struct Args {
    /// A model file, or a .pomdp file
    model: PathBuf,
    /// The event log; `-` is standard input
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// Print a row for each sequence or event, instead of the totals
    #[arg(long)]
    per: Option<Per>,
    /// Learn from each event after it is charged; the model's file does not change
    #[arg(long)]
    adapt: bool,
    #[command(flatten)]
    labels: labels::ScoreFlags,
    #[command(flatten)]
    reading: LogFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Per {
    Sequence,
    Event,
}

pub fn run(args: Args, printer: &Printer) -> Result<()> {
    if let Some(classifier) = labels::classifier_in(&args.model)? {
        if args.adapt || matches!(args.per, Some(Per::Event)) {
            return Err(Error::setting("--adapt and --per event do not apply to labels"));
        }
        let Args { labels, per, data, reading, .. } = &args;
        return labels::score(&classifier, labels, per.is_some(), data, reading, printer);
    }
    args.labels.refuse()?;
    let model = models::open(&args.model)?;
    let log = args.reading.read_for(&model.reading, &args.data, printer)?;
    model.check_events(&log)?;
    model.unknown_events(&log).iter().for_each(|note| printer.note(note));
    model.misfit(&log).iter().for_each(|note| printer.note(note));
    let scoring = Scoring { adapt: args.adapt, progress: printer.progress() };
    match args.per {
        None => printer.record(&scoring.total(&model, &log)?),
        Some(Per::Sequence) => printer.sheet(&scoring.per_sequence(&model, &log)?),
        Some(Per::Event) => printer.sheet(&scoring.per_event(&model, &log)?),
    }
}
