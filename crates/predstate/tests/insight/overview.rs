use predstate::EventLog;
use predstate::insight::Overview;

use crate::{DAY, Desk};

#[test]
fn arrows_have_their_shares_and_median_waits() {
    let overview = Overview::of(&Desk { pace: |_| 1.0, ..Desk::default() }.log(1));
    let name = |at: Option<usize>| at.map_or("", |at| overview.activities[at].name.as_str());
    let arrow =
        overview.arrows.iter().find(|own| (name(own.from), name(own.to)) == ("assign", "resolve"));
    let arrow = arrow.unwrap();
    assert!(
        (arrow.share - 0.72).abs() < 0.03 && (arrow.wait.unwrap() / DAY - 2f64.ln()).abs() < 0.07
    );
    assert_eq!(name(overview.endings[0].activity), "resolve");
    assert!((overview.endings[0].share - 0.9).abs() < 0.02 && !overview.endings_are_outcomes);
}

#[test]
fn a_case_ends_with_its_outcome_though_paperwork_follows() {
    let case = |case: usize| {
        [
            "apply",
            "check",
            "decide",
            ["decline", "approve"][case % 2],
            ["file", "mail", "call"][case % 3],
            ["a", "b", "c", "d", "e"][case % 5],
        ]
    };
    let overview = Overview::of(&EventLog::from_cases((0..300).map(case)));
    let endings = overview
        .endings
        .iter()
        .map(|own| (overview.activities[own.activity.unwrap()].name.as_str(), own.share));
    assert_eq!(endings.collect::<Vec<_>>(), [("decline", 0.5), ("approve", 0.5)]);
}
