use super::{Alphabet, EventLog, MISSING, Sequences, Shape, Step, composed};
use crate::{Error, Result};

/// How the end of a sequence is shown.
pub const END_NAME: &str = "(end)";
/// How "an event not seen in training" is shown.
pub const UNSEEN_NAME: &str = "(unseen)";

/// The names that a model knows. Its symbols are the events, then the end, then "unseen".
#[derive(Clone, Debug, PartialEq)]
pub struct Vocabulary {
    /// The events.
    pub events: Alphabet,
    /// The actions; empty if there are none.
    pub actions: Alphabet,
    /// Whether the end of a sequence is predicted.
    pub ends: bool,
}

impl Vocabulary {
    /// The numbers of symbols and actions.
    pub fn shape(&self) -> Shape {
        let symbols = self.events.len() + usize::from(self.ends);
        Shape { symbols, actions: self.actions.len().max(1), ends: self.ends }
    }

    /// The symbol that stands for every event not seen in training.
    pub fn unseen(&self) -> u32 {
        self.shape().symbols as u32
    }

    /// The symbol of an event. An empty name is [`MISSING`].
    pub fn symbol(&self, name: &str) -> u32 {
        self.events
            .id(name)
            .or_else(|| self.events.id(&composed(name)))
            .unwrap_or(if name.is_empty() { MISSING } else { self.unseen() })
    }

    /// The name of any symbol.
    pub fn name(&self, symbol: u32) -> &str {
        match symbol {
            MISSING => "",
            _ if (symbol as usize) < self.events.len() => self.events.name(symbol),
            _ if symbol == self.unseen() => UNSEEN_NAME,
            _ => END_NAME,
        }
    }

    /// The id of an action.
    pub fn action(&self, name: &str) -> Result<u32> {
        self.actions.id(name).ok_or_else(|| {
            let error = Error::input(format!("the model does not know the action {name:?}"));
            match self.actions.is_empty() {
                true => error.help("it has no actions"),
                false => error.help(self.actions.advice(name)),
            }
        })
    }

    /// Steps by name, between spaces, each action before its event.
    pub fn spell(&self, steps: &[Step]) -> String {
        let names = steps.iter().flat_map(|step| {
            let action = (!self.actions.is_empty()).then(|| self.actions.name(step.action));
            action.into_iter().chain([self.name(step.symbol)])
        });
        names.collect::<Vec<_>>().join(" ")
    }

    /// A log in these symbols, with an end after each finished case if ends are predicted.
    /// A case of weight 0 is left empty, since its names need not be known.
    pub fn encode(&self, log: &EventLog) -> Result<Sequences> {
        if log.actions.is_empty() && self.actions.len() > 1 {
            let error = Error::input("the model has actions, but the data has none");
            return Err(error
                .at(&log.source)
                .help("call their column action, and that of the events observation"));
        }
        let symbols: Vec<u32> = log.events.names().map(|name| self.symbol(name)).collect();
        let actions: Vec<Option<u32>> =
            log.actions.names().map(|name| self.actions.id(name)).collect();
        let mut encoded = Sequences::new(self.shape());
        for (case, sequence) in log.sequences.iter().enumerate() {
            if actions.contains(&None) {
                let unknown =
                    sequence.steps().position(|step| actions[step.action as usize].is_none());
                match unknown {
                    Some(_) if sequence.weight == 0.0 => {
                        encoded.push(None::<Step>, 0.0);
                        continue;
                    }
                    Some(position) => {
                        let place = format!("case {}, position {}", log.cases[case], position + 1);
                        let name = log.actions.name(sequence.step(position).action);
                        self.action(name).map_err(|error| error.at(place).at(&log.source))?;
                    }
                    None => {}
                }
            }
            let steps = sequence.steps().map(|step| Step {
                action: actions.get(step.action as usize).copied().flatten().unwrap_or(0),
                symbol: symbols.get(step.symbol as usize).copied().unwrap_or(MISSING),
            });
            let end = self.shape().end().filter(|_| !log.running[case]).map(|symbol| {
                // No action comes before an end, and an `Episodic` model reads none. For any other
                // model, a typical one of the case stands in.
                let typical = steps.clone().nth(sequence.len() / 2);
                Step { action: typical.map_or(0, |step| step.action), symbol }
            });
            encoded.push(steps.chain(end), sequence.weight);
        }
        Ok(encoded)
    }
}
