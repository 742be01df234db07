use crate::Method;
use crate::kernel::Operator;
use crate::learn::spectral::likelihood::likelihood;
use crate::model::{Process, Psr};

use super::processes::*;

/// Moves one entry of the start or of the operators by an amount.
type Change<'a> = &'a dyn Fn(&mut [f64], &mut [Operator], f64);

#[test]
fn the_gradient_matches_finite_differences_of_what_is_charged() {
    let data = simulate(&switch(), BLIND, 120, 5);
    let learner = crate::Learner { depth: Some(2), ..learner(Method::Tpsr, Some(4)) };
    let model = linear(&learner.fit(&log(&simulate(&switch(), BLIND, 150, 6))).unwrap());
    let mut state = model.start();
    let charged: f64 = data.get(0).steps().map(|step| model.advance(&mut state, step).ln()).sum();
    assert!(model.repairs(&state) > 0, "the repair must be part of the test");
    let slope = likelihood(&model, &data);
    assert!((slope.log_likelihood - charged).abs() < 1e-9);

    let check = |found: f64, change: Change| {
        let at = |by| {
            let (mut start, mut operators) =
                (model.start_vector().to_vec(), model.operators().to_vec());
            change(&mut start, &mut operators, by);
            let mut moved = Psr::new(model.shape(), start, operators, model.normalizer().to_vec());
            moved.repair.clone_from(&model.repair);
            -120.0 * loss(&moved, &data)
        };
        let expected = (at(1e-7) - at(-1e-7)) / 2e-7;
        assert!((found - expected).abs() < 1e-4 * (1.0 + expected.abs()), "{found} ≠ {expected}");
    };
    for (i, &found) in slope.start.iter().enumerate() {
        check(found, &|start, _, by| start[i] += by);
    }
    for (pair, matrix) in slope.operators.iter().enumerate() {
        for (i, &found) in matrix.values().iter().enumerate() {
            check(found, &|_, operators, by| operators[pair].values_mut()[i] += by);
        }
    }
}

#[test]
fn three_signed_dimensions_beat_three_hidden_states_on_the_clock() {
    let (data, test) =
        (log(&simulate(&clock(), BLIND, 60_000, 7)), simulate(&clock(), BLIND, 60_000, 8));
    let [signed, hidden] =
        [Method::Psr, Method::Hmm].map(|m| learner(m, Some(3)).fit(&data).unwrap());
    let excess = |model: &crate::Model| loss(model.predictor(), &test) - loss(&clock(), &test);
    assert!(excess(&signed) < excess(&hidden) / 3.0, "{} {}", excess(&signed), excess(&hidden));
}

#[test]
fn a_climb_never_goes_down_and_keeps_the_equalities() {
    // Short tests make a rough spectral start, which leaves something to gain.
    let learner = crate::Learner { depth: Some(2), ..learner(Method::Psr, Some(3)) };
    let (data, mut climbs) = (|seed| log(&simulate(&clock(), BLIND, 20_000, seed)), 0);
    for seed in 0..2 {
        let model = learner.fit(&data(seed)).unwrap();
        let heights = &model.summary.as_ref().unwrap().log_likelihoods;
        assert!(heights.is_sorted(), "{heights:?}");
        climbs += usize::from(heights.len() > 1);
        let found = linear(&model);
        let total: f64 = words(found.shape(), 5).map(|word| found.probability(&word)).sum();
        assert!((total - 1.0).abs() < 1e-9, "{total}");
    }
    assert!(climbs > 0);
}
