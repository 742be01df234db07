use std::path::PathBuf;
use std::sync::Arc;

use predstate::Result;
use predstate::data::{Column, TimeUnit};
use predstate::infer::Querying;
use predstate::model::Covariates;
use predstate::plan::Policy;
use predstate_formats::models;

use super::predict::Histories;
use crate::input::LogFlags;
use crate::print::Printer;

/// Ask about the future: a continuation, an event reached, the steps left, or a time
#[derive(clap::Args)]
#[command(
    after_help = "A SET is an event, 'a|b' for either, '!a|b' for any other, '*' for any, or '(end)'.

Examples:
  predstate query tickets.psr running.csv --reach Reject
  predstate query tickets.psr running.csv --time-left --within 3d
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
    /// The expected number of events before the end
    #[arg(long)]
    steps_left: bool,
    /// The time to the next event, given that there is one
    #[arg(long)]
    time_to_next: bool,
    /// The time to the last event, given that there is another
    #[arg(long)]
    time_left: bool,
    /// With --reach, the most steps; with a time, a deadline such as 3d, to get its probability
    #[arg(long, value_name = "LIMIT")]
    within: Option<String>,
    /// The probability that the interval around a time holds
    #[arg(long, default_value_t = Querying::default().interval, value_name = "SHARE")]
    interval: f64,
    /// List the attributes, times and events that move each answer most
    #[arg(long)]
    why: bool,
    /// The actions to take, repeated as needed [default: each action in turn]
    #[arg(long, num_args = 1.., value_name = "ACTION")]
    plan: Vec<String>,
    /// Take the actions of this policy, which `plan` saved; with no question, give its return
    #[arg(long, value_name = "FILE", conflicts_with = "plan")]
    policy: Option<PathBuf>,
    /// Where futures are too many to list, be as precise as this many draws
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
    let (now, progress) = (args.histories.now(&model, &log, &args.reading)?, printer.progress());
    let mut query = Querying {
        next: args.next,
        reach: args.reach,
        steps_left: args.steps_left,
        time_to_next: args.time_to_next,
        time_left: args.time_left,
        interval: args.interval,
        now,
        why: args.why,
        plan: args.plan,
        samples: args.samples,
        seed: args.seed,
        progress,
        ..Querying::default()
    };
    args.within.iter().try_for_each(|text| query.set_within(text, &model))?;
    let mut sheet = match &args.policy {
        Some(policy) => Arc::new(models::open_as::<Policy>(policy)?).query(&query, &model, &log)?,
        None => query.cases(&model, &log)?,
    };
    let has_durations = (query.time_to_next || query.time_left) && query.deadline.is_none();
    if let Some(unit) = model.covariates().and_then(Covariates::time_unit)
        && has_durations
        && printer.is_for_reading()
    {
        sheet.columns.iter_mut().for_each(|(_, column)| spell_durations(column, unit));
    }
    if query.why {
        printer.note("these are associations in the log, and need not be causes");
    }
    printer.sheet(&sheet)
}

fn spell_durations(column: &mut Column, unit: TimeUnit) {
    if let Column::Number(durations) = column {
        let sign = |duration: f64| if duration < 0.0 { "-" } else { "" };
        let spell = |&own: &f64| format!("{}{}", sign(own), unit.spell_duration(own.abs()));
        *column = Column::Text(durations.iter().map(spell).collect());
    }
}
