use crate::{Model, Result};

/// The actions to come, repeated from the first once they run out.
#[derive(Clone, Debug)]
pub(super) struct Plan(Vec<u32>);

impl Plan {
    /// The same action at every step.
    pub fn always(action: u32) -> Self {
        Self(vec![action])
    }

    /// The plan of the named actions; `None` if there are none and the model offers a choice.
    pub fn named(model: &Model, names: &[String]) -> Result<Option<Self>> {
        if names.is_empty() {
            return Ok((model.vocabulary().actions.len() <= 1).then(|| Self::always(0)));
        }
        let actions = names.iter().map(|name| model.vocabulary().action(name));
        Ok(Some(Self(actions.collect::<Result<_>>()?)))
    }

    /// The plan of the named actions, or with none, a plan for each action.
    pub fn named_or_each(model: &Model, names: &[String]) -> Result<Vec<Self>> {
        Ok(match Self::named(model, names)? {
            Some(plan) => vec![plan],
            None => (0..model.vocabulary().actions.len() as u32).map(Self::always).collect(),
        })
    }

    /// The number of steps before it repeats.
    pub fn period(&self) -> usize {
        self.0.len()
    }

    /// The action to take after this many steps.
    pub fn action(&self, steps: usize) -> u32 {
        self.0[steps % self.0.len()]
    }
}
