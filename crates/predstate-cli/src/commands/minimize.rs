use std::path::PathBuf;

use predstate::Result;
use predstate::algebra::{Beliefs, Keep, Merged, Minimized, Minimizing};
use predstate::store::write_atomically;
use predstate_formats::models::{self, ModelFormat, pomdp};

use crate::flags::one_of;
use crate::input::refuse_overwrite;
use crate::print::Printer;

/// Find the smallest linear model that predicts the same
#[derive(clap::Args)]
#[command(after_help = "Examples:
  predstate minimize maze.pomdp -o small.psr
  predstate minimize maze.pomdp -o small.pomdp")]
pub struct Args {
    /// A .pomdp file, a model file, or JSON arrays
    model: PathBuf,
    /// Where to write it. A .pomdp file gets a true POMDP, with states merged; a .json file arrays
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,
    /// What it must still predict: the observations alone, or the expected rewards too
    #[arg(long, default_value = "rewards", value_parser = one_of::<Keep>())]
    keep: Keep,
    /// The beliefs that it must be right for: any, or those that the start leads to
    #[arg(long, default_value = "any", value_parser = one_of::<Beliefs>())]
    from: Beliefs,
    /// Go below the exact dimension, while the mean error of a prediction is at most this
    #[arg(long, value_name = "ERROR")]
    tolerance: Option<f64>,
}

pub fn run(args: Args, printer: &Printer) -> Result<()> {
    let Args { model: input, output, keep, from, tolerance } = args;
    output.iter().try_for_each(|output| refuse_overwrite(output, [&input]))?;
    let model = models::open(&input)?;
    let settings = Minimizing { keep, from, tolerance, progress: printer.progress() };
    let at_input = |error: predstate::Error| error.at(input.display());
    if let Some(output) =
        output.as_ref().filter(|output| ModelFormat::of(output) == ModelFormat::Pomdp)
    {
        let Merged { model, merging } = settings.merge_states(&model).map_err(at_input)?;
        write_atomically(output, |file| pomdp::write(&model, &merging.changes(), file))?;
        return printer.report(&merging, &merging.to_string());
    }
    let Minimized { model, reduction } = settings.minimize(&model).map_err(at_input)?;
    output.iter().try_for_each(|output| models::save(&model, output))?;
    printer.report(&reduction, &reduction.to_string())
}
