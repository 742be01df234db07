use std::path::PathBuf;

use predstate::infer::Predicting;
use predstate::model;
use predstate::{Learner, Stored};
use pyo3::prelude::*;

use crate::data::{Cells, Log};
use crate::model::Model;
use crate::work::{Told, run, settings, tell};

/// A model of sequences for each label.
#[pyclass(frozen, module = "predstate._core")]
pub struct Classifier(pub model::Classifier);

#[pymethods]
impl Classifier {
    #[staticmethod]
    fn fit(python: Python, log: &Log, learning: &str) -> PyResult<Self> {
        let learner: Learner = settings(learning)?;
        run(python, |progress| Learner { progress, ..learner }.fit_classifier(&log.0)).map(Self)
    }

    fn save(&self, python: Python, path: PathBuf) -> PyResult<()> {
        run(python, |_| self.0.save(path))
    }

    fn dumps(&self) -> Vec<u8> {
        self.0.to_bytes()
    }

    fn summary(&self) -> Told {
        tell(&self.0.summary())
    }

    fn models(&self) -> Vec<(String, Model)> {
        self.0.models().map(|(label, model)| (label.to_owned(), model.clone().into())).collect()
    }

    fn predict(&self, python: Python, log: &Log) -> PyResult<Cells> {
        run(python, |progress| {
            Predicting { all: true, progress, ..Predicting::default() }.labels(&self.0, &log.0)
        })
        .map(Cells)
    }
}
