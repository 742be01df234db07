use predstate::data::{Column, Sheet};

use super::*;

#[test]
fn the_first_name_in_a_list_wins_and_is_reported() {
    let log = log("a.csv", "event,session,Activity,case\nx,s,a,1\n").unwrap();
    assert_eq!(log.notes, [r#"columns: case "case", event "Activity", no time (file order)"#]);
}

#[test]
fn a_missing_column_lists_those_there_are() {
    let text = "ticket,wat\n1,a\n";
    assert_refused(log("a.csv", text), &["\"wat\"", "--event"]);
    assert_refused(log_with(json!({"case": "tikcet"}), "a.csv", text), &["\"ticket\"", "--case"]);
}

#[test]
fn a_lookalike_is_used_or_stops_the_read() {
    let rows = "\n1,b,2024-02-01\n2,c,2024-02-03\n1,a,2024-01-01\n";
    let read = |header: &str, settings| log_with(settings, "a.csv", header.to_owned() + rows);
    assert_eq!(spelled(read("ticketId,event,created_at", json!({}))), "1: a b | 2: c");
    assert_refused(read("widget_id,event,time", json!({})), &["--case widget_id"]);
    assert_refused(read("case,event,due date", json!({})), &["--time 'due date'"]);
    assert_refused(read("case,event,Zeitpunkt", json!({})), &["--time Zeitpunkt"]);
    let none = json!({"case": "none", "time": "none"});
    assert_eq!(spelled(read("case,event,time", none)), "1: b c a");
    assert_refused(log("a.csv", "user_id,order_id,event\n1,2,a\n"), &["user_id", "order_id"]);
}

#[test]
fn an_action_is_found_only_beside_an_observation() {
    assert_eq!(log("a.csv", "action,observation\ngo,a\nstay,b\n").unwrap().actions.len(), 2);
    assert!(log("a.csv", "action,event\ngo,a\n").unwrap().actions.is_empty());
}

#[test]
fn columns_are_joined_into_an_event() {
    let text = "what,phase\na,start\n,\nb,\n";
    assert_eq!(spelled(log_with(json!({"event": "what+phase"}), "a.csv", text)), "1: a+start b+");
}

#[test]
fn a_weight_and_a_label_belong_to_a_case() {
    let read = |rows: &str| {
        log_with(json!({"weight": "w", "label": "y"}), "a.csv", format!("case;event;w;y\n{rows}"))
    };
    let log = read("1;a;2,5;\n2;a;0;bad\n1;b;;good\n").unwrap();
    assert_eq!(log.sequences.weights(), [2.5, 0.0]);
    assert_eq!(log.labels, Some(["good", "bad"].into_iter().collect()));
    assert_refused(read("1;a;2;x\n1;b;3;x\n"), &["line 3", "--weight"]);
    assert_refused(read("1;a;2;x\n1;b;2;z\n"), &["line 3", "--label"]);
    for weight in ["-1", "NaN", "inf", "1,234", ""] {
        assert_refused(read(&format!("1;a;{weight};x\n")), &["weight"]);
    }
}

#[test]
fn events_that_differ_in_letter_case_are_named() {
    let log = log("a.txt", "Open close open\n").unwrap();
    assert_eq!(log.events.len(), 3);
    assert!(log.notes[0].ends_with(r#""Open" and "open""#));
}

#[test]
fn running_cases_follow_the_flags() {
    let running = |settings| log_with(settings, "a.txt", "a b\na c\n").unwrap().running;
    assert_eq!(running(json!({"open": true})), [true, true]);
    assert_eq!(running(json!({"end_events": ["c"]})), [true, false]);
}

#[test]
fn a_wide_row_is_a_sequence() {
    let text = "id,sex,jan,feb,mar\nAnn,f,a,,b\nBob,m,b\n";
    let picked = log_with(json!({"columns": ["jan..mar"]}), "a.csv", text);
    assert!(picked.as_ref().unwrap().fixed_width);
    assert_eq!(spelled(picked), "Ann: a _ b | Bob: b");
    let all = log_with(json!({"format": "wide", "label": "sex"}), "a.csv", text);
    assert_eq!(spelled(all), "Ann: a _ b | Bob: b");
}

#[test]
fn an_id_is_no_step_wherever_it_stands() {
    let wide = |text: &str| log_with(json!({"format": "wide"}), "a.csv", text);
    assert_eq!(spelled(wide("jan,feb,person_id\na,b,Ann\n")), "Ann: a b");
    assert_refused(wide("id,household_id,jan\nAnn,7,a\n"), &["household_id", "--columns"]);
}

#[test]
fn a_frame_follows_the_same_rules() {
    let frame = Sheet::default()
        .with("Case ID", Column::Number(vec![7.0, 7.0, 7.0]))
        .with("cost", Column::Number(vec![0.5, f64::NAN, 1.0]))
        .with("activity", Column::Text(["b", "a", ""].into_iter().collect()))
        .with("time", Column::Integer(vec![(1 << 60) + 1, 1 << 60, (1 << 60) + 2]));
    assert_eq!(spelled(Reader::default().log_from_sheet(&frame)), "7: a b _");
}
