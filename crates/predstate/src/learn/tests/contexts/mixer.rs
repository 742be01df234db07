use crate::learn::mixer;
use crate::random::Random;

use super::*;

/// Learns from sequences drawn one way, and gives the probabilities of the last step of fresh ones.
fn last_steps(symbols: usize, draw: impl Fn(&mut Random) -> Vec<u32>) -> Vec<f64> {
    let (mut data, mut random) = (Sequences::new(shape(symbols, 1)), stream(1, 0));
    (0..600).for_each(|_| data.push(draw(&mut random), 1.0));
    let model = learn(mixer::learn, &data).predictor;
    let last = |_| {
        let mut state = model.start();
        draw(&mut random)
            .into_iter()
            .fold(0.0, |_, symbol| model.advance(&mut state, symbol.into()))
    };
    (0..200).map(last).collect()
}

fn one_stream(symbols: usize, steps: &[u32]) -> Sequences {
    let mut data = Sequences::new(shape(symbols, 1));
    data.push(steps.iter().copied(), 1.0);
    data
}

#[test]
fn an_early_event_decides_a_late_one() {
    let found = last_steps(8, |random| {
        let choice = random.random_range(0..2);
        let noise = (0..12).map(|_| random.random_range(5..8));
        [choice].into_iter().chain(noise).chain([4, 2 + choice]).collect()
    });
    assert!(mean_loss(&found) < 0.02);
}

#[test]
fn it_counts_events() {
    let found = last_steps(7, |random| {
        let mut steps: Vec<u32> = (0..8).map(|_| random.random_range(0..2)).collect();
        let are_many = steps.iter().sum::<u32>() > 4;
        steps.extend([2, 3, 2, 3, 4, 5 + u32::from(are_many)]);
        steps
    });
    assert!(mean_loss(&found) < 0.1);
}

#[test]
fn it_finds_a_period() {
    let mut random = stream(1, 0);
    let mut steps: Vec<u32> = (0..37).map(|_| random.random_range(0..4)).collect();
    for t in 37..9_000 {
        steps.push(if random.random_bool(0.7) { steps[t - 37] } else { random.random_range(0..4) });
    }
    let learned = learn(mixer::learn, &one_stream(4, &steps[..5_000]));
    assert!(learned.choices[0].contains("the step 37 back"), "{:?}", learned.choices);
    let found = probabilities(&learned.predictor, &one_stream(4, &steps[5_000..]));
    let entropy = -(0.775 * 0.775f64.ln() + 0.225 * 0.075f64.ln());
    assert!((mean_loss(&found[37..]) - entropy).abs() < 0.05);
}

#[test]
fn a_frozen_model_expects_a_sequence_to_repeat_itself() {
    let mut random = stream(1, 0);
    let mut twice =
        |length| (0..length).map(|_| random.random_range(0..50)).collect::<Vec<_>>().repeat(2);
    let steps: Vec<u32> = (0..60).flat_map(|index| twice(20 + index)).collect();
    let model = learn(mixer::learn, &one_stream(50, &steps)).predictor;
    let found = probabilities(&model, &one_stream(50, &twice(100)));
    assert!(mean_loss(&found[..100]) > 3.5 && mean_loss(&found[110..]) < 0.3);
}

#[test]
fn noise_is_not_learned_by_heart() {
    let mut random = stream(1, 0);
    let steps: Vec<u32> = (0..8_000).map(|_| random.random_range(0..10)).collect();
    let learned = learn(mixer::learn, &one_stream(10, &steps[..4_000]));
    assert_eq!(learned.trials.len(), 5);
    let found = probabilities(&learned.predictor, &one_stream(10, &steps[4_000..]));
    assert!(mean_loss(&found) < 10f64.ln() + 0.02);
}
