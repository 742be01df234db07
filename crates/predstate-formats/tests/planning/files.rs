//! `.pomdpx` in, and `.alpha`, DOT and the solvers' `.pomdp` out.

use predstate::algebra::Comparing;
use predstate::{ErrorKind, EventLog, Learner, Method, Model};
use predstate_formats::models::{policy, pomdp, pomdpx};

use crate::{TIGER, assert_near, plan, read};

const ROVER: &str = include_str!("../../../../examples/models/rover.pomdpx");
/// The same model, flattened by hand.
const FLAT_ROVER: &str = "discount: 0.9\nstates: cb co rb ro\nactions: drive probe dig\n\
    observations: quiet/camp quiet/ridge ping/camp ping/ridge\nstart: 0.5 0.5 0 0\n\
    T: drive\n.06 .14 .24 .56\n.06 .14 .24 .56\n1 0 0 0\n0 1 0 0\nT: probe identity\n\
    T: dig\n1 0 0 0\n0 1 0 0\n0 0 .5 .5\n0 0 .5 .5\n\
    O: *\n1 0 0 0\n1 0 0 0\n0 1 0 0\n0 1 0 0\nO: probe\n.6 0 .4 0\n.4 0 .6 0\n0 .9 0 .1\n0 .1 0 .9\n\
    R: drive : * : * : * -1\nR: dig : * : * : * -2\nR: dig : rb : * : * -22\nR: dig : ro : * : * 10\n";

#[track_caller]
fn assert_same(first: &Model, second: &Model) {
    let found = Comparing { rewards: true, ..Comparing::default() }.compare(first, second).unwrap();
    assert!(found.equal, "{found}");
}

fn written(write: impl FnOnce(&mut Vec<u8>) -> predstate::Result<()>) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[test]
fn a_factored_model_is_its_flat_twin() {
    assert_same(&pomdpx::read(ROVER.as_bytes()).unwrap(), &read(FLAT_ROVER));
    let saved =
        format!("\u{feff}{}", ROVER.replace('\n', "\r\n").replace("0.2 0.8", "0.2<!-- c --> 8e-1"));
    assert_same(&pomdpx::read(saved.as_bytes()).unwrap(), &read(FLAT_ROVER));

    // A reward may depend on the next state and the observation.
    let by_outcome =
        ROVER.replace("<Parent>order</Parent>", "<Parent>signal place1</Parent>").replace(
            "<Instance>-</Instance><ValueTable>-1 0 -2",
            "<Instance>ping ridge</Instance><ValueTable>3",
        );
    let flat = FLAT_ROVER.split("R:").next().unwrap().to_owned()
        + "R: * : * : * : ping/ridge 3\nR: dig : rb : * : * -20\nR: dig : ro : * : * 12\n";
    assert_same(&pomdpx::read(by_outcome.as_bytes()).unwrap(), &read(&flat));
}

#[test]
fn a_faulty_factored_model_is_refused_by_its_fault() {
    for (from, to, words) in [
        ("type=\"TBL\"", "type=\"DD\"", "\"DD\""),
        ("0.2 0.8 1 0", "0.2 0.7 1 0", "drive/camp sums to 0.900000"),
        ("0.2 0.8 1 0", "0.2 0.8 1", "has 3 numbers"),
        ("0.2 0.8 1 0", "-0.2 1.2 1 0", "negative"),
        ("dig ridge * -", "dig hill * -", "place0 has no value \"hill\""),
        ("dig ridge * -", "dig ridge -", "has 3 values, not 4"),
        ("order place1 ground1", "order place1 soil", "no variable is named \"soil\""),
        ("order place1 ground1", "order place0 ground1", "a parent is not known"),
        ("<Discount>0.9", "<Discount>9", "line 5"),
        ("</pomdpx>", "", "cut short"),
    ] {
        let message = pomdpx::read(ROVER.replace(from, to).as_bytes()).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    let huge = ROVER.replace("<ValueEnum>barren ore</ValueEnum>", "<NumValues>999999</NumValues>");
    assert_eq!(pomdpx::read(huge.as_bytes()).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn alpha_vectors_give_the_lower_bound_over_the_files_own_states() {
    let found = plan(&read(FLAT_ROVER), 1e-2);
    let text = written(|file| policy::write_alpha(&found, file));
    let value = |vector: &str| {
        let (action, values) = vector.split_once('\n').unwrap();
        let values: Vec<f64> = values.split(' ').map(|value| value.parse().unwrap()).collect();
        assert!(action.parse::<usize>().unwrap() < 3 && values.len() == 4);
        0.5 * (values[0] + values[1])
    };
    let best = text.split_terminator("\n\n").map(value).fold(f64::MIN, f64::max);
    assert_near(best, found.summary.lower, 1e-9);
}

#[test]
fn the_tigers_graph_listens_until_one_side_leads_by_two() {
    let found = plan(&read(TIGER), 1e-3);
    let nodes = found.graph().unwrap().nodes;
    let after = |observations: &[&str]| {
        let follow = |at: usize, name: &&str| {
            nodes[at]
                .links
                .iter()
                .find(|link| link.observations.iter().any(|own| own == name))
                .unwrap()
                .to
        };
        observations.iter().fold(0, follow)
    };
    assert_eq!((nodes.len(), after(&["tiger-left", "tiger-right"])), (5, 0));
    assert_eq!(nodes[after(&["tiger-left", "tiger-left"])].action, "open-right");
    assert_eq!(written(|file| policy::write_dot(&found, file)).matches("->").count(), 8);
}

#[test]
fn a_written_pomdp_keeps_to_the_solvers_grammar_and_reads_back() {
    let model = read(
        "states: 1st T\nactions: reset go\nobservations: a.b ok\nT: * uniform\nO: * uniform\nR: go : T : * : * 3e10",
    );
    let text = written(|file| pomdp::write(&model, &[], file));
    let lines: Vec<_> = text.lines().filter(|line| !line.starts_with('#')).collect();
    for line in [
        "discount: 0.95",
        "states: 2",
        "actions: 2",
        "observations: 2",
        "R: 1 : 1 : * : * 30000000000.0",
    ] {
        assert!(lines.contains(&line), "{line} in {text}");
    }
    assert_same(&read(&text), &model);
}

#[test]
fn an_end_is_written_as_an_absorbing_state() {
    let log = EventLog::from_cases([&["a", "b"][..], &["a"], &["b", "b", "a"]].repeat(9));
    let model = Learner { states: Some(2), ..Learner::new(Method::Hmm) }.fit(&log).unwrap();
    let back = read(&written(|file| pomdp::write(&model, &[], file)));
    let probability = |model: &Model, symbols: &[u32]| {
        let steps: Vec<_> = symbols.iter().map(|&symbol| symbol.into()).collect();
        model.predictor().to_psr().unwrap().unwrap().probability(&steps)
    };
    assert_eq!(back.vocabulary().events.name(2), "end");
    assert_near(probability(&back, &[0, 1, 2, 2, 2]), probability(&model, &[0, 1, 2]), 1e-12);
}
