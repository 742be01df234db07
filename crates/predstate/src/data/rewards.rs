//! What the empty cells of a column of rewards mean.

use std::borrow::Cow;

use super::EventLog;

impl EventLog {
    /// The rewards, if any is given. An empty cell is an unknown one, unless the log writes a
    /// reward only now and then and never a 0: then it leaves the zeros out, and they are filled in.
    pub(crate) fn rewards_as_meant(&self) -> Option<Cow<'_, [f64]>> {
        let rewards = self.rewards.as_deref()?;
        let empty = rewards.iter().filter(|reward| reward.is_nan()).count();
        let filled = |&reward: &f64| if reward.is_nan() { 0.0 } else { reward };
        (empty < rewards.len()).then(|| {
            match 2 * empty > rewards.len() && !rewards.contains(&0.0) {
                true => Cow::Owned(rewards.iter().map(filled).collect()),
                false => Cow::Borrowed(rewards),
            }
        })
    }
}
