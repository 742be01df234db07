use std::path::PathBuf;

use predstate::infer::Predicting;
use predstate::model;
use predstate::{Learner, Stored};
use predstate_report::Reporting;
use pyo3::prelude::*;

use crate::cells::{Cells, Noted};
use crate::data::Log;
use crate::model::Model;
use crate::work::{Fields, Keywords, Told, fields, run, settings, tell};

/// A model of labels.
#[pyclass(frozen, module = "predstate._core")]
pub struct Classifier(pub model::Classifier);

#[pymethods]
impl Classifier {
    #[staticmethod]
    fn fit(python: Python, log: &Log, learning: &Keywords) -> PyResult<Self> {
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

    fn labels(&self) -> Vec<&str> {
        self.0.classes().iter().map(|class| class.label.as_str()).collect()
    }

    fn pooled(&self) -> Model {
        self.0.pooled().clone().into()
    }

    fn predict(&self, python: Python, log: &Log, predicting: &Keywords) -> PyResult<Cells> {
        let predicting: Predicting = settings(predicting)?;
        run(python, |progress| Predicting { progress, ..predicting }.labels(&self.0, &log.0))
            .map(Cells)
    }

    fn score(&self, python: Python, log: &Log, ended: bool) -> PyResult<(Fields, Noted)> {
        let scored = run(python, |progress| self.0.score(&log.0, ended, &progress))?;
        Ok((fields(&scored.total), (Cells(scored.sheet), scored.notes)))
    }

    fn report(&self, python: Python, log: Option<&Log>) -> PyResult<String> {
        run(python, |progress| {
            Reporting { progress, ..Reporting::default() }
                .label_page(&self.0, log.map(|log| &log.0))
        })
    }
}
