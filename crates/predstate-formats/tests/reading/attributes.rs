use predstate::data::Column;

use super::*;

/// An attribute's values in order, as text; numbers stand after `=`, and dates after `@`.
fn values(log: &EventLog, name: &str) -> String {
    let cells: Vec<_> = match log.attributes.column(name).unwrap() {
        Column::Text(texts) => {
            (0..texts.codes.len()).map(|row| texts.get(row).to_owned()).collect()
        }
        Column::Number(numbers) => numbers.iter().map(|number| format!("={number}")).collect(),
        Column::Integer(times) => times.iter().map(|time| format!("@{time}")).collect(),
        Column::Flag(_) => unreachable!(),
    };
    cells.join(" ")
}

#[test]
fn attributes_follow_their_rows_and_have_a_kind() {
    let text = "case;event;time;team;cost;price;agent_id;due;site\n\
                1;b;2;B;$1,200.50;1.200,5;7.0;1970-01-02;x\n\
                1;a;1;;NA;3,25;8;1970-01-03;x\n";
    let log = csv(json!({"attributes": ["all"]}), text).unwrap();
    let found = ["team", "cost", "price", "agent_id", "due"].map(|name| values(&log, name));
    assert_eq!(found, [" B", "=NaN =1200.5", "=3.25 =1200.5", "8 7", "@172800 @86400"]);
    assert!(log.attributes.column("site").is_none());
    let some = csv(json!({"attributes": ["Team"]}), text).unwrap();
    assert_eq!(some.unused_columns, ["cost", "price", "agent_id", "due", "site"]);
    assert_refused(csv(json!({"attributes": ["teem"]}), text), &["--attributes", "\"team\""]);
}

#[test]
fn a_later_file_has_the_attributes_of_the_first() {
    let first = csv(json!({"attributes": ["level", "cost"]}), "event,level,cost\na,low,1\nb,2,2\n");
    let later = csv(json!({"kept": first.unwrap().reading}), "event,LEVEL\na,2\n").unwrap();
    assert_eq!((values(&later, "level").as_str(), later.attributes.columns.len()), ("2", 1));
}

#[test]
fn rewards_are_found_beside_actions() {
    let text = "action,observation,reward,t\ngo,b,-1.5,2\ngo,a,2,1\n";
    assert_eq!(csv(json!({"time": "t"}), text).unwrap().rewards.unwrap(), [2.0, -1.5]);
    assert!(csv(json!({}), "event,reward\na,1\n").unwrap().rewards.is_none());
    assert_refused(csv(json!({"reward": "r"}), "event,r\na,lots\n"), &["line 2", "reward"]);
}

#[test]
fn a_case_runs_until_its_last_status_says_otherwise() {
    let text =
        "case,event,status\n1,a,Open\n1,b,closed\n2,a,Closed\n2,b,Open\n3,a,Solved\n3,b,\n4,a,\n";
    let running = |test| csv(json!({"finished": test}), text).map(|log| log.running);
    assert_eq!(running("status=Closed,Solved").unwrap(), [false, true, false, true]);
    assert_eq!(running("status").unwrap(), [false, false, false, true]);
    assert_refused(running("status=Done"), &["--finished", "\"Solved\""]);
}
