use std::path::PathBuf;

use predstate::store::{self, Kind, write_atomically};
use predstate::table::TableModel;
use predstate::{Error, Result, Stored};
use predstate_formats::models;
use predstate_report::{sequence_page, state_graph_dot, table_page};

use crate::input::{LogFlags, refuse_overwrite};
use crate::print::Printer;

/// Show what a model learned, on one HTML page
#[derive(clap::Args)]
#[command(after_help = "Examples:
  predstate report tickets.psr last-week.csv -o tickets.html
  predstate report tiger.pomdp -o tiger.dot")]
pub struct Args {
    /// A model of sequences or of a table, or a .pomdp file
    model: PathBuf,
    /// An event log whose most surprising cases are shown; `-` is standard input
    data: Vec<PathBuf>,
    /// The page to write; a name that ends in .dot or .gv gets the graph of states instead
    #[arg(short, long, value_name = "PAGE")]
    output: PathBuf,
    #[command(flatten)]
    reading: LogFlags,
}

pub fn run(args: Args, printer: &Printer) -> Result<()> {
    refuse_overwrite(&args.output, args.data.iter().chain([&args.model]))?;
    let extension = args.output.extension().unwrap_or_default().to_ascii_lowercase();
    let wants_dot = extension == "dot" || extension == "gv";
    let is_table = matches!(Kind::of(&store::read(&args.model)?), Ok(Kind::Table));
    let text = match (is_table, wants_dot, args.data.as_slice()) {
        (false, false, []) => sequence_page(&models::open(&args.model)?, None)?,
        (false, false, data) => {
            let (model, log) = (models::open(&args.model)?, args.reading.read(data, printer)?);
            model.unknown_events(&log).iter().for_each(|note| printer.note(note));
            sequence_page(&model, Some(&log))?
        }
        (false, true, []) => state_graph_dot(&models::open(&args.model)?)?,
        (true, false, []) => table_page(&TableModel::load(&args.model)?)?,
        (true, true, _) => {
            let error = Error::setting("a model of a table has no graph of states");
            return Err(error.at(args.model.display()).help("write its page, with -o PAGE.html"));
        }
        (_, _, [data, ..]) => {
            let error = Error::setting("only the page of a sequence model shows data");
            return Err(error.at(data.display()).help("leave this file out"));
        }
    };
    write_atomically(&args.output, |file| Ok(file.write_all(text.as_bytes())?))?;
    let written = serde_json::json!({ "output": args.output.to_string_lossy() });
    printer.report(&written, &format!("Wrote {}.", args.output.display()))
}
