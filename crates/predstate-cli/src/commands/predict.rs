use std::path::PathBuf;

use predstate::infer::predict::Predicting;
use predstate::{EventLog, Model, Result};
use predstate_formats::models;

use crate::input::LogFlags;
use crate::print::Printer;

/// Say what comes next, for each running case or after one history
#[derive(clap::Args)]
#[command(after_help = "Examples:
  predstate predict tickets.psr running.csv
  predstate predict tickets.psr --after 'Open by web' Triage --steps 4
  predstate predict tiger.pomdp --after listen tiger-left --action listen")]
#[command(mut_args = free_the_action_flag)]
pub struct Args {
    /// A model file, or a .pomdp file
    model: PathBuf,
    #[command(flatten)]
    histories: Histories,
    /// How many of the likeliest outcomes to list
    #[arg(long, default_value_t = Predicting::default().top, value_name = "N")]
    top: usize,
    /// List every outcome
    #[arg(long, conflicts_with = "top")]
    all: bool,
    /// List the likeliest continuations of this many steps
    #[arg(long, default_value_t = 1, value_name = "N")]
    steps: usize,
    /// The next action, or several for --steps [default: each in turn]
    #[arg(long = "action", value_name = "ACTION", num_args = 1..)]
    next_action: Vec<String>,
    /// Learn from each event of the histories; the model's file does not change
    #[arg(long)]
    adapt: bool,
    #[command(flatten)]
    reading: LogFlags,
}

/// Here `--action` is the next action, so the flag that names the column goes by another name.
fn free_the_action_flag(flag: clap::Arg) -> clap::Arg {
    if flag.get_id() == "action" { flag.long("action-column") } else { flag }
}

/// The histories to look ahead from.
#[derive(clap::Args)]
pub struct Histories {
    /// The running cases; `-` is standard input
    data: Vec<PathBuf>,
    /// One history instead: its events, each after its action if the model has actions
    #[arg(long, num_args = 0.., value_name = "EVENT", conflicts_with = "data")]
    after: Vec<String>,
}

impl Histories {
    /// The cases of the files, or else the one history, which may be empty.
    pub fn read(&self, model: &Model, reading: &LogFlags, printer: &Printer) -> Result<EventLog> {
        let log = match self.data.is_empty() {
            true => model.history(&self.after)?,
            false => reading.read(&self.data, printer)?,
        };
        model.unknown_events(&log).iter().for_each(|note| printer.note(note));
        Ok(log)
    }
}

pub fn run(args: Args, printer: &Printer) -> Result<()> {
    let model = models::open(&args.model)?;
    let Args { top, all, steps, adapt, .. } = args;
    let predicting = Predicting {
        top,
        all,
        steps,
        action: args.next_action,
        adapt,
        progress: printer.progress(),
    };
    let log = args.histories.read(&model, &args.reading, printer)?;
    printer.sheet(&predicting.cases(&model, &log)?)
}
