//! Sheets and logs, to and from Python.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyReadonlyArray1};
use predstate::data::{Alphabet, Column, MISSING, Sequences, Shape, Sheet, Texts};
use predstate::{Error, EventLog};
use predstate_formats::Reader;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyString, PyTuple};

use crate::work::{raise, run, settings};

/// A sheet as Python has it: a list of `(name, cells)`, where the cells are an array, or for text
/// the distinct texts and an array of codes.
pub struct Cells(pub Sheet);

#[derive(FromPyObject)]
enum Given<'py> {
    Text(Vec<String>, PyReadonlyArray1<'py, u32>),
    Integer(PyReadonlyArray1<'py, i64>),
    Number(PyReadonlyArray1<'py, f64>),
    Flag(PyReadonlyArray1<'py, bool>),
}

impl<'py> FromPyObject<'_, 'py> for Cells {
    type Error = PyErr;

    fn extract(given: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let mut sheet = Sheet::default();
        for (name, cells) in given.extract::<Vec<(String, Given)>>()? {
            let column = match cells {
                Given::Text(names, codes) => {
                    Column::Text(Texts { names, codes: codes.as_array().to_vec() })
                }
                Given::Integer(cells) => Column::Integer(cells.as_array().to_vec()),
                Given::Number(cells) => Column::Number(cells.as_array().to_vec()),
                Given::Flag(cells) => Column::Flag(cells.as_array().to_vec()),
            };
            if !sheet.columns.is_empty() && column.rows() != sheet.rows() {
                return Err(raise(Error::input(format!(
                    "the column {name:?} is not as long as the first"
                ))));
            }
            sheet = sheet.with(name, column);
        }
        Ok(Self(sheet))
    }
}

impl<'py> IntoPyObject<'py> for Cells {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, python: Python<'py>) -> PyResult<Self::Output> {
        let cells = |column| match column {
            Column::Text(Texts { names, codes }) => {
                (names, codes.into_pyarray(python)).into_bound_py_any(python)
            }
            Column::Integer(cells) => cells.into_pyarray(python).into_bound_py_any(python),
            Column::Number(cells) => cells.into_pyarray(python).into_bound_py_any(python),
            Column::Flag(cells) => cells.into_pyarray(python).into_bound_py_any(python),
        };
        let columns = self.0.columns.into_iter().map(|(name, column)| Ok((name, cells(column)?)));
        columns.collect::<PyResult<Vec<_>>>()?.into_bound_py_any(python)
    }
}

/// An event log in memory.
#[pyclass(frozen, module = "predstate._core")]
pub struct Log(pub EventLog);

#[pymethods]
impl Log {
    #[staticmethod]
    fn from_files(python: Python, paths: Vec<PathBuf>, reading: &str) -> PyResult<Self> {
        let reader: Reader = settings(reading)?;
        run(python, |progress| Reader { progress, ..reader }.log(&paths)).map(Self)
    }

    #[staticmethod]
    fn from_sheet(python: Python, sheet: Cells, reading: &str) -> PyResult<Self> {
        let reader: Reader = settings(reading)?;
        run(python, |progress| Reader { progress, ..reader }.log_from_sheet(&sheet.0)).map(Self)
    }

    /// Each step is an event, or a pair of an action and an event.
    #[staticmethod]
    fn from_sequences(
        cases: &Bound<PyAny>,
        labels: Option<Vec<String>>,
        reading: &str,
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
        settings::<Reader>(reading)?.mark_running(&mut log).map_err(raise)?;
        Ok(Self(log))
    }

    #[getter]
    fn notes(&self) -> Vec<String> {
        self.0.notes.clone()
    }
}

/// Calls `then` with the name of an event or an action: empty for `None` and NaN.
pub fn with_name<T>(value: &Bound<PyAny>, then: impl FnOnce(&str) -> T) -> PyResult<T> {
    if let Ok(text) = value.cast::<PyString>() {
        return Ok(then(text.to_str()?));
    }
    if value.is_none() {
        return Ok(then(""));
    }
    // Numbers and flags are spelled as they are in a column.
    let name = match (
        value.cast::<PyBool>(),
        value.is_instance_of::<PyFloat>(),
        value.extract::<i128>(),
    ) {
        (Ok(flag), ..) => flag.is_true().to_string(),
        (_, false, Ok(whole)) => whole.to_string(),
        _ => match value.extract::<f64>() {
            Ok(number) if number.is_nan() => String::new(),
            Ok(number) => number.to_string(),
            Err(_) => {
                return Err(PyTypeError::new_err(format!(
                    "an event or action must be text or a number, not {}",
                    value.get_type().name()?
                )));
            }
        },
    };
    Ok(then(&name))
}

/// The positions of the columns that a log with this header is read from.
#[pyfunction]
pub fn columns_used(header: Vec<String>, reading: &str) -> PyResult<Vec<usize>> {
    settings::<Reader>(reading)?.columns_used(&header).map_err(raise)
}

#[pyfunction]
pub fn read_table(
    python: Python,
    paths: Vec<PathBuf>,
    reading: &str,
) -> PyResult<(Cells, Vec<String>)> {
    let reader: Reader = settings(reading)?;
    let (sheet, notes) = run(python, |progress| Reader { progress, ..reader }.table(&paths))?;
    Ok((Cells(sheet), notes))
}
