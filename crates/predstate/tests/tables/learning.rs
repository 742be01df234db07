//! The learners find the generators of their data.

use std::ops::ControlFlow;
use strum::VariantArray;

use predstate::table::LiddShape;
use predstate::{ErrorKind, Progress};

use super::*;

/// Each of twelve bits repeats the one before with probability 0.85. The columns are out of order.
fn markov_chain(count: usize, seed: u64) -> Sheet {
    let (mut random, order) = (stream(seed, 0), (0..12).map(|column| column * 5 % 12));
    let header: Vec<_> = order.clone().map(|step| step.to_string()).collect();
    generated(&header.join(","), count, |_| {
        let mut bit = random.random_bool(0.5);
        let bits = [(); 12].map(|()| {
            bit ^= random.random_bool(0.15);
            bit.to_string()
        });
        order.clone().map(|step| &*bits[step]).collect::<Vec<_>>().join(",")
    })
}

#[test]
fn a_tree_finds_a_shuffled_chain_and_its_entropy() {
    let (train, test) = (markov_chain(2000, 1), markov_chain(8000, 2));
    let mean =
        |model: &TableModel| model.score(&model.read(&test, &[]).unwrap()).unwrap().log_likelihood;
    let learner = TableLearner { states: Some(4), trees: Some(2), ..quick(TableMethod::Lidd) };
    let model = learner.fit(&train).unwrap();
    let flip = -0.15 * 0.15_f64.ln() - 0.85 * 0.85_f64.ln();
    assert_close(mean(&model), -2.0_f64.ln() - 11.0 * flip, 0.08);
    assert!(
        mean(&model)
            > mean(&TableLearner { shape: LiddShape::Chain, ..learner }.fit(&train).unwrap())
    );
    let step = |column: usize| model.variables()[column].name().parse::<u32>().unwrap();
    assert_eq!(model.links().len(), 11);
    for link in model.links() {
        assert_eq!(step(link.parent).abs_diff(step(link.column)), 1);
        assert_close(link.information, 2.0_f64.ln() - flip, 0.05);
    }
}

#[test]
fn latent_classes_are_counted_and_described() {
    let model =
        TableLearner { prior: Some(0.0), ..quick(TableMethod::Nbe) }.fit(&star(900)).unwrap();
    let (classes, counts) = (model.classes(), &model.summary.class_counts);
    assert_eq!(counts.iter().min_by(|a, b| a.bic.total_cmp(&b.bic)).unwrap().classes, 3);
    assert_eq!(classes.shares.len(), 3);
    for class in 0..3 {
        assert_close(classes.shares[class], 1.0 / 3.0, 0.05);
        let in_b = classes.profiles["a"]["1"][class] > 0.5;
        assert_close(classes.profiles["b"]["1"][class], if in_b { 0.9 } else { 0.1 }, 0.06);
    }
    let chosen = counts.iter().find(|count| count.chosen).unwrap();
    assert_eq!(chosen.parameters, 2 + 3 * (2 + 6));
    assert_close(chosen.log_likelihood, scores(&model, &star(900)).iter().sum(), 1e-6);
    assert_close(chosen.bic, 26.0 * 900.0_f64.ln() - 2.0 * chosen.log_likelihood, 1e-9);
    assert!(chosen.entropy > 0.9);
}

#[test]
fn one_class_counts_the_filled_cells_by_weight() {
    let learner = TableLearner {
        states: Some(1),
        prior: Some(0.0),
        weight: Some("n".into()),
        ..quick(TableMethod::Nbe)
    };
    let model = learner.fit(&sheet(["x,y,n", "p,u,3", "q,,1.5", ",v,1", "q,v,0"])).unwrap();
    assert_close(model.classes().profiles["x"]["p"][0], 3.0 / 4.5, 1e-6);
    assert_close(model.classes().profiles["y"]["u"][0], 3.0 / 4.0, 1e-6);
}

#[test]
fn spare_classes_are_dropped() {
    let two_kinds = generated("x,y,z", 200, |row| ["a,a,a", "b,b,b"][row % 2].into());
    let model =
        TableLearner { states: Some(6), ..quick(TableMethod::Nbe) }.fit(&two_kinds).unwrap();
    assert_eq!(model.nbe().shares().len(), 2);
}

#[test]
fn a_listener_can_stop_every_method() {
    for &method in TableMethod::VARIANTS {
        let learner = TableLearner {
            progress: Progress::new(|_, _| ControlFlow::Break(())),
            ..quick(method)
        };
        assert_eq!(learner.fit(&star(50)).unwrap_err().kind(), ErrorKind::Interrupted);
    }
}
