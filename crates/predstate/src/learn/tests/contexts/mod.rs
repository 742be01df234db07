//! The context models, against their definitions and against processes whose entropy is known.

mod contract;
mod mixer;
mod tree;

use crate::data::{Alphabet, MISSING, Sequences, Shape, Step, Vocabulary};
use crate::learn::{Learned, Learner, Task};
use crate::model::Process;
use crate::random::stream;
use crate::{EventLog, Progress, Result};
use rand::RngExt;

fn shape(symbols: usize, actions: usize) -> Shape {
    Shape { symbols, actions, ends: false }
}

/// Sequences in which a symbol often follows from the one two back and the action, with some gaps.
fn noisy(shape: Shape, sequences: usize, length: usize, gaps: f64, seed: u64) -> Sequences {
    let (mut data, mut random) = (Sequences::new(shape), stream(seed, 0));
    let symbols = shape.symbols as u32;
    for _ in 0..sequences {
        let mut last = [0; 2];
        let step = |_| {
            let action = random.random_range(0..shape.actions as u32);
            let symbol = match random.random_bool(0.7) {
                true => (last[1] + action + 1) % symbols,
                false => random.random_range(0..symbols),
            };
            last = [symbol, last[0]];
            Step { action, symbol: if random.random_bool(gaps) { MISSING } else { symbol } }
        };
        data.push((0..length).map(step), 1.0);
    }
    data
}

/// Runs one learner as a fit would, with no ends.
fn learn(learner: fn(&Task) -> Result<Learned>, data: &Sequences) -> Learned {
    learn_with(learner, data, &Learner::default()).unwrap()
}

fn learn_with(
    learner: fn(&Task) -> Result<Learned>,
    data: &Sequences,
    settings: &Learner,
) -> Result<Learned> {
    let names = |count: usize| {
        let mut names = Alphabet::default();
        (0..count).for_each(|number| _ = names.intern(&number.to_string()));
        names
    };
    let Shape { symbols, actions, .. } = data.shape();
    let actions = names(if actions > 1 { actions } else { 0 });
    let mut log = EventLog::new(names(symbols), actions, data.clone());
    log.declares_alphabet = true;
    let training = Learner { ends: Some(false), ..settings.clone() }.prepare(&log, None)?;
    let vocabulary: &Vocabulary = &training.vocabulary;
    let (data, folds) = (&training.data, &training.folds);
    learner(&Task {
        settings,
        vocabulary,
        data,
        folds,
        progress: Progress::clone(&settings.progress),
    })
}

fn probabilities(model: &impl Process, data: &Sequences) -> Vec<f64> {
    let mut found = Vec::new();
    for sequence in data.iter() {
        let mut state = model.start();
        found.extend(sequence.steps().map(|step| model.advance(&mut state, step)));
    }
    found
}

fn mean_loss(probabilities: &[f64]) -> f64 {
    -probabilities.iter().map(|p| p.ln()).sum::<f64>() / probabilities.len() as f64
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64]) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert!((found / expected - 1.0).abs() < 1e-9, "{found} is not {expected}");
    }
}
