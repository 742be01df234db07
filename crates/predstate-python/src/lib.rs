//! The bindings under predstate's Python package. They only convert; `python/predstate` gives them
//! their Python shape.

mod classifier;
mod data;
mod filter;
mod hmm;
mod model;
mod parts;
mod store;
mod table;
mod work;

use pyo3::prelude::*;

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::classifier::Classifier;
    #[pymodule_export]
    use super::data::{Log, columns_used, read_table};
    #[pymodule_export]
    use super::filter::Filter;
    #[pymodule_export]
    use super::hmm::{Symbols, check_hmm_size, sample_hmm};
    #[pymodule_export]
    use super::model::{Model, compare};
    #[pymodule_export]
    use super::parts::{
        Gathering, answer, census, encode, merge_censuses, merge_statistics, sample_part,
    };
    #[pymodule_export]
    use super::store::{load, loads};
    #[pymodule_export]
    use super::table::TableModel;

    /// Runs a command line, and returns its exit status.
    #[pyo3::pyfunction]
    fn run(python: pyo3::Python, arguments: Vec<std::ffi::OsString>) -> u8 {
        python.detach(|| predstate_cli::run(arguments))
    }
}
