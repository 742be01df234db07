use std::path::PathBuf;

use predstate::table::{
    Characterizer, Classes, Cores, LiddShape, TableLearner, TableMethod, TableSummary,
};
use predstate::{Effort, Result, Spelling, Stored};
use predstate_formats::Reader;
use serde::Serialize;

use crate::flags::one_of;
use crate::input::{SheetFlags, refuse_overwrite};
use crate::print::Printer;

/// Learn a model of a table's rows
#[derive(clap::Args)]
#[command(after_help = "Examples:
  predstate table fit survey.csv -o survey.psr
  predstate table fit survey.csv --method nbe --states 3 --missing '?'
  predstate table fit survey.csv --method nbe --covariates age --bootstrap 99")]
pub struct Fit {
    /// The table, with a header; `-` is standard input
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// Where to save the model
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,
    /// How to learn
    #[arg(long, default_value = "auto", value_parser = one_of::<TableMethod>())]
    method: TableMethod,
    /// Make choices on this table, instead of on rows held out of DATA
    #[arg(long, value_name = "FILE")]
    validation: Option<PathBuf>,
    /// The column that says how many rows each row stands for
    #[arg(long, value_name = "COLUMN")]
    weight: Option<String>,
    /// The weights are shares of a population, though they are whole numbers
    #[arg(long, requires = "weight")]
    survey_weights: bool,
    /// Read NA and a spreadsheet's error values as categories, not as empty cells
    #[arg(long)]
    keep_na: bool,
    /// Columns that name the rows, to keep in every answer by row [default: found]
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    id: Vec<String>,
    /// More texts that mark an empty cell, such as ?,-99
    #[arg(long, value_name = "TEXTS", value_delimiter = ',', allow_hyphen_values = true)]
    missing: Vec<String>,
    /// Columns to leave out
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Columns to read as categories, however many values they have
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    categorical: Vec<String>,
    #[command(flatten)]
    learning: Learning,
    #[command(flatten)]
    reading: SheetFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Learning")]
struct Learning {
    /// How much work to spend
    #[arg(long, default_value = "normal", value_parser = one_of::<Effort>())]
    effort: Effort,
    /// The number of classes, of states for each column, or of dimensions [default: chosen]
    #[arg(long, value_name = "N")]
    states: Option<usize>,
    /// How many trees to average [default: chosen]
    #[arg(long, value_name = "N")]
    trees: Option<usize>,
    /// How a LiDD joins the columns
    #[arg(long, default_value = "tree", value_parser = one_of::<LiddShape>())]
    shape: LiddShape,
    /// How the spectral learner finds core queries
    #[arg(long, default_value = "variance", value_parser = one_of::<Cores>())]
    cores: Cores,
    /// What the spectral learner makes of them
    #[arg(long, default_value = "svd", value_parser = one_of::<Characterizer>())]
    characterizer: Characterizer,
    /// Columns that predict the latent class, with odds ratios
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    covariates: Vec<String>,
    /// Test each number of latent classes against one fewer, on N bootstrap samples
    #[arg(long, value_name = "N")]
    bootstrap: Option<usize>,
    /// How many starts a latent class model gets
    #[arg(long, value_name = "N")]
    restarts: Option<usize>,
    /// The most passes over the rows
    #[arg(long, value_name = "N")]
    iterations: Option<usize>,
    /// Stop a latent class model when a pass gains less than this, in nats a row
    #[arg(long, value_name = "NATS")]
    tolerance: Option<f64>,
    /// The pseudo-count of each distribution that answers about rows; 0 gives maximum likelihood [default: chosen]
    #[arg(long, value_name = "COUNT")]
    prior: Option<f64>,
    /// The seed of every random choice
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
}

#[derive(Serialize)]
struct Account<'a> {
    #[serde(flatten)]
    summary: &'a TableSummary,
    #[serde(skip_serializing_if = "Option::is_none")]
    classes: Option<Classes>,
}

impl Fit {
    pub fn run(self, printer: &Printer) -> Result<()> {
        let Self {
            data,
            output,
            method,
            validation,
            weight,
            survey_weights,
            keep_na,
            mut id,
            missing,
            ignore,
            categorical,
            learning,
            reading,
        } = self;
        if let Some(output) = &output {
            refuse_overwrite(output, data.iter().chain(&validation))?;
        }
        let sheet = reading.read(&data, printer)?;
        let validation = validation.map(|path| reading.read(&[path], printer)).transpose()?;
        let is_named = |name: &String| {
            categorical.contains(name)
                || learning.covariates.contains(name)
                || weight.as_ref() == Some(name)
        };
        let index = Reader::default().index_columns(&data).into_iter();
        id.extend(index.filter(|name| !is_named(name) && sheet.column(name).is_some()));
        let learner = TableLearner {
            method,
            weight,
            survey_weights,
            keep_na,
            id,
            spelling: Some(Spelling::Flags),
            missing,
            ignore,
            categorical,
            progress: printer.progress(),
            ..learning.into()
        };
        let model = learner
            .fit_validated(&sheet, validation.as_ref())
            .map_err(|error| super::in_files(error, &data))?;
        model.summary.notes.iter().for_each(|note| printer.note(note));
        if let Some(output) = &output {
            model.save(output)?;
        }
        let (summary, classes) =
            (&model.summary, (method == TableMethod::Nbe).then(|| model.classes()));
        let text = classes
            .iter()
            .fold(summary.to_string(), |text, classes| format!("{text}\n\n{classes}"));
        printer.report(&Account { summary, classes }, &text)
    }
}

impl From<Learning> for TableLearner {
    fn from(flags: Learning) -> Self {
        Self {
            effort: flags.effort,
            states: flags.states,
            trees: flags.trees,
            shape: flags.shape,
            cores: flags.cores,
            characterizer: flags.characterizer,
            covariates: flags.covariates,
            bootstrap: flags.bootstrap,
            restarts: flags.restarts,
            iterations: flags.iterations,
            tolerance: flags.tolerance,
            prior: flags.prior,
            seed: flags.seed,
            ..Self::default()
        }
    }
}
