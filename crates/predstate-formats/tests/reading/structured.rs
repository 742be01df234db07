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
    assert_eq!(spelled(log("a.xes", XES)), "x: ü R&D | x: | 3: _");
    let joined = log_with(json!({"event": "concept:name+lifecycle:transition"}), "a.xes", XES);
    assert_eq!(spelled(joined), "x: ü+ R&D+done | x: | 3: _");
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
    assert_refused(log("a.jsonl", "[".repeat(10_000)), &["recursion limit"]);
}
