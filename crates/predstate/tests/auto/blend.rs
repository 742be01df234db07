use predstate::Matrix;
use predstate::data::Shape;
use predstate::model::Tracking;
use predstate::model::{Blend, Hmm, Predictor, Process};

fn coin(heads: f64) -> Predictor {
    let shape = Shape { symbols: 2, actions: 1, ends: false };
    Hmm::new(
        shape,
        vec![1.0],
        vec![Matrix::identity(1)],
        vec![Matrix::new(1, 2, vec![heads, 1.0 - heads])],
    )
    .into()
}

fn probability(blend: &Blend, tosses: &[u32]) -> f64 {
    let (mut state, mut next) = (blend.start(), [0.0; 2]);
    let toss = |&toss: &u32| {
        blend.distribution(&mut state, 0, &mut next);
        let charged = blend.advance(&mut state, toss.into());
        assert!(
            (charged - next[toss as usize]).abs() < 1e-15
                && (next[0] + next[1] - 1.0).abs() < 1e-15
        );
        charged
    };
    tosses.iter().map(toss).product()
}

#[test]
fn at_rate_one_it_is_the_bayesian_mixture() {
    let blend =
        Blend::new([(coin(0.9), 1.0), (coin(0.2), 3.0)], Tracking { rate: 1.0, share_rate: 0.0 });
    let expected = 0.25 * 0.9 * 0.9 * 0.1 + 0.75 * 0.2 * 0.2 * 0.8;
    assert!((probability(&blend, &[0, 1, 0]) - expected).abs() < 1e-15);
}

#[test]
fn with_fixed_weights_it_averages_each_step() {
    let blend = Blend::new([(coin(0.9), 0.5), (coin(0.3), 0.5)], Tracking::default());
    assert!((probability(&blend, &[0, 1, 0]) - 0.6 * 0.4 * 0.6).abs() < 1e-15);
}

#[test]
fn a_part_without_weight_is_kept_but_not_heard() {
    let blend =
        Blend::new([(coin(0.9), 0.0), (coin(0.3), 1.0)], Tracking { rate: 1.0, share_rate: 0.1 });
    assert_eq!(blend.parts().len(), 2);
    assert!((probability(&blend, &[0, 0]) - 0.09).abs() < 1e-15);
}
