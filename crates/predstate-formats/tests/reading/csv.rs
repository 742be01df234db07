use predstate_formats::limits::ROW_BYTES;
use proptest::prelude::*;

use super::*;

const CLEAN: &str = "case,event,time\n7,open,1\n007,Prüfung,2\n7,close,3\n";
const EXPECTED: &str = "7: open close | 007: Prüfung";

#[test]
fn ordinary_variations_read_as_the_clean_file() {
    let variations = [
        CLEAN.trim_end().to_owned(),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', " , "),
        CLEAN.replace(',', " "),
        CLEAN.replace("007", "=\"007\""),
        CLEAN.replace("time\n", "time\n----,-----,----\n# page 1\n")
            + "Total,,6\n(3 rows affected)\n",
        "case,event,time\n1,7,open,1\n2,007,Prüfung,2\n3,7,close,3\n".to_owned(),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', "\n\n,,\n \n"),
        CLEAN.replace('ü', "u\u{308}"),
        CLEAN.replace("case,event,time", "Case_ID,ACTIVITY,Time Stamp"),
        CLEAN.replace("007,", "case,event,time\n007,"),
        format!("\u{feff}{CLEAN}"),
        format!("sep=:\n{}", CLEAN.replace(',', ":")),
        format!("Activity\n\n{CLEAN}"),
        format!("Tickets, by month, all teams\nDate,2024-01-01\nBy,Ann,\n{CLEAN}"),
        "time,note,event,case\n3,\"a,\nb\",close,7\n2,,Prüfung,007\n1,x,open,7\n".to_owned(),
    ];
    for text in variations {
        assert_eq!(spelled(log("log.CSV", &text)), EXPECTED, "{text:?}");
    }
    for name in ["log.txt", "log.dat", "log.csv.gz"] {
        assert_eq!(spelled(log(name, gzip(CLEAN.as_bytes()))), EXPECTED);
    }
}

#[test]
fn a_value_that_looks_like_a_header_is_data() {
    assert_eq!(spelled(log("a.csv", "page\nhome page\nevent\na;b\n")), "1: home page event a;b");
}

#[test]
fn an_empty_event_is_missing() {
    assert_eq!(spelled(log("a.csv", "case,event\n1,a\n1, \n1,b\n")), "1: a _ b");
    assert_eq!(spelled(log("a.csv", "event\na\n\"\"\n\nb\n")), "1: a _ b");
}

#[test]
fn bytes_that_do_not_decode_name_the_flag() {
    let latin = b"case,event\n1,a\n1,Pr\xfcfung\n";
    assert_refused(log("a.csv", latin), &["a.csv", "line 3", "--encoding"]);
    assert_refused(log("a.txt", b"a\nPr\xfcfung\n"), &["line 2", "--encoding"]);
    assert_eq!(spelled(log_with(json!({"encoding": "latin-1"}), "a.csv", latin)), "1: a Prüfung");
    assert_refused(
        log_with(json!({"encoding": "shift_jis"}), "a.txt", b"a\x81\n"),
        &["--encoding"],
    );

    let wide: Vec<u8> = CLEAN.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(spelled(log("a.csv", [b"\xff\xfe", &wide[..]].concat())), EXPECTED);
    assert_refused(log("a.csv", wide), &["--encoding"]);
}

#[test]
fn a_bad_row_is_named_under_any_line_end() {
    for end in ["\n", "\r\n", "\r"] {
        for (row, fault) in [("1,b,c", "3 cells"), ("1", "1 cell"), (",b", "empty")] {
            let text = ["case,event", "1,a", row, "2,a", "2,b"].join(end);
            assert_refused(log("a.csv", text), &["a.csv, line 3", fault]);
        }
    }
}

#[test]
fn an_unclosed_quote_does_not_swallow_cases() {
    let text = "case,event,note\n1,a,x\n1,b,\"5 inch\n2,a,y\n";
    assert_refused(log("a.csv", text), &["line 3", "quote"]);
}

#[test]
fn a_kind_of_file_that_is_not_read_is_named() {
    assert_refused(log("a.xls", b"\xd0\xcf\x11\xe0"), &["old workbook"]);
    assert_refused(log("a.csv", "<!DOCTYPE html><html>"), &["web page"]);
    assert_refused(log("a.csv.zip", b"PK\x03\x04"), &["unpack"]);
}

#[test]
fn empty_and_cut_files_are_refused() {
    for text in ["", "\n\n", "case,event", "case,event\n,\n"] {
        assert_refused(log("a.csv", text), &["a.csv", "no rows"]);
    }
    let packed = gzip(CLEAN.as_bytes());
    assert_refused(log("a.csv.gz", &packed[..packed.len() - 3]), &["a.csv.gz", "cut short"]);
}

#[test]
fn sizes_past_the_limits_are_refused() {
    assert_refused(log("a.csv", vec![b'a'; ROW_BYTES.most + 1]), &["bytes in a line"]);
    assert_refused(log("a.csv", "a,".repeat(100_001)), &["columns"]);
    let spaces = gzip(&[vec![b' '; 1 << 20], vec![b'\n']].concat());
    assert_refused(log("a.txt.gz", spaces.repeat(300)), &["decompressed bytes"]);
}

#[test]
fn a_case_goes_on_in_the_next_file() {
    let read = |second: &str| {
        let files = [("a.csv", CLEAN.as_bytes()), ("b.csv", second.as_bytes())];
        with_files(&files, |paths| Reader::default().log(paths))
    };
    assert_eq!(spelled(read("time;event;case\n2;wait;7\n")), "7: open wait close | 007: Prüfung");
    assert_refused(read("case,event\n7,wait\n"), &["--time none"]);
}

proptest! {
    #![proptest_config(super::seeded())]

    #[test]
    fn rows_are_grouped_and_ordered_as_a_stable_sort_would(
        rows in prop::collection::vec((0..4_u8, -3..3_i8), 1..40),
    ) {
        // A rise in time for each row, so that the file is not newest first.
        let rows = [rows.clone(), (0..40).map(|time| (4, time)).collect()].concat();
        let lines = rows.iter().enumerate().map(|(at, (case, time))| format!("{case},{at},{time}\n"));
        let log = log("a.csv", "case,event,time\n".to_owned() + &lines.collect::<String>()).unwrap();
        let mut order: Vec<u32> = (0..rows.len() as u32).collect();
        let first_row = |case| rows.iter().position(|row| row.0 == case);
        order.sort_by_key(|&at| (first_row(rows[at as usize].0), rows[at as usize].1));
        prop_assert_eq!(log.sequences.symbols(), order);
    }
}
