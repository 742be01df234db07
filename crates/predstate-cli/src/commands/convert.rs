use std::path::PathBuf;

use predstate::Result;
use predstate::algebra::{Converted, Form, convert};
use predstate::store::write_atomically;
use predstate_formats::models::arrays::{self, Layout};
use predstate_formats::models::{self, ModelFormat};

use crate::flags::one_of;
use crate::input::refuse_overwrite;
use crate::print::Printer;

/// Write a model in another form or format
#[derive(clap::Args)]
#[command(after_help = "Examples:
  predstate convert tiger.pomdp --to tests
  predstate convert automaton.json -o process.psr")]
pub struct Args {
    /// A model file, a .pomdp file, or JSON arrays
    model: PathBuf,
    /// Where to write it: a .psr, .pomdp or .json file [default: JSON arrays on standard output]
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,
    /// What the state holds: the model's own states, core tests, core histories, an OOM's events,
    /// or its own states with uniformly random actions made part of the events
    #[arg(long, default_value = "linear", value_parser = one_of::<Form>())]
    to: Form,
}

pub fn run(Args { model: input, output, to }: Args, printer: &Printer) -> Result<()> {
    output.iter().try_for_each(|output| refuse_overwrite(output, [&input]))?;
    let given = models::open(&input)?;
    let Converted { model, notes } =
        convert(&given, to, &printer.progress()).map_err(|error| error.at(input.display()))?;
    notes.iter().for_each(|note| printer.note(note));
    let layout = if to == Form::Oom { Layout::Oom } else { Layout::Psr };
    let Some(output) = output else {
        return arrays::write(&model, layout, &mut std::io::stdout().lock());
    };
    match ModelFormat::of(&output) {
        ModelFormat::Arrays => {
            write_atomically(&output, |file| arrays::write(&model, layout, file))
        }
        // The format holds transitions and observations apart, which a matrix for each step does not.
        ModelFormat::Pomdp if to == Form::Linear => models::save(&given, &output),
        _ => models::save(&model, &output),
    }
}
