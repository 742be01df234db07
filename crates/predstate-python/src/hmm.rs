//! The passes behind `predstate.hmm.CategoricalHMM`.

use fearless_simd::{Level, dispatch};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use predstate::data::{Sequences, Shape};
use predstate::kernel::Chain;
use predstate::model::Hmm;
use predstate::{Matrix, limits};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::work::{raise, run_pass};

/// The start, the transitions and the emissions, whose shapes Python has checked.
type Parameters<'py> =
    (PyReadonlyArray1<'py, f64>, PyReadonlyArray2<'py, f64>, PyReadonlyArray2<'py, f64>);
type Vector<'py, T = f64> = Bound<'py, PyArray1<T>>;
type Grid<'py> = Bound<'py, PyArray2<f64>>;

/// Sequences of numbered symbols, converted once for all the passes of a fit.
#[pyclass(frozen, module = "predstate._core")]
pub struct Symbols(Sequences);

#[pymethods]
impl Symbols {
    #[new]
    fn new(
        symbols: PyReadonlyArray1<i64>,
        lengths: PyReadonlyArray1<i64>,
        count: u32,
    ) -> PyResult<Self> {
        let (symbols, lengths) = (symbols.as_slice()?, lengths.as_slice()?);
        // One pass that does not branch, so that it runs on vectors.
        let mut narrowed = Vec::with_capacity(symbols.len());
        let stray = dispatch!(Level::new(), _simd => {
            let (mut stray, mut buffer) = (0, [0; 1024]);
            for chunk in symbols.chunks(buffer.len()) {
                for (narrow, &symbol) in buffer.iter_mut().zip(chunk) {
                    stray |= symbol | (i64::from(count) - 1).wrapping_sub(symbol);
                    *narrow = symbol as u32;
                }
                narrowed.extend_from_slice(&buffer[..chunk.len()]);
            }
            stray
        });
        if stray < 0 {
            let found =
                symbols.iter().find(|symbol| !(0..i64::from(count)).contains(symbol)).unwrap_or(&0);
            return Err(PyValueError::new_err(format!(
                "X holds the symbol {found}, but symbols go from 0 to {}",
                i64::from(count) - 1
            )));
        }
        let mut offsets = vec![0_usize];
        for &length in lengths {
            offsets.push(offsets[offsets.len() - 1].saturating_add(length as usize));
        }
        if offsets[lengths.len()] != symbols.len() {
            return Err(PyValueError::new_err(format!(
                "lengths must be 0 or more, and sum to the {} rows of X",
                symbols.len()
            )));
        }
        let shape = Shape { symbols: count as usize, actions: 1, ends: false };
        Ok(Self(Sequences::from_parts(
            shape,
            narrowed,
            Vec::new(),
            offsets,
            vec![1.0; lengths.len()],
        )))
    }

    fn score(&self, python: Python, parameters: Parameters) -> PyResult<f64> {
        self.pass(python, &parameters, |_, chain| chain.log_likelihoods(&self.0).iter().sum())
    }

    /// The log-likelihood, and the expected starts, transitions and emissions.
    fn counts<'py>(
        &self,
        python: Python<'py>,
        parameters: Parameters,
    ) -> PyResult<(f64, Vector<'py>, Grid<'py>, Grid<'py>)> {
        let mut counts =
            self.pass(python, &parameters, |model, chain| model.counts(chain.gradient(&self.0)))?;
        let (moves, shows) = (
            grid(python, counts.transitions.remove(0))?,
            grid(python, counts.emissions.remove(0))?,
        );
        Ok((counts.log_likelihood, counts.start.into_pyarray(python), moves, shows))
    }

    fn viterbi<'py>(
        &self,
        python: Python<'py>,
        parameters: Parameters,
    ) -> PyResult<(f64, Vector<'py, i64>)> {
        let paths = self.pass(python, &parameters, |_, chain| chain.viterbi(&self.0))?;
        Ok((
            paths.log_probabilities.iter().sum(),
            PyArray1::from_iter(python, paths.states.into_iter().map(i64::from)),
        ))
    }

    fn smoothed<'py>(&self, python: Python<'py>, parameters: Parameters) -> PyResult<Grid<'py>> {
        // NumPy asks for huge pages, which a result of this size fills much sooner.
        let found = PyArray2::zeros(python, [self.0.symbols().len(), parameters.0.len()?], false);
        let mut writable = found.readwrite();
        let out = writable.as_slice_mut()?;
        self.pass(python, &parameters, |_, chain| chain.smooth_into(&self.0, out))?;
        Ok(found)
    }
}

impl Symbols {
    fn pass<T: Send>(
        &self,
        python: Python,
        (start, moves, shows): &Parameters,
        job: impl FnOnce(&Hmm, Chain) -> T + Send,
    ) -> PyResult<T> {
        let (start, moves, shows) =
            (start.as_array().to_vec(), vec![matrix(moves)], vec![matrix(shows)]);
        let model = Hmm::new(self.0.shape(), start, moves, shows).emitting_first(true);
        run_pass(python, |progress| {
            model.chain().watched(&progress, "hidden states", |chain| job(&model, chain))
        })
    }
}

/// Refuses a model that is too large, before its parameters are drawn.
#[pyfunction]
pub fn check_hmm_size(states: i64, symbols: i64) -> PyResult<()> {
    if states < 1 || symbols < 1 {
        return Err(PyValueError::new_err("n_components and n_features must be 1 or more"));
    }
    limits::STATES.check(states as usize).map_err(|error| raise(error.at("n_components")))?;
    limits::PARAMETERS
        .check_product(&[states as usize, symbols as usize])
        .map_err(|error| raise(error.at("n_features")))
}

/// The states from `first` on and their symbols, each picked by the next of the uniform draws.
#[pyfunction]
pub fn sample_hmm<'py>(
    python: Python<'py>,
    parameters: Parameters,
    first: usize,
    draws: PyReadonlyArray1<f64>,
) -> PyResult<(Vector<'py, i64>, Vector<'py, i64>)> {
    let (moves, shows) = (matrix(&parameters.1), matrix(&parameters.2));
    let pick = |row: &[f64], draw: f64| {
        let mut sums = row.iter().scan(0.0, |sum, p| Some(*sum + p).inspect(|next| *sum = *next));
        sums.position(|sum| sum > draw).unwrap_or(0)
    };
    let (mut state, mut states, mut symbols) = (first, Vec::new(), Vec::new());
    for pair in draws.as_slice()?.chunks(2) {
        states.push(state as i64);
        symbols.push(pick(shows.row(state), pair[0]) as i64);
        state = pair.get(1).map_or(state, |&draw| pick(moves.row(state), draw));
    }
    Ok((symbols.into_pyarray(python), states.into_pyarray(python)))
}

fn matrix(array: &PyReadonlyArray2<f64>) -> Matrix {
    let array = array.as_array();
    Matrix::new(array.nrows(), array.ncols(), array.iter().copied().collect())
}

pub fn grid(python: Python, matrix: Matrix) -> PyResult<Grid> {
    let shape = [matrix.rows(), matrix.columns()];
    matrix.into_values().into_pyarray(python).reshape(shape)
}
