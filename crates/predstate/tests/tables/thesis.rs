//! The LiDD of the thesis's chapter 7.

use predstate::Matrix;
use predstate::table::{Characterizer, Cores, Lidd, Nbe, Primitive, Querying};
use strum::VariantArray;

use super::*;

/// Four classes over two binary columns; with `twins`, two of the classes are the same.
fn nbe(twins: bool) -> Nbe {
    let binary = |p: [f64; 4]| Matrix::from_fn(2, 4, |value, k| [p[k], 1.0 - p[k]][value]);
    let (x, y) = if twins { (0.1, 0.3) } else { (0.7, 0.9) };
    Nbe::new(vec![0.1, 0.2, 0.3, 0.4], vec![binary([0.1, 0.5, 0.8, x]), binary([0.3, 0.6, 0.2, y])])
        .unwrap()
}

/// Every query of up to three primitives, repeats included.
fn queries() -> Vec<Vec<Primitive>> {
    let query = |length: usize, code: usize| {
        (0..length).map(|k| (code >> (2 * k) & 1, code >> (2 * k + 1) & 1)).collect()
    };
    (0..4).flat_map(|length| (0..1 << (2 * length)).map(move |code| query(length, code))).collect()
}

#[test]
fn an_nbe_is_a_commuting_lidd_of_its_hankel_rank() {
    for (nbe, rank) in [(nbe(false), 4), (nbe(true), 3)] {
        let lidd = Lidd::from_nbe(&nbe).unwrap();
        for query in queries() {
            let given = |k| query.iter().map(|&(x, o)| nbe.profile(x)[(o, k)]).product::<f64>();
            assert_close(
                lidd.in_order(&query),
                (0..4).map(|k| nbe.shares()[k] * given(k)).sum(),
                1e-12,
            );
        }
        let values = lidd.hankel(&queries()).svd().unwrap().values;
        assert_eq!(
            (lidd.dimension(), values.iter().filter(|&&value| value > 1e-10).count()),
            (rank, rank)
        );
        assert!(lidd.commutator() < 1e-10);
    }
}

#[test]
fn the_fixed_order_hides_operators_that_do_not_commute() {
    let operator = |entries: [f64; 4]| Matrix::new(2, 2, entries.into());
    let read = vec![operator([1.0, 0.0, 0.0, 0.0]), operator([0.0, 0.0, 0.0, 1.0])];
    let swap = vec![operator([0.0, 1.0, 1.0, 0.0])];
    let lidd = Lidd::new(vec![0.8, 0.2], vec![read, swap], vec![1.0; 2], Vec::new()).unwrap();
    assert!(lidd.commutator() > 1e-3);
    assert_close(lidd.in_order(&[(1, 0), (0, 0)]), 0.2, 1e-15);
    assert_close(lidd.probability(&[(1, 0), (0, 0)]), 0.8, 1e-15);
}

#[test]
fn with_enough_core_queries_the_learner_counts_rows() {
    let kinds = ["0,0", "0,0", "0,0", "0,0", "0,1", "1,0", "1,0", "1,1", "1,1", "1,1"];
    let rows = generated("x,y", 100, |row| kinds[row % 10].into());
    for (&cores, &characterizer) in
        Cores::VARIANTS.iter().flat_map(|c| Characterizer::VARIANTS.iter().map(move |v| (c, v)))
    {
        let learner =
            TableLearner { cores, characterizer, states: Some(4), ..quick(TableMethod::Spectral) };
        let lidd = learner.fit(&rows).unwrap().lidd().unwrap();
        for (x, y, share) in [(0, 0, 0.4), (0, 1, 0.1), (1, 0, 0.2), (1, 1, 0.3)] {
            assert_close(lidd.probability(&[(0, x), (1, y)]), share, 1e-9);
        }
    }
}

#[test]
fn a_column_asked_about_twice_is_sampled_twice() {
    let model = TableLearner { states: Some(3), prior: Some(0.0), ..quick(TableMethod::Nbe) }
        .fit(&star(300))
        .unwrap();
    let question = Querying { of: vec!["b".into()], given: vec![("b".into(), "1".into())] };
    let classes = model.classes();
    let moment = |n| {
        classes
            .shares
            .iter()
            .zip(&classes.profiles["b"]["1"])
            .map(|(s, p)| s * p.powi(n))
            .sum::<f64>()
    };
    assert_close(
        numbers(&model.query(&question).unwrap(), "probability")[1],
        moment(2) / moment(1),
        1e-9,
    );
}
