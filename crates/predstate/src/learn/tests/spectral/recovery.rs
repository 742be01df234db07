use crate::learn::Hankel;
use crate::model::{Process, Psr};
use crate::{EventLog, Learner, Method, Progress};

use super::processes::*;
use super::{FROM_COUNTS, LEARNERS};

#[test]
fn exact_statistics_give_the_true_process_under_either_policy() {
    let truth = switch();
    for (policy, method) in [BLIND, WATCHFUL].into_iter().flat_map(|p| FROM_COUNTS.map(|m| (p, m)))
    {
        let learner = Learner { depth: Some(1), ..learner(method, Some(2)) };
        let found = linear(&learner.fit(&log(&steady(&truth, policy, 4))).unwrap());
        // After this history, the start no longer matters.
        let history: Vec<_> = simulate(&truth, BLIND, 40, 0).get(0).steps().collect();
        for word in words(truth.shape(), 3) {
            let both = [&history[..], &word].concat();
            let after = |model: &Psr| model.probability(&both) / model.probability(&history);
            let error = after(&found) - after(&truth);
            assert!(error.abs() < 1e-6, "{method:?} is off by {error} on {word:?}");
        }
    }
}

#[test]
fn resets_give_the_true_process_from_its_start() {
    let (truth, learner) = (switch(), learner(Method::SuffixHistory, Some(2)));
    let learner = Learner { depth: Some(2), ..learner };
    let found = linear(&learner.fit(&log(&exact(&truth, WATCHFUL, 5))).unwrap());
    for word in words(truth.shape(), 4) {
        assert!((found.probability(&word) - truth.probability(&word)).abs() < 1e-6);
    }
}

#[test]
fn likelihood_finds_the_true_process_from_exact_statistics() {
    let truth = switch();
    let model = learner(Method::Psr, Some(2)).fit(&log(&exact(&truth, WATCHFUL, 4))).unwrap();
    let found = linear(&model);
    for word in words(truth.shape(), 4) {
        assert!((found.probability(&word) - truth.probability(&word)).abs() < 1e-3);
    }
}

#[test]
fn errors_fall_as_data_grow_under_either_policy() {
    let truth = switch();
    // The test's actions are blind, so a model that has absorbed the policy does badly.
    let test = simulate(&truth, BLIND, 20_000, 0);
    for (policy, method) in [BLIND, WATCHFUL].into_iter().flat_map(|p| LEARNERS.map(|m| (p, m))) {
        let [little, much] = [300, 30_000].map(|steps| {
            let data = log(&simulate(&truth, policy, steps, 1));
            let model = learner(method, Some(2)).fit(&data).unwrap();
            loss(model.predictor(), &test) - loss(&truth, &test)
        });
        assert!(much < little / 3.0 && much < 0.004, "{method:?}: {little}, then {much}");
    }
}

#[test]
fn the_dimension_is_found_and_a_hopeless_one_is_lowered() {
    let data = log(&simulate(&switch(), BLIND, 20_000, 2));
    for method in FROM_COUNTS {
        let found = linear(&learner(method, None).fit(&data).unwrap()).dimension();
        assert!((2..=4).contains(&found), "{method:?} chose {found}");
        let cycle = EventLog::from_cases([["a", "b", "c"].repeat(200)]);
        let summary = learner(method, Some(30)).fit(&cycle).unwrap().summary.unwrap();
        assert!(summary.choices[0].contains("lowered from 30"), "{:?}", summary.choices);
        assert!(summary.held_out_log_loss.unwrap() < 0.05);
    }
}

#[test]
fn the_state_of_suffix_history_is_the_probability_of_its_named_tests() {
    let truth = switch();
    let learner = Learner { depth: Some(1), ..learner(Method::SuffixHistory, Some(2)) };
    let found = linear(&learner.fit(&log(&exact(&truth, BLIND, 4))).unwrap());
    assert_eq!(found.labels[0], "(empty)");
    let names: Vec<u32> = found.labels[1].split(' ').map(|name| name.parse().unwrap()).collect();
    let test = crate::data::Step { action: names[0], symbol: names[1] };
    assert!((found.start_vector()[1] - truth.probability(&[test])).abs() < 1e-9);
}

#[test]
fn merged_counts_give_the_model_of_all_the_data() {
    let stream = simulate(&switch(), BLIND, 6000, 3);
    let cases = stream.with((0..300).map(|case| stream.get(0).slice(20 * case..20 * case + 20)));
    let (quiet, depth) = (Progress::default(), Some(2));
    let count = |from, to| {
        let part = cases.with(cases.iter().take(to).skip(from));
        let sent = rmp_serde::to_vec(&Hankel::count(&part, depth, &quiet).unwrap()).unwrap();
        rmp_serde::from_slice::<Hankel>(&sent).unwrap()
    };
    let mut merged = count(110, 300);
    merged.merge(&count(0, 110)).unwrap();
    let merged = merged.tpsr(3, &quiet).unwrap();
    let whole = Learner { depth, ..learner(Method::Tpsr, Some(3)) }.fit(&log(&cases)).unwrap();
    assert_eq!(merged.operators(), linear(&whole).operators());
    assert_eq!(merged.repair, linear(&whole).repair);
    assert!(count(0, 5).merge(&Hankel::count(&cases, Some(1), &quiet).unwrap()).is_err());
}

#[test]
fn threads_do_not_change_a_model() {
    let data = log(&simulate(&clock(), BLIND, 3000, 4));
    for method in LEARNERS {
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            crate::Stored::to_bytes(&pool.install(|| learner(method, Some(3)).fit(&data).unwrap()))
        });
        assert!(one == three, "{method:?}");
    }
}
