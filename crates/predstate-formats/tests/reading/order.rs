use predstate::data::TimeUnit;

use super::*;

#[test]
fn a_date_and_a_time_are_joined_however_they_are_split() {
    let layouts = [
        ("Date,Time", "2024-03-25,23:30:00", "2024-03-26,00:30:00"),
        ("Time,Date", "11:30 PM,3/25/2024", "12:30 AM,3/26/2024"),
        ("Start Date,Start Time", "25.03.2024,23:30", "26.03.2024,0:30"),
        ("Datum,Uhrzeit", "25.03.2024,23:30", "26.03.2024,00:30"),
        ("Date,Time", "20240325,233000", "20240326,3000"),
        (
            "Date,Time",
            "2024-03-25 00:00:00,1899-12-30 23:30:00",
            "2024-03-26 00:00:00,1899-12-30 00:30:00",
        ),
        ("Year,Month,Day,Hour,Minute", "2024,3,25,23,30", "2024,3,26,0,30"),
        ("Year,Month,Date,Time", "2024,Mar,25,23:30:00", "2024,Mar,26,00:30:00"),
        ("UDATE,UTIME", "20240325,233000", "20240326,003000"),
        ("date,hour,minute", "2024-03-25,23,30", "2024-03-26,0,30"),
    ];
    for (header, first, second) in layouts {
        let log = csv(json!({}), &format!("case,event,{header}\n1,b,{second}\n1,a,{first}\n"));
        let times = log.as_ref().unwrap().times.clone().unwrap();
        assert_eq!(times.values, [1_711_409_400.0, 1_711_413_000.0], "{header}");
        assert_eq!((spelled(log).as_str(), times.unit), ("1: a b", TimeUnit::Dates));
    }
}

#[test]
fn dates_without_a_year_pass_new_year() {
    let log =
        csv(json!({}), "Month,Date,Time,event\nDec,31,23:00:00,a\nJan,1,01:00:00,b\n").unwrap();
    let times = log.times.unwrap().values;
    assert_eq!(times[1] - times[0], 7200.0);
}

#[test]
fn a_time_of_day_alone_moves_nothing() {
    let night = "case,event,time\n1,a,23:58:00\n1,b,23:59:30\n1,c,00:01:00\n";
    assert_refused(csv(json!({}), night), &["midnight", "--time none", "--elapsed"]);
    assert_eq!(spelled(csv(json!({"elapsed": true}), night)), "1: c a b");
    assert!(csv(json!({}), "case,event,time\n1,a,9:05\n1,b,1:00 pm\n").unwrap().times.is_none());
    assert_refused(csv(json!({}), &night.replace(':', "")), &["midnight"]);
    let born = "case,event,time,birth_date\n1,a,09:00,1990-01-01\n";
    assert_refused(csv(json!({}), born), &["--time birth_date+time"]);
}

#[test]
fn ties_follow_the_direction_of_their_file() {
    let (old, new) =
        ("case,event,time\n1,a,1\n1,b,1\n1,c,2\n", "case,event,time\n1,f,4\n1,e,3\n1,d,3\n");
    let files = [("new.csv", new.as_bytes()), ("old.csv", old.as_bytes())];
    let log = with_files(&files, |paths| Reader::default().log(paths));
    let notes = log.as_ref().unwrap().notes.join("\n");
    assert!(notes.contains("newest first") && notes.contains("moved events in 1 of 1"), "{notes}");
    assert_eq!(spelled(log), "1: a b c d e f");
}

#[test]
fn a_second_column_breaks_ties() {
    for (low, high) in [("9", "10"), ("e9", "e10"), ("25/02/2024", "01/03/2024")] {
        let text = format!("case,event,at,n\n1,c,2,{low}\n1,b,1,{high}\n1,a,1,{low}\n1,d,3,\n");
        assert_eq!(spelled(csv(json!({"time": "at+n"}), &text)), "1: a b c d");
    }
    assert_eq!(spelled(csv(json!({}), "event,time,_SORTING\nb,1,20\na,1,10\n")), "1: a b");
}

#[test]
fn an_event_without_a_time_keeps_its_place() {
    let log = csv(json!({}), "case,event,time\n1,c,3\n1,x,NaT\n1,a,1\n1,d,4\n");
    assert!(log.as_ref().unwrap().times.as_ref().unwrap().values[1].is_nan());
    assert_eq!(spelled(log), "1: a x c d");
    assert_refused(csv(json!({}), "case,event,time\n1,a,\n1,b,\n1,c,1\n"), &["empty", "--time"]);
}

#[test]
fn epoch_numbers_of_different_units_are_brought_to_one() {
    let log = csv(json!({}), "event,time\nb,1711409400\na,1711409399500\n").unwrap();
    assert_eq!(log.times.unwrap().values, [1_711_409_399.5, 1_711_409_400.0]);
}

#[test]
fn a_long_silence_starts_a_case_with_its_own_label() {
    let text = "case,event,time,y\nu,a,2024-03-01 10:00,no\nv,d,2024-03-01 10:10,no\n\
                u,b,2024-03-01 10:30,no\nu,c,2024-03-01 11:01,yes\n";
    let log = csv(json!({"gap": "30m", "label": "y"}), text);
    assert_eq!(log.as_ref().unwrap().labels, Some(["no", "yes", "no"].into_iter().collect()));
    assert_eq!(spelled(log), "u#1: a b | u#2: c | v#1: d");
    let then = csv(json!({"gap": "30m", "as_of": "2024-03-01 10:45"}), text).unwrap();
    assert_eq!(then.running, [true, false]);
    assert_refused(csv(json!({"gap": "30m"}), "case,event\n1,a\n"), &["--gap", "--time"]);
}

#[test]
fn a_log_is_read_as_it_stood_on_its_own_clock() {
    let text = "case,event,time\n1,a,2024-03-01T09:00+02:00\n1,b,2024-03-01T11:00+02:00\n\
                2,a,2024-03-01T08:00+02:00\n3,a,2024-03-02T08:00+02:00\n";
    let log = csv(json!({"as_of": "2024-03-01 10:00"}), text);
    let own = log.as_ref().unwrap();
    assert_eq!((own.as_of, &own.running[..]), (Some(1_709_280_000.0), &[true, false][..]));
    assert_eq!(own.times.as_ref().unwrap().offsets, [7200, 7200]);
    assert_eq!(spelled(log), "1: a | 2: a");
    assert_refused(csv(json!({"as_of": "7"}), text), &["2024-03-25"]);
}

#[test]
fn durations_are_in_doubt_only_where_the_day_and_month_change_them() {
    let read = |second| csv(json!({}), &format!("event,time\na,01/02/2024 10:00\nb,{second}\n"));
    assert!(read("01/02/2024 11:00").unwrap().times.unwrap().ambiguity.is_none());
    assert_refused(
        read("01/03/2024 11:00").unwrap().times.unwrap().check_durations(),
        &["--dates"],
    );
}
