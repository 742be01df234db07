//! Table models, against enumeration, closed forms and known generators.

mod analysis;
mod exactness;
mod exports;
mod imputation;
mod learning;
mod numbers;
mod real_tables;
mod thesis;

use predstate::Effort;
use predstate::data::{Column, Sheet};
use predstate::random::{Random, stream};
use predstate::table::{Imputing, TableLearner, TableMethod, TableModel};
use rand::RngExt;

/// A sheet from lines of cells between commas, the first being the header.
fn sheet<S: AsRef<str>>(lines: impl IntoIterator<Item = S>) -> Sheet {
    let cells = |line: S| line.as_ref().split(',').map(String::from).collect::<Vec<_>>();
    let rows: Vec<_> = lines.into_iter().map(cells).collect();
    rows[0].iter().enumerate().fold(Sheet::default(), |sheet, (index, name)| {
        sheet.with(name, Column::Text(rows[1..].iter().map(|row| &row[index]).collect()))
    })
}

fn generated(header: &str, count: usize, mut row: impl FnMut(usize) -> String) -> Sheet {
    sheet([header.to_owned()].into_iter().chain((0..count).map(&mut row)))
}

/// Seven columns: `a` has three values, and each of the others is a noisy copy of it. A tenth are empty.
fn star(count: usize) -> Sheet {
    let mut random = stream(1, 0);
    generated("a,b,c,d,e,f,g", count, |_| {
        let hub = random.random_range(0..3);
        let cell = |column: u8| {
            let value = if column == 0 {
                hub
            } else {
                u8::from((hub == column % 3) != random.random_bool(0.1))
            };
            if random.random_bool(0.1) { String::new() } else { value.to_string() }
        };
        (0..7).map(cell).collect::<Vec<_>>().join(",")
    })
}

fn quick(method: TableMethod) -> TableLearner {
    TableLearner { effort: Effort::Quick, ..TableLearner::new(method) }
}

fn scores(model: &TableModel, sheet: &Sheet) -> Vec<f64> {
    model.log_likelihoods(&model.read(sheet, &[]).unwrap()).unwrap()
}

fn imputed(model: &TableModel, sheet: &Sheet, draws: Option<usize>) -> Sheet {
    let settings = Imputing { draws, ..Imputing::default() };
    model.impute(&model.read(sheet, &[]).unwrap(), &settings).unwrap()
}

fn normal(random: &mut Random) -> f64 {
    random.sample(rand_distr::StandardNormal)
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The numbers in a column of text.
fn parsed(sheet: &Sheet, name: &str) -> Vec<f64> {
    texts(sheet, name).iter().map(|text| text.parse().unwrap()).collect()
}

fn numbers<'a>(sheet: &'a Sheet, name: &str) -> &'a [f64] {
    let Some(Column::Number(numbers)) = sheet.column(name) else { panic!("{name} is not numbers") };
    numbers
}

fn texts<'a>(sheet: &'a Sheet, name: &str) -> Vec<&'a str> {
    let Some(Column::Text(texts)) = sheet.column(name) else { panic!("{name} is not text") };
    (0..sheet.rows()).map(|row| texts.get(row)).collect()
}

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected}");
}
