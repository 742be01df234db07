use proptest::prelude::*;

use super::*;

/// Reads one case whose events are the positions of these times, written last first.
fn read(times: &[&str], settings: Value) -> Result<EventLog> {
    let rows = times.iter().enumerate().rev().map(|(at, time)| format!("1\t{at}\t{time}\n"));
    log_with(settings, "a.tsv", "case\tevent\ttime\n".to_owned() + &rows.collect::<String>())
}

#[test]
fn every_kind_of_time_is_put_in_order() {
    let rising: &[[&str; 3]] = &[
        ["2024-03-25T12:15:00+02:00", "2024-03-25T10:29:59.999999999Z", "2024-03-25 09:30-0100"],
        ["2024-10-27 02:30 CEST", "2024-10-27 02:10 CET", "2024-10-27T02:20+01:00[Europe/Oslo]"],
        ["0001-01-01", "2024/3/5 9:00", "9999-12-31 24:00:00"],
        ["05/01/2011", "01/02/2011 09:00", "25/02/2011"],
        ["1/5/24 12:10 AM", "1/5/24 11:00\u{202f}am", "1/25/24 12:00 PM"],
        ["31.12.99 23.59", "01.01.00", "02.01.2000 00:00:01,5"],
        ["5 Dec 2023", "Tuesday, January 2nd, 2024 at 3 PM", "01-FEB-2024 01.00.00.000 PM"],
        ["25/Mar/2024:14:30:00 +0100", "Mon Mar 25 14:00:00 UTC 2024", "26 Mar 2024 01:00 GMT+2"],
        ["20240325T093000Z", "20240325T1000Z", "20240325T100001.5Z"],
        ["2023-12", "Jan 2024", "2024-02"],
        ["45376.25", "45376,375", "45377"],
        ["1711360800000000001", "1711360800000000002", "1.8e18"],
        ["-1.5", "9", "10"],
    ];
    for times in rising {
        assert_eq!(spelled(read(times, json!({}))), "1: 0 1 2", "{times:?}");
    }
}

#[test]
fn day_and_month_are_asked_for_only_where_the_order_depends_on_them() {
    let either = ["01/02/2024", "02/01/2024"];
    assert_refused(read(&either, json!({})), &["--dates day-first", "--dates month-first"]);
    assert_eq!(spelled(read(&either, json!({"dates": "month-first"}))), "1: 0 1");
    assert_eq!(spelled(read(&either, json!({"dates": "day-first"}))), "1: 1 0");
    assert_eq!(spelled(read(&["01/02/2024", "01/03/2024"], json!({}))), "1: 0 1");
    assert_refused(read(&["23-12-25", "24-01-13"], json!({})), &["year-first"]);
}

#[test]
fn one_reading_serves_a_column() {
    for times in [["25/02/2024", "02/25/2024"], ["2024-01-01 10:00", "2024-01-01 10:00Z"]] {
        assert_refused(read(&times, json!({})), &["line 3", times[0]]);
    }
    assert_refused(read(&["2024-01-01", "45376"], json!({})), &["a number"]);
}

#[test]
fn a_time_that_cannot_be_read_is_an_error() {
    for time in ["soon", "2023-02-29", "2024-01-01 25:00", "13:00 pm", "1/2/345"] {
        assert_refused(read(&[time], json!({})), &["line 2", "column \"time\"", "--time"]);
    }
}

proptest! {
    #[test]
    fn written_times_sort_as_their_instants(
        instants in prop::collection::btree_map(0..400_000_000_i64, -12..=12_i8, 2..12),
        layout in prop::sample::select(
            &["%FT%T", "%d.%m.%y %T ", "%b %-d, %Y %-I:%M:%S %p ", "%a, %d %B %Y %T GMT"][..],
        ),
    ) {
        let write = |(&second, &hours): (&i64, &i8)| {
            let shift = jiff::SignedDuration::from_secs(second + 3600 * i64::from(hours));
let local = jiff::civil::date(1980, 1, 1).at(0, 0, 0, 0) + shift;
            format!("{}{hours:+03}:00", local.strftime(layout))
        };
        let times: Vec<String> = instants.iter().map(write).collect();
        let times: Vec<&str> = times.iter().map(String::as_str).collect();
        let log = read(&times, json!({"dates": "day-first"})).unwrap();
        prop_assert!(log.sequences.symbols().iter().rev().is_sorted());
    }
}
