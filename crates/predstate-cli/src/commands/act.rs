use std::path::PathBuf;
use std::sync::Arc;

use predstate::Result;
use predstate::plan::Policy;
use predstate_formats::models;

use super::predict::Histories;
use crate::input::LogFlags;
use crate::live::{self, LiveFlags};
use crate::print::Printer;

/// Say what to do next, for each running case or after one history
///
/// With `-` for DATA, each row `case,action,observation` of standard input is answered as it
/// arrives. A row `case,(start),` starts a case, and is answered with its first action.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  predstate act policy.psr --after listen tiger-left
  predstate act policy.psr running.csv
  robot | predstate act policy.psr -")]
pub struct Args {
    /// A policy that `plan` saved
    policy: PathBuf,
    #[command(flatten)]
    histories: Histories,
    #[command(flatten)]
    live: LiveFlags,
    #[command(flatten)]
    reading: LogFlags,
}

pub fn run(Args { policy, histories, live, reading }: Args, printer: &Printer) -> Result<()> {
    let policy = Arc::new(models::open_as::<Policy>(&policy)?);
    if histories.is_live() {
        return live::act(&policy, &live, &reading, printer);
    }
    printer.sheet(&policy.act(&histories.read(policy.model(), &reading, printer)?)?)
}
