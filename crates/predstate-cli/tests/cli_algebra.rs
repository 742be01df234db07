//! `minimize`, `equal`, `check`, `convert` and `plan` on the example models, against the papers' figures.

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

#[test]
fn a_policy_is_the_same_on_any_number_of_threads() {
    let mut text = String::from("discount: 0.9\nstates: 40\nactions: 3\nobservations: 12\n");
    for (action, state) in (0..3).flat_map(|action| (0..40).map(move |state| (action, state))) {
        for (k, p) in [0.5, 0.3, 0.2].into_iter().enumerate() {
            let (next, shown) = ((state * (action + 2) + 7 * k) % 40, (state + 5 * k) % 12);
            text += &format!(
                "T: {action} : {state} : {next} {p}\nO: {action} : {state} : {shown} {p}\n"
            );
        }
        text += &format!("R: {action} : {state} : * : * {}\n", (state * 7 + action * 13) % 11);
    }
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    std::fs::write(path("maze.pomdp"), text).unwrap();
    let on = |threads| {
        let (model, policy) = (path("maze.pomdp"), path("policy.psr"));
        assert_eq!(
            run(&["plan", &model, "--effort", "quick", "--threads", threads, "-o", &policy]).0,
            0
        );
        std::fs::read(policy).unwrap()
    };
    assert!(on("1") == on("3"));
}

#[test]
fn an_approximate_model_passes_its_check() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("small.psr");
    let (path, mut refused) = (path.to_str().unwrap(), 0);
    for name in ["float-reset.pomdp", "unlock.pomdp", "rover.pomdpx"] {
        for tolerance in ["0.02", "0.1"] {
            let (_, found) = run(&["minimize", name, "--tolerance", tolerance, "-o", path]);
            refused += usize::from(found["approximation"]["invalid_dimension"].is_number());
            assert_eq!(run(&["check", path]).0, 0, "{name} within {tolerance}");
        }
    }
    assert!(refused > 0);
}
