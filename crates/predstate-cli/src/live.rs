//! What `predict`, `anomalies` and `act` do with a live stream on standard input.

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use predstate::infer::{Arrival, Carried, Detecting, LiveJob, Predicting};
use predstate::plan::Policy;
use predstate::{Error, Model, Result};
use predstate_formats::Reader;

use crate::input::LogFlags;
use crate::print::Printer;

/// The most events that are read ahead, and answered in one write.
const BATCH: usize = 1024;

/// The flags for a live stream.
#[derive(clap::Args)]
#[command(next_help_heading = "Live streams")]
pub struct LiveFlags {
    /// The most memory for the cases of a live stream, in megabytes
    #[arg(long, value_name = "MB", default_value_t = (predstate::infer::LIVE_MEMORY >> 20) as u32)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    memory: u32,
}

/// Says what comes next after each event, as it arrives.
pub fn predict(
    model: Model,
    predicting: &Predicting,
    flags: &LiveFlags,
    reading: &LogFlags,
    printer: &Printer,
) -> Result<()> {
    let (reader, job) = (reader(&model, reading), predicting.live(model)?);
    answer(job, &listen(reader)?.1, flags, printer)
}

/// Prints each alarm as it is raised.
pub fn anomalies(
    model: Model,
    detecting: &Detecting,
    flags: &LiveFlags,
    reading: &LogFlags,
    printer: &Printer,
) -> Result<()> {
    let (carried, arrivals) = listen(reader(&model, reading))?;
    answer(detecting.live_with(model, carried)?, &arrivals, flags, printer)
}

/// How to read a stream for a model. Times order nothing there, so only the model or a gap needs them.
fn reader(model: &Model, reading: &LogFlags) -> Reader {
    let reader = reading.reader_for(&model.reading);
    let has_gap = reader.gap.as_ref().or(reader.kept.get("gap")).is_some_and(|gap| gap != "none");
    match has_gap || model.covariates().is_some_and(|own| own.time_unit().is_some()) {
        true => reader,
        false => Reader { time: Some("none".into()), ..reader },
    }
}

/// Says what to do after each step, as it arrives.
pub fn act(
    policy: &Arc<Policy>,
    flags: &LiveFlags,
    reading: &LogFlags,
    printer: &Printer,
) -> Result<()> {
    let (reader, job) = (reader(policy.model(), reading), policy.live()?);
    answer(job, &listen(reader)?.1, flags, printer)
}

/// Reads standard input on a thread of its own, so that the caller can tell whether more has
/// arrived without waiting for it. Also returns what the stream carries.
fn listen(reader: Reader) -> Result<(Carried, Receiver<Result<Arrival>>)> {
    let ((opened, opening), (sender, arrivals)) = (mpsc::channel(), mpsc::sync_channel(BATCH));
    thread::Builder::new().spawn(move || match reader.live(Path::new("-")) {
        Ok(mut live) => {
            _ = opened.send(Ok(live.carries()));
            _ = live.try_for_each(|arrival| sender.send(arrival).map_err(drop));
        }
        Err(error) => _ = opened.send(Err(error)),
    })?;
    Ok((opening.recv().map_err(Error::input)??, arrivals))
}

/// Answers all that has arrived, and then waits for more.
fn answer(
    mut job: impl LiveJob,
    arrivals: &Receiver<Result<Arrival>>,
    flags: &LiveFlags,
    printer: &Printer,
) -> Result<()> {
    job.set_memory((flags.memory as usize).saturating_mul(1 << 20));
    job.notes().iter().for_each(|note| printer.note(note));
    let mut out = printer.stream();
    while let Ok(first) = arrivals.recv() {
        let mut batch = [first].into_iter().chain(arrivals.try_iter()).take(BATCH);
        let taken = batch.try_for_each(|arrival| job.take(&arrival?));
        job.notes().iter().for_each(|note| printer.note(note));
        out.write(&job.rows())?;
        taken?;
    }
    Ok(())
}
