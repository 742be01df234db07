//! `.pomdp` files and JSON arrays: every way of writing a model, and every way of getting it wrong.

use predstate::algebra::Comparing;
use predstate::data::Step;
use predstate::model::Process;
use predstate::{ErrorKind, Model};
use predstate_formats::models::arrays::{self, ArrayForm};
use predstate_formats::models::pomdp;

const NAMES: &str = "states: l m r\nactions: go stay\nobservations: dark light\n";
const TABLES: &str =
    "T: go\n0 1 0\n0 0 1\n0.2 0.3 0.5\nT: stay identity\nO: *\n1 0\n0.5 0.5\n0.1 0.9\n";

fn read(text: &str) -> Model {
    pomdp::read(text.as_bytes()).unwrap_or_else(|error| panic!("{error}"))
}

fn with(start: &str, more: &str) -> Model {
    read(&format!("{NAMES}{start}\n{TABLES}{more}"))
}

#[track_caller]
fn assert_same(first: &Model, second: &Model) {
    let found = Comparing { rewards: true, ..Comparing::default() }.compare(first, second).unwrap();
    assert!(found.equal, "{found}");
}

#[test]
fn every_form_of_start_is_read() {
    let cases: [(&[&str], [f64; 3]); 4] = [
        (
            &["", "start: uniform", "start include: *", "start: 0.3333 0.3333 0.3333"],
            [1.0 / 3.0; 3],
        ),
        (&["start: m", "start: 1", "start:\n0 1 0", "start exclude: l 2"], [0.0, 1.0, 0.0]),
        (&["start: l r", "start include: 0 r", "start exclude: m"], [0.5, 0.0, 0.5]),
        (&["start : 2.5e-1 .75 0"], [0.25, 0.75, 0.0]),
    ];
    for (start, expected) in cases
        .iter()
        .flat_map(|(starts, expected)| starts.iter().map(move |start| (start, expected)))
    {
        let model = with(start, "");
        let psr = model.predictor().to_psr().unwrap().unwrap();
        assert!(
            psr.start_vector().iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-15),
            "{start}"
        );
    }
}

#[test]
fn entries_rows_wildcards_and_overrides_say_the_same_as_matrices() {
    let text = "\u{feff}start: 0.2 0.3 0.5 # before the states\r\nobservations: dark light\r\n\
        actions: go stay\r\nstates: l m r\r\nT: * uniform\r\nT: * : * : * 0\r\nT:go:l:m : 1\r\n\
        T: 0 : 1 : 0.0 0 1\r\nT: go : r reset\r\nT: stay : * : l 1\r\nT: stay identity\r\n\
        O: * : * uniform\r\nO: * : l : light 0\r\nO: * : l : dark\r\n1\r\nO: * : 2\r\n0.1 0.9";
    assert_same(&read(text), &with("start: 0.2 0.3 0.5", ""));
}

#[test]
fn rewards_are_expectations_over_next_states_and_observations() {
    let expected = |start: &str, rewards| {
        let model = with(start, rewards);
        model.predictor().expected_reward(&model.start(), 0).unwrap()
    };
    let cases = [
        ("R: * : * : * : * 3\nR: go : r : m : * 13", 6.0),
        ("R: go : r : m : * 13\nR: * : * : * : * 3", 3.0),
        ("R: go : * : * : light : 10", 6.0),
        ("R: go : r : r\n10 20", 9.5),
        ("R: go : r\n5 0\n0 0\n10 20", 10.5),
    ];
    for (rewards, value) in cases {
        assert!((expected("values: rewards start: r", rewards) - value).abs() < 1e-12, "{rewards}");
        assert!((expected("values: cost start: r", rewards) + value).abs() < 1e-12, "{rewards}");
    }
}

#[test]
fn a_pomdp_filters_as_by_hand() {
    let model = with("start: r", "");
    let mut state = model.start();
    let [first, second] =
        [0, 1].map(|action| model.advance(&mut state, Step { action, symbol: 1 }));
    assert!(
        (first - 0.6).abs() < 1e-15 && (second - (0.15 * 0.5 + 0.45 * 0.9) / 0.6).abs() < 1e-15
    );
}

#[test]
fn a_bad_file_gets_an_error_that_shows_the_line() {
    let cases = [
        ("T: og : l : m 1", "\"og\" is no action"),
        ("T: go : 3 : m 1", "\"3\" is no state"),
        ("T: go : l : r 0.5", "`T: go : l` sums to 1.5"),
        ("O: go : l -0.5 1.5", "negative"),
        ("T: go : l 0 1", "expected a number"),
        ("T: go : l 0 1 0 0", "one number too many"),
        ("R: go : l : * : * nan", "expected a number"),
        ("OO: go : l : m : dark 1", "another dialect"),
        ("start: l", "before the first T:"),
    ];
    for (line, reason) in cases {
        let error =
            pomdp::read(format!("{NAMES}{TABLES}{line}\n").as_bytes()).unwrap_err().to_string();
        assert!(
            error.starts_with("line 13") && error.contains(reason) && error.contains(line),
            "{error}"
        );
    }
}

#[test]
fn a_size_past_the_limit_is_refused() {
    for sizes in
        ["99999999999999999999999 actions: 1", "100000 actions: 100000", "100000 actions: 1"]
    {
        let text = format!("states: {sizes} observations: 1 T: * uniform");
        assert_eq!(pomdp::read(text.as_bytes()).unwrap_err().kind(), ErrorKind::Limit);
    }
}

#[test]
fn no_cut_of_a_file_panics() {
    let text = format!("# é\n{NAMES}start include: l\n{TABLES}R: go : r : m : * 1");
    for end in 0..text.len() {
        pomdp::read(&text.as_bytes()[..end]).iter().for_each(|model| model.validate().unwrap());
    }
}

#[test]
fn what_is_written_reads_back_and_its_rows_sum_to_one() {
    let model = with("discount: 0.9", "R: go : * : * : light 10");
    let mut text = Vec::new();
    pomdp::write(&model, &["a comment".into()], &mut text).unwrap();
    assert_same(&pomdp::read(&text).unwrap(), &model);
    let thirds = "start: 0.333333333333333 0.333333333333333 0.333333333333334";
    assert!(String::from_utf8(text).unwrap().contains(thirds));
    for layout in [ArrayForm::Psr, ArrayForm::Oom] {
        let mut text = Vec::new();
        arrays::write(&model, layout, &mut text).unwrap();
        assert_same(&arrays::read(&text).unwrap(), &model);
    }
}

#[test]
fn bad_arrays_name_the_place() {
    let cases = [
        (r#""operators": [[[0.5]], [[0.5, 0]]]"#, "`operators[1][0]`"),
        (r#""operators": [[[0.5]], [[0.5]]], "discount": 0.9"#, "`discount`"),
        (r#""operator": []"#, "unknown field"),
    ];
    for (fields, reason) in cases {
        let text = format!(r#"{{"events": ["a", "b"], "start": [1], {fields}}}"#);
        assert!(arrays::read(text.as_bytes()).unwrap_err().to_string().contains(reason));
    }
}
