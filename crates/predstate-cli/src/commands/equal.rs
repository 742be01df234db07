use std::path::PathBuf;

use predstate::Result;
use predstate::algebra::Comparing;
use predstate_formats::models;

use crate::print::Printer;

/// Tell whether two models define the same process; the exit status is 1 if they do not
#[derive(clap::Args)]
#[command(after_help = "Example:
  predstate equal maze.pomdp small.psr")]
pub struct Args {
    /// A model file, a .pomdp file, or JSON arrays
    first: PathBuf,
    /// The model to compare it with
    second: PathBuf,
    /// The relative gap up to which two probabilities count as the same
    #[arg(long, value_name = "GAP", default_value_t = Comparing::default().tolerance)]
    tolerance: f64,
    /// Answer no if only the expected rewards differ, too
    #[arg(long)]
    rewards: bool,
}

pub fn run(Args { first, second, tolerance, rewards }: Args, printer: &Printer) -> Result<bool> {
    let settings = Comparing { tolerance, rewards, progress: printer.progress() };
    let equality = settings.compare(&models::open(&first)?, &models::open(&second)?)?;
    printer.report(&equality, &equality.to_string())?;
    Ok(equality.equal)
}
