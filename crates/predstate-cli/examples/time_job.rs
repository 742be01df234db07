//! Does one job through the library, and prints its seconds, for `benchmarks/speed.py`.
//!
//! `time_job DATA MODEL JOB…`, where JOB is as that script names it. The data and the model are
//! in memory before the clock starts.

use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use predstate::algebra::{Checking, Comparing, Form, Minimizing, convert};
use predstate::infer::{Detecting, Predicting, Querying, Sampling, Scoring};
use predstate::table::{self, Imputing, TableLearner, TableModel};
use predstate::{Effort, Learner, Method, Model, Progress, Result, Stored};
use predstate_formats::Reader;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [data, model, "table", job @ ..] => on_table(data.as_ref(), model.as_ref(), job),
        [data, model, job @ ..] => on_log(data.as_ref(), model.as_ref(), job),
        _ => panic!("usage: time_job DATA MODEL JOB…"),
    }
}

fn time<T>(job: impl FnOnce() -> Result<T>) -> Result<()> {
    let began = Instant::now();
    let _answer = black_box(job()?);
    println!("{}", began.elapsed().as_secs_f64());
    Ok(())
}

fn on_log(data: &Path, saved: &Path, job: &[&str]) -> Result<()> {
    let (log, model, quiet) =
        (Reader::default().log(&[data])?, Model::load(saved)?, Progress::default());
    let names = model.vocabulary();
    let plan: Vec<String> = names.actions.names().take(1).map(String::from).collect();
    let reach = names.events.names().next().map(String::from);
    let asking = Querying { reach, within: Some(5), plan, ..Querying::default() };
    let quick = Learner { effort: Effort::Quick, ..Learner::default() };
    match job {
        ["fit", method] => {
            time(|| Learner::new(method.parse().map_err(predstate::Error::setting)?).fit(&log))
        }
        ["load,", "predict"] => {
            time(|| Predicting::default().cases(&Model::load(saved)?, &model.history(&[""; 0])?))
        }
        ["predict"] => time(|| Predicting::default().cases(&model, &log)),
        ["score"] => time(|| model.score(&log)),
        ["score", "--adapt"] => {
            time(|| Scoring { adapt: true, ..Scoring::default() }.total(&model, &log))
        }
        ["decode"] => time(|| model.decode(&log, None, &quiet)),
        ["anomalies"] => time(|| Detecting::default().anomalies(&model, &log)),
        ["sample"] => time(|| Sampling { count: 1000, ..Sampling::default() }.sample(&model)),
        ["query"] => time(|| asking.after(&model, &[])),
        ["report"] => time(|| predstate_report::sequence_page(&model, None)),
        ["minimize"] => time(|| Minimizing::default().minimize(&model)),
        ["check"] => time(|| Checking::default().check(&model)),
        ["equal"] => time(|| Comparing::default().compare(&model, &model)),
        ["convert"] => time(|| convert(&model, Form::Linear, &quiet)),
        ["compare"] => time(|| quick.compare(&log, None, &[Method::Ctw, Method::Hmm])),
        _ => panic!("there is no job {job:?}"),
    }
}

fn on_table(data: &Path, saved: &Path, job: &[&str]) -> Result<()> {
    let ((sheet, _), model) = (Reader::default().table(&[data])?, TableModel::load(saved)?);
    let asking = table::Querying { of: vec!["c1".into()], given: Vec::new() };
    match job {
        ["fit", method] => time(|| {
            TableLearner::new(method.parse().map_err(predstate::Error::setting)?).fit(&sheet)
        }),
        ["score"] => time(|| model.score(&model.read(&sheet, &[])?)),
        ["impute"] => time(|| model.impute(&model.read(&sheet, &[])?, &Imputing::default())),
        ["query"] => time(|| model.query(&asking)),
        ["sample"] => time(|| model.sample(1000, &[], 0, &Progress::default())),
        _ => panic!("there is no job {job:?}"),
    }
}
