//! Standard input, standard output and the files around a command.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

const LOG: &str = "case,event\n1,a\n1,b\n2,a\n2,\u{1b}[2Jc\n";

fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_predstate"));
    command.current_dir(folder).args(arguments.split(' ')).stdin(Stdio::null());
    command
}

/// A folder with `log.csv` and its model `m.psr`, and what the fit printed.
fn fitted() -> (TempDir, Output) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("log.csv"), LOG).unwrap();
    let output = command(folder.path(), "fit log.csv --method ctw -o m.psr").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    (folder, output)
}

#[test]
fn fit_names_its_columns_and_prints_no_control_character() {
    let (_, output) = fitted();
    assert!(String::from_utf8_lossy(&output.stderr).contains(r#"case "case", event "event""#));
    assert!(![output.stdout, output.stderr].concat().contains(&0x1b));
}

#[test]
fn an_input_is_not_overwritten_under_any_name() {
    let (folder, _) = fitted();
    let log = folder.path().join("log.csv");
    fs::hard_link(&log, folder.path().join("link")).unwrap();
    for call in ["fit log.csv -o ./log.csv", "fit log.csv -o link", "fit - -o log.csv"] {
        let output = command(folder.path(), call).stdin(fs::File::open(&log).unwrap()).output();
        assert!(String::from_utf8_lossy(&output.unwrap().stderr).contains("overwrite"), "{call}");
    }
    assert_eq!(fs::read_to_string(log).unwrap(), LOG);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (folder, _) = fitted();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = command(folder.path(), "predict m.psr --after a").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let (folder, _) = fitted();
    let full = fs::File::options().write(true).open("/dev/full").unwrap();
    let output = command(folder.path(), "score m.psr log.csv").stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("standard output"));
}

#[test]
fn a_live_event_is_answered_before_the_next_is_sent() {
    let (folder, _) = fitted();
    for (header, event) in [("case,event\n", "x,a\n"), ("", "a\n"), ("", "{\"event\":\"a\"}\n")] {
        let mut call = command(folder.path(), "predict m.psr - --top 1");
        let mut child = call.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
        write!(input, "{header}{event}").unwrap();
        assert!(answers.next().unwrap().unwrap().contains("probability"));
        assert!(answers.next().is_some());
        input.write_all(event.as_bytes()).unwrap();
        assert!(answers.next().is_some());
        drop(input);
        assert!(child.wait().unwrap().success());
    }
}

#[test]
#[cfg(unix)]
fn standard_output_takes_a_file_and_is_never_emptied() {
    let (folder, _) = fitted();
    let model = fs::read(folder.path().join("m.psr")).unwrap();
    for name in ["-", "/dev/stdout", "/dev/fd/1"] {
        let path = folder.path().join("job.log");
        fs::write(&path, "earlier\n").unwrap();
        let out = fs::File::options().append(true).open(&path).unwrap();
        let call = format!("fit log.csv --method ctw -o {name}");
        assert!(command(folder.path(), &call).stdout(out).output().unwrap().status.success());
        assert_eq!(fs::read(path).unwrap(), [b"earlier\n", &model[..]].concat(), "{name}");
    }
    assert!(!folder.path().join("-").exists());
}

#[test]
fn a_missing_folder_is_reported_before_the_data_is_read() {
    let (folder, _) = fitted();
    for call in ["fit none.csv", "table fit none.csv", "report none.psr", "sample none.psr"] {
        let output = command(folder.path(), &format!("{call} -o gone/out")).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains("no folder"), "{call}");
    }
}

#[test]
fn a_sample_cut_at_its_length_is_not_charged_an_end() {
    let (folder, _) = fitted();
    for name in ["s.csv", "s.tsv.gz", "s.jsonl", "s.json"] {
        let call = format!("sample m.psr --count 20 --length 1 -o {name}");
        assert!(command(folder.path(), &call).output().unwrap().status.success());
        let scored =
            command(folder.path(), &format!("score m.psr {name} --json")).output().unwrap();
        let scored: serde_json::Value = serde_json::from_slice(&scored.stdout).unwrap();
        // Each case is one event, or only its end.
        assert_eq!(scored["events"], 20, "{name}");
    }
}
