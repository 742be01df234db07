//! What every command with `-o` does about that file before its work.

use std::path::PathBuf;

use clap::ArgMatches;
use predstate::Result;
use predstate::store::{
    before_named_draft, check_writable, exit_without_drafts, is_standard_output,
};

use crate::print::Printer;

/// The status that shells give a command that Ctrl-C ended.
pub const INTERRUPTED: i32 = 130;

/// Fails if the file cannot be written, and sees that an interrupt leaves no draft of it.
pub fn prepare(mut matches: &ArgMatches, printer: &mut Printer) -> Result<()> {
    while let Some((_, inner)) = matches.subcommand() {
        matches = inner;
    }
    let outputs = matches.try_get_one::<PathBuf>("output").ok().flatten();
    let Some(output) = outputs else { return Ok(()) };
    if is_standard_output(output) {
        printer.leave_standard_output();
    }
    // This fails where a signal is ignored, as under nohup, and then it should stay so.
    before_named_draft(|| _ = ctrlc::try_set_handler(|| exit_without_drafts(INTERRUPTED)));
    check_writable(output)
}
