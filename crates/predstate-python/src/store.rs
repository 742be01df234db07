//! Opening a model of any kind.

use std::path::PathBuf;

use predstate::store::{self, Kind};
use predstate::{Result, Stored};
use predstate_formats::models::{self, ModelFormat};
use pyo3::prelude::*;

use crate::classifier::Classifier;
use crate::model::Model;
use crate::table::TableModel;
use crate::work::run;

#[derive(IntoPyObject)]
#[expect(clippy::large_enum_variant, reason = "it goes straight to Python")]
pub enum AnyModel {
    Sequences(Model),
    Table(TableModel),
    Classifier(Classifier),
}

fn from_bytes(bytes: &[u8]) -> Result<AnyModel> {
    Ok(match Kind::of(bytes)? {
        Kind::Table => AnyModel::Table(TableModel(Stored::from_bytes(bytes)?)),
        Kind::Classifier => AnyModel::Classifier(Classifier(Stored::from_bytes(bytes)?)),
        Kind::Policy => return Err(Kind::Policy.is_not(Kind::Sequences)),
        Kind::Sequences => AnyModel::Sequences(predstate::Model::from_bytes(bytes)?.into()),
    })
}

#[pyfunction]
pub fn load(python: Python, path: PathBuf) -> PyResult<AnyModel> {
    run(python, |_| match ModelFormat::of(&path) {
        ModelFormat::Native => {
            from_bytes(&store::read(&path)?).map_err(|error| error.at(path.display()))
        }
        _ => Ok(AnyModel::Sequences(models::open(&path)?.into())),
    })
}

#[pyfunction]
pub fn loads(python: Python, bytes: &[u8]) -> PyResult<AnyModel> {
    run(python, |_| from_bytes(bytes))
}
