//! Every answer against a sum over all the rows that there can be.

use std::sync::LazyLock;

use predstate::table::{LiddShape, Querying, TableSampling};
use predstate::{Progress, Stored};

use super::*;

const HEADER: &str = "a,b,c,d,e,f,g";

/// The non-negative models. With 20 states, a vector fills more than one register, and not two.
static MODELS: LazyLock<Vec<TableModel>> = LazyLock::new(|| {
    let lidd = TableLearner { states: Some(20), trees: Some(2), ..quick(TableMethod::Lidd) };
    let chain = TableLearner { shape: LiddShape::Chain, states: Some(3), ..lidd.clone() };
    let learners = [quick(TableMethod::Nbe), lidd, chain, quick(TableMethod::Auto)];
    learners.iter().map(|learner| learner.fit(&star(300)).unwrap()).collect()
});

/// Every full row that matches a pattern, in which `?` is any value, with its probability.
fn matching(model: &TableModel, pattern: &str) -> Vec<(String, f64)> {
    let all = (0..3 << 6).map(|index| format!("{}{:06b}", index >> 6, index % 64));
    let fits = |row: &String| row.chars().zip(pattern.chars()).all(|(a, b)| a == b || b == '?');
    let rows: Vec<_> = all.filter(fits).collect();
    let scores = scores(model, &generated(HEADER, rows.len(), |row| cells(&rows[row])));
    rows.into_iter().zip(scores.into_iter().map(f64::exp)).collect()
}

fn total(model: &TableModel, pattern: &str) -> f64 {
    matching(model, pattern).iter().map(|(_, probability)| probability).sum()
}

fn cells(pattern: &str) -> String {
    pattern.chars().map(String::from).collect::<Vec<_>>().join(",").replace('?', "")
}

#[test]
fn every_method_sums_to_one() {
    let spectral = quick(TableMethod::Spectral).fit(&star(300)).unwrap();
    for model in MODELS.iter().chain([&spectral]) {
        assert_close(total(model, "???????"), 1.0, 1e-12);
    }
}

#[test]
fn an_empty_cell_is_summed_over() {
    let patterns = ["???????", "?1?0??1", "2??????", "?010101", "1?1?0?0"];
    for model in MODELS.iter() {
        let found = scores(model, &generated(HEADER, patterns.len(), |row| cells(patterns[row])));
        for (score, pattern) in found.iter().zip(patterns) {
            assert_close(*score, total(model, pattern).ln(), 1e-11);
        }
    }
}

#[test]
fn a_filled_cell_is_the_likeliest_and_has_its_probability() {
    let patterns = ["?1?0??1", "0010010", "???????", "1?1?0?0"];
    let (gappy, settings) = (
        generated(HEADER, 4, |row| cells(patterns[row])),
        Imputing { probabilities: true, ..Imputing::default() },
    );
    for model in MODELS.iter() {
        let filled = model.impute(&model.read(&gappy, &[]).unwrap(), &settings).unwrap();
        for (row, pattern) in patterns.iter().enumerate() {
            for (column, name) in HEADER.split(',').enumerate() {
                let with = |value: &str| {
                    format!("{}{value}{}", &pattern[..column], &pattern[column + 1..])
                };
                let (value, found) = (
                    texts(&filled, name)[row],
                    numbers(&filled, &format!("{name}_probability"))[row],
                );
                if pattern.as_bytes()[column] == b'?' {
                    let share = |value| total(model, &with(value)) / total(model, pattern);
                    assert_close(found, share(value), 1e-11);
                    assert!(found >= share("0").max(share("1")) - 1e-11);
                } else {
                    assert!(with(value) == *pattern && found.is_nan());
                }
            }
        }
    }
}

#[test]
fn a_query_is_a_ratio_of_sums() {
    let question =
        Querying { of: vec!["c".into(), "a".into()], given: vec![("g".into(), "1".into())] };
    for model in MODELS.iter() {
        let row = sheet(["a,b", "2,0"]);
        let for_row = model.query_rows(&model.read(&row, &[]).unwrap(), &question).unwrap();
        for (answer, b) in [(model.query(&question).unwrap(), '?'), (for_row, '0')] {
            assert_eq!(answer.rows(), 6);
            for (row, &found) in numbers(&answer, "probability").iter().enumerate() {
                let both =
                    format!("{}{b}{}???1", texts(&answer, "a")[row], texts(&answer, "c")[row]);
                assert_close(
                    found,
                    total(model, &both) / total(model, &format!("?{b}????1")),
                    1e-11,
                );
            }
        }
    }
}

#[test]
fn samples_follow_the_conditional_distribution() {
    const COUNT: usize = 20_000;
    for model in MODELS.iter() {
        let given = vec![("d".into(), "1".into())];
        let settings = TableSampling { count: COUNT, given, allow_copies: true, seed: 3 };
        let drawn = model.sample_with(&settings, &Progress::default()).unwrap();
        let columns: Vec<_> = HEADER.split(',').map(|name| texts(&drawn, name)).collect();
        let rows: Vec<String> =
            (0..COUNT).map(|row| columns.iter().map(|cells| cells[row]).collect()).collect();
        let given = total(model, "???1???");
        for (row, probability) in matching(model, "???1???") {
            let expected = COUNT as f64 * probability / given;
            let found = rows.iter().filter(|drawn| **drawn == row).count() as f64;
            assert_close(found, expected, 5.0 * expected.sqrt() + 2.0);
        }
    }
}

#[test]
fn a_file_is_the_same_on_any_number_of_threads() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    let bytes = pool.install(|| quick(TableMethod::Auto).fit(&star(300))).unwrap().to_bytes();
    assert!(bytes == MODELS[3].to_bytes());
    assert!(TableModel::from_bytes(&bytes).unwrap() == MODELS[3]);
}

#[test]
fn a_changed_file_is_refused_or_still_gives_probabilities() {
    let (mut random, rows) = (stream(0, 0), star(20));
    let spectral =
        TableLearner { states: Some(2), ..quick(TableMethod::Spectral) }.fit(&star(100)).unwrap();
    for model in [&MODELS[0], &MODELS[2], &spectral] {
        for _ in 0..1500 {
            let mut bytes = model.to_bytes();
            let at = random.random_range(16..bytes.len());
            bytes[at] = random.random();
            let checksum = crc32fast::hash(&bytes[16..]);
            bytes[12..16].copy_from_slice(&checksum.to_le_bytes());
            if let Ok(changed) = TableModel::from_bytes(&bytes) {
                assert!(
                    scores(&changed, &rows).iter().all(|score| score.is_finite() && *score < 1e-6)
                );
            }
        }
    }
}
