//! What to do in each case of a log, or of a live stream.

use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use super::agent::{Agent, Decision};
use super::policy::Policy;
use crate::Result;
use crate::data::{Column, EventLog, Sheet, Step};
use crate::infer::history::is_running;
use crate::infer::{Arrival, LIVE_MEMORY, LiveJob};

/// The action with which a live row starts its case.
const START: &str = "(start)";

impl Policy {
    /// A row for each running case: `case`, `action`, its `value`, `tries` if the model was
    /// learned, and `value:NAME` for each action.
    pub fn act(self: &Arc<Self>, log: &EventLog) -> Result<Sheet> {
        let (data, start) = (self.model.encode_running(log)?, Agent::new(Arc::clone(self))?);
        let is_running = is_running(log);
        let cases: Vec<_> = (0..data.len()).filter(|&case| is_running(case)).collect();
        let decide = |&case: &usize| {
            let mut agent = start.clone();
            let is_refused = |step: Step| {
                let is_unseen = step.symbol == self.model.vocabulary().unseen();
                (!agent.advance(step) || is_unseen) && self.tries.is_none()
            };
            // A learned model is expected to be surprised. A written one says what cannot happen.
            match data.get(case).steps().position(is_refused) {
                Some(position) => Err(self.model.impossible_in(log, case, position)),
                None => Ok(agent.decide()),
            }
        };
        let decisions: Vec<_> = cases.par_iter().map(decide).collect();
        let decisions = decisions.into_iter().collect::<Result<Vec<_>>>()?;
        Ok(self.sheet(cases.iter().map(|&case| log.cases[case].as_str()), &decisions))
    }

    /// Starts to follow a live stream.
    pub fn live(self: &Arc<Self>) -> Result<LiveActions> {
        let (cases, clock, bytes, waiting, notes, has_noted) = Default::default();
        let (start, memory) = (Agent::new(Arc::clone(self))?, LIVE_MEMORY);
        Ok(LiveActions { start, cases, clock, bytes, memory, waiting, notes, has_noted })
    }

    fn sheet<'a>(&self, cases: impl Iterator<Item = &'a str>, decisions: &[Decision]) -> Sheet {
        let numbers =
            |of: &dyn Fn(&Decision) -> f64| Column::Number(decisions.iter().map(of).collect());
        let actions = decisions.iter().map(|own| self.action_name(own.action));
        let mut sheet = Sheet::default()
            .with("case", Column::Text(cases.collect()))
            .with("action", Column::Text(actions.collect()))
            .with("value", numbers(&|own| own.values[own.action as usize]));
        if self.tries.is_some() {
            sheet = sheet.with("tries", numbers(&|own| own.tries.map_or(f64::NAN, f64::round)));
        }
        for (action, name) in self.model.vocabulary().actions.names().enumerate() {
            sheet = sheet.with(format!("value:{name}"), numbers(&|own| own.values[action]));
        }
        sheet
    }
}

/// Acts in interleaved cases, a step at a time and in bounded memory.
#[derive(Debug)]
pub struct LiveActions {
    start: Agent,
    /// Each open case's agent, and the time of its last step.
    cases: HashMap<String, (Agent, u64)>,
    clock: u64,
    bytes: usize,
    memory: usize,
    waiting: Vec<(String, Decision)>,
    notes: Vec<String>,
    has_noted: bool,
}

impl LiveJob for LiveActions {
    /// With the action `(start)` and no observation, the case starts afresh, and its row has the
    /// first action.
    fn take(&mut self, Arrival { case, action, event, is_last, .. }: &Arrival) -> Result<()> {
        let model = self.start.policy().model();
        let step = match action.as_deref() {
            Some(START) if event.is_empty() => None,
            action => {
                let action =
                    model.action_or_only(action).map_err(|e| e.at(format!("case {case}")))?;
                Some(Step { action, symbol: model.vocabulary().symbol(event) })
            }
        };
        let unseen = model.vocabulary().unseen();
        let known = self.remove(case).filter(|_| step.is_some());
        let (name, mut agent) = known.unwrap_or_else(|| (case.clone(), self.start.clone()));
        let is_allowed = step.is_none_or(|step| agent.advance(step) && step.symbol != unseen);
        if !is_allowed && !std::mem::replace(&mut self.has_noted, true) {
            self.notes.push(format!(
                "case {case}: the model does not allow {event:?} there, so it counts as missing, \
                 as any later such observation will"
            ));
        }
        self.waiting.push((case.clone(), agent.decide()));
        if !is_last {
            (self.clock, self.bytes) = (self.clock + 1, self.bytes + bytes(&name, &agent));
            self.cases.insert(name, (agent, self.clock));
        }
        if self.bytes > self.memory && self.cases.len() > 1 {
            self.forget_the_quietest();
        }
        Ok(())
    }

    /// As those of [`Policy::act`].
    fn rows(&mut self) -> Sheet {
        let (cases, decisions): (Vec<_>, Vec<_>) = self.waiting.drain(..).unzip();
        self.start.policy().sheet(cases.iter().map(String::as_str), &decisions)
    }

    fn notes(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notes)
    }

    fn set_memory(&mut self, bytes: usize) {
        self.memory = bytes;
    }
}

impl LiveActions {
    fn remove(&mut self, case: &str) -> Option<(String, Agent)> {
        let (name, (agent, _)) = self.cases.remove_entry(case)?;
        self.bytes -= bytes(&name, &agent);
        Some((name, agent))
    }

    fn forget_the_quietest(&mut self) {
        let mut times: Vec<_> = self.cases.values().map(|own| own.1).collect();
        let half = times.len() / 2;
        let middle = *times.select_nth_unstable(half).1;
        self.cases.retain(|_, own| own.1 >= middle);
        self.bytes = self.cases.iter().map(|(name, own)| bytes(name, &own.0)).sum();
        self.notes.push(format!(
            "the memory for cases is full, so the {half} that were silent longest are forgotten; \
             one that goes on will start afresh"
        ));
    }
}

fn bytes(name: &str, agent: &Agent) -> usize {
    /// The table's slot, and what the allocator adds.
    const OVERHEAD: usize = 160;
    OVERHEAD + name.len() + agent.bytes()
}
