//! Jobs on a log alone: backtests, changes, and kinds of case.

use predstate::Learner;
use predstate::insight::{self, Backtesting, Clustering, Drifting};
use pyo3::prelude::*;

use crate::cells::{Cells, Noted};
use crate::data::Log;
use crate::work::{Keywords, Told, run, settings, tell};

/// The summary, and the rows by period.
#[pyfunction]
pub fn backtest(
    python: Python,
    log: &Log,
    backtesting: &Keywords,
    learning: &Keywords,
) -> PyResult<(Told, Noted)> {
    let (backtesting, learner): (Backtesting, Learner) =
        (settings(backtesting)?, settings(learning)?);
    let found = run(python, |progress| backtesting.run(&Learner { progress, ..learner }, &log.0))?;
    Ok((tell(&found), (Cells(found.sheet()), found.notes)))
}

#[pyfunction]
pub fn drift(python: Python, log: &Log, drifting: &Keywords) -> PyResult<Noted> {
    let drifting: Drifting = settings(drifting)?;
    let found = run(python, |progress| Drifting { progress, ..drifting }.find(&log.0))?;
    Ok((Cells(found.sheet()), found.notes))
}

/// The kinds of case in a log.
#[pyclass(frozen, module = "predstate._core")]
pub struct Clusters {
    found: insight::Clusters,
    log: Py<Log>,
}

#[pymethods]
impl Clusters {
    #[new]
    fn new(python: Python, log: Py<Log>, clustering: &Keywords) -> PyResult<Self> {
        let (clustering, cases): (Clustering, _) = (settings(clustering)?, &log.get().0);
        let found = run(python, |progress| Clustering { progress, ..clustering }.find(cases))?;
        Ok(Self { found, log })
    }

    fn summary(&self) -> Told {
        tell(&self.found)
    }

    fn cases(&self) -> Cells {
        Cells(self.found.sheet(&self.log.get().0))
    }

    fn report(&self, python: Python) -> PyResult<String> {
        run(python, |_| predstate_report::cluster_page(&self.found, &self.log.get().0))
    }
}
