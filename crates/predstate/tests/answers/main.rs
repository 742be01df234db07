//! Scores, predictions, samples, queries, labels and anomalies, against enumeration and closed forms.

mod adapting;
mod anomalies;
mod batches;
mod decoding;
mod episodes;
mod futures;
mod labels;
mod live;
mod policies;
mod scores;
mod suffixes;
mod times;
mod underflow;

use predstate::data::{Alphabet, Column, Sheet, Vocabulary};
use predstate::kernel::Operator;
use predstate::model::Psr;
use predstate::{Matrix, Model};
use rand::RngExt;

/// A random process of three hidden states, with events `a` and `b` and an end.
fn random_model(seed: u64, actions: &[&str], unseen: f64) -> Model {
    let mut random = predstate::random::stream(seed, 0);
    let actions: Alphabet = actions.iter().copied().collect();
    let vocabulary = Vocabulary { events: ["a", "b"].into_iter().collect(), actions, ends: true };
    let mut operators = Vec::new();
    for _ in 0..vocabulary.shape().actions {
        let raw = Matrix::from_fn(3, 9, |_, _| random.random::<f64>().powi(3));
        let share = |i: usize, column: usize| raw[(i, column)] / raw.row(i).iter().sum::<f64>();
        let operator = |symbol: usize| Matrix::from_fn(3, 3, |i, j| share(i, 3 * symbol + j));
        operators.extend((0..3).map(operator).map(Operator::Dense));
    }
    let psr = Psr::new(vocabulary.shape(), vec![1.0, 0.0, 0.0], operators, vec![1.0; 3]);
    Model::new(vocabulary, psr, unseen)
}

/// The probability of a continuation, as a product of what `predict` says.
fn chained(model: &Model, history: &[&str], continuation: &[&str]) -> f64 {
    let step =
        |t: usize| model.predict(&[history, &continuation[..t]].concat()).unwrap()[continuation[t]];
    (0..continuation.len()).map(step).product()
}

fn numbers(sheet: &Sheet, name: &str) -> Vec<f64> {
    match sheet.column(name) {
        Some(Column::Number(cells)) => cells.clone(),
        Some(Column::Integer(cells)) => cells.iter().map(|&cell| cell as f64).collect(),
        other => panic!("{name} is {other:?}"),
    }
}

fn texts<'a>(sheet: &'a Sheet, name: &str) -> Vec<&'a str> {
    let Some(Column::Text(cells)) = sheet.column(name) else { panic!("{name} is not text") };
    (0..sheet.rows()).map(|row| cells.get(row)).collect()
}

fn strings(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.to_owned()).collect()
}
