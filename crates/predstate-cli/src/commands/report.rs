use std::path::{Path, PathBuf};

use predstate::model::Classifier;
use predstate::plan::Policy;
use predstate::store::{Kind, write_atomically};
use predstate::table::TableModel;
use predstate::{Error, EventLog, Model, Result, Stored};
use predstate_formats::models;
use predstate_report::{Reporting, policy_page, state_graph_dot, table_page};

use crate::input::{LogFlags, refuse_overwrite};
use crate::labels::kind_of;
use crate::print::Printer;

/// Show a process and its model, on one HTML page
#[derive(clap::Args)]
#[command(after_help = "Examples:
  predstate report tickets.psr tickets.csv -o tickets.html
  predstate report tickets.psr running.csv --open --within 3d -o running.html
  predstate report tiger.pomdp -o tiger.dot")]
pub struct Args {
    /// A model of sequences, of labels or of a table, a policy, or a .pomdp file
    model: PathBuf,
    /// An event log to describe; `-` is standard input [default: cases that the model simulates]
    data: Vec<PathBuf>,
    /// The page to write; a name that ends in .dot or .gv gets the graph of states instead
    #[arg(short, long, value_name = "PAGE")]
    output: PathBuf,
    /// List the running cases likeliest to reach these events, as in `query`
    #[arg(long, value_name = "SET", requires = "data")]
    reach: Option<String>,
    /// List the running cases likeliest to need longer than this to finish, such as 3d
    #[arg(long, value_name = "DURATION", requires = "data", conflicts_with = "reach")]
    within: Option<String>,
    /// Judge the running cases at this time [default: --as-of, or else each case's last event]
    #[arg(long, value_name = "TIME", requires = "data")]
    now: Option<String>,
    #[command(flatten)]
    reading: LogFlags,
}

pub fn run(args: Args, printer: &Printer) -> Result<()> {
    refuse_overwrite(&args.output, args.data.iter().chain([&args.model]))?;
    let (reach, within) = (args.reach.clone(), args.within.clone());
    let mut reporting = Reporting { reach, within, now: None, progress: printer.progress() };
    let text = match (kind_of(&args.model)?, wants_dot(&args.output)) {
        (Some(Kind::Table | Kind::Classifier), true) => {
            let error = Error::setting("this kind of model has no graph of states");
            return Err(error.at(args.model.display()).help("write its page, with -o PAGE.html"));
        }
        (Some(Kind::Policy), is_dot) => {
            args.refuse_data()?;
            let found = Policy::load(&args.model)?;
            if is_dot {
                let mut dot = Vec::new();
                models::policy::write_dot(&found, &mut dot)?;
                String::from_utf8_lossy(&dot).into_owned()
            } else {
                policy_page(&found)?
            }
        }
        (_, true) => {
            args.refuse_data().and_then(|()| state_graph_dot(&models::open(&args.model)?))?
        }
        (Some(Kind::Table), _) => {
            args.refuse_data().and_then(|()| table_page(&TableModel::load(&args.model)?))?
        }
        (Some(Kind::Classifier), _) => {
            let classifier = Classifier::load(&args.model)?;
            reporting.label_page(&classifier, args.log(classifier.pooled(), printer)?.as_ref())?
        }
        _ => {
            let model = models::open(&args.model)?;
            let log = args.log(&model, printer)?;
            if let Some((text, log)) = args.now.as_ref().zip(log.as_ref()) {
                reporting.now = Some(args.reading.reader_for(&model.reading).time(text, log)?);
            }
            let page = reporting.sequence_page(&model, log.as_ref())?;
            log.and_then(|log| model.misfit(&log)).iter().for_each(|note| printer.note(note));
            page
        }
    };
    write_atomically(&args.output, |file| Ok(file.write_all(text.as_bytes())?))?;
    let written = serde_json::json!({ "output": args.output.to_string_lossy() });
    printer.report(&written, &format!("Wrote {}.", args.output.display()))
}

fn wants_dot(output: &Path) -> bool {
    let extension = output.extension().unwrap_or_default().to_ascii_lowercase();
    extension == "dot" || extension == "gv"
}

impl Args {
    /// The log, if one is given, read as the model's was.
    fn log(&self, model: &Model, printer: &Printer) -> Result<Option<EventLog>> {
        if self.data.is_empty() {
            return Ok(None);
        }
        let log = self.reading.read_for(&model.reading, &self.data, printer)?;
        model.unknown_events(&log).iter().for_each(|note| printer.note(note));
        Ok(Some(log))
    }

    fn refuse_data(&self) -> Result<()> {
        let Some(data) = self.data.first() else { return Ok(()) };
        let error = Error::setting("only the page of a model of sequences or labels shows data");
        Err(error.at(data.display()).help("leave this file out"))
    }
}
