use predstate::data::Column;

use super::*;

/// The header and the rows, cells between commas and rows between slashes.
fn table(files: &[(&str, &str)]) -> Result<String> {
    let files: Vec<_> = files.iter().map(|&(name, text)| (name, text.as_bytes())).collect();
    let (sheet, _) = with_files(&files, |paths| Reader::default().table(paths))?;
    let line = |row: Option<usize>| {
        let cells = sheet.columns.iter().map(|(name, column)| match (row, column) {
            (Some(row), Column::Text(cells)) => cells.get(row),
            _ => name,
        });
        cells.collect::<Vec<_>>().join(",")
    };
    let rows = [None].into_iter().chain((0..sheet.rows()).map(Some));
    Ok(rows.map(line).collect::<Vec<_>>().join("/"))
}

#[test]
fn cells_keep_their_text_and_empty_rows_stay() {
    let text = "Survey;;\nExported;today;\n a ;b;c\n 1,50;u\u{308};007\n\n;;\n'=x;'y;\n;;\n";
    assert_eq!(table(&[("a.csv", text)]).unwrap(), "a,b,c/ 1,50,u\u{308},007/,,/=x,'y,/,,");
}

#[test]
fn a_blank_line_in_one_column_is_an_empty_cell() {
    for end in ["\n", "\r\n"] {
        let text = ["a", "x", "", "", "y", "\"\"", "z", "", ""].join(end);
        assert_eq!(table(&[("a.csv", &text)]).unwrap(), "a/x///y//z");
    }
}

#[test]
fn a_ragged_row_is_named() {
    assert_refused(table(&[("a.csv", "a,b\n1,2\n3\n4,5\n")]), &["line 3", "header has 2"]);
    assert_refused(table(&[("a.csv", "a,b\n1,2\n3,4,5\n")]), &["line 3", "3 cells"]);
    assert_refused(table(&[("a.csv", "a,b\n1,2,3\n")]), &["line 2", "3 cells"]);
}

#[test]
fn later_files_are_matched_by_name() {
    let first = ("a.csv", "a,b\n1,2\n");
    let second = ("b.jsonl", "{\"B\": 4}\n{\"A\": 5.5, \"B\": true}\n");
    assert_eq!(table(&[first, second]).unwrap(), "a,b/1,2/,4/5.5,true");
    assert_refused(table(&[first, ("b.csv", "a,c\n1,2\n")]), &["b.csv", "\"c\""]);
}
