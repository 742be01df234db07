//! What every context model must do, whatever it has learned.

use std::ops::ControlFlow;

use crate::learn::{ctw, mixer};
use crate::model::Predictor;
use crate::{ErrorKind, Model, Stored};

use super::*;

const LEARNERS: [fn(&Task) -> Result<Learned>; 2] = [ctw::learn, mixer::learn];

fn file_of(predictor: Predictor) -> Vec<u8> {
    let (shape, numbered) = (predictor.shape(), crate::data::Alphabet::numbered);
    let (events, actions) = (numbered(shape.events()), numbered(shape.actions));
    Model::new(crate::data::Vocabulary { events, actions, ends: shape.ends }, predictor, 0.0)
        .to_bytes()
}

/// Checks each prediction along the data, learning from it or not.
fn assert_coherent(mut model: Predictor, data: &Sequences, learning: bool) {
    let mut next = vec![0.0; model.shape().symbols];
    for sequence in data.iter() {
        let mut state = model.start();
        for step in sequence.steps() {
            model.distribution(&mut state, 0, &mut next);
            model.distribution(&mut state, step.action, &mut next);
            assert!(next.iter().all(|&p| p > 0.0));
            let said = next.get(step.symbol as usize).copied().unwrap_or(1.0);
            let from_copy = model.advance(&mut state.clone(), step);
            let charged = match learning {
                true => model.learn(&mut state, step),
                false => model.advance(&mut state, step),
            };
            assert_close(&[next.iter().sum(), charged, from_copy], &[1.0, said, said]);
        }
    }
    model.validate().unwrap();
}

#[test]
fn a_step_is_charged_what_the_distribution_said() {
    let cases = [(1, 1, 3, 5), (2, 1, 1, 2), (4, 3, 1, 500), (5, 1, 40, 12), (700, 2, 2, 600)];
    for (symbols, actions, sequences, length) in cases {
        let draw = |gaps, seed| noisy(shape(symbols, actions), sequences, length, gaps, seed);
        for learner in LEARNERS {
            let model = learn(learner, &draw(0.02, 1)).predictor;
            assert_coherent(model.clone(), &draw(0.1, 2), false);
            assert_coherent(model, &draw(0.1, 2), true);
        }
    }
}

#[test]
fn any_scale_of_weights_gives_a_sound_model() {
    let data = noisy(shape(3, 1), 12, 8, 0.0, 1);
    for scale in [1e-12, 0.37, 1e15] {
        let mut weighted = Sequences::new(data.shape());
        data.iter().zip(1..).for_each(|(one, n)| weighted.push(one.steps(), scale * f64::from(n)));
        for learner in LEARNERS {
            let quick = Learner { effort: crate::Effort::Quick, ..Learner::default() };
            assert_coherent(learn_with(learner, &weighted, &quick).unwrap().predictor, &data, true);
        }
    }
}

#[test]
fn a_file_is_exact_and_the_same_on_any_number_of_threads() {
    let data = noisy(shape(6, 2), 30, 40, 0.02, 1);
    for learner in LEARNERS {
        let on = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| learn(learner, &data).predictor)
        };
        let (model, bytes) = (on(1), file_of(on(3)));
        let loaded = Model::from_bytes(&bytes).unwrap().predictor;
        assert_eq!(probabilities(&loaded, &data), probabilities(&model, &data));
        assert!(file_of(model) == bytes);
        assert!(file_of(loaded) == bytes);
    }
}

#[test]
fn a_damaged_model_is_refused_or_still_gives_probabilities() {
    let (data, mut random) = (noisy(shape(3, 1), 1, 120, 0.0, 1), stream(0, 0));
    let few_steps = noisy(data.shape(), 1, 12, 0.0, 2);
    for learner in LEARNERS {
        let bytes = file_of(learn(learner, &data).trials.remove(0));
        let mut accepted = 0;
        for _ in 0..600 {
            let mut damaged = bytes.clone();
            // The sizes and the counts come first; after them there are only weights.
            damaged[random.random_range(16..bytes.len().min(1500))] = random.random();
            let checksum = crc32fast::hash(&damaged[16..]);
            damaged[12..16].copy_from_slice(&checksum.to_le_bytes());
            let Ok(Model { predictor: model, .. }) = Model::from_bytes(&damaged) else { continue };
            if model.shape() == data.shape() {
                assert_coherent(model, &few_steps, true);
                accepted += 1;
            }
        }
        assert!((1..600).contains(&accepted));
    }
}

#[test]
fn a_listener_can_stop_a_fit() {
    let progress = Progress::new(|_, _| ControlFlow::Break(()));
    let settings = Learner { progress, ..Learner::default() };
    for learner in LEARNERS {
        let error =
            learn_with(learner, &noisy(shape(3, 1), 1, 500, 0.0, 1), &settings).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Interrupted);
    }
}

#[test]
fn learning_follows_a_process_that_changes() {
    let mut before = Sequences::new(shape(5, 1));
    before.push((0..500).map(|t| t % 5), 1.0);
    for learner in LEARNERS {
        let mut model = learn(learner, &before).predictor;
        let mut state = model.start();
        let backward = (0..1500).map(|t| model.learn(&mut state, (4 - t % 5).into()));
        assert!(mean_loss(&backward.collect::<Vec<_>>()[1400..]) < 0.05);
        // What it learned is in the model, so a new sequence gains from it too.
        let mut after = Sequences::new(shape(5, 1));
        after.push([4, 3, 2, 1, 0], 1.0);
        assert!(mean_loss(&probabilities(&model, &after)[2..]) < 0.3);
    }
}
