use std::path::PathBuf;
use std::sync::Arc;

use predstate::Result;
use predstate::infer::Sampling;
use predstate::plan::Policy;
use predstate_formats::{models, write};

use crate::input::refuse_overwrite;
use crate::print::Printer;

/// Draw sequences from a model, in a form that `fit` reads
#[derive(clap::Args)]
#[command(after_help = "Examples:
  predstate sample tickets.psr --count 1000 -o simulated.csv
  predstate sample tickets.psr --after 'Open by web' Triage
  predstate sample tiger.pomdp --length 6 --plan listen listen open-left")]
pub struct Args {
    /// A model file, or a .pomdp file
    model: PathBuf,
    /// How many sequences to draw
    #[arg(short = 'n', long, default_value_t = Sampling::default().count, value_name = "N")]
    count: usize,
    /// The most steps in each [default: 10000, or 100 if the model has no ends]
    #[arg(long, value_name = "N")]
    length: Option<usize>,
    /// Draw what follows this history: its events, each after its action if the model has actions
    #[arg(long, num_args = 0.., value_name = "EVENT")]
    after: Vec<String>,
    /// The actions to take, repeated as needed [default: drawn uniformly]
    #[arg(long, num_args = 1.., value_name = "ACTION")]
    plan: Vec<String>,
    /// Take the actions of this policy, which `plan` saved
    #[arg(long, value_name = "FILE", conflicts_with = "plan")]
    policy: Option<PathBuf>,
    /// The seed of the draws
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: Args, printer: &Printer) -> Result<()> {
    let Args { model, count, length, after, plan, policy, seed, output } = args;
    output.iter().try_for_each(|output| refuse_overwrite(output, policy.iter().chain([&model])))?;
    let sampling = Sampling { count, length, after, plan, seed, progress: printer.progress() };
    let model = models::open(&model)?;
    let log = match policy {
        Some(policy) => Arc::new(models::open_as::<Policy>(&policy)?).sample(&sampling, &model)?,
        None => sampling.sample(&model)?,
    };
    log.notes.iter().for_each(|note| printer.note(note));
    let sheet = write::log_as_sheet(&log);
    output.map_or_else(|| printer.sheet(&sheet), |output| write::save(&sheet, &output))
}
