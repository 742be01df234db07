use numpy::PyArray2;
use predstate::table::{self, Primitive, Variable};
use predstate::{Error, limits};
use pyo3::prelude::*;

use crate::hmm::grid;
use crate::table::TableModel;
use crate::work::{raise, run};

/// Columns, each with a value.
type Names = Vec<(String, String)>;

/// A table model as a LiDD, with its names.
#[pyclass(frozen, module = "predstate._core")]
pub struct Lidd {
    lidd: table::Lidd,
    variables: Vec<Variable>,
}

#[pymethods]
impl Lidd {
    #[new]
    fn new(python: Python, model: &TableModel) -> PyResult<Self> {
        let lidd = run(python, |_| model.0.lidd())?;
        Ok(Self { lidd, variables: model.0.variables().to_vec() })
    }

    fn dimension(&self) -> usize {
        self.lidd.dimension()
    }

    fn core_queries(&self) -> Vec<Vec<(&str, &str)>> {
        let name = |&(column, value): &Primitive| {
            let variable = &self.variables[column];
            (variable.name(), variable.values().name(value as u32))
        };
        self.lidd.core_queries().iter().map(|query| query.iter().map(name).collect()).collect()
    }

    fn probability(&self, query: Names, in_order: bool) -> PyResult<f64> {
        let query = self.query(&query)?;
        Ok(if in_order { self.lidd.in_order(&query) } else { self.lidd.probability(&query) })
    }

    fn hankel<'py>(
        &self,
        python: Python<'py>,
        queries: Vec<Names>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        limits::PARAMETERS.check_product(&[queries.len(); 2]).map_err(raise)?;
        let queries = queries.iter().map(|own| self.query(own)).collect::<PyResult<Vec<_>>>()?;
        grid(python, run(python, |_| Ok(self.lidd.hankel(&queries)))?)
    }

    fn commutator(&self) -> f64 {
        self.lidd.commutator()
    }
}

impl Lidd {
    fn query(&self, names: &Names) -> PyResult<Vec<Primitive>> {
        let primitive = |(name, value): &(String, String)| {
            let column = self.variables.iter().position(|own| own.name() == name);
            let column =
                column.ok_or_else(|| Error::input(format!("the model has no column {name:?}")))?;
            let values = self.variables[column].values();
            let value = values.id(value).ok_or_else(|| {
                let known: Vec<_> = values.names().collect();
                Error::input(format!("{name:?} has no value {value:?}"))
                    .help(format!("its values are {}", known.join(", ")))
            })?;
            Ok((column, value as usize))
        };
        names.iter().map(primitive).collect::<predstate::Result<_>>().map_err(raise)
    }
}
