//! Sheets, frames and names, to and from Python.

use numpy::{IntoPyArray, PyReadonlyArray1};
use predstate::Error;
use predstate::data::{Column, Sheet, Texts};
use predstate_formats::{DateColumn, Frame};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyString};

use crate::work::{raise, settings};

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

fn sheet_of(columns: Vec<(String, Given)>) -> Sheet {
    let column = |cells| match cells {
        Given::Text(names, codes) => {
            Column::Text(Texts { names, codes: codes.as_array().to_vec() })
        }
        Given::Integer(cells) => Column::Integer(cells.as_array().to_vec()),
        Given::Number(cells) => Column::Number(cells.as_array().to_vec()),
        Given::Flag(cells) => Column::Flag(cells.as_array().to_vec()),
    };
    Sheet { columns: columns.into_iter().map(|(name, cells)| (name, column(cells))).collect() }
}

impl<'py> FromPyObject<'_, 'py> for Cells {
    type Error = PyErr;

    fn extract(given: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let sheet = sheet_of(given.extract()?);
        match sheet.columns.iter().find(|(_, column)| column.rows() != sheet.rows()) {
            Some((name, _)) => {
                Err(raise(Error::input(format!("the column {name:?} is not as long as the first"))))
            }
            None => Ok(Self(sheet)),
        }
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

/// Rows, and notes for the user.
pub type Noted = (Cells, Vec<String>);

/// A data frame to read a log from: its columns, of which the unused may be short, and its dates.
pub struct FrameCells(Sheet, Vec<DateColumn>);

impl FrameCells {
    pub fn frame(&self) -> Frame<'_> {
        Frame { sheet: &self.0, dates: &self.1 }
    }
}

impl<'py> FromPyObject<'_, 'py> for FrameCells {
    type Error = PyErr;

    fn extract(given: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (columns, dates): (_, Bound<PyAny>) = given.extract()?;
        Ok(Self(sheet_of(columns), settings(&dates)?))
    }
}

/// A few rows, as a dict each.
pub fn records<'py>(python: Python<'py>, sheet: &Sheet) -> PyResult<Vec<Bound<'py, PyDict>>> {
    let record = |row| {
        let record = PyDict::new(python);
        for (name, column) in &sheet.columns {
            match column {
                Column::Text(cells) => {
                    record.set_item(name, Some(cells.get(row)).filter(|text| !text.is_empty()))
                }
                Column::Integer(cells) => record.set_item(name, cells[row]),
                Column::Number(cells) => record.set_item(name, cells[row]),
                Column::Flag(cells) => record.set_item(name, cells[row]),
            }?;
        }
        Ok(record)
    };
    (0..sheet.rows()).map(record).collect()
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
