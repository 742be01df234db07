use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use predstate::plan::Planning;
use predstate::store::exit_without_drafts;
use predstate::{Effort, Progress, Result};
use predstate_formats::models::{self, policy};

use crate::flags::one_of;
use crate::input::refuse_overwrite;
use crate::output::INTERRUPTED;
use crate::print::Printer;

/// Find a policy that earns the most reward, with bounds on the best return
///
/// Ctrl-C stops the search, and saves the best policy so far.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  predstate plan tiger.pomdp -o policy.psr
  predstate plan learned.psr --discount 0.95 -o policy.psr
  predstate plan rocks.pomdpx --seconds 10 -o rocks.alpha")]
pub struct Args {
    /// A model with rewards: a .pomdp or .pomdpx file, a model file, or JSON arrays
    model: PathBuf,
    /// Where to save the policy: a .psr file for `act`, or an .alpha or .dot file for other tools
    #[arg(short, long, value_name = "POLICY")]
    output: Option<PathBuf>,
    /// The factor on each later step's reward, below 1 [default: the model's]
    #[arg(long, value_name = "FACTOR")]
    discount: Option<f64>,
    /// Stop when the bounds are this close [default: a thousandth of the value]
    #[arg(long, value_name = "GAP")]
    precision: Option<f64>,
    /// Stop in time for the whole command to take this long
    #[arg(long, value_name = "SECONDS")]
    seconds: Option<f64>,
    /// How much work to spend [default: normal, or with --seconds no limit]
    #[arg(long, value_parser = one_of::<Effort>())]
    effort: Option<Effort>,
    /// How much to hold against actions that a learned model's log seldom tried; 0 is nothing
    #[arg(long, default_value_t = Planning::default().caution, value_name = "WEIGHT")]
    caution: f64,
    /// Do not merge states that act alike first
    #[arg(long)]
    no_minimize: bool,
    /// The seed of the search
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
}

pub fn run(args: Args, printer: &Printer) -> Result<()> {
    let started = Some(Instant::now());
    let Args { model: input, output, discount, precision, seconds, effort, caution, seed, .. } =
        args;
    if let Some(output) = &output {
        refuse_overwrite(output, [&input])?;
        policy::PolicyFormat::of(output)?;
    }
    let model = models::open(&input)?;
    let (minimize, progress) = (!args.no_minimize, until_interrupt(printer.progress()));
    let planning = Planning {
        discount,
        precision,
        seconds,
        effort,
        caution,
        minimize,
        seed,
        started,
        progress,
    };
    let found = planning.plan(&model).map_err(|error| error.at(input.display()))?;
    match &output {
        Some(output) => policy::save(&found, output)?,
        None => printer.note("the policy is not saved; name a file for it with -o"),
    }
    printer.report(&found.summary, &found.summary.to_string())
}

/// Progress that asks to stop after one Ctrl-C. A second ends the program.
fn until_interrupt(shown: Progress) -> Progress {
    static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);
    // This fails where a signal is ignored, as under nohup, and then it should stay so.
    _ = ctrlc::try_set_handler(|| {
        if IS_INTERRUPTED.swap(true, Ordering::Relaxed) {
            exit_without_drafts(INTERRUPTED);
        }
    });
    Progress::new(move |stage, done| {
        match shown.report(stage, done).is_err() || IS_INTERRUPTED.load(Ordering::Relaxed) {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    })
}
