//! Which models learn as they go, and what a state holds.

use predstate::data::Step;
use predstate::infer::Scoring;
use predstate::learn::Effort;
use predstate::model::{Blend, Predictor, Process, Tracking};
use predstate::{EventLog, Learner, Method, Model};

fn fit(method: Method, log: &EventLog) -> Model {
    Learner { effort: Effort::Quick, ..Learner::new(method) }.fit(log).unwrap()
}

fn adapted_loss(model: &Model, log: &EventLog) -> f64 {
    Scoring { adapt: true, ..Scoring::default() }.total(model, log).unwrap().log_loss
}

#[test]
fn a_model_that_says_it_adapts_does() {
    let [usual, changed] =
        [["a", "b", "c", "d"], ["a", "c", "b", "d"]].map(|case| EventLog::from_cases([case; 200]));
    let [hmm, tpsr, tree] =
        [Method::Hmm, Method::Tpsr, Method::Ctw].map(|method| fit(method, &usual));
    for frozen in [&hmm, &tpsr] {
        let refusal = Scoring { adapt: true, ..Scoring::default() }.total(frozen, &changed);
        assert!(refusal.unwrap_err().to_string().contains("adapt"));
    }
    assert!(adapted_loss(&tree, &changed) < 0.5 * tree.score(&changed).unwrap().log_loss);

    // The tree is idle. Had it joined in with a fixed weight of 0.01, the loss would stay over 2.
    let parts = [(hmm.predictor().clone(), 1.0), (tree.predictor().clone(), 0.0)];
    let blend = Model::new(hmm.vocabulary().clone(), Blend::new(parts, Tracking::default()), 0.0);
    assert!(adapted_loss(&blend, &changed) < 1.0);
}

#[test]
fn a_state_does_not_grow_with_the_alphabet_and_states_do_not_mix() {
    let visit = |i: usize| (0..6).map(move |t| ((i * 7 + t * t) % 3000).to_string());
    let model = fit(Method::Auto, &EventLog::from_cases((0..1000).map(visit)));
    let predictor: &Predictor = model.predictor();
    let mut next = vec![0.0; predictor.shape().symbols];
    let (mut first, mut second) = (predictor.start(), predictor.start());
    for symbol in [5, 700, 41, 2000] {
        predictor.distribution(&mut first, 0, &mut next);
        let expected = next[symbol as usize];
        predictor.distribution(&mut second, 0, &mut next);
        predictor.advance(&mut second, Step::from(symbol + 1));
        assert!((predictor.advance(&mut first, Step::from(symbol)) / expected - 1.0).abs() < 1e-9);
    }
    assert!(first.bytes() < size_of_val(&next[..]), "{} bytes", first.bytes());
}

#[test]
fn a_new_event_is_unseen_once_and_then_learned() {
    let [usual, changed] =
        [["a", "b", "c"], ["a", "new", "c"]].map(|case| EventLog::from_cases([case; 200]));
    for method in [Method::Ctw, Method::Auto] {
        let model = fit(method, &usual);
        let sheet =
            Scoring { adapt: true, ..Scoring::default() }.per_event(&model, &changed).unwrap();
        let of_new: Vec<_> =
            super::numbers(&sheet, "probability").into_iter().skip(1).step_by(4).collect();
        assert_eq!(of_new[0], model.unseen());
        assert!(of_new[199] > 0.3, "{method}: {}", of_new[199]);

        let (mut wider, mut state) = (model.clone(), model.start());
        wider.advance(&mut state, Step::from(0));
        wider.add_events(["new", "b", "newer"]).unwrap();
        wider.validate().unwrap();
        let mut next = vec![0.0; wider.outcomes()];
        wider.distribution(&mut state, 0, &mut next);
        assert!(next[1] > 0.9 && (next.iter().sum::<f64>() - 1.0).abs() < 1e-9, "{next:?}");
    }
}
