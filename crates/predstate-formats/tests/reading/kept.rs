use super::*;

/// Reads a later file with what a first one left for its model, and with further settings.
fn later(
    first: Result<EventLog>,
    mut settings: Value,
    name: &str,
    content: impl AsRef<[u8]>,
) -> Result<EventLog> {
    settings["kept"] = json!(first.unwrap().reading);
    log_with(settings, name, content)
}

#[test]
fn kept_columns_apply_where_they_are_and_a_given_flag_wins() {
    let text = "ref,activity,stage,n\n1,b,done,2\n1,a,start,1\n";
    let first = || csv(json!({"case": "ref", "event": "activity+stage", "time": "n"}), text);
    assert_eq!(spelled(later(first(), json!({}), "b.csv", text)), "1: a+start b+done");
    assert_eq!(spelled(later(first(), json!({"event": "stage"}), "b.csv", text)), "1: start done");
    assert_eq!(
        spelled(later(first(), json!({}), "b.csv", "case,event\n7,a+start\n")),
        "7: a+start"
    );
    assert_eq!(spelled(later(first(), json!({}), "b.txt", "a+start\n")), "1: a+start");
}

#[test]
fn a_kept_layout_does_not_spoil_a_plain_log() {
    let layouts = [
        (json!({"format": "chars"}), "a.txt", "ab\n"),
        (json!({"split": ">"}), "a.txt", "a>b\n"),
        (json!({"split": ">"}), "a.csv", "path,n\na>b,1\n"),
        (json!({"format": "wide"}), "a.csv", "jan,feb\na,b\n"),
        (json!({"columns": ["jan..feb"]}), "a.csv", "sex,jan,feb\nf,a,b\n"),
        (json!({"separator": ":"}), "a.csv", "case:event\n1:a\n1:b\n"),
    ];
    for (settings, name, text) in layouts {
        let first = || log_with(settings.clone(), name, text);
        assert_eq!(spelled(later(first(), json!({}), name, text)), "1: a b", "{settings}");
        for name in ["b.csv", "b"] {
            assert_eq!(
                spelled(later(first(), json!({}), name, "case,event\n1,a\n1,b\n")),
                "1: a b",
                "{settings}"
            );
        }
    }
}

#[test]
fn a_kept_encoding_gives_way_to_utf8() {
    let latin = b"event\nPr\xfcfung\n";
    let first = || log_with(json!({"encoding": "latin1"}), "a.csv", latin);
    assert_eq!(spelled(later(first(), json!({}), "b.csv", latin)), "1: Prüfung");
    assert_eq!(spelled(later(first(), json!({}), "b.csv", "event\nPrüfung\n")), "1: Prüfung");
}

#[test]
fn the_order_of_dates_that_the_first_log_showed_settles_a_later_one() {
    let first = || csv(json!({}), "event,date\na,02/25/2024\n");
    let either = "event,date\na,01/02/2024\nb,02/01/2024\n";
    assert_eq!(spelled(later(first(), json!({}), "b.csv", either)), "1: a b");
    assert_eq!(
        spelled(later(first(), json!({}), "b.csv", either.to_owned() + "c,25/03/2024\n")),
        "1: b a c"
    );
}

#[test]
fn end_events_are_kept_but_not_what_describes_one_file() {
    let first = |settings| log_with(settings, "a.txt", "a b\n");
    let running =
        |settings, text| later(first(settings), json!({}), "b.txt", text).unwrap().running;
    assert_eq!(running(json!({"end_events": ["b"]}), "a b\na\n"), [false, true]);
    assert_eq!(running(json!({"end_events": ["b"]}), "a\n"), [true]);
    assert_eq!(running(json!({"open": true}), "a\n"), [false]);
}

#[test]
fn one_stream_is_kept_only_against_a_column_that_it_overruled() {
    let cases = "case,event\n1,a\n2,b\n";
    let read =
        |first| spelled(later(csv(json!({"case": "none"}), first), json!({}), "b.csv", cases));
    assert_eq!(read(cases), "1: a b");
    assert_eq!(read("line_id,event\n1,a\n"), "1: a | 2: b");
}
