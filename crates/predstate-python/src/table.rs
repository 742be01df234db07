use std::path::PathBuf;

use numpy::PyArray2;
use predstate::Stored;
use predstate::table::{self, Imputing, Querying, Table, TableLearner, TableSampling};
use pyo3::prelude::*;

use crate::cells::Cells;
use crate::hmm::grid;
use crate::work::{Fields, Keywords, Told, fields, run, settings, tell};

/// A model of a table's rows.
#[pyclass(frozen, module = "predstate._core")]
pub struct TableModel(pub table::TableModel);

/// A sheet, and more texts that mark an empty cell in it.
type Rows = (Cells, Vec<String>);
/// An answer, and the notes on reading the table.
type Noted<T> = PyResult<(T, Vec<String>)>;

#[pymethods]
impl TableModel {
    #[staticmethod]
    fn fit(
        python: Python,
        sheet: Cells,
        validation: Option<Cells>,
        learning: &Keywords,
    ) -> PyResult<Self> {
        let (learner, validation): (TableLearner, _) =
            (settings(learning)?, validation.as_ref().map(|cells| &cells.0));
        run(python, |progress| {
            TableLearner { progress, ..learner }.fit_validated(&sheet.0, validation)
        })
        .map(Self)
    }

    fn summary(&self) -> Told {
        tell(&self.0.summary)
    }

    fn classes(&self) -> Told {
        tell(&self.0.classes())
    }

    fn save(&self, python: Python, path: PathBuf) -> PyResult<()> {
        run(python, |_| self.0.save(path))
    }

    fn dumps(&self) -> Vec<u8> {
        self.0.to_bytes()
    }

    fn report(&self, python: Python) -> PyResult<String> {
        run(python, |_| predstate_report::table_page(&self.0))
    }

    fn score(&self, python: Python, rows: Rows) -> Noted<Fields> {
        self.answer(python, rows, |table| Ok(fields(&self.0.score(table)?)))
    }

    fn score_rows(&self, python: Python, rows: Rows) -> Noted<Cells> {
        self.answer(python, rows, |table| self.0.score_rows(table).map(Cells))
    }

    fn impute(&self, python: Python, rows: Rows, imputing: &Keywords) -> Noted<Cells> {
        let imputing: Imputing = settings(imputing)?;
        self.answer(python, rows, |table| self.0.impute(table, &imputing).map(Cells))
    }

    fn query(&self, python: Python, rows: Option<Rows>, question: &Keywords) -> Noted<Cells> {
        let question: Querying = settings(question)?;
        match rows {
            Some(rows) => {
                self.answer(python, rows, |table| self.0.query_rows(table, &question).map(Cells))
            }
            None => run(python, |_| Ok((Cells(self.0.query(&question)?), Vec::new()))),
        }
    }

    fn classify(&self, python: Python, rows: Rows) -> Noted<Cells> {
        self.answer(python, rows, |table| self.0.classify(table).map(Cells))
    }

    fn class_probabilities<'py>(
        &self,
        python: Python<'py>,
        rows: Rows,
    ) -> Noted<Bound<'py, PyArray2<f64>>> {
        let (found, notes) =
            self.answer(python, rows, |table| self.0.class_probabilities(table))?;
        Ok((grid(python, found)?, notes))
    }

    fn sample(&self, python: Python, sampling: &Keywords) -> Noted<Cells> {
        let sampling: TableSampling = settings(sampling)?;
        run(python, |progress| {
            let rows = self.0.typed(self.0.sample_with(&sampling, &progress)?);
            Ok((Cells(rows), Vec::from_iter(self.0.note_on_copies(sampling.allow_copies))))
        })
    }

    fn copy_rates(&self) -> (f64, f64) {
        (self.0.copy_rates().seen, self.0.copy_rates().unseen)
    }

    fn date_columns(&self) -> Vec<&str> {
        self.0.date_columns()
    }

    #[staticmethod]
    fn header_rows(sheet: Cells) -> Vec<usize> {
        table::header_rows(&sheet.0)
    }
}

impl TableModel {
    fn answer<T: Send>(
        &self,
        python: Python,
        (sheet, missing): Rows,
        job: impl FnOnce(&Table) -> predstate::Result<T> + Send,
    ) -> Noted<T> {
        run(python, |progress| {
            let mut table = self.0.read(&sheet.0, &missing)?;
            table.progress = progress;
            Ok((job(&table)?, table.notes))
        })
    }
}
