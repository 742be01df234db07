use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArray4, PyArrayMethods};
use predstate::algebra::{self, Checking, Comparing, Minimizing};
use predstate::infer::{Detecting, Predicting, Querying, Sampling, Scoring};
use predstate::model::{Process, Psr};
use predstate::{Error, Learner, Method, Spelling, limits};
use predstate_formats::{models, write};
use predstate_report::Reporting;
use pyo3::prelude::*;
use strum::VariantArray;

use crate::cells::{Cells, Noted, with_name};
use crate::data::Log;
use crate::filter::Filter;
use crate::hmm::grid;
use crate::policy::Policy;
use crate::work::{Fields, Keywords, Told, fields, raise, run, settings, tell};

/// A model of sequences.
#[pyclass(frozen, module = "predstate._core")]
pub struct Model(pub Arc<predstate::Model>);

impl From<predstate::Model> for Model {
    fn from(model: predstate::Model) -> Self {
        Self(Arc::new(model))
    }
}

#[pymethods]
impl Model {
    #[staticmethod]
    fn fit(
        python: Python,
        log: &Log,
        validation: Option<&Log>,
        learning: &Keywords,
    ) -> PyResult<Self> {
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

    fn advice(&self) -> Vec<String> {
        let advice = self.0.summary.iter().flat_map(|summary| summary.advice());
        advice.map(|hint| hint.spell(Spelling::Keywords)).collect()
    }

    /// The flags that its log was read with.
    fn reading(&self) -> BTreeMap<String, String> {
        self.0.reading.clone()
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

    fn history(&self, names: Vec<Bound<PyAny>>, ended: bool) -> PyResult<Log> {
        let names = names
            .iter()
            .map(|name| with_name(name, str::to_owned))
            .collect::<PyResult<Vec<_>>>()?;
        let mut log = self.0.history(&names).map_err(raise)?;
        log.running.fill(!ended);
        Ok(Log(log))
    }

    /// Fails if it knows none of a sizeable log's events, and else says what it does not know.
    fn check_events(&self, log: &Log) -> PyResult<Vec<String>> {
        self.0.check_events(&log.0).map_err(raise)?;
        Ok(self.0.unknown_events(&log.0))
    }

    fn misfit(&self, python: Python, log: &Log) -> PyResult<Vec<String>> {
        run(python, |_| Ok(self.0.misfit(&log.0).iter().map(ToString::to_string).collect()))
    }

    fn filter(&self, python: Python, adapt: bool) -> Filter {
        Filter::new(python, predstate::infer::Filter::new(self.0.clone()).adapting(adapt))
    }

    fn predict(&self, python: Python, log: &Log, predicting: &Keywords) -> PyResult<Cells> {
        let predicting: Predicting = settings(predicting)?;
        run(python, |progress| Predicting { progress, ..predicting }.cases(&self.0, &log.0))
            .map(Cells)
    }

    fn score(&self, python: Python, log: &Log, adapt: bool) -> PyResult<Fields> {
        run(python, |progress| Ok(fields(&Scoring { adapt, progress }.total(&self.0, &log.0)?)))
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

    fn decode(&self, python: Python, log: &Log, method: &Keywords) -> PyResult<Noted> {
        let method = settings(method)?;
        run(python, |progress| self.0.decode(&log.0, method, &progress))
            .map(|found| (Cells(found.sheet), found.notes))
    }

    fn query(
        &self,
        python: Python,
        log: &Log,
        asking: &Keywords,
        within: Option<&str>,
        policy: Option<&Policy>,
    ) -> PyResult<Cells> {
        let mut query: Querying = settings(asking)?;
        within.map_or(Ok(()), |text| query.set_within(text, &self.0)).map_err(raise)?;
        let ask = |progress| {
            let query = Querying { progress, ..query };
            match policy {
                Some(policy) => policy.0.query(&query, &self.0, &log.0),
                None => query.cases(&self.0, &log.0),
            }
        };
        run(python, ask).map(Cells)
    }

    fn sample(
        &self,
        python: Python,
        sampling: &Keywords,
        policy: Option<&Policy>,
    ) -> PyResult<Noted> {
        let sampling: Sampling = settings(sampling)?;
        run(python, |progress| {
            let sampling = Sampling { progress, ..sampling };
            let log = match policy {
                Some(policy) => policy.0.sample(&sampling, &self.0)?,
                None => sampling.sample(&self.0)?,
            };
            Ok((Cells(write::log_as_sheet(&log)), log.notes))
        })
    }

    fn anomalies(
        &self,
        python: Python,
        log: &Log,
        normal: Option<&Log>,
        detecting: &Keywords,
    ) -> PyResult<Noted> {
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

    fn minimize(
        &self,
        python: Python,
        minimizing: &Keywords,
        merge: bool,
    ) -> PyResult<(Self, Told)> {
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

    fn check(&self, python: Python, checking: &Keywords) -> PyResult<Told> {
        let check: Checking = settings(checking)?;
        run(python, |progress| Ok(tell(&Checking { progress, ..check }.check(&self.0)?)))
    }

    fn equal(&self, python: Python, other: &Self, comparing: &Keywords) -> PyResult<Told> {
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

    fn report(&self, python: Python, log: Option<&Log>, reporting: &Keywords) -> PyResult<String> {
        let (reporting, log): (Reporting, _) = (settings(reporting)?, log.map(|log| &log.0));
        run(python, |progress| Reporting { progress, ..reporting }.sequence_page(&self.0, log))
    }

    fn dot(&self, python: Python) -> PyResult<String> {
        run(python, |_| predstate_report::state_graph_dot(&self.0))
    }
}

impl Model {
    pub fn linear(&self) -> PyResult<std::borrow::Cow<'_, Psr>> {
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
    methods: &Keywords,
    learning: &Keywords,
) -> PyResult<Noted> {
    let (learner, methods): (Learner, Option<Vec<Method>>) =
        (settings(learning)?, settings(methods)?);
    let (methods, test) = (methods.as_deref().unwrap_or(Method::VARIANTS), test.map(|log| &log.0));
    run(python, |progress| Learner { progress, ..learner }.compare(&log.0, test, methods))
        .map(|found| (Cells(found.sheet), found.notes))
}

/// Judges each case of a log by the others.
#[pyfunction]
pub fn anomalies(
    python: Python,
    log: &Log,
    detecting: &Keywords,
    learning: &Keywords,
) -> PyResult<Noted> {
    let (detecting, learner): (Detecting, Learner) = (settings(detecting)?, settings(learning)?);
    let found = run(python, |progress| {
        let learner = Learner { progress: progress.clone(), ..learner };
        Detecting { progress, ..detecting }.search(&learner, &log.0)
    })?;
    Ok((Cells(found.sheet), found.notes))
}

#[pyfunction]
pub fn weights_note(log: &Log, learning: &Keywords) -> PyResult<Vec<String>> {
    let note = settings::<Learner>(learning)?.weights_note(&log.0);
    Ok(note.iter().map(|hint| hint.spell(Spelling::Keywords)).collect())
}
