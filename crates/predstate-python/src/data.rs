//! Reading logs and tables.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1};
use predstate::data::{Alphabet, MISSING, Sequences, Shape, Texts};
use predstate::{Error, EventLog};
use predstate_formats::Reader;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyString, PyTuple};
use serde_json::Value;

use crate::cells::{Cells, FrameCells, Noted, with_name};
use crate::work::{Fields, Keywords, fields, raise, run, settings};

/// An event log in memory.
#[pyclass(frozen, module = "predstate._core")]
pub struct Log(pub EventLog);

#[pymethods]
impl Log {
    #[staticmethod]
    fn from_files(python: Python, paths: Vec<PathBuf>, reading: &Keywords) -> PyResult<Self> {
        let reader: Reader = settings(reading)?;
        run(python, |progress| Reader { progress, ..reader }.log(&paths)).map(Self)
    }

    #[staticmethod]
    fn from_frame(python: Python, cells: FrameCells, reading: &Keywords) -> PyResult<Self> {
        let reader: Reader = settings(reading)?;
        run(python, |progress| Reader { progress, ..reader }.log_from_frame(cells.frame()))
            .map(Self)
    }

    /// Each step is an event, or a pair of an action and an event.
    #[staticmethod]
    fn from_sequences(
        cases: &Bound<PyAny>,
        labels: Option<Vec<String>>,
        reading: &Keywords,
    ) -> PyResult<Self> {
        let (mut events, mut action_names) = (Alphabet::default(), Alphabet::default());
        let (mut symbols, mut actions, mut offsets) = (Vec::new(), Vec::new(), vec![0]);
        for case in cases.try_iter()? {
            let (case, number) = (case?, offsets.len());
            let wrong = |what: &str| PyTypeError::new_err(format!("sequence {number}: {what}"));
            let is_text = case.is_instance_of::<PyString>() || case.is_instance_of::<PyBytes>();
            let steps =
                case.try_iter().ok().filter(|_| !is_text && !case.is_instance_of::<PyDict>());
            for step in steps.ok_or_else(|| {
                wrong("it must be a list of events; wrap one sequence as [sequence]")
            })? {
                let mut event = step?;
                if let Ok(pair) = event.cast::<PyTuple>() {
                    let (action, shown): (Bound<PyAny>, _) =
                        pair.extract().map_err(|_| wrong("a pair must be (action, event)"))?;
                    actions.push(with_name(&action, |name| action_names.intern(name))?);
                    event = shown;
                }
                symbols.push(with_name(&event, |name| {
                    if name.is_empty() { MISSING } else { events.intern(name) }
                })?);
                if ![0, symbols.len()].contains(&actions.len()) || action_names.id("").is_some() {
                    return Err(wrong("either every step has an action, or none has"));
                }
            }
            offsets.push(symbols.len());
            case.py().check_signals()?;
        }
        let count = offsets.len() - 1;
        if labels.as_ref().is_some_and(|labels| labels.len() != count) {
            return Err(raise(Error::input(format!(
                "label needs an entry for each of the {count} sequences"
            ))));
        }
        let shape =
            Shape { symbols: events.len(), actions: action_names.len().max(1), ends: false };
        let mut log = EventLog::new(
            events,
            action_names,
            Sequences::from_parts(shape, symbols, actions, offsets, vec![1.0; count]),
        );
        log.labels = labels.map(Texts::from_iter);
        let reader: Reader = settings(reading)?;
        reader.mark_running(&mut log).map_err(raise)?;
        if !reader.end_events.is_empty() {
            log.reading.insert("end_events".into(), Value::from(reader.end_events).to_string());
        }
        Ok(Self(log))
    }

    #[getter]
    fn notes(&self) -> Vec<String> {
        self.0.notes.clone()
    }

    /// A written time, on the scale of the log's own.
    fn time(&self, text: &str) -> PyResult<f64> {
        Reader::default().time(text, &self.0).map_err(raise)
    }

    fn events(&self) -> Vec<&str> {
        self.0.events.names().collect()
    }

    fn has_ended_case(&self) -> bool {
        self.0.running.contains(&false)
    }

    fn weights<'py>(&self, python: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        PyArray1::from_slice(python, self.0.sequences.weights())
    }
}

#[pyfunction]
pub fn find_columns(head: FrameCells, reading: &Keywords) -> PyResult<Fields> {
    Ok(fields(&settings::<Reader>(reading)?.find_columns(head.frame()).map_err(raise)?))
}

/// The distinct ids, and each row's place among them.
#[pyfunction]
pub fn case_ids<'py>(
    python: Python<'py>,
    part: FrameCells,
    reading: &Keywords,
) -> PyResult<(Vec<String>, Bound<'py, PyArray1<u32>>)> {
    let reader: Reader = settings(reading)?;
    let Texts { names, codes } = run(python, |_| reader.case_ids(part.frame()))?;
    Ok((names, codes.into_pyarray(python)))
}

#[pyfunction]
pub fn date_orders(python: Python, part: FrameCells, reading: &Keywords) -> PyResult<Vec<String>> {
    let reader: Reader = settings(reading)?;
    let orders = run(python, |_| reader.date_orders(part.frame()))?;
    Ok(orders.iter().map(ToString::to_string).collect())
}

/// Whether any event is as early as `as_of`.
#[pyfunction]
pub fn has_begun(python: Python, part: FrameCells, reading: &Keywords) -> PyResult<bool> {
    let mut reader: Reader = settings(reading)?;
    let Some(as_of) = reader.as_of.take() else { return Ok(true) };
    run(python, |_| {
        let log = reader.log_from_frame(part.frame())?;
        Ok(!log.as_of(reader.time(&as_of, &log)?)?.cases.is_empty())
    })
}

#[pyfunction]
pub fn read_table(python: Python, paths: Vec<PathBuf>, reading: &Keywords) -> PyResult<Noted> {
    let reader: Reader = settings(reading)?;
    let (sheet, notes) = run(python, |progress| Reader { progress, ..reader }.table(&paths))?;
    Ok((Cells(sheet), notes))
}
