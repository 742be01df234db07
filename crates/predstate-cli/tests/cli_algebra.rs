//! `minimize`, `equal`, `check` and `convert` on the example models, against the papers' figures.

use std::process::Command;

use serde_json::Value;

/// The exit status and the JSON of a command, run in the folder of example models.
fn run(arguments: &[&str]) -> (i32, Value) {
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/models");
    let mut command = Command::new(env!("CARGO_BIN_EXE_predstate"));
    let output = command.current_dir(examples).args(arguments).arg("--json").output().unwrap();
    (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap_or_default())
}

#[test]
fn the_examples_have_their_published_ranks() {
    let ranks = [
        ("tiger.pomdp", 2, 2),
        ("float-reset.pomdp", 6, 5),
        ("figure1.pomdp", 5, 2),
        ("unlock.pomdp", 7, 6),
        ("clock.json", 3, 3),
    ];
    for (name, states, dimension) in ranks {
        let (_, found) = run(&["minimize", name]);
        assert_eq!(
            (&found["states"], &found["dimension"]),
            (&states.into(), &dimension.into()),
            "{name}"
        );
    }
}

#[test]
fn every_kind_of_output_equals_its_source() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["small.psr", "small.json", "small.pomdp"] {
        let path = folder.path().join(name);
        let path = path.to_str().unwrap();
        assert_eq!(run(&["minimize", "figure1.pomdp", "-o", path]).1["dimension"], 2);
        assert_eq!(run(&["equal", "figure1.pomdp", path]).0, 0);
    }
    for form in ["linear", "tests", "histories", "oom"] {
        let path = folder.path().join("tiger.json");
        assert_eq!(
            run(&["convert", "tiger.pomdp", "--to", form, "-o", path.to_str().unwrap()]).0,
            0
        );
        assert_eq!(run(&["equal", "--rewards", "tiger.pomdp", path.to_str().unwrap()]).0, 0);
    }
}

#[test]
fn the_clock_as_printed_is_no_process() {
    let (status, found) = run(&["check", "clock-as-printed.json"]);
    assert_eq!((status, &found["negative"]["sequence"]), (1, &"b b b".into()));
    assert!((found["negative"]["probability"].as_f64().unwrap() + 0.055).abs() < 5e-4);
    let (status, found) = run(&["check", "clock.json"]);
    assert_eq!((status, &found["proved"]), (0, &false.into()));
    assert_eq!(run(&["equal", "clock.json", "clock-as-printed.json"]).0, 1);
}
