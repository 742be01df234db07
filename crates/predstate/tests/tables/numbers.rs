//! Numbers as numbers, against their generators and against sums over every whole number.

use std::sync::LazyLock;

use predstate::table::{Querying, TableSampling};
use predstate::{Progress, Stored};

use super::*;

/// A group, a whole score that depends on it, and a count near twice the score that stops at 0.
fn pupils(count: usize) -> Sheet {
    let mut random = stream(5, 0);
    generated("group,score,count", count, |row| {
        let group = random.random_range(0..2);
        let score = (40.0 + 12.0 * f64::from(group) + 7.0 * normal(&mut random)).round();
        let count = (2.0 * (score - 35.0) + 6.0 * normal(&mut random)).round().max(0.0) + 0.0;
        let mut cells = [["a", "b"][group as usize].into(), score.to_string(), count.to_string()];
        cells.get_mut(row % 20).into_iter().for_each(String::clear);
        cells.join(",")
    })
}

/// One model with Gaussians, and one with ranges alone.
static MODELS: LazyLock<[TableModel; 2]> = LazyLock::new(|| {
    [TableMethod::Auto, TableMethod::Nbe].map(|method| quick(method).fit(&pupils(400)).unwrap())
});

/// The probability of a row with each whole number from 0 in place of its `?`.
fn over_numbers(model: &TableModel, row: &str) -> Vec<f64> {
    let rows = generated("group,score,count", 400, |number| row.replace('?', &number.to_string()));
    scores(model, &rows).into_iter().map(f64::exp).collect()
}

fn probability(model: &TableModel, row: &str) -> f64 {
    scores(model, &sheet(["group,score,count", row]))[0].exp()
}

#[test]
fn an_empty_cell_is_the_sum_over_its_numbers_or_categories() {
    for model in MODELS.iter() {
        for row in [",?,", "a,?,", ",?,20", "b,50,?", "a,36,?"] {
            let sum: f64 = over_numbers(model, row).iter().sum();
            assert_close(sum / probability(model, &row.replace('?', "")), 1.0, 0.01);
        }
        let both = probability(model, "a,45,18") + probability(model, "b,45,18");
        assert_close(both / probability(model, ",45,18"), 1.0, 1e-9);
    }
}

#[test]
fn scores_queries_imputations_and_samples_agree() {
    for model in MODELS.iter() {
        let mut exact = over_numbers(model, ",38,?");
        let total: f64 = exact.iter().sum();
        exact.iter_mut().for_each(|p| *p /= total);
        let expected: f64 = exact.iter().enumerate().map(|(number, p)| number as f64 * p).sum();
        let filled = imputed(model, &sheet(["group,score,count", ",38,"]), None);
        assert_close(parsed(&filled, "count")[0], expected, 0.8);

        let given = vec![("score".into(), "38".into())];
        let ranges =
            model.query(&Querying { of: vec!["count".into()], given: given.clone() }).unwrap();
        let edge: usize = texts(&ranges, "count")[0].trim_start_matches("under ").parse().unwrap();
        assert_close(numbers(&ranges, "probability")[0], exact[..edge].iter().sum(), 0.01);

        let settings = TableSampling { count: 4000, given, allow_copies: true, seed: 1 };
        let drawn = parsed(&model.sample_with(&settings, &Progress::default()).unwrap(), "count");
        assert!(drawn.iter().all(|count| *count >= 0.0 && count.fract() == 0.0));
        assert_close(mean(&drawn), expected, 0.6);
        let zeros: Vec<_> = drawn.iter().map(|&count| f64::from(count == 0.0)).collect();
        assert_close(mean(&zeros), exact[0], 0.03);
    }
}

#[test]
fn a_category_given_numbers_has_one_probability_in_every_answer() {
    let (model, row) = (&MODELS[0], sheet(["group,score,count", ",47,"]));
    let settings = Imputing { probabilities: true, ..Imputing::default() };
    let filled = model.impute(&model.read(&row, &[]).unwrap(), &settings).unwrap();
    let both = probability(model, &format!("{},47,", texts(&filled, "group")[0]));
    assert_close(numbers(&filled, "group_probability")[0], both / probability(model, ",47,"), 1e-9);
}

#[test]
fn a_product_of_skewed_numbers_is_filled_to_its_noise() {
    let mut random = stream(6, 0);
    let rows: Vec<_> =
        (0..300).map(|_| [(); 3].map(|()| (0.5 * normal(&mut random)).exp())).collect();
    let area = |row: usize| 100.0 * rows[row][0] * rows[row][1] * rows[row][2].powf(0.04);
    let table = generated("width,height,area", rows.len(), |row| {
        let area = if row % 5 == 0 { String::new() } else { format!("{:.2}", area(row)) };
        format!("{:.3},{:.3},{area}", rows[row][0], rows[row][1])
    });
    let filled =
        parsed(&imputed(&quick(TableMethod::Auto).fit(&table).unwrap(), &table, None), "area");
    let errors: Vec<_> =
        (0..rows.len()).step_by(5).map(|row| (filled[row] / area(row)).ln().powi(2)).collect();
    assert!(
        mean(&errors).sqrt() < 0.03,
        "the noise is 0.02, and the error {}",
        mean(&errors).sqrt()
    );
}

#[test]
fn drawn_numbers_and_named_ranges_are_nobodys() {
    let mut random = stream(7, 0);
    let pay: Vec<_> =
        (0..300).map(|_| format!("{:.2}", (10.5 + 0.6 * normal(&mut random)).exp())).collect();
    let table = generated("team,pay", pay.len(), |row| format!("t{},{}", row % 3, pay[row]));
    for method in [TableMethod::Auto, TableMethod::Nbe, TableMethod::Spectral] {
        let model = quick(method).fit(&table).unwrap();
        let drawn = model.sample(1000, &[], 0, &Progress::default()).unwrap();
        assert!(
            texts(&drawn, "pay")
                .iter()
                .filter(|drawn| pay.iter().any(|real| real == *drawn))
                .count()
                < 3
        );
        assert!(parsed(&drawn, "pay").iter().all(|&pay| pay >= 0.0));
        assert!(
            model.variables()[1]
                .public_values()
                .iter()
                .all(|name| name.contains("00") && !name.contains('.'))
        );
    }
}

#[test]
fn a_wild_number_is_the_oddest_row_and_breaks_nothing() {
    let rows = sheet(["group,score,count", "a,40,10", "a,1e60,", "a,-500,10", "a,40,90"]);
    for model in MODELS.iter() {
        let found = scores(model, &rows);
        assert!(
            found.iter().all(|score| score.is_finite())
                && found[1..].iter().all(|&odd| odd < found[0] - 4.0)
        );
        assert!(
            parsed(&imputed(model, &rows, Some(2)), "count")
                .iter()
                .all(|count| (0.0..400.0).contains(count))
        );
    }
}

#[test]
fn a_model_of_numbers_is_saved_whole_and_the_same_on_any_threads() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    let bytes = pool.install(|| quick(TableMethod::Auto).fit(&pupils(400))).unwrap().to_bytes();
    assert!(bytes == MODELS[0].to_bytes());
    assert!(TableModel::from_bytes(&bytes).unwrap() == MODELS[0]);
}
