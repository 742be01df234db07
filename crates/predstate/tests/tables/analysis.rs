//! Latent class analysis, against closed forms, finite differences and generators.

use predstate::table::ClassCount;

use super::*;

fn classes(count: usize) -> TableLearner {
    TableLearner { states: Some(count), ..quick(TableMethod::Nbe) }
}

fn chosen(model: &TableModel) -> &ClassCount {
    model.summary.class_counts.iter().find(|count| count.chosen).unwrap()
}

/// Four items that each give a row's class with probability `sure`. Its log odds are `x − 1`.
fn items(count: usize, sure: f64, weight: impl Fn(usize) -> f64) -> Sheet {
    let mut random = stream(3, 0);
    generated("a,b,c,d,x,w", count, |row| {
        let x = row % 2;
        let class = random.random_bool(1.0 / (1.0 + (1.0 - x as f64).exp()));
        let items = [(); 4].map(|()| u8::from(class == random.random_bool(sure)).to_string());
        format!("{},{x},{}", items.join(","), weight(row))
    })
}

fn without(names: &[&str], learner: TableLearner) -> TableLearner {
    TableLearner { ignore: names.iter().map(|&name| name.into()).collect(), ..learner }
}

#[test]
fn one_class_has_the_textbook_figures_of_independence() {
    let table = sheet(["x,y,n", "p,u,30", "p,v,10", "q,u,20", "q,v,40"]);
    let model = TableLearner { weight: Some("n".into()), ..classes(1) }.fit(&table).unwrap();
    let cells = [(30.0, 20.0), (10.0, 20.0), (20.0, 30.0), (40.0, 30.0)];
    let sum = |term: fn(f64, f64) -> f64| cells.iter().map(|&(seen, due)| term(seen, due)).sum();
    let figures = chosen(&model);
    assert_close(figures.chi_squared.unwrap(), sum(|o, e| (o - e).powi(2) / e), 1e-5);
    assert_close(figures.g_squared.unwrap(), sum(|o, e| 2.0 * o * (o / e).ln()), 1e-5);
    assert_eq!(figures.degrees_of_freedom, Some(1.0));
    assert_close(
        figures.adjusted_bic.unwrap(),
        2.0 * (102.0_f64 / 24.0).ln() - 2.0 * figures.log_likelihood,
        1e-9,
    );

    let model = TableLearner { weight: Some("n".into()), ..without(&["y"], classes(1)) }
        .fit(&table)
        .unwrap();
    assert_close(
        model.classes().profile_errors.unwrap()["x"]["p"][0],
        (0.4 * 0.6 / 100.0_f64).sqrt(),
        1e-6,
    );
}

#[test]
fn every_seed_finds_the_same_classes_and_lists_each_count_once() {
    let fit = |seed| {
        TableLearner { seed, ..without(&["x", "w"], quick(TableMethod::Nbe)) }
            .fit(&items(300, 0.85, |_| 1.0))
            .unwrap()
    };
    let first = fit(0);
    for model in [1, 2, 3].map(fit) {
        let counts: Vec<_> = model.summary.class_counts.iter().map(|count| count.classes).collect();
        assert_eq!((chosen(&model).classes, counts), (2, vec![1, 2, 3, 4]));
        assert_close(chosen(&model).log_likelihood, chosen(&first).log_likelihood, 1e-4);
        assert!(chosen(&model).starts_at_best > Some(1));
    }
}

#[test]
fn standard_errors_match_finite_differences() {
    let table = items(500, 0.85, |row| [0.5, 1.0, 2.5][row % 3]);
    let columns = ["a", "b", "c", "d"].map(|name| parsed(&table, name));
    // The share of class 1, and then each item's probability of 1 in each class.
    let ln_row = |theta: &[f64], row: usize| {
        let item = |k: usize, j: usize| {
            if columns[j][row] == 1.0 { theta[1 + 2 * j + k] } else { 1.0 - theta[1 + 2 * j + k] }
        };
        let class =
            |k: usize| [theta[0], 1.0 - theta[0]][k] * (0..4).map(|j| item(k, j)).product::<f64>();
        (class(0) + class(1)).ln()
    };
    let moved = |theta: &[f64], at: usize, by: f64| {
        let mut theta = theta.to_vec();
        theta[at] += by;
        theta
    };
    let score = |theta: &[f64], row, at| {
        (ln_row(&moved(theta, at, 1e-5), row) - ln_row(&moved(theta, at, -1e-5), row)) / 2e-5
    };
    for weighted in [false, true] {
        let learner = match weighted {
            true => TableLearner { weight: Some("w".into()), ..without(&["x"], classes(2)) },
            false => without(&["x", "w"], classes(2)),
        };
        let found = learner.fit(&table).unwrap().classes();
        let theta: Vec<_> = [found.shares[0]]
            .into_iter()
            .chain(found.profiles.values().flat_map(|values| values["1"].clone()))
            .collect();
        let weights = if weighted { parsed(&table, "w") } else { vec![1.0; 500] };
        let sum = |term: &dyn Fn(usize, usize, usize) -> f64| {
            predstate::Matrix::from_fn(9, 9, |i, j| (0..500).map(|row| term(row, i, j)).sum())
        };
        let outer =
            sum(&|row, i, j| weights[row].powi(2) * score(&theta, row, i) * score(&theta, row, j));
        let curvature = sum(&|row, i, j| {
            weights[row]
                * (score(&moved(&theta, j, -1e-4), row, i) - score(&moved(&theta, j, 1e-4), row, i))
                / 2e-4
        });
        let bread = if weighted { &curvature } else { &outer }.pseudo_inverse(1e-12).unwrap();
        let covariance = bread.times(&outer).times(&bread);
        assert_close(found.share_errors.unwrap()[0], covariance[(0, 0)].sqrt(), 1e-4);
        assert_close(found.profile_errors.unwrap()["b"]["0"][1], covariance[(4, 4)].sqrt(), 1e-4);
    }
}

#[test]
fn the_unit_of_survey_weights_changes_nothing() {
    let fit = |unit: f64, survey_weights| {
        let learner = TableLearner {
            weight: Some("w".into()),
            survey_weights,
            ..without(&["x"], classes(2))
        };
        learner.fit(&items(300, 0.85, |row| unit * [1.0, 3.0][row % 2])).unwrap()
    };
    let (shares, people, counts) = (fit(0.001, false), fit(5000.0, true), fit(5000.0, false));
    assert_close(people.summary.rows, 300.0 * 4.0 / 5.0, 1e-9);
    assert_close(chosen(&people).bic, chosen(&shares).bic, 1e-4);
    assert_close(
        people.classes().share_errors.unwrap()[0],
        shares.classes().share_errors.unwrap()[0],
        1e-5,
    );
    assert!(counts.summary.notes.iter().any(|note| note.contains("survey")));
}

#[test]
fn certain_classes_give_the_odds_ratio_of_a_two_by_two_table() {
    let table = items(600, 1.0, |_| 1.0);
    let learner = TableLearner { covariates: vec!["x".into()], ..without(&["w"], classes(2)) };
    let model = learner.fit(&table).unwrap();
    let (a, x) = (parsed(&table, "a"), parsed(&table, "x"));
    let cell =
        |own: f64, at: f64| a.iter().zip(&x).filter(|&(&a, &x)| (a, x) == (own, at)).count() as f64;
    let cells = [cell(1.0, 1.0), cell(0.0, 0.0), cell(1.0, 0.0), cell(0.0, 1.0)];
    let odds = &model.classes().odds_ratios[1];
    assert_eq!((odds.class, &*odds.term), (2, "x"));
    assert_close(odds.odds_ratio, cells[0] * cells[1] / (cells[2] * cells[3]), 1e-3);
    assert_close(
        odds.standard_error.unwrap(),
        cells.iter().map(|count| 1.0 / count).sum::<f64>().sqrt(),
        1e-4,
    );

    let blank = sheet(["a,x", ",1"]);
    let shares = model.class_probabilities(&model.read(&blank, &[]).unwrap()).unwrap();
    assert_close(shares[(0, 1)], cells[0] / 300.0, 1e-4);
}

#[test]
fn the_bootstrap_rejects_too_few_classes_and_not_enough() {
    let learner =
        TableLearner { bootstrap: Some(19), ..without(&["x", "w"], quick(TableMethod::Nbe)) };
    let model = learner.fit(&items(300, 0.85, |_| 1.0)).unwrap();
    let p: Vec<_> =
        model.summary.class_counts.iter().map(|count| count.bootstrap_p_value).collect();
    assert!(p[0].is_none() && p[1] == Some(0.05) && p[2] > Some(0.05), "{p:?}");
}

#[test]
fn more_parameters_than_cells_give_a_note_and_no_errors() {
    let model = without(&["c", "d", "x", "w"], classes(2)).fit(&items(300, 0.85, |_| 1.0)).unwrap();
    assert!(model.summary.notes.iter().any(|note| note.contains("not identified")));
    assert_eq!((chosen(&model).identified, model.classes().share_errors), (Some(false), None));
}
