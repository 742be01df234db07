//! Tables as people have them.

use predstate::{ErrorKind, Progress};
use strum::VariantArray;

use super::*;

fn people() -> Sheet {
    generated("id,age,stage,remark", 120, |row| {
        let age = 10 + row * 7 % 60;
        format!("{row},{age},{},remark {row}", if age < 40 { "young" } else { "old" })
    })
}

#[test]
fn ids_and_free_text_are_left_out_and_numbers_cut() {
    let model = quick(TableMethod::Auto).fit(&people()).unwrap();
    let names: Vec<_> = model.variables().iter().map(|variable| variable.name()).collect();
    assert_eq!((names, model.summary.notes.len()), (vec!["age", "stage"], 3));
    assert_eq!(model.variables()[0].values().name(0), "under 16");
}

#[test]
fn imputing_changes_only_the_empty_cells() {
    let model = TableLearner { missing: vec!["?".into()], ..quick(TableMethod::Auto) }
        .fit(&people())
        .unwrap();
    let later = sheet(["stage,other,age", " old ,,?", ",x,12.50", "ancient,?,099"]);
    let table = model.read(&later, &[]).unwrap();
    assert!(table.notes.iter().any(|note| note.contains("ancient")));
    let filled = model.impute(&table, &Imputing::default()).unwrap();
    assert_eq!(texts(&filled, "stage"), [" old ", "young", "ancient"]);
    assert_eq!(texts(&filled, "other"), ["", "x", "?"]);
    assert_eq!(texts(&filled, "age")[1..], ["12.50", "099"]);
    assert_close(texts(&filled, "age")[0].parse().unwrap(), 55.0, 4.0);
}

#[test]
fn draws_differ_and_a_numeric_column_stays_numeric() {
    let model = quick(TableMethod::Nbe).fit(&people()).unwrap();
    let later = sheet(["stage", "old", "young"]).with("age", Column::Number(vec![f64::NAN, 11.5]));
    let settings = Imputing { draws: Some(20), ..Imputing::default() };
    let drawn = model.impute(&model.read(&later, &[]).unwrap(), &settings).unwrap();
    let ages = numbers(&drawn, "age");
    assert!(ages.len() == 40 && ages.chunks(2).all(|copy| copy[0] >= 10.0 && copy[1] == 11.5));
    assert!(ages.iter().step_by(2).any(|&age| age != ages[0]));
}

#[test]
fn tiny_tables_work_with_every_method() {
    let tables = [
        &["x,y", "a,b"][..],
        &["x", "a", "b"],
        &["x,y,z", "a,k,", ",,", "b,k,"],
        &["x,y", "a,", ",b"],
    ];
    for (lines, &method) in
        tables.iter().flat_map(|lines| TableMethod::VARIANTS.iter().map(move |m| (lines, m)))
    {
        let model = quick(method).fit(&sheet(*lines)).unwrap();
        assert!(scores(&model, &sheet(*lines)).iter().all(|score| (-3.0..1e-9).contains(score)));
        assert_close(scores(&model, &sheet(["x", ""]))[0], 0.0, 1e-12);
        assert_eq!(model.sample(3, &[], 0, &Progress::default()).unwrap().rows(), 3);
    }
}

#[test]
fn extreme_weights_leave_scores_finite() {
    let rows = generated("x,y,z,n", 40, |row| {
        format!("{},{},{},{}", row % 2, row % 3, row % 6, ["1e15", "1e-9", "0", "1"][row % 4])
    });
    for &method in TableMethod::VARIANTS {
        let learner = TableLearner {
            weight: Some("n".into()),
            prior: Some(0.0),
            states: Some(4),
            ..quick(method)
        };
        assert!(scores(&learner.fit(&rows).unwrap(), &rows).iter().all(|score| score.is_finite()));
    }
}

#[test]
fn bad_input_is_named() {
    let weighted = TableLearner { weight: Some("n".into()), ..TableLearner::default() };
    let error = |lines: &[&str]| weighted.fit(&sheet(lines)).unwrap_err().to_string();
    assert!(error(&["x,n", "a,1", "b,-2"]).contains("column \"n\", row 2: \"-2\" is not a weight"));
    assert!(error(&["x,m", "a,1"]).contains("no column \"n\""));
    assert!(error(&["x,n"]).contains("no rows"));
    let model = weighted.fit(&sheet(["x,n", "a,1"])).unwrap();
    assert!(
        model
            .read(&sheet(["y", "a"]), &[])
            .unwrap_err()
            .to_string()
            .contains("none of the model's")
    );
    assert_eq!(
        model.sample(usize::MAX, &[], 0, &Progress::default()).unwrap_err().kind(),
        ErrorKind::Limit
    );
}

#[test]
fn spaces_letter_case_and_accents_stored_apart_change_nothing() {
    let rows = |header: &str, drink: &str| {
        let row = |row: usize| {
            if row.is_multiple_of(2) { format!("{drink},hot") } else { "juice,cold".into() }
        };
        sheet([header.to_owned()].into_iter().chain((0..40).map(row)).chain([format!("{drink},")]))
    };
    let (clean, untidy) = (rows("drink,heat", "café"), rows(" drink ,heat ", " cafe\u{301}"));
    let model = quick(TableMethod::Nbe).fit(&clean).unwrap();
    assert!(model == quick(TableMethod::Nbe).fit(&untidy).unwrap());
    let shouted = rows("DRINK,Heat", "cafe\u{301}");
    assert_eq!(scores(&model, &shouted), scores(&model, &clean));
    let filled = model.impute(&model.read(&shouted, &[]).unwrap(), &Default::default()).unwrap();
    assert_eq!((texts(&filled, "DRINK")[40], texts(&filled, "Heat")[40]), ("cafe\u{301}", "hot"));
}

#[test]
fn a_marker_among_many_numbers_is_an_empty_cell() {
    let table = |gap: &str| {
        let age = |row: usize| if row % 9 == 4 { gap.into() } else { (18 + row % 60).to_string() };
        generated("age,country", 300, |row| format!("{},{}", age(row), ["None", "ZA"][row % 2]))
    };
    let filled = |gap| {
        let model = quick(TableMethod::Nbe).fit(&table(gap)).unwrap();
        assert!(model.variables()[1].values().id("None").is_some());
        let sheet = table(gap);
        model.impute(&model.read(&sheet, &[]).unwrap(), &Default::default()).unwrap()
    };
    assert_eq!(texts(&filled("none"), "age"), texts(&filled(""), "age"));
}

#[test]
fn a_new_category_is_odder_than_any_known_one() {
    let rows = generated("x,y", 100, |row| {
        ["rare,u", "common,u", "common,v"][row.min(1 + row % 2)].into()
    });
    let found = scores(
        &quick(TableMethod::Nbe).fit(&rows).unwrap(),
        &sheet(["x,y", "new,u", "rare,u", ",u"]),
    );
    assert!(found[0] < found[1]);
    assert_close(found[0] - found[2], (0.5 / 100.0_f64).ln(), 1e-12);
}
