use crate::data::Column;
use crate::{EventLog, Method};

use super::processes::*;

#[test]
fn each_row_is_what_fit_and_score_give() {
    let [data, test] = [13, 14].map(|seed| log(&simulate(&switch(), BLIND, 2000, seed)));
    let learner = learner(Method::Tpsr, Some(2));
    let sheet = learner.compare(&data, Some(&test), &[Method::Ctw, Method::Tpsr]).unwrap().sheet;
    let (Some(Column::Text(names)), Some(Column::Number(losses))) =
        (sheet.column("method"), sheet.column("log_loss"))
    else {
        panic!("{sheet:?}")
    };
    assert!(losses.len() == 3 && losses.is_sorted());
    let row = (0..3).find(|&row| names.get(row) == "tpsr").unwrap();
    assert_eq!(losses[row], learner.fit(&data).unwrap().score(&test).unwrap().log_loss);
}

#[test]
fn data_that_cannot_be_split_is_refused() {
    let error = learner(Method::Auto, None).compare(&EventLog::from_cases([["a"]]), None, &[]);
    assert!(error.unwrap_err().to_string().contains("`test`"));
}
