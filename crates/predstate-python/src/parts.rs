//! Fitting in parts. Everything that travels between machines is bytes.

use std::borrow::Cow;

use numpy::PyReadonlyArray1;
use predstate::data::rescale_weights;
use predstate::learn::parts::{self, Census, Request, Statistics};
use predstate::{Error, EventLog, Learner, Result, Spelling};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::data::Log;
use crate::model::Model;
use crate::work::{Keywords, raise, run, settings};

fn pack(value: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec(value).expect("statistics serialize to memory")
}

fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    rmp_serde::from_slice(bytes).map_err(Error::input)
}

#[pyfunction]
pub fn census(python: Python, log: &Log, scale: f64) -> PyResult<Vec<u8>> {
    run(python, |_| Ok(pack(&Census::of(&scaled(log, scale)))))
}

#[pyfunction]
pub fn merge_censuses(censuses: Vec<PyBackedBytes>) -> PyResult<Vec<u8>> {
    let mut total = Census::default();
    censuses
        .iter()
        .try_for_each(|census| unpack(census).map(|census| total.merge(census)))
        .map_err(raise)?;
    Ok(pack(&total))
}

#[pyfunction]
pub fn census_steps(census: &[u8]) -> PyResult<usize> {
    Ok(unpack::<Census>(census).map_err(raise)?.steps())
}

/// The factor that makes the weights of all the parts add up to their evidence, and a note.
#[pyfunction]
pub fn weight_scale(weights: PyReadonlyArray1<f64>, survey: bool) -> (f64, Vec<String>) {
    let mut weights = weights.as_array().to_vec();
    let given: f64 = weights.iter().sum();
    let note = rescale_weights(&mut weights, survey);
    let scale = if given > 0.0 { weights.iter().sum::<f64>() / given } else { 1.0 };
    (scale, note.iter().map(|hint| hint.spell(Spelling::Keywords)).collect())
}

fn scaled(log: &Log, scale: f64) -> Cow<'_, EventLog> {
    let mut log = Cow::Borrowed(&log.0);
    if scale != 1.0 {
        log.to_mut().sequences.weights_mut().iter_mut().for_each(|weight| *weight *= scale);
    }
    log
}

/// A part's sequences, in the symbols of the whole.
#[pyfunction]
pub fn encode(
    python: Python,
    log: &Log,
    scale: f64,
    census: &[u8],
    learning: &Keywords,
) -> PyResult<Vec<u8>> {
    let learner: Learner = settings(learning)?;
    run(python, |_| {
        let census: Census = unpack(census)?;
        Ok(pack(&census.encode(&scaled(log, scale), &census.vocabulary(learner.ends)?)?))
    })
}

#[pyfunction]
pub fn answer(python: Python, part: &[u8], request: &[u8]) -> PyResult<Vec<u8>> {
    run(python, |progress| {
        Ok(pack(&unpack::<Request>(request)?.answer(&unpack(part)?, &progress)?))
    })
}

#[pyfunction]
pub fn merge_statistics(
    python: Python,
    first: &[u8],
    rest: Vec<PyBackedBytes>,
) -> PyResult<Vec<u8>> {
    run(python, |_| {
        let mut total: Statistics = unpack(first)?;
        rest.iter().try_for_each(|other| total.merge(&unpack(other)?))?;
        Ok(pack(&total))
    })
}

/// A fit that asks the parts for statistics.
#[pyclass(module = "predstate._core")]
pub struct Gathering(parts::Gathering);

#[pymethods]
impl Gathering {
    #[new]
    fn new(
        python: Python,
        census: &[u8],
        sample: &Log,
        scale: f64,
        steps: usize,
        learning: &Keywords,
    ) -> PyResult<Self> {
        let learner: Learner = settings(learning)?;
        let start = |progress| {
            Learner { progress, ..learner }.gather(&unpack(census)?, &scaled(sample, scale), steps)
        };
        run(python, start).map(Self)
    }

    fn request(&self) -> Option<Vec<u8>> {
        self.0.request().map(pack)
    }

    fn accept(&mut self, python: Python, statistics: &[u8]) -> PyResult<()> {
        run(python, |progress| self.0.accept(unpack(statistics)?, &progress))
    }

    fn finish(&self) -> Model {
        self.0.clone().finish().into()
    }
}
