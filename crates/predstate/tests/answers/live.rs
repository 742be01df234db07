use predstate::infer::{Arrival, Carried, Detecting, LiveJob, Predicting};
use predstate::{EventLog, Learner, Method};

use crate::anomalies::{at_rate, fit, orders};
use crate::{numbers, texts};

const LITTLE_MEMORY: usize = 1 << 20;

fn take(job: &mut impl LiveJob, case: impl ToString, events: &[&str], ends: bool) {
    for (position, event) in events.iter().enumerate() {
        let is_last = ends && position + 1 == events.len();
        job.take(&Arrival { is_last, ..Arrival::new(&case.to_string(), None, event) }).unwrap();
    }
}

#[test]
fn interleaved_cases_get_the_answers_of_their_histories() {
    let model = Learner::new(Method::Ctw).fit(&EventLog::from_cases(orders(500, 0))).unwrap();
    let mut live = Predicting { top: 1, ..Predicting::default() }.live(model.clone()).unwrap();
    let cases = orders(100, 1);
    for position in 0..12 {
        for (case, events) in cases.iter().enumerate().filter(|own| position < own.1.len()) {
            let found = live.push(&case.to_string(), None, events[position]).unwrap();
            let expected = model.predict(&events[..=position]).unwrap();
            assert_eq!(
                (texts(&found, "event")[0], numbers(&found, "probability")[0]),
                expected.likeliest()
            );
            assert_eq!(numbers(&found, "position"), [position as f64 + 2.0]);
        }
    }
}

#[test]
fn finished_cases_make_room_and_a_running_one_is_kept() {
    let model = fit(&EventLog::from_cases(orders(500, 0)));
    let mut live = Predicting { top: 1, ..Predicting::default() }.live(model).unwrap();
    live.set_memory(LITTLE_MEMORY);
    take(&mut live, "old", &["open", "pick"], false);
    orders(10_000, 1).iter().enumerate().for_each(|(case, own)| take(&mut live, case, own, false));
    live.rows();
    assert_eq!(numbers(&live.push("old", None, "pay").unwrap(), "position"), [4.0]);
    assert!(live.notes().is_empty());
}

#[test]
fn a_running_case_that_is_dropped_is_named_and_not_flagged() {
    let mut live = Detecting::default().live(fit(&EventLog::from_cases(orders(2_000, 0)))).unwrap();
    live.set_memory(LITTLE_MEMORY);
    (0..4_000).for_each(|case| take(&mut live, case, &["open", "pick"], false));
    assert!(live.notes()[0].contains("running cases silent the longest, such as 0,"));
    take(&mut live, 0, &["pay", "pack"], false);
    assert!(live.notes()[0].starts_with("case 0 was dropped") && live.rows().rows() == 0);
    take(&mut live, "new", &["pay"], false);
    assert_eq!(texts(&live.rows(), "case"), ["new"]);
}

#[test]
fn a_case_that_ends_is_judged_whole_at_the_asked_rate() {
    let model = fit(&EventLog::from_cases(orders(5_000, 0)));
    let mut live =
        at_rate(0.02).live_with(model, Carried { ends: true, ..Carried::default() }).unwrap();
    orders(5_000, 1).iter().enumerate().for_each(|(case, own)| take(&mut live, case, own, true));
    let alarms = live.rows().rows();
    assert!(alarms <= 130, "{alarms}");
    let unpacked = ["open", "pick", "pick", "pick", "pay", "pack", "pack", "ship"];
    take(&mut live, "short", &unpacked, true);
    assert!(texts(&live.rows(), "counts")[0].contains('×'));
}

#[test]
fn a_stream_that_adapts_learns_a_new_event() {
    let model = fit(&EventLog::from_cases([["open", "close"]; 20]));
    let mut live = Predicting { top: 1, adapt: true, ..Predicting::default() }.live(model).unwrap();
    (0..100).for_each(|case| take(&mut live, case, &["open", "merge"], true));
    live.rows();
    assert_eq!(texts(&live.push("last", None, "open").unwrap(), "event"), ["merge"]);
    assert_eq!(texts(&live.push("last", None, "merge").unwrap(), "event"), ["(end)"]);
}
