use predstate::algebra::*;
use predstate::data::{Alphabet, Step};
use predstate::kernel::Operator;
use predstate::model::{Process, Psr};
use predstate::{EventLog, Learner, Matrix, Method, Model, Progress};

use crate::random_pomdps::*;

fn in_form(model: &Model, form: Form) -> Psr {
    linear(&convert(model, form, &Progress::default()).unwrap().model)
}

fn steps(label: &str) -> Vec<Step> {
    let ids: Vec<u32> = label.split(' ').map(|name| u32::from(matches!(name, "b" | "y"))).collect();
    ids.chunks_exact(2).map(|ids| Step { action: ids[0], symbol: ids[1] }).collect()
}

#[test]
fn theorems_3_4_and_9_hold_of_every_process_and_fail_once_it_leaks() {
    for model in (0..15).map(pomdp).map(named) {
        let signed = in_form(&model, Form::Tests);
        let check = |psr| Checking { depth: 5, ..Checking::default() }.check(&named(psr)).unwrap();
        assert!(Checking::default().check(&model).is_ok_and(|found| found.valid && found.proved));
        assert!(check(signed.clone()).valid);

        let mut operators = signed.operators().to_vec();
        operators.iter_mut().flat_map(Operator::values_mut).for_each(|value| *value *= 1.01);
        let grown = check(Psr::new(
            SHAPE,
            signed.start_vector().to_vec(),
            operators,
            signed.normalizer().to_vec(),
        ));
        let holds: Vec<bool> = grown.conditions.iter().map(|condition| condition.holds).collect();
        assert_eq!((holds[0], holds[1], holds[3], grown.valid), (true, false, false, false));
    }
}

#[test]
fn theorem_5_and_corollaries_2_and_6_describe_the_regular_form() {
    for pomdp in (0..30).map(pomdp) {
        let regular = in_form(&named(pomdp.clone()), Form::Tests);
        let core: Vec<_> = regular.labels.iter().map(|label| steps(label)).collect();
        assert!(core[0].is_empty() && core.len() <= pomdp.states().len());
        for (k, test) in core.iter().enumerate() {
            assert!(test.len() < core.len() && (k == 0 || core.contains(&test[1..].to_vec())));
            assert_close(regular.start_vector()[k], over_paths(&pomdp, test, None));
            let predictor = Test::Sequence(test.clone()).predictor(&regular);
            predictor
                .iter()
                .enumerate()
                .for_each(|(i, &entry)| assert_close(entry, f64::from(i == k)));
        }
    }
}

#[test]
fn lemma_13_gives_core_histories_that_extend_each_other() {
    for pomdp in (0..30).map(pomdp) {
        let regular = in_form(&named(pomdp.clone()), Form::Histories);
        let core: Vec<_> = regular.labels.iter().map(|label| steps(label)).collect();
        assert!(
            core[1..].iter().all(|history| core.contains(&history[..history.len() - 1].to_vec()))
        );
        assert_eq!(rank(&hankel_matrix(&regular, &core, &tests_up_to(4))), core.len());
    }
}

#[test]
fn every_form_is_the_same_process_and_an_ooms_state_is_a_distribution() {
    for pomdp in (0..20).map(pomdp) {
        let forms = [Form::Linear, Form::Tests, Form::Histories, Form::Oom]
            .map(|form| in_form(&named(pomdp.clone()), form));
        for test in tests_up_to(3) {
            let chance = over_paths(&pomdp, &test, None);
            forms.iter().for_each(|form| assert_close(form.probability(&test), chance));
            let mut state = forms[3].start();
            test.iter().for_each(|&step| _ = forms[3].advance(&mut state, step));
            assert!(chance == 0.0 || state.vector.iter().all(|&p| p > -1e-7));
            assert_close(chance * state.vector.iter().sum::<f64>(), chance);
        }
    }
}

#[test]
fn a_context_tree_becomes_an_hmm_and_then_a_psr() {
    let events = "aabaabbaabaababbaabaabbbaabaab".split("").filter(|name| !name.is_empty());
    let log = EventLog::from_cases([events]);
    let tree = Learner::new(Method::Ctw).fit(&log).unwrap();
    let (hidden, regular) = (in_form(&tree, Form::Linear), in_form(&tree, Form::Tests));
    assert!(hidden.has_hidden_states());
    for test in sequences_up_to(hidden.shape(), 6).unwrap() {
        let mut state = tree.start();
        let chance: f64 =
            test.iter().map(|&step| tree.predictor().advance(&mut state, step)).product();
        assert_close(regular.probability(&test), chance);
    }
}

#[test]
fn lemma_7_turns_an_automaton_into_a_process_that_is_negative_only_if_it_is() {
    // f(aⁿ) = w·(1/2)ⁿ⁺¹ + (1 − w)·(3/4)(1/4)ⁿ sums to 1, and is negative far out if w < 0.
    for (weight, valid) in [(0.3, true), (1.5, true), (-0.01, false)] {
        let weights = vec![Matrix::new(2, 2, vec![0.5, 0.0, 0.0, 0.25])];
        let model = from_automaton(
            Alphabet::numbered(1),
            vec![weight, 1.0 - weight],
            weights,
            &[0.5, 0.75],
        )
        .unwrap();
        for n in 0..5 {
            let string: Vec<Step> =
                vec![0; n as usize].into_iter().chain([1]).map(Step::from).collect();
            let value = weight * 0.5_f64.powi(n + 1) + (1.0 - weight) * 0.75 * 0.25_f64.powi(n);
            assert_close(linear(&model).probability(&string), value);
        }
        let checked = Checking::default().check(&model).unwrap();
        assert!(checked.conditions.iter().all(|condition| condition.holds));
        assert_eq!(checked.negative.is_none(), valid);
    }
}

fn reactive() -> Policy {
    Policy::reactive(SHAPE, &[0.5, 0.5], &Matrix::new(2, 2, vec![0.9, 0.1, 0.3, 0.7])).unwrap()
}

#[test]
fn theorem_10_bounds_the_rank_of_a_coupled_process() {
    assert_close(reactive().a_test(&steps("a x"), 1, &[(1, 0), (0, 0)]), 0.3 * 0.9);
    for (pomdp, policy) in
        (0..10).map(pomdp).zip([reactive(), Policy::uniform(SHAPE)].iter().cycle())
    {
        let process = in_form(&named(pomdp.clone()), Form::Tests);
        let joint = policy.couple(&process).unwrap();
        let sequences = sequences_up_to(joint.shape(), 3).unwrap();
        for (sequence, test) in sequences.iter().zip(tests_up_to(3)) {
            assert_close(
                joint.probability(sequence),
                policy.probability(&test) * over_paths(&pomdp, &test, None),
            );
        }
        assert_close(sequences[21..].iter().map(|sequence| joint.probability(sequence)).sum(), 1.0);
        assert!(
            rank(&hankel_matrix(&joint, &sequences, &sequences))
                <= process.dimension() * policy.dimension()
        );
    }
}

#[test]
fn e_tests_and_generalized_tests_are_sums_of_s_tests_whatever_the_policy() {
    for pomdp in (0..10).map(pomdp) {
        let psr = pomdp.to_psr().unwrap();
        let conditioned = vec![steps("b x a y"), steps("b y a y")];
        let expected: f64 = conditioned.iter().map(|test| over_paths(&pomdp, test, None)).sum();
        let end = Test::End { earlier: vec![1], last: steps("a y")[0] };
        assert_close(end.probability(&psr, &[]), expected);
        assert_close(
            Test::Weighted(vec![(2.0, end.clone()), (0.5, end)]).probability(&psr, &[]),
            2.5 * expected,
        );
        let conditioning = [conditioned.clone(), vec![steps("b x a x"), steps("b y a x")]].concat();
        let joint = reactive().couple(&psr).unwrap();
        assert_close(
            GeneralizedTest { conditioned, conditioning }.probability(&joint, SHAPE, &[]),
            expected,
        );
    }
}

#[test]
fn the_system_matrix_is_the_hankel_matrix_row_by_row_and_the_spectrum_is_its_own() {
    let tests = tests_up_to(2);
    for pomdp in (0..10).map(pomdp) {
        let psr = pomdp.to_psr().unwrap();
        let (hankel, system) =
            (hankel_matrix(&psr, &tests, &tests), system_matrix(&psr, &tests, &tests));
        let weighted = Matrix::from_fn(tests.len(), tests.len(), |i, j| {
            let whole = [&tests[i][..], &tests[j]].concat();
            assert_close(hankel[(i, j)], over_paths(&pomdp, &whole, None));
            assert_close(system[(i, j)] * hankel[(i, 0)], hankel[(i, j)]);
            hankel[(i, j)] / 2.0_f64.powf(whole.len() as f64 / 2.0)
        });
        let spectrum = hankel_spectrum(&psr, 2, &Progress::default()).unwrap();
        assert!(
            spectrum.iter().zip(weighted.svd().unwrap().values).all(|(a, b)| (a - b).abs() < 1e-7)
        );
    }
}

#[test]
fn theorem_11_and_corollary_12_give_the_long_run_average_of_a_test() {
    for pomdp in (0..10).map(pomdp) {
        let psr = in_form(&named(pomdp), Form::Uncontrolled);
        let test = vec![Step::from(1), Step::from(2)];
        let predictor = Test::Sequence(test.clone()).predictor(&psr);
        let (mut state, mut average) = (psr.start_vector().to_vec(), 0.0);
        for _ in 0..2000 {
            average += state.iter().zip(&predictor).map(|(q, m)| q * m).sum::<f64>() / 2000.0;
            psr.operator(Step::from(predstate::data::MISSING)).forward(&state.clone(), &mut state);
        }
        let steady =
            steady_state_matrix(&psr, &[test[..1].to_vec()], &[test[1..].to_vec()]).unwrap();
        assert!((steady[(0, 0)] - average).abs() < 1e-3);
    }
}
