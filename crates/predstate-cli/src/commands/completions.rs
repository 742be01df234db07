use std::io::Write;

use clap::CommandFactory;
use clap_complete::Shell;
use predstate::Result;

use crate::Cli;
use crate::print::Printer;

/// Print a script that completes commands and flags in your shell
#[derive(clap::Args)]
#[command(after_help = "Example:
  predstate completions bash > ~/.local/share/bash-completion/completions/predstate")]
pub struct Args {
    /// The shell to write it for
    shell: Shell,
}

pub fn run(args: Args, _: &Printer) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "predstate", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}
