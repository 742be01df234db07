//! The `table` commands.

mod answers;
mod fit;

use std::path::PathBuf;

use predstate::{Error, ErrorKind, Result};

use crate::print::Printer;

/// Fill in, score and query the rows of a table
#[derive(clap::Args)]
#[command(after_help = "Examples:
  predstate table fit survey.csv -o survey.psr
  predstate table impute survey.psr survey.csv > filled.csv")]
pub struct Args {
    #[command(subcommand)]
    job: Job,
}

#[derive(clap::Subcommand)]
enum Job {
    Fit(Box<fit::Fit>),
    Score(answers::Score),
    Impute(answers::Impute),
    Query(answers::Query),
    Sample(answers::Sample),
}

pub fn run(args: Args, printer: &Printer) -> Result<()> {
    match args.job {
        Job::Fit(job) => job.run(printer),
        Job::Score(job) => job.run(printer),
        Job::Impute(job) => job.run(printer),
        Job::Query(job) => job.run(printer),
        Job::Sample(job) => job.run(printer),
    }
}

/// Names the file in an error about its contents.
fn in_files(error: Error, paths: &[PathBuf]) -> Error {
    match paths {
        [path] if error.kind() == ErrorKind::Input => error.at(path.display()),
        _ => error,
    }
}
