use predstate::data::{Column, Sheet};
use predstate_formats::{DateColumn, DateOrder, Frame};

use super::*;

#[test]
fn a_step_number_is_no_case() {
    let steps = "UserID,Sequence,Event\nu,2,b\nu,1,a\nv,1,c\n";
    assert_eq!(spelled(csv(json!({}), steps)), "u: a b | v: c");
    let cases = "id,Sequence,Event\n1,7,a\n2,7,b\n3,8,c\n";
    assert_eq!(spelled(csv(json!({}), cases)), "7: a b | 8: c");
}

#[test]
fn sessions_that_each_user_counts_stop_the_read() {
    let text = "user_id,session,event\nu,1,a\nv,1,b\nu,2,c\nu,1,d\n";
    assert_refused(csv(json!({}), text), &["--case user_id+session"]);
    let pairs = csv(json!({"case": "user_id+session"}), text);
    assert_eq!(spelled(pairs), "u+1: a d | v+1: b | u+2: c");
    let tickets = text.replace("session", "case");
    assert_eq!(spelled(csv(json!({}), &tickets)), "1: a b d | 2: c");
}

#[test]
fn joined_ids_stay_apart() {
    let log = csv(json!({"case": "x+y"}), "x,y,event\na+b,c,e\na,b+c,e\n").unwrap();
    assert_eq!(log.cases.len(), 2);
}

#[test]
fn what_a_spreadsheet_lost_is_no_id() {
    assert_refused(csv(json!({}), "case,event\n1,a\n#N/A,b\n"), &["line 3", "#N/A"]);
    assert_refused(csv(json!({}), "case,event\n8.90141E+19,a\n"), &["rounded"]);
}

#[test]
fn invisible_differences_make_no_new_event() {
    let log = csv(json!({}), "event\nsend mail\nsend\u{a0}mail\u{200b}\n").unwrap();
    assert_eq!(log.events.len(), 1);
}

#[test]
fn json_numbers_are_ids_by_their_value() {
    let ids = ["89014103211118510720", "89014103211118510721", "7", "7.0", "0.7e1"];
    let text = ids.map(|id| format!("{{\"case\":{id},\"event\":\"a\"}}\n")).concat();
    assert_eq!(spelled(log("a.jsonl", text)), format!("{}: a | {}: a | 7: a a a", ids[0], ids[1]));
}

#[test]
fn a_stray_quote_is_told_from_a_note_of_several_lines() {
    for closing in ["the 24\" one", "24\""] {
        let text = format!("case,event,note\n1,a,\"big screen\n1,b,x\n1,c,{closing}\n1,d,x\n");
        assert_refused(csv(json!({}), &text), &["line 2", "stray quote"]);
    }
    let note = "case,event,note\n1,a,\"Dear all\n1, 2, 3 and so on\"\n1,b,x\n";
    assert_eq!(spelled(csv(json!({}), note)), "1: a b");
    assert_eq!(spelled(csv(json!({}), "\"case\", \"event\"\n1, \"a, b\"\n1,\"c\"\n")), "1: a, b c");
}

#[test]
fn a_cell_or_a_line_may_hold_a_whole_case() {
    let text = "path,conversions\nPaid search > Email,1\nEmail,0\n";
    assert_eq!(spelled(csv(json!({"split": ">"}), text)), "1: Paid search Email | 2: Email");
    for flag in ["split", "separator"] {
        let log = log_with(json!({flag: ">", "missing": ["?"]}), "a.txt", "a b > ? > c\n");
        assert_eq!(log.as_ref().unwrap().events.len(), 2);
        assert_eq!(spelled(log), "1: a b _ c");
    }
    assert_refused(log("a.txt", "a > b\nb > c\n"), &["--split '>'"]);
    assert_refused(log("a.txt", "a,b,a\nb,a,b\n"), &["--split ,"]);
}

#[test]
fn a_raw_text_log_is_refused() {
    let starts = [
        "2024-03-01 10:00:0{},123",
        "[Sun Dec 04 04:47:4{} 2005]",
        "081109 20361{}",
        "171140940{}.5",
    ];
    for (start, name) in starts.into_iter().zip(["a.log", "a.txt", "a", "a.log"]) {
        let line = |at: u8| start.replace("{}", &at.to_string()) + " INFO job done\n";
        let text: String = (0..9).map(line).collect();
        assert_refused(log(name, &text), &["raw text log", "--format lines"]);
        assert_eq!(log_with(json!({"format": "lines"}), name, &text).unwrap().cases.len(), 9);
    }
    let untimed: String = (0..30).map(|job| format!("INFO finished job {job}\n")).collect();
    assert_refused(log("a.log", untimed), &["raw text log"]);
}

#[test]
fn a_frame_has_dates_and_can_be_read_in_parts() {
    let sheet = Sheet::default()
        .with("case", Column::Text(["7 ", "7", "7"].into_iter().collect()))
        .with("event", Column::Text(["b", "x", "a"].into_iter().collect()))
        .with("note", Column::Integer(vec![1]))
        .with("Zeitpunkt", Column::Integer(vec![2000, i64::MIN, 1500]));
    let dates = [DateColumn { column: 3, nanoseconds: 1_000_000, zone: Some("Asia/Tokyo".into()) }];
    let frame = Frame { sheet: &sheet, dates: &dates };
    assert_refused(Reader::default().log_from_frame(frame), &["--time Zeitpunkt"]);
    let reader = reader(json!({"time": "Zeitpunkt"}));
    let log = reader.log_from_frame(frame);
    let times = log.as_ref().unwrap().times.clone().unwrap();
    assert_eq!((times.values[0], times.offset(0)), (1.5, 9 * 3600));
    assert_eq!(spelled(log), "7: a x b");
    assert_eq!(reader.find_columns(frame).unwrap().used, [0, 1, 3]);
    assert_eq!(reader.case_ids(frame).unwrap().names, ["7"]);

    let days = Column::Text(["01/02/2024", "25/02/2024"].into_iter().collect());
    let sheet = Sheet::default().with("event", Column::Integer(vec![1, 2])).with("date", days);
    let orders = Reader::default().date_orders(Frame { sheet: &sheet, dates: &[] });
    assert_eq!(orders.unwrap(), [DateOrder::DayFirst]);
}
