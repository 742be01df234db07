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
        ["Mar  5 14:30:00", "Mar 12 09:00:00", "Apr  1 00:00:00"],
        ["3/25/2024 12:30 a.m.", "3/25/2024 11:30 a.m.", "3/25/2024 2:30 p.m."],
        [
            "2024-03-25 14:30:00 +0900 JST",
            "2024-03-25 06:30 UTC",
            "2024-03-25 03:00 America/New_York",
        ],
        ["2024-W13-1", "2024-086", "2024-W13-3T10:00"],
        ["2024-03-25 14:30:29", "2024-03-25 14:30.5", "2024-03-25 14:30:31"],
        ["90s", "PT1H30M", "0 days 02:00:00"],
        ["12312023", "01012024", "01022024"],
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
fn short_years_and_zone_names_are_never_guessed() {
    for times in [["24/03/28", "24/04/02", "25/01/01"], ["24-Mar-25", "24-Apr-02", "25-Jan-01"]] {
        assert_refused(read(&times, json!({})), &["--dates year-first"]);
        assert_eq!(spelled(read(&times, json!({"dates": "year-first"}))), "1: 0 1 2");
    }
    let times = ["2024-03-25 14:30 CST", "2024-03-25 07:30 UTC"];
    assert_refused(read(&times, json!({})), &["CST", "--zone"]);
    assert_eq!(spelled(read(&times, json!({"zone": "Asia/Shanghai"}))), "1: 0 1");
    assert_eq!(spelled(read(&times, json!({"zone": "America/Chicago"}))), "1: 1 0");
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
    #![proptest_config(super::seeded())]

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

proptest! {
    #![proptest_config(super::seeded())]

    #[test]
    fn any_text_gives_ordered_times_or_an_error(
        cells in prop::collection::vec(
            "(2024|03|25|1|9{1,20}|W13|Mar|[-/:.,+ T]|[-/: ]|pm|CST|Z|\\[|UTC|年|e|h|P){1,10}", 2..6,
        ),
    ) {
        let column = |cells: &[String]| predstate::data::Column::Text(cells.iter().collect());
        let (dates, clocks) = (column(&cells[1..]), column(&cells[..cells.len() - 1]));
        let sheet = predstate::data::Sheet::default().with("event", dates.clone());
        let sheet = sheet.with("date", dates).with("time", clocks);
        for time in [json!(null), json!("date"), json!("date+time")] {
            let log = reader(json!({"time": time, "attributes": ["all"]})).log_from_sheet(&sheet);
            let times = log.ok().and_then(|log| log.times).map(|times| times.values);
            prop_assert!(times.iter().flatten().filter(|time| !time.is_nan()).is_sorted());
        }
    }
}

#[test]
fn the_usual_form_gives_the_times_that_any_other_does() {
    let times = |layout: &str| {
        let write = |step: i64| {
            let since = jiff::SignedDuration::from_millis(1_711_000_000_000 + 9_876_543 * step);
            (jiff::civil::date(1969, 12, 31).at(21, 0, 0, 0) + since).strftime(layout).to_string()
        };
        let times: Vec<_> = (0..50).map(write).collect();
        let times = read(&times.iter().map(String::as_str).collect::<Vec<_>>(), json!({}))
            .unwrap()
            .times
            .unwrap();
        (times.values, times.offsets)
    };
    let found = times("%FT%T%.3f-03:00");
    assert_eq!((found.0[49].floor(), found.1[49]), (1_711_483_950.0, -3 * 3600));
    assert_eq!(found, times("%-d %B %Y %I:%M:%S%.3f %p -0300"));
}

#[test]
fn a_column_of_zones_gives_what_the_joined_times_do() {
    let times = |header: &str, rows: [&str; 2]| {
        let text = format!("case,event,{header}\n1,b,{}\n1,a,{}\n", rows[0], rows[1]);
        csv(json!({}), &text).map(|log| log.times.unwrap().values)
    };
    let joined = times("time", ["2024-03-25 09:00-04:00", "2024-03-25 12:00+01:00"]).unwrap();
    for (name, west, east) in [
        ("tz", "America/New_York", "Europe/Berlin"),
        ("Time Zone", "EDT", "CET"),
        ("zone", "-04:00", "+01:00"),
        ("utc_offset", "-0400", "+0100"),
        ("utc_offset", "-4", "1"),
    ] {
        for (header, gap) in [("timestamp", " "), ("date,time", ",")] {
            let rows =
                [format!("2024-03-25{gap}09:00,{west}"), format!("2024-03-25{gap}12:00,{east}")];
            let found = times(&format!("{header},{name}"), [&rows[0], &rows[1]]);
            assert_eq!(found.unwrap(), joined, "{header},{name}");
        }
    }
    for (header, rows) in [
        ("time,tz", ["45376.375,EDT", "45376.5,CET"]),
        ("time,tz", ["1711371600,EDT", "1711364400,CET"]),
        ("time,tz", ["2024-03-25 13:00Z,EDT", "2024-03-25 11:00Z,CET"]),
        ("utc_timestamp,tz", ["2024-03-25 13:00,EDT", "2024-03-25 11:00,CET"]),
        ("time,zone", ["2024-03-25 13:00,north", "2024-03-25 11:00,south"]),
        ("time,offset", ["2024-03-25 13:00,2", "2024-03-25 11:00,1"]),
    ] {
        assert_eq!(times(header, rows).unwrap(), joined, "{header}");
    }
    let minutes = times("time,tz_offset", ["2024-03-25 09:00,240", "2024-03-25 12:00,-60"]);
    assert_refused(minutes, &["240", "time zone", "--time"]);
}

#[test]
fn a_column_of_years_completes_a_date_and_is_asked_about_alone() {
    let dated = "case,event,time,year\n1,b,Mar 5 10:00,2024\n1,a,Apr 5 10:00,2021\n";
    let joined = "case,event,time\n1,b,2024-03-05 10:00\n1,a,2021-04-05 10:00\n";
    let [dated, joined] = [dated, joined].map(|text| csv(json!({}), text).unwrap().times.unwrap());
    assert_eq!(dated.values, joined.values);

    let panel = "case,event,year,quarter\n1,c,2021,1\n1,b,2020,4\n1,a,2020,2\n";
    assert_refused(csv(json!({}), panel), &["--time year+quarter", "--time none"]);
    assert_eq!(spelled(csv(json!({"time": "year+quarter"}), panel)), "1: a b c");
}
