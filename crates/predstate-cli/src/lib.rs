//! The `predstate` command, as a function, so that the Python package can offer it too.

mod commands;
mod flags;
mod input;
mod labels;
mod live;
mod output;
mod print;

use std::ffi::OsString;
use std::io::ErrorKind::BrokenPipe;
use std::num::NonZeroUsize;

use clap::{CommandFactory, FromArgMatches, Parser};
use predstate::{Error, ErrorKind};

use commands::{Answer, Command};
use print::Printer;

/// Learn what comes next in logs of discrete events.
#[derive(Parser)]
#[command(name = "predstate", bin_name = "predstate", version, max_term_width = 100)]
#[command(after_help = "Example:
  predstate fit tickets.csv -o tickets.psr
  predstate predict tickets.psr running.csv")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print the result as one JSON object
    #[arg(long, global = true, help_heading = "General")]
    json: bool,
    /// How many threads to use; results do not depend on it [default: one a core]
    #[arg(long, global = true, value_name = "N", help_heading = "General")]
    threads: Option<NonZeroUsize>,
}

/// Runs a command line, the program's name first, and returns its exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let matches = Cli::command().try_get_matches_from(arguments);
    let parsed = matches.and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, matches)));
    let (Cli { command, json, threads }, matches) = match parsed {
        Ok(parsed) => parsed,
        Err(error) => {
            let _ = error.print();
            return error.exit_code() as u8;
        }
    };
    let mut printer = Printer::new(json);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.map_or(0, NonZeroUsize::get));
    match output::prepare(&matches, &mut printer)
        .and_then(|()| pool.build().map_err(Error::setting))
        .and_then(|pool| pool.install(|| command.run(&printer)))
    {
        Ok(Answer::Yes) => 0,
        Ok(Answer::No) => 1,
        Err(error) if error.kind() == ErrorKind::Io(BrokenPipe) => 0,
        Err(error) => {
            printer.error(&error);
            if error.kind() == ErrorKind::Setting { 2 } else { 1 }
        }
    }
}
