use predstate::data::Sheet;
use predstate::insight::Backtesting;
use predstate::{EventLog, Learner, Method};

use crate::{DAY, Desk, begun};

fn changing() -> Desk {
    Desk { waiting: |day| if day < 200.0 { 0.2 } else { 0.6 }, ..Desk::default() }
}

#[test]
fn a_backtest_is_a_fit_on_the_past_and_a_score_on_the_rest() {
    // Each ticket is over before the next opens, so the cut parts whole cases.
    let log = Desk { tickets: 400, pace: |_| 1e-4, ..changing() }.log(1);
    let (learner, cut) = (Learner::new(Method::Ctw), 210.1);
    let backtesting = Backtesting { as_of: Some(cut * DAY), ..Backtesting::default() };
    let found = backtesting.run(&learner, &log).unwrap();
    let model = learner.fit(&log.as_of(cut * DAY).unwrap()).unwrap();
    let by_hand = model.score(&begun(&log, cut..300.0)).unwrap();
    let ours = found.total.next_event.model;
    assert_eq!(found.total.events, by_hand.events);
    assert!(
        (ours.log_loss - by_hand.log_loss).abs() < 1e-9
            && (ours.accuracy - by_hand.accuracy).abs() < 1e-9
    );
    let periods: Vec<_> = found.periods.iter().map(|own| own.period.as_str()).collect();
    assert_eq!(periods, ["1970-07", "1970-08", "1970-09", "1970-10"]);
    assert_eq!(found.periods.iter().map(|own| own.scores.events).sum::<f64>(), by_hand.events);
}

#[test]
fn only_the_later_steps_of_a_case_under_way_are_judged() {
    let log = Desk { tickets: 1_500, pace: |_| 5.0, south_rejects: 0.5, ..Desk::default() }.log(2);
    let backtesting = Backtesting { as_of: Some(200.0 * DAY), reach: Some("reject".into()) };
    let found = backtesting.run(&Learner::new(Method::Ctw), &log).unwrap();
    let times = &log.times.as_ref().unwrap().values;
    let is_later = |step: usize| times[step] > 200.0 * DAY;
    let ends = (0..log.cases.len()).filter(|&case| is_later(log.steps_of(case).end - 1)).count();
    assert_eq!(
        found.total.events as usize,
        (0..times.len()).filter(|&own| is_later(own)).count() + ends
    );
    // The mean distance of an exponential wait from its median is its mean times ln 2.
    let (to_next, left) = (found.total.time_to_next.unwrap(), found.total.time_left.unwrap());
    for own in [to_next.model, to_next.baseline] {
        assert!((own.mean_absolute_error / (5.0 * DAY * 2f64.ln()) - 1.0).abs() < 0.1, "{found}");
    }
    assert!([to_next, left].iter().all(|own| (own.model.coverage - 0.8).abs() < 0.05), "{found}");
    // An open ticket of the south is rejected with probability 0.5. The baseline knows no teams.
    let south = found.calibration.iter().find(|own| own.model.predicted > 0.4).unwrap();
    assert!(
        [south.model.predicted, south.model.observed].iter().all(|own| (own - 0.5).abs() < 0.07),
        "{found}"
    );
    assert!((south.baseline.predicted - 0.3).abs() < 0.05, "{found}");
    assert!((south.model.brier_score - 0.25).abs() < 0.02, "{found}");
}

#[test]
fn a_cut_needs_times_and_something_on_each_side() {
    let mut log = Desk { tickets: 50, ..Desk::default() }.log(3);
    let error = |as_of, log: &_| {
        let backtesting = Backtesting { as_of, ..Backtesting::default() };
        backtesting.run(&Learner::new(Method::Ctw), log).unwrap_err().to_string()
    };
    assert!(error(Some(-DAY), &log).contains("nothing happens by 1969-12-31"));
    assert!(error(Some(400.0 * DAY), &log).contains("nothing happens after"));
    log.times = None;
    assert!(error(None, &log).contains("needs times"));
}

#[test]
fn a_misfit_is_told_only_of_a_changed_process() {
    let log = changing().log(4);
    let past = EventLog { times: None, attributes: Sheet::default(), ..begun(&log, 0.0..120.0) };
    let model = Learner::new(Method::Ctw).fit(&past).unwrap();
    let steady = begun(&log, 120.0..199.0);
    assert!(model.misfit(&steady).is_none());
    // The third step is the hardest, and it is a larger share of these.
    let beginnings: Vec<_> = (0..steady.cases.len()).map(|case| (case, 3)).collect();
    let mut beginnings = steady.prefixes(&beginnings);
    beginnings.leave_open();
    assert!(model.misfit(&beginnings).is_none());
    let misfit = model.misfit(&begun(&log, 200.0..300.0)).unwrap();
    assert!(misfit.to_string().contains("assign → wait is "), "{misfit}");
    assert!(model.misfit(&begun(&log, 200.0..201.0)).is_none());
}
