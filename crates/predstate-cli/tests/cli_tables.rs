//! The `table` commands, on the example survey.

use std::path::Path;
use std::process::Command;

const SURVEY: &str = include_str!("../../../examples/survey.csv");

/// The exit status, standard output and standard error of `predstate table …`.
fn table(folder: &Path, arguments: &str) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_predstate"));
    let output =
        command.current_dir(folder).arg("table").args(arguments.split(' ')).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn the_survey_is_fitted_filled_and_queried() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("survey.csv"), SURVEY).unwrap();
    let run = |arguments| table(folder.path(), arguments);
    let (status, account, notes) = run("fit survey.csv --method nbe --states 3 -o m.psr");
    assert!(status == 0 && account.contains("BIC") && notes.contains("\"respondent\" is left out"));

    let filled = run("impute m.psr survey.csv").1;
    assert_eq!(filled.lines().count(), SURVEY.lines().count());
    for (after, before) in filled.lines().zip(SURVEY.lines()) {
        let mut cells = after.split(',').zip(before.split(','));
        assert!(
            cells
                .all(|(after, before)| !after.is_empty() && (after == before || before.is_empty()))
        );
    }
    let score: serde_json::Value =
        serde_json::from_str(&run("score m.psr survey.csv --json").1).unwrap();
    assert_eq!(score["rows"], SURVEY.lines().count() - 1);
    assert!(
        run("score m.psr survey.csv --per row").1.starts_with("row,log_likelihood,respondent\n1,-")
    );
    assert!(
        run("query m.psr survey.csv --classes")
            .1
            .starts_with("row,class,class_1,class_2,class_3,respondent\n")
    );
    assert!(run("query m.psr --of car --given area=city").1.starts_with("car,probability\nno,0."));
    assert_eq!(run("sample m.psr -n 4 --given area=village").1.matches("village").count(), 4);

    let (status, _, error) = run("query m.psr --of car --given area=cty");
    assert!(status == 1 && error.contains("\"city\""));
    assert_eq!(run("fit survey.csv --states 0").0, 2);
}

#[test]
fn a_ragged_row_is_named() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("ragged.csv"), "a,b\n1,2\n1,2,3\n2,1\n").unwrap();
    let (status, _, error) = table(folder.path(), "fit ragged.csv");
    assert!(status == 1 && error.contains("ragged.csv") && error.contains("line 3"), "{error}");
}
