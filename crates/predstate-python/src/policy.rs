//! Planning, and following a policy.

use std::path::PathBuf;
use std::sync::Arc;

use predstate::Stored;
use predstate::plan::{self, Planning};
use predstate_formats::models::policy;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

use crate::cells::Cells;
use crate::data::Log;
use crate::model::Model;
use crate::work::{Keywords, Told, raise, run, settings, tell};

/// What to do after any history.
#[pyclass(frozen, module = "predstate._core")]
pub struct Policy(pub Arc<plan::Policy>);

#[pymethods]
impl Policy {
    /// After Ctrl-C, it gives the best policy so far, if there is one.
    #[staticmethod]
    fn plan(python: Python, model: &Model, planning: &Keywords) -> PyResult<Self> {
        let (planning, mut best): (Planning, _) = (settings(planning)?, None);
        let outcome = run(python, |progress| {
            best = Some(Planning { progress, ..planning }.plan(&model.0)?);
            Ok(())
        });
        if best.is_none() || !is_interrupt(python, &outcome) {
            outcome?;
        }
        Ok(Self(Arc::new(best.expect("a search that did not fail found a policy"))))
    }

    fn save(&self, python: Python, path: PathBuf) -> PyResult<()> {
        run(python, |_| policy::save(&self.0, &path))
    }

    fn dumps(&self) -> Vec<u8> {
        self.0.to_bytes()
    }

    fn summary(&self) -> Told {
        tell(&self.0.summary)
    }

    fn model(&self) -> Model {
        self.0.model().clone().into()
    }

    fn act(&self, python: Python, log: &Log) -> PyResult<Cells> {
        run(python, |_| self.0.act(&log.0)).map(Cells)
    }

    fn report(&self, python: Python) -> PyResult<String> {
        run(python, |_| predstate_report::policy_page(&self.0))
    }

    fn dot(&self, python: Python) -> PyResult<String> {
        let mut text = Vec::new();
        run(python, |_| policy::write_dot(&self.0, &mut text))?;
        Ok(String::from_utf8(text)?)
    }
}

fn is_interrupt(python: Python, outcome: &PyResult<()>) -> bool {
    outcome.as_ref().is_err_and(|error| error.is_instance_of::<PyKeyboardInterrupt>(python))
}

/// A policy with the belief of one episode.
#[pyclass(module = "predstate._core")]
pub struct Agent(plan::Agent);

#[pymethods]
impl Agent {
    #[new]
    fn new(policy: &Policy) -> PyResult<Self> {
        plan::Agent::new(policy.0.clone()).map(Self).map_err(raise)
    }

    /// The number of the best action, and each action's value.
    fn decide(&self) -> (u32, Vec<f64>) {
        let decision = self.0.decide();
        (decision.action, decision.values)
    }

    fn observe(&mut self, action: &str, observation: &str) -> PyResult<bool> {
        self.0.observe(action, observation).map_err(raise)
    }

    fn reset(&mut self) {
        self.0.reset();
    }

    fn state(&self) -> Vec<(usize, f64)> {
        self.0.state()
    }

    fn restore(&mut self, state: Vec<(usize, f64)>) -> PyResult<()> {
        self.0.restore(&state).map_err(raise)
    }
}
