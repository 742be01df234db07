//! The matrices that define a process, its tests, and linear policies.

use numpy::{PyArray2, PyReadonlyArray2, PyReadonlyArray3};
use predstate::algebra::{self, GeneralizedTest, Test};
use predstate::data::{MISSING, Step, Vocabulary};
use predstate::model::{Process, Psr};
use predstate::{Error, Matrix, limits};
use pyo3::prelude::*;

use crate::hmm::grid;
use crate::model::Model;
use crate::work::{raise, run};

/// Steps by name: an action if there are any, and an event, which is empty if it is not looked at.
type Names = Vec<(Option<String>, String)>;

/// A model's operators, with its names.
#[pyclass(frozen, module = "predstate._core")]
pub struct Linear {
    model: Model,
    psr: Psr,
}

#[pymethods]
impl Linear {
    #[new]
    fn new(model: &Model) -> PyResult<Self> {
        Ok(Self { psr: model.linear()?.into_owned(), model: Model(model.0.clone()) })
    }

    fn sequences(&self, length: usize) -> PyResult<Vec<Names>> {
        let actions = &self.model.0.vocabulary().actions;
        let name = |step: &Step| {
            let action = (!actions.is_empty()).then(|| actions.name(step.action).to_owned());
            (action, self.model.0.outcome_name(step.symbol).into_owned())
        };
        let all = algebra::sequences_up_to(self.psr.shape(), length).map_err(raise)?;
        Ok(all.iter().map(|steps| steps.iter().map(name).collect()).collect())
    }

    /// A block of the `hankel`, the `system` or else the steady-state matrix.
    fn block<'py>(
        &self,
        python: Python<'py>,
        matrix: &str,
        histories: Vec<Names>,
        tests: Vec<Names>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let (histories, tests, psr) = (self.each(&histories)?, self.each(&tests)?, &self.psr);
        let block = run(python, |_| {
            let sides = [histories.len(), tests.len()].map(|side| side.max(psr.dimension()));
            limits::PARAMETERS.check_product(&sides)?;
            match matrix {
                "hankel" => Ok(algebra::hankel_matrix(psr, &histories, &tests)),
                "system" => Ok(algebra::system_matrix(psr, &histories, &tests)),
                _ => algebra::steady_state_matrix(psr, &histories, &tests),
            }
        })?;
        grid(python, block)
    }

    fn steady_state(&self, python: Python) -> PyResult<Vec<f64>> {
        run(python, |_| algebra::steady_state(&self.psr))
    }

    fn hankel_spectrum(&self, python: Python, length: usize) -> PyResult<Vec<f64>> {
        run(python, |progress| algebra::hankel_spectrum(&self.psr, length, &progress))
    }

    fn predictor(&self, terms: Vec<(f64, Names)>) -> PyResult<Vec<f64>> {
        let term =
            |(weight, names): &(f64, Names)| Ok((*weight, Test::Sequence(self.steps(names)?)));
        Ok(Test::Weighted(terms.iter().map(term).collect::<PyResult<_>>()?).predictor(&self.psr))
    }
}

impl Linear {
    fn action(&self, name: Option<&str>) -> PyResult<u32> {
        self.model.0.action_or_only(name).map_err(raise)
    }

    fn symbol(&self, name: &str) -> PyResult<u32> {
        let (model, vocabulary) = (&self.model.0, self.model.0.vocabulary());
        let end = vocabulary.shape().end().filter(|&end| model.outcome_name(end) == name);
        let symbol = end.unwrap_or_else(|| vocabulary.symbol(name));
        if symbol == vocabulary.unseen() {
            return Err(raise(Error::input(format!("the model has no event {name:?}"))));
        }
        Ok(symbol)
    }

    fn steps(&self, names: &Names) -> PyResult<Vec<Step>> {
        let step = |(action, event): &(Option<String>, String)| {
            Ok(Step { action: self.action(action.as_deref())?, symbol: self.symbol(event)? })
        };
        names.iter().map(step).collect()
    }

    fn each(&self, sequences: &[Names]) -> PyResult<Vec<Vec<Step>>> {
        sequences.iter().map(|names| self.steps(names)).collect()
    }

    /// Steps for a policy, which sees every event.
    fn observed(&self, names: &Names) -> PyResult<Vec<Step>> {
        let steps = self.steps(names)?;
        if steps.iter().any(|step| step.symbol == MISSING) {
            return Err(raise(Error::input("each step needs its event here")));
        }
        Ok(steps)
    }
}

/// A linear way of choosing actions in one process.
#[pyclass(frozen, module = "predstate._core")]
pub struct LinearPolicy {
    policy: algebra::LinearPolicy,
    process: Py<Linear>,
}

fn matrices(stack: &PyReadonlyArray3<f64>) -> Vec<Matrix> {
    let stack = stack.as_array();
    let (count, rows, columns) = stack.dim();
    (0..count).map(|k| Matrix::from_fn(rows, columns, |i, j| stack[(k, i, j)])).collect()
}

#[pymethods]
impl LinearPolicy {
    #[new]
    fn new(
        process: Py<Linear>,
        start: Vec<f64>,
        operators: PyReadonlyArray3<f64>,
        normalizer: Vec<f64>,
    ) -> PyResult<Self> {
        let shape = process.get().psr.shape();
        let policy = algebra::LinearPolicy::new(shape, start, matrices(&operators), normalizer);
        Ok(Self { policy: policy.map_err(raise)?, process })
    }

    #[staticmethod]
    fn uniform(process: Py<Linear>) -> Self {
        Self { policy: algebra::LinearPolicy::uniform(process.get().psr.shape()), process }
    }

    #[staticmethod]
    fn reactive(
        process: Py<Linear>,
        first: Vec<f64>,
        after: PyReadonlyArray2<f64>,
    ) -> PyResult<Self> {
        let after = after.as_array();
        let after = Matrix::from_fn(after.nrows(), after.ncols(), |i, j| after[(i, j)]);
        let policy = algebra::LinearPolicy::reactive(process.get().psr.shape(), &first, &after);
        Ok(Self { policy: policy.map_err(raise)?, process })
    }

    #[staticmethod]
    fn from_a_tests(
        process: Py<Linear>,
        first: Vec<Vec<f64>>,
        updates: PyReadonlyArray3<f64>,
        normalizer: Vec<f64>,
    ) -> PyResult<Self> {
        let shape = process.get().psr.shape();
        let policy =
            algebra::LinearPolicy::from_a_tests(shape, &first, &matrices(&updates), &normalizer);
        Ok(Self { policy: policy.map_err(raise)?, process })
    }

    fn dimension(&self) -> usize {
        self.policy.dimension()
    }

    fn probability(&self, steps: Names) -> PyResult<f64> {
        Ok(self.policy.probability(&self.process.get().observed(&steps)?))
    }

    /// Each step of `test` is an event, and the action that answers it.
    fn a_test(&self, history: Names, action: &str, test: Names) -> PyResult<f64> {
        let process = self.process.get();
        let test: Vec<_> =
            process.observed(&test)?.iter().map(|step| (step.symbol, step.action)).collect();
        Ok(self.policy.a_test(&process.observed(&history)?, process.action(Some(action))?, &test))
    }

    /// The coupled process, whose events have these names.
    fn couple(&self, python: Python, names: Vec<String>) -> PyResult<Model> {
        let joint = run(python, |_| self.policy.couple(&self.process.get().psr))?;
        let vocabulary =
            Vocabulary { events: names.iter().collect(), actions: Default::default(), ends: false };
        if vocabulary.shape() != joint.shape() {
            return Err(raise(Error::input("two pairs of an action and an event have one name")));
        }
        Ok(predstate::Model::new(vocabulary, joint, 0.0).into())
    }

    fn generalized_test(
        &self,
        python: Python,
        conditioned: Vec<Names>,
        conditioning: Vec<Names>,
        history: Names,
    ) -> PyResult<f64> {
        let process = self.process.get();
        let each = |all: &[Names]| all.iter().map(|own| process.observed(own)).collect();
        let (conditioned, conditioning): (PyResult<_>, PyResult<_>) =
            (each(&conditioned), each(&conditioning));
        let test = GeneralizedTest { conditioned: conditioned?, conditioning: conditioning? };
        let history = process.observed(&history)?;
        run(python, |_| {
            let joint = self.policy.couple(&process.psr)?;
            Ok(test.probability(&joint, process.psr.shape(), &history))
        })
    }
}
