//! The `R:` lines of a file, kept as patterns so that a wildcard takes no room.

use std::ops::Range;

use foldhash::HashMap;
use predstate::model::pomdp::PomdpTables;

const ANY: u32 = u32::MAX;

/// An action, a state, a next state and an observation, each of which may be [`ANY`].
type Pattern = [u32; 4];

#[derive(Default)]
pub(super) struct RewardRules {
    /// Each pattern's last value, after its place in the order of writing.
    values: HashMap<Pattern, (usize, f64)>,
    /// The patterns' kinds: which of the four places are wildcards.
    kinds: Vec<[bool; 4]>,
    written: usize,
}

impl RewardRules {
    /// Sets the reward of one item, or of all, in each place.
    pub fn write(&mut self, places: [Range<usize>; 4], value: f64) {
        let pattern = places.map(|items| if items.len() == 1 { items.start as u32 } else { ANY });
        let kind = pattern.map(|item| item == ANY);
        if !self.kinds.contains(&kind) {
            self.kinds.push(kind);
        }
        self.written += 1;
        self.values.insert(pattern, (self.written, value));
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// The value written last that matches, or 0.
    fn value(&self, items: [usize; 4]) -> f64 {
        let matches = self.kinds.iter().filter_map(|wild| {
            self.values.get(&std::array::from_fn(|i| if wild[i] { ANY } else { items[i] as u32 }))
        });
        matches.max_by_key(|(order, _)| order).map_or(0.0, |&(_, value)| value)
    }

    /// The [`PomdpTables::rewards`] for the tables' outcomes.
    pub fn resolve(&self, tables: &PomdpTables) -> Vec<Vec<f64>> {
        let by_outcome = self.kinds.iter().any(|wild| !(wild[2] && wild[3]));
        let of_row = |action, state| {
            let outcomes =
                tables.outcomes(action, state).take(if by_outcome { usize::MAX } else { 1 });
            let rewards: Vec<f64> = outcomes
                .map(|outcome| self.value([action, state, outcome.next, outcome.observation]))
                .collect();
            if rewards.iter().all(|&reward| reward == rewards[0]) {
                vec![rewards[0]]
            } else {
                rewards
            }
        };
        let states = tables.start.len();
        (0..tables.transitions.len() * states)
            .map(|row| of_row(row / states, row % states))
            .collect()
    }
}
