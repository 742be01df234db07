//! Jobs on a live stream of interleaved cases.

use std::sync::{Mutex, PoisonError};

use predstate::infer::{Arrival, Carried, Detecting, LiveJob, Predicting};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::cells::{FrameCells, records};
use crate::model::Model;
use crate::work::{Keywords, raise, settings};

/// Answers each event as it arrives.
#[pyclass(module = "predstate._core")]
pub struct Live(Mutex<Box<dyn LiveJob + Send>>);

#[pymethods]
impl Live {
    #[staticmethod]
    fn predictions(model: &Model, predicting: &Keywords) -> PyResult<Self> {
        let job = settings::<Predicting>(predicting)?.live(model.0.clone()).map_err(raise)?;
        Ok(Self(Mutex::new(Box::new(job))))
    }

    #[staticmethod]
    fn anomalies(
        model: &Model,
        detecting: &Keywords,
        ends: bool,
        times: bool,
        attributes: bool,
    ) -> PyResult<Self> {
        let (detecting, carried): (Detecting, _) =
            (settings(detecting)?, Carried { ends, times, attributes });
        let job = detecting.live_with(model.0.clone(), carried).map_err(raise)?;
        Ok(Self(Mutex::new(Box::new(job))))
    }

    fn set_memory(&mut self, bytes: usize) {
        self.job().set_memory(bytes);
    }

    /// `inputs` is a row with the event's time and attributes, and how to read it.
    fn push<'py>(
        &mut self,
        python: Python<'py>,
        case: String,
        action: Option<String>,
        event: String,
        is_last: bool,
        inputs: Option<(FrameCells, Keywords<'py>)>,
    ) -> PyResult<Vec<Bound<'py, PyDict>>> {
        let mut arrival = Arrival { case, action, event, is_last, ..Arrival::default() };
        if let Some((row, reading)) = inputs {
            let reader: predstate_formats::Reader = settings(&reading)?;
            let log = reader.log_from_frame(row.frame()).map_err(raise)?;
            (arrival.time, arrival.attributes) = (log.times, log.attributes);
        }
        self.job().take(&arrival).map_err(raise)?;
        records(python, &self.job().rows())
    }

    fn notes(&mut self) -> Vec<String> {
        self.job().notes()
    }
}

impl Live {
    /// A Python class must be `Sync`, which is all that the lock is for.
    fn job(&mut self) -> &mut dyn LiveJob {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner).as_mut()
    }
}
