use std::path::PathBuf;

use predstate::Result;
use predstate::infer::Querying;
use predstate_formats::models;

use super::predict::Histories;
use crate::input::LogFlags;
use crate::print::Printer;

/// Ask about the future: a continuation, an event reached, or the steps left
#[derive(clap::Args)]
#[command(
    after_help = "A SET is an event, 'a|b' for either, '!a|b' for any other, '*' for any, or '(end)'.

Examples:
  predstate query tickets.psr running.csv --reach Reject
  predstate query tickets.psr --after 'Open by web' --next Triage '*' 'Resolve|Escalate'
  predstate query tiger.pomdp --plan listen --reach tiger-left --within 3"
)]
pub struct Args {
    /// A model file, or a .pomdp file
    model: PathBuf,
    #[command(flatten)]
    histories: Histories,
    /// The probability that the next steps are in these sets, one each
    #[arg(long, num_args = 1.., value_name = "SET")]
    next: Vec<String>,
    /// The probability of an event of this set before the end
    #[arg(long, value_name = "SET")]
    reach: Option<String>,
    /// The most steps in which to reach it
    #[arg(long, value_name = "N", requires = "reach")]
    within: Option<usize>,
    /// The expected number of events before the end
    #[arg(long)]
    steps_left: bool,
    /// The actions to take, repeated as needed [default: each action in turn]
    #[arg(long, num_args = 1.., value_name = "ACTION")]
    plan: Vec<String>,
    /// How many futures to draw where there are too many to list
    #[arg(long, default_value_t = Querying::default().samples, value_name = "N")]
    samples: usize,
    /// The seed of those draws
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    #[command(flatten)]
    reading: LogFlags,
}

pub fn run(args: Args, printer: &Printer) -> Result<()> {
    let model = models::open(&args.model)?;
    let log = args.histories.read(&model, &args.reading, printer)?;
    let Args { next, reach, within, steps_left, plan, samples, seed, .. } = args;
    let progress = printer.progress();
    let query = Querying { next, reach, within, steps_left, plan, samples, seed, progress };
    printer.sheet(&query.cases(&model, &log)?)
}
