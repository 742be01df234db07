use std::path::PathBuf;

use predstate::Result;
use predstate::algebra::Checking;
use predstate_formats::models;

use crate::print::Printer;

/// Check that a linear model is a valid process; the exit status is 1 if it is not
#[derive(clap::Args)]
#[command(after_help = "Example:
  predstate check clock.json")]
pub struct Args {
    /// A model file, a .pomdp file, or JSON arrays
    model: PathBuf,
    /// The longest sequence to try in the search for a negative probability
    #[arg(long, value_name = "STEPS", default_value_t = Checking::default().depth)]
    depth: usize,
}

pub fn run(Args { model: path, depth }: Args, printer: &Printer) -> Result<bool> {
    let (model, settings) =
        (models::open(&path)?, Checking { depth, progress: printer.progress() });
    let checked = settings.check(&model).map_err(|error| error.at(path.display()))?;
    printer.report(&checked, &checked.to_string())?;
    Ok(checked.valid)
}
