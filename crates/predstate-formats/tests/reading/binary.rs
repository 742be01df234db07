use std::io::{Cursor, Write};
use std::sync::Arc;

use parquet::data_type::{ByteArrayType, FixedLenByteArrayType, Int64Type, Int96, Int96Type};
use parquet::file::writer::SerializedFileWriter;

use super::*;

fn parquet() -> Vec<u8> {
    let schema = "message log { required int64 cost; required int64 case;
        optional binary event (UTF8); required int64 time (TIMESTAMP_MICROS); }";
    let schema = Arc::new(parquet::schema::parser::parse_message_type(schema).unwrap());
    let mut file = SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    for numbers in [Some([5, 5, 5]), Some([7, 7, 7]), None, Some([2, 1, 86_400_000_000])] {
        let mut column = group.next_column().unwrap().unwrap();
        let (events, present) = (["b".into(), "a".into()], [1, 1, 0]);
        match numbers {
            Some(numbers) => column.typed::<Int64Type>().write_batch(&numbers, None, None),
            None => column.typed::<ByteArrayType>().write_batch(&events, Some(&present), None),
        }
        .unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    file.into_inner().unwrap()
}

#[test]
fn parquet_is_read_by_the_same_rules() {
    let file = parquet();
    assert_eq!(spelled(log("a.parquet", &file)), "7: a b _");
    assert_refused(log("a.parquet", &file[..file.len() - 9]), &["a.parquet", "Parquet"]);
}

#[test]
fn parquet_keeps_ids_decimals_and_nanoseconds() {
    let schema = "message log { required fixed_len_byte_array(16) case (UUID);
        required fixed_len_byte_array(16) event (DECIMAL(38,0));
        required fixed_len_byte_array(16) cost (DECIMAL(38,2)); required int96 Zeitpunkt; }";
    let schema = Arc::new(parquet::schema::parser::parse_message_type(schema).unwrap());
    let mut file = SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap();
    for (code, nanoseconds) in [(404, 2), (200, 1)] {
        let mut group = file.next_row_group().unwrap();
        for number in [255_i128, code, -5] {
            let mut column = group.next_column().unwrap().unwrap();
            let bytes = [number.to_be_bytes().to_vec().into()];
            column.typed::<FixedLenByteArrayType>().write_batch(&bytes, None, None).unwrap();
            column.close().unwrap();
        }
        let mut column = group.next_column().unwrap().unwrap();
        let time = [Int96::from(vec![nanoseconds, 0, 2_440_589])];
        column.typed::<Int96Type>().write_batch(&time, None, None).unwrap();
        column.close().unwrap();
        group.close().unwrap();
    }
    let file = file.into_inner().unwrap();
    assert_refused(log("a.parquet", &file), &["--time Zeitpunkt"]);
    let log = log_with(json!({"time": "Zeitpunkt", "label": "cost"}), "a.parquet", &file);
    let own = log.as_ref().unwrap();
    assert_eq!(own.labels.as_ref().unwrap().get(0), "-0.05");
    assert_eq!(own.times.as_ref().unwrap().values[0], 86_400.000_000_001);
    assert_eq!(spelled(log), "00000000-0000-0000-0000-0000000000ff: 200 404");
}

/// A workbook whose sheets hold these rows, from cell B3 on, and merge these cells.
fn workbook(sheets: &[&[&[&str]]], merged: &str) -> Vec<u8> {
    const RELATION: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: &str, content: String| {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(content.as_bytes()).unwrap();
    };
    let (mut listed, mut related) = (String::new(), String::new());
    for (n, rows) in sheets.iter().enumerate() {
        listed += &format!(r#"<sheet name="S{n}" sheetId="{n}" r:id="r{n}"/>"#);
        related += &format!(
            r#"<Relationship Id="r{n}" Type="{RELATION}/worksheet" Target="worksheets/{n}.xml"/>"#
        );
        let mut xml = String::new();
        for (row, cells) in (3..).zip(*rows) {
            xml += &format!(r#"<row r="{row}">"#);
            for (column, cell) in ('B'..).zip(*cells) {
                let kind = if cell.parse::<f64>().is_ok() { "n" } else { "str" };
                xml += &format!(r#"<c r="{column}{row}" t="{kind}"><v>{cell}</v></c>"#);
            }
            xml += "</row>";
        }
        let merged = format!(r#"<mergeCells><mergeCell ref="{merged}"/></mergeCells>"#);
        let xml = format!("<worksheet><sheetData>{xml}</sheetData>{merged}</worksheet>");
        add(&format!("xl/worksheets/{n}.xml"), xml);
    }
    let root = format!(r#"Id="r" Type="{RELATION}/officeDocument" Target="xl/workbook.xml""#);
    add("_rels/.rels", format!("<Relationships><Relationship {root}/></Relationships>"));
    add("xl/_rels/workbook.xml.rels", format!("<Relationships>{related}</Relationships>"));
    let book = format!(r#"<workbook xmlns:r="{RELATION}"><sheets>{listed}</sheets></workbook>"#);
    add("xl/workbook.xml", book);
    zip.finish().unwrap().into_inner()
}

#[test]
fn the_worksheet_with_the_data_is_found() {
    let data: &[&[&str]] = &[
        &["Tickets"],
        &["Case", "Activity", "Date"],
        &["7", "b", "45376.5"],
        &[],
        &["7", "a", "45376.25"],
    ];
    let file = workbook(&[&[&["About"], &["Exported today"]], data], "B3:D3");
    assert_eq!(spelled(log("a.xlsx", &file)), "7: a b");
    assert_eq!(spelled(log_with(json!({"sheet": "s0"}), "a.xlsx", &file)), "1: Exported today");
    assert_refused(log_with(json!({"sheet": "S9"}), "a.xlsx", &file), &["--sheet", "\"S1\""]);
    assert_refused(log("a.xlsx", &file[..file.len() / 2]), &["a.xlsx", "workbook"]);
}

#[test]
fn a_merged_case_cell_stands_for_all_of_its_rows() {
    let rows: &[&[&str]] = &[&["case", "event"], &["x", "a"], &["", "b"], &["y", "c"]];
    assert_eq!(spelled(log("a.xlsx", workbook(&[rows], "B4:B5"))), "x: a b | y: c");
}
