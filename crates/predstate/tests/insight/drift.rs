use predstate::insight::{Aspect, Drift, Drifting};

use crate::{DAY, Desk};

fn days(drift: &Drift) -> Vec<f64> {
    drift.changes.iter().map(|change| change.instant / DAY).collect()
}

#[test]
fn a_passing_change_is_dated_at_both_ends_and_named() {
    let waiting = |day| if (100.0..160.0).contains(&day) { 0.5 } else { 0.2 };
    let drift = Drifting::default().find(&Desk { waiting, ..Desk::default() }.log(1)).unwrap();
    let [rise, fall] = days(&drift)[..] else { panic!("{drift:?}") };
    assert!((rise - 100.0).abs() < 5.0 && (fall - 160.0).abs() < 5.0, "{rise}, {fall}");
    let first = &drift.changes[0].differences[0];
    assert!(drift.changes[0].change.starts_with("assign → wait rose from "), "{drift:?}");
    assert!((first.reference - 0.2).abs() < 0.04 && (first.value - 0.5).abs() < 0.05);
}

#[test]
fn a_change_that_reaches_cases_under_way_is_dated_by_their_steps() {
    let waiting = |day| if day < 150.0 { 0.1 } else { 0.5 };
    let desk = Desk { tickets: 6_000, waiting, pace: |_| 8.0, ..Desk::default() };
    let drift = Drifting::default().find(&desk.log(2)).unwrap();
    assert!(matches!(days(&drift)[..], [day] if (day - 150.0).abs() < 2.0), "{drift:?}");
}

#[test]
fn longer_waits_are_a_change() {
    let desk = Desk { pace: |day| if day < 200.0 { 0.01 } else { 0.02 }, ..Desk::default() };
    let drift = Drifting::default().find(&desk.log(3)).unwrap();
    let [change] = &drift.changes[..] else { panic!("{drift:?}") };
    let first = &change.differences[0];
    // An exponential's median is its mean times ln 2.
    assert_eq!(first.aspect, Aspect::Wait);
    assert!((first.value / (0.02 * DAY * 2f64.ln()) - 1.0).abs() < 0.2, "{first:?}");
}

#[test]
fn false_alarms_keep_their_rate_when_the_log_cuts_cases_off() {
    let alarms = (0..40).filter(|&seed| {
        let desk = Desk { tickets: 600, pace: |_| 6.0, ..Desk::default() };
        let mut log = desk.log(seed).as_of(300.0 * DAY).unwrap();
        // An export need not say which cases are unfinished.
        log.running.iter_mut().for_each(|running| *running &= seed % 2 == 0);
        let drifting = Drifting { false_alarms: 0.1, ..Drifting::default() };
        !drifting.find(&log).unwrap().changes.is_empty()
    });
    // Of 40 at a rate of 0.1, more than 9 has a chance under 1%.
    assert!(alarms.count() <= 9);
}

#[test]
fn groups_are_compared_in_the_same_words() {
    let by_team = Drifting { by: Some("team".into()), ..Drifting::default() };
    assert!(by_team.find(&Desk::default().log(4)).unwrap().groups.is_empty());
    let drift = by_team.find(&Desk { south_rejects: 0.6, ..Desk::default() }.log(4)).unwrap();
    let [group] = &drift.groups[..] else { panic!("{drift:?}") };
    let first = &group.differences[0];
    // Four steps in five from "assign" settle the ticket.
    let expected = if group.group == "south" {
        ("assign → reject", 0.48)
    } else {
        ("assign → resolve", 0.72)
    };
    assert!(first.subject == expected.0 && (first.value - expected.1).abs() < 0.04, "{group:?}");
}

#[test]
fn too_few_cases_get_a_note_and_no_times_an_error() {
    let waiting = |day| if day < 150.0 { 0.0 } else { 0.9 };
    let mut log = Desk { tickets: 12, waiting, ..Desk::default() }.log(5);
    let drift = Drifting::default().find(&log).unwrap();
    assert!(!drift.is_tested && drift.notes.concat().contains("too few cases"), "{drift:?}");
    log.times = None;
    assert!(Drifting::default().find(&log).unwrap_err().to_string().contains("needs times"));
}
