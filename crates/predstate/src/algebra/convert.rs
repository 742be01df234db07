//! Other forms of the same process (thesis, 2.4.2, 3.3, 3.4.2, 3.5, 4.5 and 5.4).

use super::closure::OperatorWord;
use super::linear::LinearModel;
use super::matrices::DENSE_DIMENSION;
use super::minimize::{shrink, stable_tests_of};
use super::sparse::Entries;
use super::system::System;
use super::{Beliefs, Comparing, Keep, LinearPolicy};
use crate::data::{Alphabet, Shape, Vocabulary};
use crate::error::ensure;
use crate::kernel::{Operator, add_scaled, dot, vector_times_matrix};
use crate::model::Psr;
use crate::{Error, Matrix, Model, Progress, Result, limits};

/// How far from 1 the values of all strings may sum in an automaton whose numbers were written by hand.
const TOTAL_TOLERANCE: f64 = 1e-6;

/// A form of a linear model.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    serde::Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Form {
    /// A matrix for each step, in the model's own states. A context tree becomes an HMM.
    #[default]
    Linear,
    /// Regular form: the state holds the probabilities of core tests.
    Tests,
    /// Regular form: the state is a combination of core histories.
    Histories,
    /// An observable operator model: the state holds the probabilities of events that
    /// partition the futures, under uniformly random actions, and so sums to 1.
    Oom,
    /// A process without actions, whose events are an action and an observation. The actions
    /// are uniformly random.
    Uncontrolled,
}

/// A model in another form.
#[derive(Clone, Debug)]
pub struct Converted {
    /// The model: a [`Psr`] whose labels say what its state holds.
    pub model: Model,
    /// What was used, and what was left behind.
    pub notes: Vec<String>,
}

/// The same process in another form. The regular forms and the OOM are minimal for the start.
pub fn convert(model: &Model, form: Form, progress: &Progress) -> Result<Converted> {
    let mut linear = LinearModel::of(model)?;
    match form {
        Form::Linear => {}
        Form::Uncontrolled => return uncontrolled(linear, model.unseen()),
        Form::Tests | Form::Oom | Form::Histories => {
            minimize_process(&mut linear, model, progress)?;
            regular_form(&mut linear, form, progress)?;
        }
    }
    let (converted, mut notes) = (linear.named(linear.to_psr()), linear.notes);
    if form != Form::Linear {
        let equal = Comparing { progress: progress.clone(), ..Comparing::default() };
        notes.extend(equal.compare(model, &converted)?.difference.map(|difference| {
            format!("This form loses digits here, and `minimize` would not. Before and after:{difference}")
        }));
    }
    Ok(Converted { model: converted, notes })
}

/// Minimizes for the observations, and keeps the rewards if they take no more than that.
fn minimize_process<'a>(
    linear: &mut LinearModel<'a>,
    model: &'a Model,
    progress: &Progress,
) -> Result<()> {
    shrink(linear, Keep::Rewards, Beliefs::Start, progress)?;
    if linear.has_rewards() {
        let mut plain = LinearModel::of(model)?;
        shrink(&mut plain, Keep::Observations, Beliefs::Start, progress)?;
        if plain.floats.size() < linear.floats.size() {
            *linear = plain;
            linear.notes.push(
                "The rewards are left out: tests do not determine them. `minimize` keeps them."
                    .into(),
            );
        }
    }
    Ok(())
}

fn regular_form(linear: &mut LinearModel, form: Form, progress: &Progress) -> Result<()> {
    let size = linear.floats.size();
    DENSE_DIMENSION.check(size)?;
    limits::PARAMETERS.check_product(&[4, linear.shape().pairs(), size, size])?;
    let system =
        if form == Form::Histories { linear.floats.transposed() } else { linear.floats.clone() };
    // Directions that no test resolves in floats are left out: they would hold only rounding.
    let (mut words, resolved) = stable_tests_of(&system, progress)?;
    let (system, size) = (system.project(&resolved)?, words.len());
    let unstable = || {
        let error =
            Error::input("no core tests or histories tell its states apart within 64-bit floats");
        error.help("`minimize` gives a stable model of the same dimension")
    };
    if words.iter().any(|word| word.seed > 0) {
        return Err(unstable());
    }
    let mut columns: Vec<Vec<f64>> = words.iter().map(|word| system.vector(word)).collect();
    if form == Form::Oom {
        columns = partition(&words, columns, linear.shape());
    }
    let mut changed = in_basis(&system, &columns).ok_or_else(unstable)?;
    // The normalizer's coordinates are known exactly: the empty word, or the sum of all events.
    changed.right[0] = (0..size).map(|k| f64::from(form == Form::Oom || k == 0)).collect();
    if form == Form::Histories {
        changed = changed.transposed();
        words.iter_mut().for_each(|word| word.operators.reverse());
    }
    linear.floats = changed;
    linear.labels = words.iter().map(|word| linear.spell(word)).collect();
    Ok(())
}

/// The futures that begin with a core test are nested or disjoint. So taking from each the longer
/// ones inside it leaves a partition, and the same span.
fn partition(words: &[OperatorWord], mut events: Vec<Vec<f64>>, shape: Shape) -> Vec<Vec<f64>> {
    for (word, event) in words.iter().zip(&mut events) {
        let chance = (shape.actions as f64).powi(-(word.operators.len() as i32));
        event.iter_mut().for_each(|p| *p *= chance);
    }
    let whole = events.clone();
    for (inner, word) in words.iter().enumerate() {
        let around = (0..words.len())
            .filter(|&k| k != inner && word.operators.starts_with(&words[k].operators));
        if let Some(nearest) = around.max_by_key(|&k| words[k].operators.len()) {
            add_scaled(&mut events[nearest], -1.0, &whole[inner]);
        }
    }
    events
}

/// With `Q` the given columns: `M' = Q⁻¹·M·Q`, `left' = leftᵀ·Q` and `right' = Q⁻¹·right`.
fn in_basis(system: &System<f64>, columns: &[Vec<f64>]) -> Option<System<f64>> {
    let size = system.size();
    let beside =
        |vectors: &[Vec<f64>]| Matrix::new(vectors.len(), size, vectors.concat()).transposed();
    let basis = beside(columns);
    let operator = |m: &Entries<f64>| {
        let moved: Vec<_> = columns.iter().map(|column| m.times(column)).collect();
        let mut changed = basis.solve(&beside(&moved))?;
        // Corollary 2: an extension that is itself a core word is a unit vector, with no rounding.
        for (j, moved) in moved.iter().enumerate() {
            if let Some(k) = columns.iter().position(|column| column == moved) {
                (0..size).for_each(|i| changed[(i, j)] = f64::from(i == k));
            }
        }
        Some(Entries::of(&Operator::Dense(changed)))
    };
    let right = basis.solve(&beside(&system.right))?;
    Some(System {
        left: system
            .left
            .iter()
            .map(|left| columns.iter().map(|column| dot(left, column)).collect())
            .collect(),
        operators: system.operators.iter().map(operator).collect::<Option<_>>()?,
        // Adding 0 turns the solver's −0 into 0.
        right: (0..right.columns())
            .map(|k| (0..size).map(|i| right[(i, k)] + 0.0).collect())
            .collect(),
    })
}

fn uncontrolled(mut linear: LinearModel, unseen: f64) -> Result<Converted> {
    let (shape, names) = (linear.shape(), linear.vocabulary());
    let mut joint = LinearPolicy::uniform(shape).couple(&linear.to_psr())?;
    joint.labels.clone_from(&linear.labels);
    let name = |pair| names.spell(&[shape.step(pair)]).replace(' ', "/");
    let events: Alphabet = (0..shape.pairs()).map(name).collect();
    ensure(
        events.len() == shape.pairs(),
        "two pairs of an action and an event would get one name",
    )?;
    if linear.has_rewards() {
        linear.notes.push("The rewards are left out, with the actions that earn them.".into());
    }
    let vocabulary = Vocabulary { events, actions: Alphabet::default(), ends: false };
    Ok(Converted { model: Model::new(vocabulary, joint, unseen), notes: linear.notes })
}

/// The process that writes whole strings as a multiplicity automaton weighs them,
/// `f(o₁…oₙ) = initialᵀ·μ(o₁)⋯μ(oₙ)·terminal`, and then ends (lemma 7).
///
/// The end takes the place of the thesis's trap state, and the normalizer `(I − Σμ)⁻¹·terminal`
/// sums over all continuations.
pub fn from_automaton(
    events: Alphabet,
    initial: Vec<f64>,
    weights: Vec<Matrix>,
    terminal: &[f64],
) -> Result<Model> {
    let size = initial.len();
    DENSE_DIMENSION.check(size)?;
    let fits = (size > 0 && terminal.len() == size && weights.len() == events.len())
        && weights.iter().all(|m| (m.rows(), m.columns()) == (size, size));
    ensure(fits, "the sizes of an automaton's parts disagree")?;
    let mut sum = Matrix::zeros(size, size);
    weights.iter().for_each(|m| add_scaled(sum.values_mut(), 1.0, m.values()));
    let finite = sum.values().iter().all(|weight| weight.is_finite());
    let converges =
        finite && sum.eigenvalues().is_some_and(|values| values[0].0.hypot(values[0].1) < 1.0);
    let rest = Matrix::from_fn(size, size, |i, j| f64::from(i == j) - sum[(i, j)]);
    let normalizer =
        converges.then(|| rest.solve(&Matrix::new(size, 1, terminal.to_vec()))).flatten();
    let normalizer = normalizer
        .ok_or_else(|| Error::input("the automaton's weights do not converge over long strings"))?;
    let mut total = [0.0];
    vector_times_matrix(&initial, &normalizer, &mut total);
    if (total[0] - 1.0).abs() > TOTAL_TOLERANCE {
        let error = Error::input(format!("the automaton's strings sum to {}, not 1", total[0]));
        return Err(error.help("divide its start by that sum"));
    }
    let ending = Matrix::from_fn(size, size, |i, j| terminal[i] * initial[j]);
    let operators = weights.into_iter().chain([ending]).map(Operator::Dense).collect();
    let vocabulary = Vocabulary { events, actions: Alphabet::default(), ends: true };
    let psr = Psr::new(vocabulary.shape(), initial, operators, normalizer.into_values());
    Ok(Model::new(vocabulary, psr, 0.0))
}
