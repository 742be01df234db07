//! The bindings under predstate's Python package. They only convert; `python/predstate` gives them
//! their Python shape.

mod algebra;
mod cells;
mod classifier;
mod data;
mod filter;
mod hmm;
mod insight;
mod lidd;
mod live;
mod model;
mod parts;
mod policy;
mod store;
mod table;
mod work;

use pyo3::prelude::*;

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::algebra::{Linear, LinearPolicy};
    #[pymodule_export]
    use super::classifier::Classifier;
    #[pymodule_export]
    use super::data::{Log, case_ids, date_orders, find_columns, has_begun, read_table};
    #[pymodule_export]
    use super::filter::Filter;
    #[pymodule_export]
    use super::hmm::{Symbols, check_hmm_size, sample_hmm};
    #[pymodule_export]
    use super::insight::{Clusters, backtest, drift};
    #[pymodule_export]
    use super::lidd::Lidd;
    #[pymodule_export]
    use super::live::Live;
    #[pymodule_export]
    use super::model::{Model, anomalies, compare, weights_note};
    #[pymodule_export]
    use super::parts::{
        Gathering, answer, census, census_steps, encode, merge_censuses, merge_statistics,
        weight_scale,
    };
    #[pymodule_export]
    use super::policy::{Agent, Policy};
    #[pymodule_export]
    use super::store::{load, loads};
    #[pymodule_export]
    use super::table::TableModel;

    #[pymodule_export]
    const HEAD_ROWS: usize = predstate_formats::Frame::HEAD_ROWS;

    /// Runs a command line, and returns its exit status.
    #[pyo3::pyfunction]
    fn run(python: pyo3::Python, arguments: Vec<std::ffi::OsString>) -> u8 {
        python.detach(|| predstate_cli::run(arguments))
    }
}
