use std::path::PathBuf;
use std::sync::Arc;
use strum::VariantArray;

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArray4, PyArrayMethods};
use predstate::algebra::{self, Checking, Comparing, Minimizing};
use predstate::infer::Detecting;
use predstate::infer::Predicting;
use predstate::infer::Querying;
use predstate::infer::Sampling;
use predstate::infer::Scoring;
use predstate::model::{Process, Psr};
use predstate::{Error, Learner, Method, limits};
use predstate_formats::{models, write};
use pyo3::prelude::*;

use crate::data::{Cells, Log, with_name};
use crate::filter::Filter;
use crate::hmm::grid;
use crate::work::{Told, json, raise, run, settings, tell};

/// A model of sequences.
#[pyclass(frozen, module = "predstate._core")]
pub struct Model(pub Arc<predstate::Model>);

impl From<predstate::Model> for Model {
    fn from(model: predstate::Model) -> Self {
        Self(Arc::new(model))
    }
}

/// Rows, and notes for the user.
type Noted = PyResult<(Cells, Vec<String>)>;

#[pymethods]
impl Model {
    #[staticmethod]
    fn fit(python: Python, log: &Log, validation: Option<&Log>, learning: &str) -> PyResult<Self> {
        let (learner, validation): (Learner, _) =
            (settings(learning)?, validation.map(|log| &log.0));
        run(python, |progress| Learner { progress, ..learner }.fit_validated(&log.0, validation))
            .map(Self::from)
    }

    #[staticmethod]
    fn from_arrays(arrays: &str) -> PyResult<Self> {
        models::arrays::read(arrays.as_bytes()).map(Self::from).map_err(raise)
    }

    fn save(&self, python: Python, path: PathBuf) -> PyResult<()> {
        run(python, |_| models::save(&self.0, &path))
    }

    fn dumps(&self) -> Vec<u8> {
        predstate::Stored::to_bytes(&*self.0)
    }

    fn summary(&self) -> Option<Told> {
        self.0.summary.as_ref().map(tell)
    }

    /// The events, the actions and the outcomes.
    fn names(&self) -> [Vec<String>; 3] {
        let vocabulary = self.0.vocabulary();
        let [events, actions] =
            [&vocabulary.events, &vocabulary.actions].map(|names| names.clone().into_names());
        [events, actions, self.0.outcome_names().map(Into::into).collect()]
    }

    fn parameters(&self) -> usize {
        self.0.predictor().parameters()
    }

    fn operators<'py>(&self, python: Python<'py>) -> PyResult<Bound<'py, PyArray4<f64>>> {
        let psr = self.linear()?;
        let sizes = [psr.shape().actions, psr.shape().symbols, psr.dimension(), psr.dimension()];
        limits::PARAMETERS.check_product(&sizes).map_err(raise)?;
        PyArray1::from_iter(
            python,
            psr.operators().iter().flat_map(|operator| operator.to_dense().into_values()),
        )
        .reshape(sizes)
    }

    /// The start and the normalizer.
    fn vectors<'py>(&self, python: Python<'py>) -> PyResult<[Bound<'py, PyArray1<f64>>; 2]> {
        let psr = self.linear()?;
        Ok([psr.start_vector(), psr.normalizer()]
            .map(|vector| vector.to_vec().into_pyarray(python)))
    }

    fn rewards<'py>(&self, python: Python<'py>) -> PyResult<Option<Bound<'py, PyArray2<f64>>>> {
        self.linear()?
            .rewards
            .as_ref()
            .map(|rewards| grid(python, rewards.by_action.clone()))
            .transpose()
    }

    fn history(&self, names: Vec<Bound<PyAny>>) -> PyResult<Log> {
        let names = names
            .iter()
            .map(|name| with_name(name, str::to_owned))
            .collect::<PyResult<Vec<_>>>()?;
        self.0.history(&names).map(Log).map_err(raise)
    }

    fn unknown_events(&self, log: &Log) -> Vec<String> {
        self.0.unknown_events(&log.0)
    }

    fn filter(&self, python: Python, adapt: bool) -> Filter {
        Filter::new(python, predstate::infer::Filter::new(self.0.clone()).adapting(adapt))
    }

    fn predict(&self, python: Python, log: &Log, predicting: &str) -> PyResult<Cells> {
        let predicting: Predicting = settings(predicting)?;
        run(python, |progress| Predicting { progress, ..predicting }.cases(&self.0, &log.0))
            .map(Cells)
    }

    fn score(&self, python: Python, log: &Log, adapt: bool) -> PyResult<String> {
        run(python, |progress| Ok(json(&Scoring { adapt, progress }.total(&self.0, &log.0)?)))
    }

    fn score_rows(
        &self,
        python: Python,
        log: &Log,
        adapt: bool,
        per_event: bool,
    ) -> PyResult<Cells> {
        let rows = if per_event { Scoring::per_event } else { Scoring::per_sequence };
        run(python, |progress| rows(&Scoring { adapt, progress }, &self.0, &log.0)).map(Cells)
    }

    fn decode(&self, python: Python, log: &Log, method: &str) -> Noted {
        let method = settings(method)?;
        run(python, |progress| self.0.decode(&log.0, method, &progress))
            .map(|found| (Cells(found.sheet), found.notes))
    }

    fn query(&self, python: Python, log: &Log, asking: &str) -> PyResult<Cells> {
        let query: Querying = settings(asking)?;
        run(python, |progress| Querying { progress, ..query }.cases(&self.0, &log.0)).map(Cells)
    }

    fn sample(&self, python: Python, sampling: &str) -> Noted {
        let sampling: Sampling = settings(sampling)?;
        run(python, |progress| {
            Sampling { progress, ..sampling }
                .sample(&self.0)
                .map(|log| (Cells(write::log_as_sheet(&log)), log.notes))
        })
    }

    fn anomalies(&self, python: Python, log: &Log, normal: Option<&Log>, detecting: &str) -> Noted {
        let detecting: Detecting = settings(detecting)?;
        run(python, |progress| {
            let mut model = self.0.clone();
            if let Some(normal) = normal {
                Arc::make_mut(&mut model).calibration =
                    Some(self.0.calibration_on(&normal.0, &progress)?);
            }
            let found = Detecting { progress, ..detecting }.anomalies(&model, &log.0)?;
            Ok((Cells(found.sheet), found.notes))
        })
    }

    fn minimize(&self, python: Python, minimizing: &str, merge: bool) -> PyResult<(Self, Told)> {
        let minimize: Minimizing = settings(minimizing)?;
        run(python, |progress| {
            let minimize = Minimizing { progress, ..minimize };
            match merge {
                true => minimize
                    .merge_states(&self.0)
                    .map(|found| (found.model.into(), tell(&found.merging))),
                false => minimize
                    .minimize(&self.0)
                    .map(|found| (found.model.into(), tell(&found.reduction))),
            }
        })
    }

    fn check(&self, python: Python, checking: &str) -> PyResult<Told> {
        let check: Checking = settings(checking)?;
        run(python, |progress| Ok(tell(&Checking { progress, ..check }.check(&self.0)?)))
    }

    fn equal(&self, python: Python, other: &Self, comparing: &str) -> PyResult<Told> {
        let equal: Comparing = settings(comparing)?;
        run(python, |progress| {
            Ok(tell(&Comparing { progress, ..equal }.compare(&self.0, &other.0)?))
        })
    }

    fn convert(&self, python: Python, to: &str) -> PyResult<(Self, Vec<String>)> {
        run(python, |progress| {
            algebra::convert(
                &self.0,
                to.parse().map_err(|_| Error::setting(format!("{to:?} is no form of a model")))?,
                &progress,
            )
        })
        .map(|found| (found.model.into(), found.notes))
    }

    fn report(&self, python: Python, log: Option<&Log>) -> PyResult<String> {
        run(python, |_| predstate_report::sequence_page(&self.0, log.map(|log| &log.0)))
    }

    fn dot(&self, python: Python) -> PyResult<String> {
        run(python, |_| predstate_report::state_graph_dot(&self.0))
    }
}

impl Model {
    fn linear(&self) -> PyResult<std::borrow::Cow<'_, Psr>> {
        let not_linear = || {
            Err(Error::input("this model has no operators")
                .help("make a linear model of it with convert()"))
        };
        self.0.predictor().to_psr().unwrap_or_else(not_linear).map_err(raise)
    }
}

#[pyfunction]
pub fn compare(
    python: Python,
    log: &Log,
    test: Option<&Log>,
    methods: &str,
    learning: &str,
) -> Noted {
    let (learner, methods): (Learner, Option<Vec<Method>>) =
        (settings(learning)?, settings(methods)?);
    let (methods, test) = (methods.as_deref().unwrap_or(Method::VARIANTS), test.map(|log| &log.0));
    run(python, |progress| Learner { progress, ..learner }.compare(&log.0, test, methods))
        .map(|found| (Cells(found.sheet), found.notes))
}
