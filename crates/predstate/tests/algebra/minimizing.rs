use predstate::algebra::{Beliefs, Comparing, Keep, Minimizing, hankel_matrix};
use predstate::kernel::Sparse;
use predstate::model::pomdp::PomdpTables;
use predstate::model::{Pomdp, Process};
use predstate::{Matrix, Model};
use strum::VariantArray;

use crate::random_pomdps::*;

fn settings(keep: Keep, from: Beliefs) -> Minimizing {
    Minimizing { keep, from, ..Minimizing::default() }
}

/// The model with exact decimals, and the same in floats.
fn both_fields(pomdp: &Pomdp) -> [Model; 2] {
    [named(pomdp.clone()), named(pomdp.to_psr().unwrap())]
}

#[test]
fn dimensions_are_the_ranks_of_the_enumerated_matrices() {
    let tests = tests_up_to(4);
    for pomdp in (0..25).map(pomdp) {
        let outcomes = |seeds: &[Option<usize>]| {
            let entry = |state, j: usize| {
                from_state(&pomdp, state, &tests[j / seeds.len()], seeds[j % seeds.len()])
            };
            rank(&Matrix::from_fn(pomdp.states().len(), tests.len() * seeds.len(), entry))
        };
        let hankel = rank(&hankel_matrix(&pomdp.to_psr().unwrap(), &tests[..85], &tests[..85]));
        for model in both_fields(&pomdp) {
            let found =
                settings(Keep::Observations, Beliefs::Start).minimize(&model).unwrap().reduction;
            assert_eq!(found.observation_dimension, outcomes(&[None]));
            assert_eq!(found.reward_dimension, Some(outcomes(&[None, Some(0), Some(1)])));
            assert_eq!((found.dimension, found.core_tests.len()), (hankel, hankel));
        }
    }
}

#[test]
fn minimizing_keeps_every_probability_and_reward() {
    for pomdp in (0..40).map(pomdp) {
        for (model, from) in both_fields(&pomdp)
            .iter()
            .flat_map(|model| Beliefs::VARIANTS.iter().map(move |&from| (model, from)))
        {
            let small = linear(&settings(Keep::Rewards, from).minimize(model).unwrap().model);
            for test in tests_up_to(3) {
                let (mut state, chance) = (small.start(), over_paths(&pomdp, &test, None));
                assert_close(small.probability(&test), chance);
                test.iter().for_each(|&step| _ = small.advance(&mut state, step));
                assert_close(
                    chance * small.expected_reward(&state, 1).unwrap(),
                    over_paths(&pomdp, &test, Some(1)),
                );
            }
        }
    }
}

#[test]
fn a_dependent_state_shrinks_the_psr_and_predicts_as_its_combination() {
    for pomdp in (0..40).map(pomdp) {
        let found = Minimizing::default().minimize(&named(pomdp.clone())).unwrap().reduction;
        assert!(found.observation_dimension <= found.independent_states);
        assert!(found.independent_states < found.states);
        assert_eq!(found.independent_states + found.dependent_states.len(), found.states);
        for (dependent, test) in found
            .dependent_states
            .iter()
            .flat_map(|d| tests_up_to(2).into_iter().map(move |t| (d, t)))
        {
            let from = |name: &str| from_state(&pomdp, name.parse().unwrap(), &test, None);
            assert_close(
                dependent.combination.iter().map(|(name, c)| c * from(name)).sum(),
                from(&dependent.state),
            );
        }
    }
}

/// Two states that never move, and show `x` with these chances.
fn coins(chances: [f64; 2]) -> Pomdp {
    let stay = Sparse::from_rows(2, [[(0, 1.0)], [(1, 1.0)]]);
    let shows = Sparse::from_rows(2, chances.map(|p| [(0, p), (1, 1.0 - p)]));
    let tables = PomdpTables {
        start: vec![0.5; 2],
        transitions: vec![stay; 2],
        emissions: vec![shows; 2],
        rewards: vec![],
    };
    Pomdp::new(SHAPE, vec!["one".into(), "other".into()], tables, None)
}

#[test]
fn decimals_are_exact_where_floats_have_a_tolerance() {
    let dimension =
        |model: &Model| Minimizing::default().minimize(model).unwrap().reduction.dimension;
    assert_eq!(both_fields(&coins([0.5, 0.500_000_000_000_1])).each_ref().map(dimension), [2, 1]);
}

#[test]
fn a_tolerance_gives_a_smaller_model_and_states_its_error() {
    let model = named(coins([0.5, 0.51]));
    let within = |tolerance| {
        Minimizing { tolerance: Some(tolerance), ..Minimizing::default() }.minimize(&model).unwrap()
    };
    let rough = within(0.01);
    assert_eq!((rough.reduction.dimension, within(1e-6).reduction.dimension), (1, 2));
    // Its one coin lies between the two, so it is never off by more than their gap.
    let error = rough.reduction.approximation.unwrap();
    assert!(1e-4 < error.mean_error && error.largest_error < 0.01);
    let small = linear(&rough.model);
    assert_close(tests_up_to(1)[1..3].iter().map(|test| small.probability(test)).sum(), 1.0);
}

#[test]
fn merging_states_keeps_every_probability_and_reward() {
    let mut merges = 0;
    for (pomdp, from) in (0..400).map(pomdp).zip(Beliefs::VARIANTS.iter().cycle()) {
        let merged = settings(Keep::Rewards, *from).merge_states(&named(pomdp.clone())).unwrap();
        merged.model.validate().unwrap();
        merges += merged.merging.changes().len();
        let small = Pomdp::of(merged.model.predictor()).unwrap();
        for (test, reward) in
            tests_up_to(3).iter().zip([None, Some(0), Some(1)].into_iter().cycle())
        {
            assert_close(over_paths(&small, test, reward), over_paths(&pomdp, test, reward));
        }
    }
    assert!(merges > 0, "no state was merged");
}

#[test]
fn equal_accepts_a_minimized_model_and_finds_a_shortest_difference() {
    for seed in 0..40 {
        let (first, model) = (pomdp(seed), named(pomdp(seed)));
        let small = settings(Keep::Rewards, Beliefs::Start).minimize(&model).unwrap().model;
        let same = Comparing::default().compare(&model, &small).unwrap();
        assert!(same.equal && same.same_rewards == Some(true), "{same}");

        let mut tables = first.written().clone();
        let states = tables.start.len();
        tables.transitions[1] = Sparse::from_rows(
            states,
            (0..states).map(|i| match i {
                2 => vec![(2, 1.0)],
                _ => tables.transitions[1].row(i).collect(),
            }),
        );
        let second = Pomdp::new(SHAPE, first.states().to_vec(), tables, None);
        let differs = |test: &Vec<_>| {
            (over_paths(&first, test, None) - over_paths(&second, test, None)).abs() > 1e-12
        };
        let shortest = tests_up_to(4).into_iter().find(differs).map(|test| test.len());
        for other in both_fields(&second) {
            let found = Comparing::default().compare(&model, &other).unwrap().difference;
            assert_eq!(found.map(|found| found.test.split(' ').count() / 2), shortest);
        }
    }
}
