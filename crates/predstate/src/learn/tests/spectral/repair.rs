use crate::data::{MISSING, Shape, Step};
use crate::kernel::Operator;
use crate::model::{Process, Psr};
use crate::{Matrix, Method};

use super::processes::*;

/// Checks every prediction along a path, and returns the number of repairs.
pub fn assert_distributions(model: &Psr, steps: impl IntoIterator<Item = Step>) -> u64 {
    let (mut state, mut next) = (model.start(), vec![0.0; model.shape().symbols]);
    for step in steps {
        model.distribution(&mut state, step.action, &mut next);
        assert!(next.iter().all(|&p| p >= 0.0) && (next.iter().sum::<f64>() - 1.0).abs() < 1e-9);
        let expected = next.get(step.symbol as usize).copied().unwrap_or(1.0);
        assert!((model.advance(&mut state, step) - expected).abs() < 1e-12);
    }
    model.repairs(&state)
}

fn coin(heads: f64, tails: f64) -> Psr {
    let operators = [heads, tails].map(|p| Operator::Dense(Matrix::new(1, 1, vec![p])));
    Psr::new(Shape { symbols: 2, actions: 1, ends: false }, vec![1.0], operators.into(), vec![1.0])
}

#[test]
fn a_valid_signed_model_is_left_alone() {
    let (model, data) = (clock(), simulate(&clock(), BLIND, 200, 9));
    let steps: Vec<Step> = data.get(0).steps().collect();
    assert!((-200.0 * loss(&model, &data) - model.probability(&steps).ln()).abs() < 1e-10);
    assert_eq!(assert_distributions(&model, steps), 0);
}

#[test]
fn an_invalid_model_is_floored_and_each_repair_is_counted() {
    let model = coin(1.2, -0.2);
    assert_eq!(assert_distributions(&model, [0, 1, 0].map(Step::from)), 3);
    assert!((model.advance(&mut model.start(), 1.into()) - 1e-8 / 1.2).abs() < 1e-15);
    for model in [coin(0.3, 0.3), coin(0.0, 0.0), coin(1e308, 1e308), coin(-1e308, 1.0)] {
        assert!(assert_distributions(&model, [0, 1, MISSING, 0].map(Step::from)) >= 3);
    }
}

#[test]
fn a_learned_model_gives_distributions_on_data_unlike_its_own() {
    let learner = crate::Learner { depth: Some(3), ..learner(Method::Tpsr, Some(6)) };
    let mut model = linear(&learner.fit(&log(&simulate(&clock(), BLIND, 400, 10))).unwrap());
    let steps =
        || (0..3000_u32).map(|t| Step::from(if t % 97 == 0 { MISSING } else { t / 40 % 2 }));
    assert!(assert_distributions(&model, steps()) > 0);
    model.repair.as_mut().unwrap().anchors.values_mut().fill(1e300);
    assert_distributions(&model, steps());
    model.repair.as_mut().unwrap().rates.pop();
    assert!(model.validate().is_err());
}
