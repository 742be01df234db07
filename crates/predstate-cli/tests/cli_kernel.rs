//! `decode`, as a user calls it.

use std::io::Write;
use std::process::{Command, Stdio};

/// Each listen is right with probability 0.85, so two that agree give 0.85² / (0.85² + 0.15²).
#[test]
fn decode_follows_the_tiger() {
    let model = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/models/tiger.pomdp");
    let mut child = Command::new(env!("CARGO_BIN_EXE_predstate"))
        .args(["decode", model, "-", "--format", "csv", "--method", "smoothed", "--json"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let steps = "action,observation\nlisten,tiger-left\nlisten,tiger-left\n";
    child.stdin.take().unwrap().write_all(steps.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let found: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let first = &found["rows"][0];
    assert_eq!((&first["action"], &first["state"]), (&"listen".into(), &"left".into()));
    assert!((first["p_left"].as_f64().unwrap() - 0.7225 / 0.745).abs() < 1e-12);
}
