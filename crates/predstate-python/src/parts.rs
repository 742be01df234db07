//! Fitting in parts. Everything that travels between machines is bytes.

use predstate::data::Sequences;
use predstate::learn::parts::Census;
use predstate::learn::parts::{self, Request, Statistics};
use predstate::{Error, Learner, Result};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::data::Log;
use crate::model::Model;
use crate::work::{raise, run, settings};

fn pack(value: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec(value).expect("statistics serialize to memory")
}

fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    rmp_serde::from_slice(bytes).map_err(Error::input)
}

#[pyfunction]
pub fn census(python: Python, log: &Log) -> PyResult<Vec<u8>> {
    run(python, |_| Ok(pack(&Census::of(&log.0))))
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

/// A part's sequences, in the symbols of the whole.
#[pyfunction]
pub fn encode(python: Python, log: &Log, census: &[u8], learning: &str) -> PyResult<Vec<u8>> {
    let learner: Learner = settings(learning)?;
    run(python, |_| {
        let census: Census = unpack(census)?;
        Ok(pack(&census.encode(&log.0, &census.vocabulary(learner.ends)?)?))
    })
}

/// A part's share of a sample of about `steps` steps.
#[pyfunction]
pub fn sample_part(python: Python, part: &[u8], census: &[u8], steps: usize) -> PyResult<Vec<u8>> {
    run(python, |_| {
        Ok(pack(
            &unpack::<Sequences>(part)?
                .thinned(steps as f64 / unpack::<Census>(census)?.steps() as f64),
        ))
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
        samples: Vec<PyBackedBytes>,
        learning: &str,
    ) -> PyResult<Self> {
        let learner: Learner = settings(learning)?;
        let start = |progress| {
            let samples =
                samples.iter().map(|sample| unpack(sample)).collect::<Result<Vec<Sequences>>>()?;
            let first = samples.first().ok_or_else(|| Error::input("the frame has no rows"))?;
            Learner { progress, ..learner }
                .gather(&unpack(census)?, &first.with(samples.iter().flat_map(Sequences::iter)))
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
