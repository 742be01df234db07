use predstate::data::{Alphabet, Column, Sequences, Shape, Sheet, Step};
use predstate_formats::write;
use proptest::prelude::*;

use super::*;

fn written(write: fn(&Sheet, &mut dyn std::io::Write) -> Result<()>, sheet: &Sheet) -> String {
    let mut bytes = Vec::new();
    write(sheet, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[test]
fn formulas_stay_text_and_numbers_stay_exact() {
    let sheet = Sheet::default()
        .with("=t", Column::Text(["@a", "-1.5", "x;=y", ""].into_iter().collect()))
        .with("p", Column::Number(vec![0.1 + 0.2, -3.0, f64::NAN, f64::INFINITY]));
    let csv = "'=t,p\n'@a,0.30000000000000004\n-1.5,-3\n\"x;=y\",\n,inf\n";
    assert_eq!(written(write::csv, &sheet), csv);
    let rows = json!({"rows": [{"=t": "@a", "p": 0.1 + 0.2}, {"=t": "-1.5", "p": -3},
        {"=t": "x;=y", "p": null}, {"=t": null, "p": null}]});
    assert_eq!(serde_json::from_str::<Value>(&written(write::json, &sheet)).unwrap(), rows);
}

#[test]
fn a_log_reads_back_the_same() {
    let mut sequences = Sequences::new(Shape { symbols: 2, actions: 2, ends: false });
    sequences.push(None::<Step>, 1.0);
    sequences
        .push([(0, 0), (1, MISSING), (1, 1)].map(|(action, symbol)| Step { action, symbol }), 2.5);
    let (events, actions) = (["=a", "(end)"], ["go", "-stay"]);
    let mut log =
        EventLog::new(Alphabet::from_iter(events), Alphabet::from_iter(actions), sequences);
    log.running[1] = true;
    let folder = tempfile::tempdir().unwrap();
    for name in ["a.csv", "a.tsv.gz", "a.jsonl", "a.json"] {
        let path = folder.path().join(name);
        write::save(&write::log_as_sheet(&log), &path).unwrap();
        let back = reader(json!({"weight": "weight"})).log(&[path]).unwrap();
        assert_eq!((&back.sequences, &back.cases), (&log.sequences, &log.cases));
        assert_eq!(back.running, log.running);
        assert_eq!((&back.events, &back.actions), (&log.events, &log.actions));
    }
}

proptest! {
    #![proptest_config(super::seeded())]

    #[test]
    fn any_text_survives_csv(
        cells in prop::collection::vec("[a1'=@,;|\" \t\r\n-]{0,4}", 3..30),
        width in 1..4_usize,
    ) {
        let column = |at| {
            let cells = cells.chunks_exact(width).map(|row: &[String]| &row[at]);
            (format!("c{at}"), Column::Text(cells.collect()))
        };
        let sheet = Sheet { columns: (0..width).map(column).collect() };
        let text = written(write::csv, &sheet);
        let back = with_files(&[("a.csv", text.as_bytes())], |paths| Reader::default().table(paths));
        match back {
            Ok((back, _)) => prop_assert_eq!(back, sheet),
            // A cell can hold what looks like whole rows. That is asked about, and never misread.
            Err(error) => prop_assert!(text.lines().count() > sheet.rows() + 1 && error.to_string().contains("stray quote")),
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_being_written_has_no_name_that_an_interrupt_could_leave() {
    let folder = tempfile::tempdir().unwrap();
    let names = || std::fs::read_dir(folder.path()).unwrap().count();
    let write = |out: &mut dyn std::io::Write| Ok(write!(out, "{}", names())?);
    predstate::store::write_atomically(&folder.path().join("a"), write).unwrap();
    assert_eq!((std::fs::read(folder.path().join("a")).unwrap(), names()), (b"0".to_vec(), 1));
}
