//! Tables as R, spreadsheets, pandas and survey tools write them.

use predstate::table::Querying;
use predstate::{ErrorKind, Progress, Stored};

use super::*;

fn fit(table: &Sheet) -> TableModel {
    TableModel::from_bytes(&quick(TableMethod::Nbe).fit(table).unwrap().to_bytes()).unwrap()
}

fn names(model: &TableModel) -> Vec<&str> {
    model.variables().iter().map(|variable| variable.name()).collect()
}

fn column(cells: impl Iterator<Item = String>) -> Sheet {
    Sheet::default().with("x", Column::Text(cells.collect()))
}

#[test]
fn unnamed_and_repeated_columns_are_filled_under_their_own_header() {
    let table = generated("Seen?,,,Other,Other,Other (2)", 40, |row| {
        ["x,x,x,x,x,x", "y,y,y,y,y,y", "y,,y,,,y"][row % 3].into()
    });
    let model = fit(&table);
    assert_eq!(names(&model), ["Seen?", "column 2", "column 3", "Other", "Other (3)", "Other (2)"]);
    for ((name, cells), (before, _)) in
        imputed(&model, &table, None).columns.iter().zip(&table.columns)
    {
        assert!(name == before && matches!(cells, Column::Text(cells) if cells.get(2) == "y"));
    }
}

#[test]
fn na_is_empty_unless_it_is_kept() {
    let table = generated("country,q", 40, |row| ["ZA,1", "ZA,2", "NA,#DIV/0!"][row % 3].into());
    let model = fit(&table);
    assert!(model.summary.notes[0].contains("keep_na") && model.variables()[1].values().len() == 2);
    assert_eq!(texts(&imputed(&model, &table, None), "country")[2], "ZA");
    let kept = TableLearner { keep_na: true, ..quick(TableMethod::Nbe) }.fit(&table).unwrap();
    assert_eq!(texts(&imputed(&kept, &table, None), "country")[2], "NA");
}

#[test]
fn further_header_rows_are_no_respondents() {
    let answers = (0..30).map(|row| format!("{},{}", row % 5, row % 3));
    let clean = sheet(["Q1,Q2".into()].into_iter().chain(answers.clone()));
    let qualtrics = ["Rate the food,Rate the staff", r#"{"ImportId":"QID1"},{"ImportId":"QID2"}"#];
    for more in [&qualtrics[..], &qualtrics[..1], &["Response,Response"]] {
        let header = ["Q1,Q2"].iter().chain(more).map(|line| line.to_string());
        let table = sheet(header.chain(answers.clone()));
        assert_eq!(scores(&fit(&table), &table), scores(&fit(&clean), &clean));
    }
    let refusal = sheet(["Q1,Q2".into(), "refused,2".into()].into_iter().chain(answers));
    assert_eq!(fit(&refusal).summary.rows, 31.0);
}

#[test]
fn numbers_are_read_and_written_in_the_columns_own_notation() {
    let cents = |row: usize| 99_000 + row * 7919 % 300_000;
    let plain = |cents: usize| format!("{}.{:02}", cents / 100, cents % 100);
    let styled = |cents: usize, group: &str, decimal: &str| match cents / 100_000 {
        0 => plain(cents).replace('.', decimal),
        thousands => {
            format!("{thousands}{group}{:03}{decimal}{:02}", cents / 100 % 1000, cents % 100)
        }
    };
    let filled = |write: &dyn Fn(usize) -> String, gap: &str| {
        let table =
            column((0..100).map(|row| if row == 5 { gap.into() } else { write(cents(row)) }));
        texts(&imputed(&fit(&table), &table, None), "x")[5].to_owned()
    };
    let guess: usize = filled(&plain, "").replace('.', "").parse().unwrap();
    assert_close(
        guess as f64,
        mean(&(0..100).map(|row| cents(row) as f64).collect::<Vec<_>>()),
        1e4,
    );
    for (prefix, group, decimal, suffix) in
        [("", "", ",", ""), ("$", ",", ".", ""), ("", ".", ",", " €"), ("-", "\u{a0}", ",", "")]
    {
        let write = |cents| format!("{prefix}{}{suffix}", styled(cents, group, decimal));
        let found = filled(&write, "#DIV/0!");
        assert!(found == write(guess) || prefix == "-" && found.starts_with("-2\u{a0}"), "{found}");
    }
    assert_eq!(filled(&plain, "<5"), "<5");
}

#[test]
fn dates_are_numbers() {
    let day = |row: usize| format!("2024-{:02}-{:02}", 3 + row % 3, 1 + row % 28);
    let table = column((0..84).map(day).chain([String::new()]));
    assert!(texts(&imputed(&fit(&table), &table, None), "x")[84].starts_with("2024-04-1"));
}

#[test]
fn ids_are_not_modelled_and_stay_in_every_answer_by_row() {
    let table = generated("__index_level_0__,person,x,y", 30, |row| {
        format!("{},P{row},{},{}", row * row, row % 2, row % 3)
    });
    let model = fit(&table);
    assert_eq!(names(&model), ["x", "y"]);
    let (rows, question) =
        (model.read(&table, &[]).unwrap(), Querying { of: vec!["x".into()], given: vec![] });
    assert_eq!(texts(&model.score_rows(&rows).unwrap(), "person")[7], "P7");
    assert_eq!(texts(&model.classify(&rows).unwrap(), "person")[7], "P7");
    assert_eq!(texts(&model.query_rows(&rows, &question).unwrap(), "person")[14..16], ["P7", "P7"]);
}

#[test]
fn limits_are_refused_for_their_own_reason() {
    let learner = TableLearner { categorical: vec!["x".into()], ..quick(TableMethod::Nbe) };
    let error = learner.fit(&column((0..3000).map(|row| (row % 1500).to_string()))).unwrap_err();
    assert!(error.kind() == ErrorKind::Limit && error.to_string().contains("1500 categories"));
    let model = fit(&generated("a,b,c,d", 8, |row| format!("{},x,y,z", row % 2)));
    let error = model.sample(1_000_000_000, &[], 0, &Progress::default()).unwrap_err();
    assert!(error.to_string().starts_with("4000000000 cells"));
}
