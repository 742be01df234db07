use super::*;

const XES: &str = r#"<?xml version="1.0"?>
<log><global scope="event"><string key="concept:name" value="default"/></global>
  <trace>
    <event><string key="concept:name" value="R&amp;D"><int key="concept:name" value="9"/></string>
      <string key="lifecycle:transition" value="done"/>
      <date key="time:timestamp" value="2024-01-02T00:00:00Z"/></event>
    <event><string key="concept:name" value="&#252;"/>
      <date key="time:timestamp" value="2024-01-01T00:00:00Z"/></event>
    <string key="concept:name" value="x"/>
  </trace>
  <trace><string key="concept:name" value="x"/></trace>
  <trace><event><date key="time:timestamp" value="2024-01-01T00:00:00Z"/></event></trace>
</log>"#;

#[test]
fn every_trace_is_a_case() {
    assert_eq!(spelled(log("a.xes", XES)), "x: ü R&D | x: | 3: default");
    let joined = log_with(json!({"event": "concept:name+lifecycle:transition"}), "a.xes", XES);
    assert_eq!(spelled(joined), "x: ü+ R&D+done | x: | 3: default+");
}

#[test]
fn xes_is_read_as_it_declares() {
    let text = r#"<?xml version="1.0" encoding="ISO-8859-1"?><log>
        <global scope="trace"><string key="concept:name" value="name"/></global>
        <classifier name="Both" keys="concept:name 'the stage'"/>
        <trace><id key="identity:id" value="x-1"/>
        <event><string key="concept:name" value="Prüfung"/></event></trace></log>"#;
    let log = log("a.xes", text.chars().map(|c| c as u8).collect::<Vec<_>>());
    assert!(log.as_ref().unwrap().notes[0].contains("concept:name+the stage"));
    assert_eq!(spelled(log), "x-1: Prüfung");
}

#[test]
fn a_json_document_is_read_as_its_items() {
    let rows = json!([{"case": 7, "event": "a"}, {"case": 8, "event": "b"}]);
    let pretty = |value: &Value| serde_json::to_string_pretty(value).unwrap();
    let wrapped = json!({"count": 2, "data": rows});
    for text in
        [rows.to_string(), pretty(&rows), pretty(&wrapped), pretty(&rows[0]) + &pretty(&rows[1])]
    {
        assert_eq!(spelled(log("data", &text)), "7: a | 8: b", "{text}");
    }
    let split = r#"{"columns": ["case", "event"], "data": [[7, "\"NaN"], [7, NaN]]}"#;
    assert_eq!(spelled(log("a.json", split)), "7: \"NaN _");
    assert_eq!(spelled(log("a.json", r#"[["a", "b"], ["c"]]"#)), "1: a b | 2: c");
}

#[test]
fn broken_xml_is_refused() {
    assert_refused(log("a.xes", XES.replace("</log>", "")), &["a.xes", "stops before"]);
    assert_refused(log("a.xes", XES.replace("</event>", "")), &["trace 1", "XML"]);
    assert_refused(log("a.xes", "<a>".repeat(200)), &["nesting"]);
    assert_refused(log("a.xes", b"<log><trace><a key=\"\xfc\"/></trace></log>"), &["--encoding"]);
    let entity = format!("<!DOCTYPE log [<!ENTITY e \"x\">]>{}", XES.replace("&amp;", "&e;"));
    assert_refused(log("a.xes", entity), &["XML"]);
}

#[test]
fn json_lines_hold_events_or_whole_cases() {
    let events = r#"{"case": 7, "event": "b", "at": {"time": 2}}
        {"event": "'=a", "at": {"time": 1}, "case": "7", "more": [1]}
        {"case": 8, "event": null, "at": {"time": 1}}"#;
    assert_eq!(spelled(log_with(json!({"time": "at.time"}), "a.jsonl", events)), "7: '=a b | 8: _");
    assert_eq!(spelled(log("a.jsonl", "[\"a\", 2]\n[]\n[null]\n")), "1: a 2 | 2: | 3: _");
    let cases = "{\"case\": \"x\", \"events\": [\"a\", \"b\"]}\n{\"case\": \"y\", \"events\": []}";
    assert_eq!(spelled(log("a.jsonl", cases)), "x: a b | y:");
}

#[test]
fn broken_json_is_refused() {
    assert_refused(log("a.jsonl", "{\"event\": 1}\n{\"event\": \n"), &["line 2", "JSON"]);
    assert_refused(log("a.jsonl", "{\"a\":".repeat(200) + "1" + &"}".repeat(200)), &["nesting"]);
}
