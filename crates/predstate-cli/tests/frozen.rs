//! Models saved by a release give the answers that they gave then. `frozen/freeze.sh` made them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use predstate::store::{AnyModel, Stored};

/// A mixer computes in `f32`, which another processor rounds differently.
const ROUNDING: f64 = 1e-4;

fn version_1() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/frozen/v1")
}

/// Each column's cells, by its name. Later releases may add columns.
fn columns(text: &[u8]) -> BTreeMap<String, Vec<String>> {
    let mut reader = csv::Reader::from_reader(text);
    let header = reader.headers().unwrap().clone();
    let rows: Vec<_> = reader.records().map(Result::unwrap).collect();
    let column = |index| rows.iter().map(|row| row[index].to_owned()).collect();
    header.iter().enumerate().map(|(index, name)| (name.to_owned(), column(index))).collect()
}

fn agree(then: &str, now: &str) -> bool {
    match (then.parse::<f64>(), now.parse::<f64>()) {
        (Ok(then), Ok(now)) => (then - now).abs() <= ROUNDING * then.abs().max(now.abs()) + 1e-12,
        _ => then == now,
    }
}

fn check_answers(folder: &Path) {
    let record = format!("\n{}", fs::read_to_string(folder.join("answers.txt")).unwrap());
    let calls: Vec<_> = record.split("\n$ ").filter_map(|call| call.split_once('\n')).collect();
    assert!(calls.len() > 50);
    for (call, answer) in calls {
        let mut command = Command::new(env!("CARGO_BIN_EXE_predstate"));
        let done = command.args(call.split(' ')).current_dir(folder).output().unwrap();
        assert!(done.status.success(), "{call}: {}", String::from_utf8_lossy(&done.stderr));
        let now = columns(&done.stdout);
        for (name, then) in columns(answer.as_bytes()) {
            let now = now.get(&name).unwrap_or_else(|| panic!("{call}: {name} is gone"));
            let same = then.len() == now.len() && then.iter().zip(now).all(|(a, b)| agree(a, b));
            assert!(same, "{call}: {name} was\n{then:?}\nand is\n{now:?}");
        }
    }
}

#[test]
fn version_1_gives_its_answers() {
    check_answers(&version_1());
}

#[test]
fn version_1_gives_its_answers_after_it_is_saved_again() {
    let folder = tempfile::tempdir().unwrap();
    for entry in fs::read_dir(version_1()).unwrap() {
        let path = entry.unwrap().path();
        let mut bytes = fs::read(&path).unwrap();
        if path.extension() == Some("psr".as_ref()) {
            assert_eq!(bytes[10], 1);
            bytes = AnyModel::from_bytes(&bytes).unwrap().to_bytes();
            assert_eq!(bytes[10], 2);
        }
        fs::write(folder.path().join(path.file_name().unwrap()), bytes).unwrap();
    }
    check_answers(folder.path());
}
