//! Every `sh` block of the docs runs on a terminal, page by page, beside a copy of `examples/`.
//! A `text` block right after one holds lines that it prints.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

/// Fits round differently on another processor, so a number may be off by this share, or this much.
const TOLERANCE: (f64, f64) = (0.25, 0.03);

/// Each `sh` block of a page, with the lines that the page says it prints.
fn blocks(page: &str) -> impl Iterator<Item = (&str, Vec<&str>)> {
    page.split("```sh\n").skip(1).map(|block| {
        let (script, rest) = block.split_once("```\n").unwrap();
        let shown = rest.strip_prefix("\n```text\n").and_then(|rest| rest.split("```").next());
        let lines = shown.unwrap_or_default().lines();
        (script, lines.filter(|line| !matches!(line.trim(), "" | "…")).collect())
    })
}

/// Whether a printed line is the one shown, which may stop early with `…`.
fn agrees(shown: &str, printed: &str) -> bool {
    let number = |word: &str| {
        let digits = word.trim_matches(|c: char| "(),.:;".contains(c));
        digits
            .strip_suffix('%')
            .map_or(digits.parse::<f64>(), |own| own.parse().map(|p: f64| p / 100.0))
            .ok()
    };
    let mut printed = printed.split_whitespace();
    let same = |shown: &str| match (printed.next(), number(shown)) {
        (Some(word), Some(a)) => {
            number(word).is_some_and(|b| (a - b).abs() <= TOLERANCE.0 * a.abs() + TOLERANCE.1)
        }
        (word, _) => word == Some(shown),
    };
    let (start, is_cut) = shown.strip_suffix('…').map_or((shown, false), |start| (start, true));
    start.split_whitespace().all(same) && (is_cut || printed.next().is_none())
}

/// What is wrong with a page.
fn faults(page: &Path, root: &Path) -> Vec<String> {
    let program = Path::new(env!("CARGO_BIN_EXE_predstate"));
    let path = format!("{}:{}", program.parent().unwrap().display(), env::var("PATH").unwrap());
    let (text, folder) = (fs::read_to_string(page).unwrap(), tempfile::tempdir().unwrap());
    let copy = Command::new("cp").arg("-R").arg(root.join("examples")).arg(folder.path()).status();
    assert!(copy.unwrap().success());
    let mut faults = Vec::new();
    for (script, shown) in blocks(&text) {
        fs::write(folder.path().join("block.sh"), script).unwrap();
        let done = Command::new("script")
            .args(["-qec", "bash -eu -o pipefail block.sh 2> errors.txt", "/dev/null"])
            .current_dir(folder.path())
            .env("PATH", &path)
            .stdin(Stdio::null())
            .output()
            .unwrap();
        let errors = fs::read_to_string(folder.path().join("errors.txt")).unwrap();
        let printed = errors + &String::from_utf8_lossy(&done.stdout);
        let is_absent = |line: &&str| !printed.lines().any(|own| agrees(line, own));
        let absent: Vec<_> = shown.into_iter().filter(is_absent).collect();
        if !done.status.success() || !absent.is_empty() {
            faults.push(format!("{}:\n{script}lacks {absent:#?} in\n{printed}", page.display()));
        }
    }
    faults
}

#[test]
fn the_commands_in_the_docs_run_and_print_what_is_shown() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let pages = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.chain([root.join("README.md")]);
    let pages: Vec<_> = pages.filter(|page| page.extension() == Some("md".as_ref())).collect();
    let faults: Vec<_> = pages.iter().flat_map(|page| faults(page, &root)).collect();
    assert!(pages.len() > 1 && faults.is_empty(), "{}", faults.join("\n"));
}
