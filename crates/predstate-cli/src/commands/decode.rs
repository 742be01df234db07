use std::path::PathBuf;

use predstate::infer::Decoding;

use crate::flags::one_of;
use crate::input::LogFlags;

const EXAMPLES: &str = "\
Examples:
  predstate decode tickets.psr running.csv --open
  predstate decode tickets.psr tickets.csv --method smoothed";

/// Show the hidden states, or the predictive state, at each step
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A model file, or a .pomdp file
    model: PathBuf,
    /// The sequences to decode
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// The likeliest path (viterbi); each state's probability given the whole sequence (smoothed)
    /// or the steps so far (filtered); or a PSR's state vector (predictive)
    /// [default: viterbi, or predictive if there are no hidden states]
    #[arg(long, value_parser = one_of::<Decoding>())]
    method: Option<Decoding>,
    #[command(flatten)]
    reading: LogFlags,
}

pub fn run(args: Args, printer: &crate::print::Printer) -> predstate::Result<()> {
    let model = predstate_formats::models::open(&args.model)?;
    let log = args.reading.read_for(&model.reading, &args.data, printer)?;
    let decoded = model.decode(&log, args.method, &printer.progress())?;
    decoded.notes.iter().for_each(|note| printer.note(note));
    printer.sheet(&decoded.sheet)
}
