use predstate::Model;
use predstate::infer::Predicting;
use predstate::infer::Querying;
use predstate::infer::Sampling;
use predstate::model::Blend;

use crate::{chained, numbers, random_model, strings, texts};

/// The same process, in a form that is not known to be linear.
fn disguised(model: &Model) -> Model {
    let blend = Blend::new([(model.predictor().clone(), 1.0)], Default::default());
    Model::new(model.vocabulary().clone(), blend, model.unseen())
}

#[test]
fn a_continuation_with_sets_is_the_sum_over_its_members() {
    for (seed, unseen) in [(0, 0.0), (1, 0.0), (2, 0.02)] {
        let model = random_model(seed, &[], unseen);
        let firsts = &["a", "b", "(unseen)"][..2 + usize::from(unseen > 0.0)];
        let after =
            |first: &&str| ["b", "(end)"].map(|last| chained(&model, &["b"], &[*first, "a", last]));
        let expected: f64 = firsts.iter().flat_map(after).sum();
        let query = Querying { next: strings(&["*", "a", "b|(end)"]), ..Querying::default() };
        let linear = query.after(&model, &["b"]).unwrap();
        assert_eq!((linear.method, linear.error > 0.0), ("linear algebra", unseen > 0.0));
        assert!((linear.value - expected).abs() < 1e-12 + linear.error);
        let listed = query.after(&disguised(&model), &["b"]).unwrap();
        assert_eq!(listed.method, "enumeration");
        assert!((listed.value - expected).abs() < 1e-12);
    }
}

#[test]
fn reaching_an_event_is_the_sum_over_the_ways_there() {
    let model = random_model(3, &[], 0.0);
    let way = |steps: usize| chained(&model, &["a"], &[vec!["a"; steps], vec!["b"]].concat());
    for (within, ways) in [(Some(3), 3), (None, 120)] {
        let query = Querying { reach: Some("!a".into()), within, ..Querying::default() };
        let found = query.after(&model, &["a"]).unwrap().value;
        assert!((found - (0..ways).map(way).sum::<f64>()).abs() < 1e-9);
    }
}

#[test]
fn sampling_and_algebra_agree_under_a_plan() {
    let model = random_model(4, &["left", "right"], 0.0);
    let base = Querying { plan: strings(&["left", "right", "right"]), ..Querying::default() };
    let reach = Querying { reach: Some("b".into()), ..base.clone() };
    for query in [reach, Querying { steps_left: true, ..base }] {
        let exact = query.after(&model, &["right", "a"]).unwrap();
        let drawn = query.after(&disguised(&model), &["right", "a"]).unwrap();
        assert_eq!((exact.method, drawn.method), ("linear algebra", "sampling"));
        assert!(drawn.error < 0.1 * exact.value, "{drawn:?}");
        assert!((exact.value - drawn.value).abs() < 2.0 * drawn.error, "{exact:?} {drawn:?}");
    }
}

#[test]
fn a_malformed_query_points_at_the_place() {
    let query = Querying { next: strings(&["a", "a|bb"]), ..Querying::default() };
    let error = query.after(&random_model(0, &[], 0.0), &[]).unwrap_err().to_string();
    assert!(error.contains("step 2") && error.contains("\"bb\""), "{error}");
}

#[test]
fn sampled_frequencies_match_the_probabilities() {
    let (model, count) = (random_model(5, &[], 0.05), 20_000);
    let log =
        Sampling { count, after: strings(&["b"]), ..Sampling::default() }.sample(&model).unwrap();
    for case in [&[][..], &["a"], &["(unseen)"], &["b", "a"]] {
        let symbols: Vec<_> = case.iter().map(|name| log.events.id(name).unwrap()).collect();
        let drawn = log.sequences.iter().filter(|own| own.symbols == symbols).count() as f64;
        let expected = count as f64 * chained(&model, &["b"], &[case, &["(end)"]].concat());
        assert!((drawn - expected).abs() < 4.0 * expected.sqrt(), "{case:?}: {drawn} {expected}");
    }
}

#[test]
fn the_likeliest_continuations_are_those_of_enumeration() {
    let model = random_model(6, &[], 0.0);
    let mut all = vec![vec!["(end)"]];
    for first in ["a", "b"] {
        all.extend(["a", "b", "(end)"].map(|second| vec![first, second]));
    }
    all.sort_by(|x, y| chained(&model, &["a"], y).total_cmp(&chained(&model, &["a"], x)));
    let predicting = Predicting { steps: 2, top: 4, ..Predicting::default() };
    let found = predicting.cases(&model, &model.history(&["a"]).unwrap()).unwrap();
    let expected: Vec<_> = all[..4].iter().map(|own| own.join(" → ")).collect();
    assert_eq!(texts(&found, "continuation"), expected);
    assert!((numbers(&found, "probability")[0] - chained(&model, &["a"], &all[0])).abs() < 1e-12);
}
