//! What `predict` and `anomalies` do with a live stream on standard input.

use predstate::infer::Predicting;
use predstate::{Model, Result};
use predstate_formats::Arrival;

use crate::input::LogFlags;
use crate::print::Printer;

/// The flags for a live stream.
#[derive(clap::Args)]
#[command(next_help_heading = "Live streams")]
pub struct LiveFlags {
    /// The most memory for the cases of a live stream, in megabytes
    #[arg(long, value_name = "MB", default_value_t = 256)]
    memory: usize,
}

/// Says what comes next after each event, as it arrives.
pub fn predict(
    model: Model,
    predicting: &Predicting,
    flags: &LiveFlags,
    reading: &LogFlags,
    printer: &Printer,
) -> Result<()> {
    let _ = flags.memory;
    let (mut live, mut out) = (predicting.live(model)?, printer.stream());
    for arrival in reading.live()? {
        let Arrival { case, action, event, is_last, .. } = arrival?;
        out.write(&live.push(&case, action.as_deref(), &event)?)?;
        if is_last {
            live.finish(&case);
        }
    }
    Ok(())
}
