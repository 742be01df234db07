use std::path::{Path, PathBuf};

use predstate::infer::Predicting;
use predstate::{Error, EventLog, Model, Result};
use predstate_formats::models;

use crate::input::LogFlags;
use crate::print::Printer;
use crate::{labels, live};

/// Say what comes next, for each running case or after one history
///
/// With `-` for DATA, each event of standard input is answered as it arrives. A model fitted with
/// --label gives the probability of each label instead.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  predstate predict tickets.psr running.csv
  predstate predict tickets.psr --after 'Open by web' Triage --steps 4
  predstate predict tickets.psr running.csv --suffix
  tail -n +1 -f events.csv | predstate predict tickets.psr - --top 1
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
    /// Give the one best guess at the rest of each case
    #[arg(long, conflicts_with_all = ["top", "all", "steps"])]
    suffix: bool,
    /// Leave out (end): list the likeliest events, given that one comes
    #[arg(long, conflicts_with_all = ["suffix", "steps"])]
    no_end: bool,
    /// The next action, or several for --steps [default: each in turn]
    #[arg(long = "action", value_name = "ACTION", num_args = 1..)]
    next_action: Vec<String>,
    /// Learn from each event of the histories; the model's file does not change
    #[arg(long)]
    adapt: bool,
    /// For labels: take the cases as ended, and not as still running
    #[arg(long, conflicts_with = "open")]
    ended: bool,
    #[command(flatten)]
    live: live::LiveFlags,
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
    /// Answer as of this time, given that nothing has happened since each case's last event
    #[arg(long, value_name = "TIME")]
    now: Option<String>,
}

impl Histories {
    /// Whether they arrive on standard input.
    pub fn is_live(&self) -> bool {
        self.data == [Path::new("-")]
    }

    /// The cases of the files, or else the one history, which may be empty.
    pub fn read(&self, model: &Model, reading: &LogFlags, printer: &Printer) -> Result<EventLog> {
        let log = match self.data.is_empty() {
            true => model.history(&self.after)?,
            false => reading.read_for(&model.reading, &self.data, printer)?,
        };
        model.check_events(&log)?;
        model.unknown_events(&log).iter().for_each(|note| printer.note(note));
        Ok(log)
    }

    /// The time of the question, in the unit of the log's times.
    pub fn now(&self, model: &Model, log: &EventLog, reading: &LogFlags) -> Result<Option<f64>> {
        let read = |text: &String| {
            let found = reading.reader_for(&model.reading).time(text, log);
            found.map_err(|error| error.at("--now"))
        };
        self.now.as_ref().map(read).transpose()
    }
}

pub fn run(args: Args, printer: &Printer) -> Result<()> {
    let Args {
        model, histories, top, all, steps, next_action: action, adapt, ended, reading, ..
    } = args;
    let (suffix, no_end, progress) = (args.suffix, args.no_end, printer.progress());
    let mut predicting =
        Predicting { top, all, steps, suffix, no_end, now: None, action, adapt, ended, progress };
    let is_live = histories.is_live();
    let classifier = labels::classifier_in(&model)?;
    if (is_live || classifier.is_some()) && (suffix || histories.now.is_some()) {
        let error = Error::setting("--suffix and --now do not apply to labels or live events");
        return Err(error.help("to read all of standard input first, name it /dev/stdin"));
    }
    if let Some(classifier) = classifier {
        let Histories { data, after, .. } = &histories;
        return labels::predict(&classifier, &predicting, data, after, &reading, printer);
    }
    labels::refuse_if(ended)?;
    let model = models::open(&model)?;
    if !is_live {
        let log = histories.read(&model, &reading, printer)?;
        predicting.now = histories.now(&model, &log, &reading)?;
        return printer.sheet(&predicting.cases(&model, &log)?);
    }
    live::predict(model, &predicting, &args.live, &reading, printer)
}
