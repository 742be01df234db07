//! The most surprising cases of a log, event by event.

use predstate::infer::{Detecting, SurprisingCase};
use predstate::{EventLog, Model, Result};

use crate::wording::{chance, name};

const MOST_CASES: usize = 8;
/// A case longer than this is cut down to the stretches around its worst events.
const MOST_EVENTS: usize = 40;
/// How many events such a stretch has before its surprise, and after it.
const CONTEXT: (usize, usize) = (5, 2);
/// An event is shaded one step darker for each of these that its probability is under.
const SHADES: [f64; 3] = [0.1, 0.01, 0.001];

pub struct Case {
    pub name: String,
    pub p_value: Option<f64>,
    pub events: Vec<Event>,
    /// How many events are left out after the last one shown.
    pub skipped: usize,
}

pub struct Event {
    /// How many events are left out before it.
    pub skipped: usize,
    /// From 1.
    pub position: usize,
    pub name: String,
    pub chance: String,
    /// From 0, for an ordinary event, to 3.
    pub shade: usize,
    /// Whether it is the least likely of its case.
    pub is_worst: bool,
}

impl Case {
    pub fn most_surprising(model: &Model, log: &EventLog) -> Result<Vec<Self>> {
        let mut cases = Detecting::default().most_surprising(model, log, MOST_CASES)?;
        // Running and finished cases are surprising on different scales, but share that of p-values.
        cases.sort_by(|a, b| a.p_value.unwrap_or(1.0).total_cmp(&b.p_value.unwrap_or(1.0)));
        Ok(cases.iter().map(Self::new).collect())
    }

    fn new(case: &SurprisingCase) -> Self {
        let (mut events, mut next) = (Vec::new(), 0);
        let worst = case.events.iter().map(|event| event.1).fold(0.0, f64::max);
        for position in shown(&case.events) {
            let (event, surprise) = &case.events[position];
            let probability = (-surprise).exp();
            events.push(Event {
                skipped: position - next,
                position: position + 1,
                name: name(event),
                chance: chance(probability),
                shade: SHADES.partition_point(|&bound| probability < bound),
                is_worst: *surprise == worst,
            });
            next = position + 1;
        }
        let skipped = case.events.len() - next;
        Self { name: name(&case.case), p_value: case.p_value, events, skipped }
    }
}

/// The positions to show, in order.
fn shown(events: &[(String, f64)]) -> Vec<usize> {
    let mut positions: Vec<usize> = (0..events.len()).collect();
    if events.len() <= MOST_EVENTS {
        return positions;
    }
    let (before, after) = CONTEXT;
    positions.sort_by(|&a, &b| events[b].1.total_cmp(&events[a].1));
    let worst = &positions[..MOST_EVENTS / (before + 1 + after)];
    let around = |&own: &usize| own.saturating_sub(before)..events.len().min(own + 1 + after);
    let mut positions: Vec<usize> = worst.iter().flat_map(around).collect();
    positions.sort_unstable();
    positions.dedup();
    positions
}
