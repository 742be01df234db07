//! Which values of an attribute normally go with each event.

/// Stands for all events together.
const ANY: u32 = u32::MAX;
/// An event at which a new value is less surprising than this, in nats, has no rule to break.
const LEAST_SURPRISE: f64 = 3.0;
/// A rule that was never broken counts as broken by this share of one step.
const PRIOR: f64 = 0.5;

/// How surprising each level of one attribute is at each event.
#[derive(Clone, Debug, Default)]
pub(crate) struct ValueNorms {
    /// Whether it is an attribute of the case, whose rarity as such is no fault of a step.
    pub(crate) is_of_case: bool,
    /// Rising by their event.
    pub(crate) events: Vec<EventValues>,
}

/// The surprise of a level is `−ln P(a level that is as rare at this event)`.
#[derive(Clone, Debug)]
pub(crate) struct EventValues {
    pub(crate) event: u32,
    /// Rising levels, each with its surprise.
    pub(crate) levels: Vec<(u32, f32)>,
    /// The surprise of any other.
    pub(crate) unseen: f32,
    pub(crate) commonest: u32,
}

impl ValueNorms {
    /// From pairs of an event and a level.
    pub fn of(steps: impl Iterator<Item = (u32, u32)>, is_of_case: bool) -> Self {
        let mut steps: Vec<_> = steps.collect();
        if is_of_case {
            steps.extend(steps.clone().into_iter().map(|(_, level)| (ANY, level)));
        }
        steps.sort_unstable();
        let events = steps.chunk_by(|a, b| a.0 == b.0).map(EventValues::of);
        Self {
            is_of_case,
            events: events.filter(|own| f64::from(own.unseen) >= LEAST_SURPRISE).collect(),
        }
    }

    /// The surprise of a level at an event, in nats, and the commonest level there. None if any goes.
    pub fn judge(&self, event: u32, level: u32) -> Option<(f64, u32)> {
        let find = |event| {
            Some(&self.events[self.events.binary_search_by_key(&event, |own| own.event).ok()?])
        };
        let own = find(event)?;
        let anywhere = find(ANY).filter(|_| self.is_of_case).map_or(0.0, |all| all.surprise(level));
        Some(((own.surprise(level) - anywhere).max(0.0), own.commonest))
    }

    pub(super) fn is_sound(&self) -> bool {
        let surprises = self
            .events
            .iter()
            .flat_map(|own| own.levels.iter().map(|level| level.1).chain([own.unseen]));
        surprises.into_iter().all(|nats| nats.abs() < 1e3)
    }
}

impl EventValues {
    /// By Good and Turing, a new step has a level seen at most `c` times about as often as the steps
    /// so far had one seen at most `c + 1` times.
    fn of(steps: &[(u32, u32)]) -> Self {
        let counts: Vec<_> =
            steps.chunk_by(|a, b| a == b).map(|own| (own[0].1, own.len())).collect();
        let mut rising: Vec<_> = counts.iter().map(|own| own.1).collect();
        rising.sort_unstable();
        let mut totals = vec![0];
        rising.iter().for_each(|count| totals.push(totals[totals.len() - 1] + count));
        let surprise = |count: usize| {
            let as_rare = totals[rising.partition_point(|&own| own <= count + 1)];
            ((steps.len() as f64 + PRIOR) / (as_rare as f64 + PRIOR)).ln() as f32
        };
        Self {
            event: steps[0].0,
            levels: counts.iter().map(|&(level, count)| (level, surprise(count))).collect(),
            unseen: surprise(0),
            commonest: counts.iter().max_by_key(|own| own.1).map_or(0, |own| own.0),
        }
    }

    fn surprise(&self, level: u32) -> f64 {
        let found = self.levels.binary_search_by_key(&level, |own| own.0);
        found.map_or(self.unseen, |index| self.levels[index].1).into()
    }
}
