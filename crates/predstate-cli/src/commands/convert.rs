use std::path::PathBuf;

use predstate::algebra::{Converted, Form, convert};
use predstate::store::{AnyModel, write_atomically};
use predstate::{Error, Model, Result};
use predstate_formats::models::arrays::{self, ArrayForm};
use predstate_formats::models::{self, ModelFormat, policy};

use crate::flags::one_of;
use crate::input::refuse_overwrite;
use crate::print::Printer;

/// Write a model or a policy in another form or format
#[derive(clap::Args)]
#[command(after_help = "Examples:
  predstate convert tiger.pomdp --to tests
  predstate convert automaton.json -o process.psr
  predstate convert policy.psr -o policy.alpha")]
pub struct Args {
    /// A model file, a .pomdp or .pomdpx file, JSON arrays, or a policy
    model: PathBuf,
    /// Where to write it: a .psr, .pomdp or .json file; for a policy, .alpha or .dot [default: JSON arrays on standard output]
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,
    /// What the state holds: the model's own states, core tests, core histories, an OOM's events,
    /// or its own states with uniformly random actions made part of the events
    #[arg(long, default_value = "linear", value_parser = one_of::<Form>())]
    to: Form,
}

pub fn run(Args { model: input, output, to }: Args, printer: &Printer) -> Result<()> {
    output.iter().try_for_each(|output| refuse_overwrite(output, [&input]))?;
    let given: Model = match (models::open_any(&input)?, &output) {
        (AnyModel::Policy(found), Some(output)) if to == Form::Linear => {
            return policy::save(&found, output);
        }
        (AnyModel::Policy(_), _) => {
            let error = Error::setting("a policy is only written to a file, in its one form");
            return Err(error.help("give -o an .alpha or .dot file, and no --to"));
        }
        (other, _) => other.try_into().map_err(|error: Error| error.at(input.display()))?,
    };
    let Converted { model, notes } =
        convert(&given, to, &printer.progress()).map_err(|error| error.at(input.display()))?;
    notes.iter().for_each(|note| printer.note(note));
    let layout = if to == Form::Oom { ArrayForm::Oom } else { ArrayForm::Psr };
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
