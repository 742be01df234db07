//! What `fit`, `predict` and `score` do with labels.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use predstate::infer::Predicting;
use predstate::model::Classifier;
use predstate::store::Kind;
use predstate::{Error, EventLog, Learner, Result, Stored};
use predstate_formats::Reader;

use crate::input::{LogFlags, read_log};
use crate::print::Printer;

/// The flags of `score` for a model of labels.
#[derive(clap::Args)]
#[command(next_help_heading = "Labels")]
pub struct ScoreFlags {
    /// The column of the right labels [default: the one that the model was fitted on]
    #[arg(long, value_name = "COLUMN")]
    label: Option<String>,
    /// Take the cases as ended, and not as still running
    #[arg(long, conflicts_with = "open")]
    ended: bool,
}

/// The kind of model that a file's header names. A pipe can be read only once, so it has none.
pub fn kind_of(path: &Path) -> Result<Option<Kind>> {
    const MORE_THAN_A_HEADER: u64 = 64;
    let mut header = Vec::new();
    if path.is_file() {
        let read = File::open(path)
            .and_then(|file| file.take(MORE_THAN_A_HEADER).read_to_end(&mut header));
        read.map_err(|error| Error::from(error).at(path.display()))?;
    }
    Ok(Kind::of(&header).ok())
}

/// The classifier in a file, if it holds one.
pub fn classifier_in(path: &Path) -> Result<Option<Classifier>> {
    (kind_of(path)? == Some(Kind::Classifier)).then(|| Classifier::load(path)).transpose()
}

/// Learns to tell apart the labels that a log has from `column`, and prints how well that went.
pub fn fit(
    learner: &Learner,
    mut log: EventLog,
    column: &str,
    output: Option<&Path>,
    printer: &Printer,
) -> Result<()> {
    log.reading.insert("label".into(), column.into());
    let classifier = learner.fit_classifier(&log)?;
    match output {
        Some(output) => classifier.save(output)?,
        None => printer.note("the model is not saved; name a file for it with -o"),
    }
    let summary = classifier.summary();
    printer.report(&summary, &summary.to_string())
}

/// Prints the probability of each label, for the cases of `data` or else `after` one history.
pub fn predict(
    classifier: &Classifier,
    predicting: &Predicting,
    data: &[PathBuf],
    after: &[String],
    reading: &LogFlags,
    printer: &Printer,
) -> Result<()> {
    let log = if data.is_empty() {
        let mut history = classifier.pooled().history(after)?;
        history.running.fill(!predicting.ended);
        history
    } else {
        // The labels are not needed, and those of running cases may not yet agree.
        let mut kept = classifier.reading().clone();
        kept.remove("label");
        reading.read_for(&kept, data, printer)?
    };
    classifier.pooled().check_events(&log)?;
    classifier.pooled().unknown_events(&log).iter().for_each(|note| printer.note(note));
    printer.sheet(&predicting.labels(classifier, &log)?)
}

/// Prints how well the cases of `data` are labelled: in all, or `per_case`.
pub fn score(
    classifier: &Classifier,
    flags: &ScoreFlags,
    per_case: bool,
    data: &[PathBuf],
    reading: &LogFlags,
    printer: &Printer,
) -> Result<()> {
    let reader = Reader { label: flags.label.clone(), ..reading.reader_for(classifier.reading()) };
    let log = read_log(reader, data, printer)?;
    classifier.pooled().check_events(&log)?;
    let scored = classifier.score(&log, flags.ended, &printer.progress())?;
    let unknown = classifier.pooled().unknown_events(&log);
    unknown.iter().chain(&scored.notes).for_each(|note| printer.note(note));
    if per_case { printer.sheet(&scored.sheet) } else { printer.record(&scored.total) }
}

impl ScoreFlags {
    /// Fails if any is given, for a model that has no labels.
    pub fn refuse(&self) -> Result<()> {
        refuse_if(self.ended || self.label.is_some())
    }
}

/// Fails if a flag for labels `is_given`, for a model that has none.
pub fn refuse_if(is_given: bool) -> Result<()> {
    let error =
        || Error::setting("--ended and --label apply to a model that was fitted with --label");
    if is_given { Err(error()) } else { Ok(()) }
}
