use std::path::PathBuf;

use predstate::{Method, Result, Spelling};

use predstate_formats::models;

use crate::flags::{LearnFlags, one_of};
use crate::input::{LogFlags, refuse_overwrite};
use crate::labels;
use crate::print::Printer;

/// Learn a model of what comes next
#[derive(clap::Args)]
#[command(after_help = "Examples:
  predstate fit tickets.csv -o tickets.psr
  predstate fit tickets.csv --attributes Team,Priority -o tickets.psr
  predstate fit clicks.txt --method hmm --states 8 -o clicks.psr")]
pub struct Args {
    /// The event log; `-` is standard input
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// Where to save the model
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,
    /// How to learn
    #[arg(long, default_value = "auto", value_parser = one_of::<Method>())]
    method: Method,
    /// Make choices on this log, instead of on parts held out of DATA
    #[arg(long, value_name = "FILE")]
    validation: Option<PathBuf>,
    /// Learn to tell apart the labels in this column, which `predict` then gives
    #[arg(long, value_name = "COLUMN", conflicts_with = "validation")]
    label: Option<String>,
    #[command(flatten)]
    learning: LearnFlags,
    #[command(flatten)]
    reading: LogFlags,
}

pub fn run(args: Args, printer: &Printer) -> Result<()> {
    if let Some(output) = &args.output {
        refuse_overwrite(output, args.data.iter().chain(&args.validation))?;
    }
    let log = args.reading.read_labelled(&args.data, args.label.as_deref(), printer)?;
    let validation = args.validation.map(|path| args.reading.read(&[path], printer)).transpose()?;
    let learner = args.learning.learner(args.method, printer.progress());
    if let Some(note) = learner.weights_note(&log) {
        printer.note(note.spell(Spelling::Flags));
    }
    if let Some(column) = &args.label {
        return labels::fit(&learner, log, column, args.output.as_deref(), printer);
    }
    let model = learner.fit_validated(&log, validation.as_ref())?;
    match &args.output {
        Some(output) => models::save(&model, output)?,
        None => printer.note("the model is not saved; name a file for it with -o"),
    }
    let summary = model.summary.as_ref().expect("a fit leaves a summary");
    summary.advice().iter().for_each(|note| printer.note(note.spell(Spelling::Flags)));
    printer.report(summary, &summary.to_string())
}
