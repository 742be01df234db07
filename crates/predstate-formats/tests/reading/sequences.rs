use super::*;

#[test]
fn lines_and_characters() {
    assert_eq!(spelled(log("a.txt", "a  b\tc \r\n\r\nb,a\rc")), "1: a b c | 2: b,a | 3: c");
    let chars = log_with(json!({"format": "chars"}), "a.txt", "u\u{308} b\nc\n");
    assert_eq!(spelled(chars), "1: ü 0x20 b | 2: c");
    assert_refused(log("a.txt", " \n"), &["a.txt", "no sequences"]);
}

#[test]
fn bytes_are_taken_as_they_are() {
    let log = log_with(json!({"format": "bytes"}), "a", b"\x1f\x8b\0a").unwrap();
    assert_eq!(log.sequences.symbols(), [0x1f, 0x8b, 0, 0x61]);
    assert_eq!((log.events.len(), log.events.name(0x61), log.events.name(10)), (256, "a", "0x0a"));
    assert!(log.declares_alphabet);
}

#[test]
fn pautomac_declares_its_alphabet_and_keeps_empty_sequences() {
    let log = log("1.pautomac.train", "3 5\r\n0\r\n2 0 1\r\n1 1\r\n");
    assert!(log.as_ref().is_ok_and(|log| log.declares_alphabet && log.events.len() == 5));
    assert_eq!(spelled(log), "1: | 2: 0 1 | 3: 1");
}

#[test]
fn pautomac_counts_must_hold() {
    for (text, fault) in [
        ("2 2\n1 0\n", "promises 2"),
        ("1 2\n2 0\n", "length is 2"),
        ("1 2\n1 2\n", "not below 2"),
        ("1 2\n1 x\n", "line 2"),
        ("1 0\n0\n", "line 1"),
        ("1 4000000000\n0\n", "limit"),
        ("99999999999 2\n99999999999 0\n", "length"),
    ] {
        assert_refused(log("a.pautomac", text), &[fault]);
    }
}

#[test]
fn fasta_joins_lines_and_ignores_masking() {
    let text = ">one first\nACg\nt\n\n>none\n>one\nN\n";
    assert_eq!(spelled(log("a.fa", text)), "one: A C G T | none: | one: N");
    assert_refused(log("a.fa", "ACGT\n"), &["line 1", "--format chars"]);
}

#[test]
fn an_unknown_name_is_settled_by_the_first_line() {
    assert_eq!(spelled(log("data", "a b\nc\n")), "1: a b | 2: c");
    assert_eq!(spelled(log("data", "event\na b\nc\n")), "1: a b c");
    assert_eq!(spelled(log("data", ">x\nAC\n")), "x: A C");
    assert_eq!(spelled(log("data", "{\"event\": \"a\"}\n")), "1: a");
    assert!(log("data", "a b\n").unwrap().notes[0].contains("`format`"));
    assert_refused(log("data", b"\0\x01"), &["--format"]);
}

#[test]
fn a_live_read_gives_the_events_of_a_whole_one() {
    let live = |name, text: &str| {
        with_files(&[(name, text.as_bytes())], |paths| {
            let arrivals = Reader::default().live(&paths[0]).unwrap().map(Result::unwrap);
            let spell = |a: predstate_formats::Arrival| {
                let end = if a.is_last { "." } else { "" };
                format!("{}:{}{}{end}", a.case, a.action.unwrap_or_default(), a.event)
            };
            arrivals.map(spell).collect::<Vec<_>>().join(" ")
        })
    };
    assert_eq!(live("a.csv", "case;action;observation\nx;L;a\n;;\ny;R;\n"), "x:La y:R");
    assert_eq!(live("a.txt", "a b \n\nc"), "1:a 1:b. 2:c.");
    assert_eq!(live("a.jsonl", "{\"case\":7,\"event\":\"a\"}\n"), "7:a");
}

#[test]
fn a_gap_cuts_a_live_stream_as_it_does_a_log() {
    let text = "case,event,time\nu,a,1\nv,a,2\nu,b,5\nu,c,20\nv,b,8\nu,d,\n";
    let live = |settings| {
        with_files(&[("a.csv", text.as_bytes())], |paths| {
            reader(settings).live(&paths[0])?.map(|own| Ok(own?.case)).collect::<Result<Vec<_>>>()
        })
    };
    assert_eq!(spelled(csv(json!({"gap": "10"}), text)), "u#1: a b | u#2: c d | v#1: a b");
    for settings in [json!({"gap": "10"}), json!({"kept": {"gap": "10"}})] {
        assert_eq!(live(settings).unwrap(), ["u#1", "v#1", "u#1", "u#2", "v#1", "u#2"]);
    }
    assert_refused(live(json!({"gap": "10", "time": "none"})), &["--gap needs times"]);
    assert_refused(live(json!({"finished": "event=d"})), &["--finished", "--end-events"]);
}
