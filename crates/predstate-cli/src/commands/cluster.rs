use std::path::PathBuf;

use predstate::Result;
use predstate::insight::Clustering;
use predstate::store::write_atomically;
use predstate_report::cluster_page;

use crate::input::{LogFlags, refuse_overwrite};
use crate::print::Printer;

/// Sort cases into kinds, by which events follow which
#[derive(clap::Args)]
#[command(after_help = "Examples:
  predstate cluster tickets.csv > kinds.csv
  predstate cluster tickets.csv --clusters 3 --describe --report kinds.html")]
pub struct Args {
    /// The event log; `-` is standard input
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// The number of kinds [default: chosen]
    #[arg(long, value_name = "N")]
    clusters: Option<usize>,
    /// Print only what each kind is like, instead of a row for each case
    #[arg(long)]
    describe: bool,
    /// Also write a page that describes the kinds
    #[arg(long, value_name = "PAGE")]
    report: Option<PathBuf>,
    /// The seed of every random choice
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    #[command(flatten)]
    reading: LogFlags,
}

pub fn run(args: Args, printer: &Printer) -> Result<()> {
    args.report.iter().try_for_each(|page| refuse_overwrite(page, &args.data))?;
    let log = args.reading.read(&args.data, printer)?;
    let Args { clusters, seed, .. } = args;
    let found = Clustering { clusters, seed, progress: printer.progress() }.find(&log)?;
    if let Some(path) = &args.report {
        let page = cluster_page(&found, &log)?;
        write_atomically(path, |file| Ok(file.write_all(page.as_bytes())?))?;
    }
    if args.describe {
        printer.report(&found, &found.to_string())?;
    } else {
        printer.sheet(&found.sheet(&log))?;
        printer.note(&found);
    }
    found.notes.iter().for_each(|note| printer.note(note));
    Ok(())
}
