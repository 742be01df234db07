//! Data files: as people have them, and broken.

mod attributes;
mod binary;
mod columns;
mod csv;
mod identity;
mod kept;
mod order;
mod sequences;
mod structured;
mod tables;
mod times;
mod writing;

use std::path::PathBuf;

use predstate::data::MISSING;
use predstate::{EventLog, Result};
use predstate_formats::Reader;
use serde_json::{Value, json};

/// A reader with these settings, named as the flags are.
fn reader(settings: Value) -> Reader {
    serde_json::from_value(settings).unwrap()
}

/// Calls `read` on files with these names and contents.
fn with_files<T>(files: &[(&str, &[u8])], read: impl FnOnce(&[PathBuf]) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    let write = |&(name, content): &(&str, &[u8])| {
        std::fs::write(folder.path().join(name), content).unwrap();
        folder.path().join(name)
    };
    read(&files.iter().map(write).collect::<Vec<_>>())
}

fn log_with(settings: Value, name: &str, content: impl AsRef<[u8]>) -> Result<EventLog> {
    with_files(&[(name, content.as_ref())], |paths| reader(settings).log(paths))
}

fn log(name: &str, content: impl AsRef<[u8]>) -> Result<EventLog> {
    log_with(json!({}), name, content)
}

fn csv(settings: Value, content: &str) -> Result<EventLog> {
    log_with(settings, "a.csv", content)
}

/// A log as `case: event event | case: …`, with `_` for a missing event.
#[track_caller]
fn spelled(log: Result<EventLog>) -> String {
    let log = log.unwrap();
    let name = |&symbol: &u32| if symbol == MISSING { "_" } else { log.events.name(symbol) };
    let cases = log.cases.iter().zip(log.sequences.iter()).map(|(case, sequence)| {
        let events: Vec<_> = sequence.symbols.iter().map(name).collect();
        format!("{case}: {}", events.join(" ")).trim_end().to_owned()
    });
    cases.collect::<Vec<_>>().join(" | ")
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, naming: &[&str]) {
    let message = result.unwrap_err().spell(predstate::Spelling::Flags);
    assert!(naming.iter().all(|part| message.contains(part)), "{message}\nlacks one of {naming:?}");
}

fn gzip(content: &[u8]) -> Vec<u8> {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    std::io::Write::write_all(&mut packed, content).unwrap();
    packed.finish().unwrap()
}

/// Property tests try the same inputs on every run.
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(0);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
