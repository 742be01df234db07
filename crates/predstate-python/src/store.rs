//! Opening a model of any kind.

use std::path::PathBuf;

use predstate::Stored;
use predstate::store::AnyModel;
use predstate_formats::models;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::classifier::Classifier;
use crate::model::Model;
use crate::policy::Policy;
use crate::table::TableModel;
use crate::work::run;

fn wrap(python: Python, model: AnyModel) -> PyResult<Py<PyAny>> {
    match model {
        AnyModel::Sequences(model) => Model::from(model).into_py_any(python),
        AnyModel::Table(model) => TableModel(model).into_py_any(python),
        AnyModel::Classifier(model) => Classifier(model).into_py_any(python),
        AnyModel::Policy(policy) => Policy(policy.into()).into_py_any(python),
    }
}

#[pyfunction]
pub fn load(python: Python, path: PathBuf) -> PyResult<Py<PyAny>> {
    wrap(python, run(python, |_| models::open_any(&path))?)
}

#[pyfunction]
pub fn loads(python: Python, bytes: &[u8]) -> PyResult<Py<PyAny>> {
    wrap(python, run(python, |_| AnyModel::from_bytes(bytes))?)
}
