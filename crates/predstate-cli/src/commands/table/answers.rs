use std::path::PathBuf;

use predstate::table::{Imputing, Querying, Table, TableModel, TableSampling};
use predstate::{Result, Stored};

use crate::input::SheetFlags;
use crate::print::Printer;

/// How to read a table for a model.
#[derive(clap::Args)]
struct Reading {
    /// More texts that mark an empty cell, beside those of the fit
    #[arg(long, value_name = "TEXTS", value_delimiter = ',', allow_hyphen_values = true)]
    missing: Vec<String>,
    #[command(flatten)]
    flags: SheetFlags,
}

impl Reading {
    fn answer<T>(
        &self,
        model: &TableModel,
        data: &[PathBuf],
        printer: &Printer,
        job: impl FnOnce(&Table) -> Result<T>,
    ) -> Result<T> {
        let sheet = self.flags.read(data, printer)?;
        let mut table =
            model.read(&sheet, &self.missing).map_err(|error| super::in_files(error, data))?;
        table.notes.iter().for_each(|note| printer.note(note));
        table.progress = printer.progress();
        job(&table)
    }
}

/// Measure how likely a table's rows are
#[derive(clap::Args)]
#[command(after_help = "Examples:
  predstate table score survey.psr survey.csv
  predstate table score survey.psr survey.csv --per row")]
pub struct Score {
    /// A model from `table fit`
    model: PathBuf,
    /// The table; `-` is standard input
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// List each row's log-likelihood; the lowest are the odd rows
    #[arg(long, value_parser = ["row"])]
    per: Option<String>,
    #[command(flatten)]
    reading: Reading,
}

impl Score {
    pub fn run(self, printer: &Printer) -> Result<()> {
        let model = TableModel::load(&self.model)?;
        self.reading.answer(&model, &self.data, printer, |table| match self.per {
            Some(_) => printer.sheet(&model.score_rows(table)?),
            None => printer.record(&model.score(table)?),
        })
    }
}

/// Fill a table's empty cells
#[derive(clap::Args)]
#[command(after_help = "Examples:
  predstate table impute survey.psr survey.csv --probabilities > filled.csv
  predstate table impute survey.psr survey.csv --draws 5 > five.csv")]
pub struct Impute {
    /// A model from `table fit`
    model: PathBuf,
    /// The table; `-` is standard input
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// Add the probability of each filled cell's value, in a column NAME_probability
    #[arg(long)]
    probabilities: bool,
    /// Multiple imputation: N copies of the table, each drawn from a resampled model
    #[arg(long, value_name = "N")]
    draws: Option<usize>,
    /// The seed of the draws
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    #[command(flatten)]
    reading: Reading,
}

impl Impute {
    pub fn run(self, printer: &Printer) -> Result<()> {
        let Self { probabilities, draws, seed, .. } = self;
        let (model, settings) =
            (TableModel::load(&self.model)?, Imputing { probabilities, draws, seed });
        printer.sheet(
            &self
                .reading
                .answer(&model, &self.data, printer, |table| model.impute(table, &settings))?,
        )
    }
}

/// The distribution of some columns given others, or each row's latent class
#[derive(clap::Args)]
#[command(after_help = "Examples:
  predstate table query survey.psr --of commute,car --given area=city --given age=30
  predstate table query survey.psr survey.csv --of commute
  predstate table query survey.psr survey.csv --classes")]
pub struct Query {
    /// A model from `table fit`
    model: PathBuf,
    /// Answer for each row of this table, given its other cells
    data: Vec<PathBuf>,
    /// The columns to ask about
    #[arg(
        long,
        value_name = "COLUMNS",
        value_delimiter = ',',
        required_unless_present = "classes"
    )]
    of: Vec<String>,
    /// A known value; repeat for more
    #[arg(long, value_name = "COLUMN=VALUE", value_parser = assignment)]
    given: Vec<(String, String)>,
    /// Give each row's probability of each latent class
    #[arg(long, requires = "data", conflicts_with_all = ["of", "given"])]
    classes: bool,
    #[command(flatten)]
    reading: Reading,
}

impl Query {
    pub fn run(self, printer: &Printer) -> Result<()> {
        let (model, question) =
            (TableModel::load(&self.model)?, Querying { of: self.of, given: self.given });
        printer.sheet(&if self.data.is_empty() {
            model.query(&question)?
        } else {
            self.reading.answer(&model, &self.data, printer, |table| {
                if self.classes {
                    model.classify(table)
                } else {
                    model.query_rows(table, &question)
                }
            })?
        })
    }
}

/// Draw rows from a model
#[derive(clap::Args)]
#[command(after_help = "Example:
  predstate table sample survey.psr --count 100 --given area=city")]
pub struct Sample {
    /// A model from `table fit`
    model: PathBuf,
    /// How many rows to draw
    #[arg(short = 'n', long, default_value_t = 10, value_name = "N")]
    count: usize,
    /// A value that every row has; repeat for more
    #[arg(long, value_name = "COLUMN=VALUE", value_parser = assignment)]
    given: Vec<(String, String)>,
    /// Draw exactly from the model, though it repeats unique training rows more than chance does
    #[arg(long)]
    allow_copies: bool,
    /// The seed of the draws
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
}

impl Sample {
    pub fn run(self, printer: &Printer) -> Result<()> {
        let model = TableModel::load(&self.model)?;
        let Self { count, given, allow_copies, seed, .. } = self;
        let rows = model.sample_with(
            &TableSampling { count, given, allow_copies, seed },
            &printer.progress(),
        )?;
        model.note_on_copies(allow_copies).iter().for_each(|note| printer.note(note));
        printer.sheet(&rows)
    }
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (column, value) = text.split_once('=').ok_or("write it as COLUMN=VALUE")?;
    Ok((column.into(), value.into()))
}
