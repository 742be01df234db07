use numpy::PyArray1;
use predstate::infer;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::cells::with_name;
use crate::model::Model;
use crate::work::raise;

/// Follows one sequence as it happens, at a constant cost a step. Make it with `Model.filter`.
#[pyclass(module = "predstate")]
pub struct Filter {
    filter: infer::Filter,
    names: Vec<Py<PyString>>,
}

fn outcome_names(python: Python, model: &predstate::Model) -> Vec<Py<PyString>> {
    model.outcome_names().map(|name| PyString::intern(python, &name).unbind()).collect()
}

impl Filter {
    pub fn new(python: Python, filter: infer::Filter) -> Self {
        Self { names: outcome_names(python, filter.model()), filter }
    }

    fn action(&self, action: Option<&Bound<PyAny>>) -> PyResult<u32> {
        let find = |name: Option<&str>| self.filter.model().action_or_only(name).map_err(raise);
        action.map_or_else(|| find(None), |action| with_name(action, |name| find(Some(name)))?)
    }
}

#[pymethods]
impl Filter {
    /// Moves past an event, and returns the probability that it had. `None` is a missing event.
    #[pyo3(signature = (event, action = None))]
    fn push(&mut self, event: &Bound<PyAny>, action: Option<&Bound<PyAny>>) -> PyResult<f64> {
        let mut push =
            |action: Option<&str>| with_name(event, |name| self.filter.push(action, name));
        let pushed = match action {
            Some(action) => with_name(action, |name| push(Some(name)))??,
            None => push(None)?,
        };
        // A model that adapts may have learned a new event.
        if self.names.len() != self.filter.model().outcomes() {
            self.names = outcome_names(event.py(), self.filter.model());
        }
        pushed.map_err(raise)
    }

    /// The probability of each outcome, by name.
    #[pyo3(signature = (action = None))]
    fn predict<'py>(
        &mut self,
        python: Python<'py>,
        action: Option<&Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let (action, found) = (self.action(action)?, PyDict::new(python));
        self.names
            .iter()
            .zip(self.filter.distribution(action))
            .try_for_each(|(name, p)| found.set_item(name, p))?;
        Ok(found)
    }

    /// The probability of each outcome, in the order of the model's `outcomes`.
    #[pyo3(signature = (action = None))]
    fn distribution<'py>(
        &mut self,
        python: Python<'py>,
        action: Option<&Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let action = self.action(action)?;
        Ok(PyArray1::from_slice(python, self.filter.distribution(action)))
    }

    /// Starts a new sequence, keeping what was learned.
    fn reset(&mut self) {
        self.filter.reset();
    }

    /// The model, with all that it has learned so far.
    #[getter]
    fn model<'py>(&self, python: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        python.import("predstate")?.call_method1("Model", (Model(self.filter.model().clone()),))
    }
}
