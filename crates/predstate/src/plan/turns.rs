//! How the search shares its work among the kinds of work that it can do.

use super::trials::TrialKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Chore {
    Trials(TrialKind),
    /// Backups at the corners, through which the points' gains reach all other beliefs.
    Corners,
    /// A step of policy iteration.
    Closing,
}

/// Each chore's usual share. Simulated trials raise the lower bound fastest, but only those that
/// follow the gap move both bounds.
const SHARES: [(Chore, f64); 5] = [
    (Chore::Trials(TrialKind::State), 0.1),
    (Chore::Trials(TrialKind::Policy), 0.25),
    (Chore::Trials(TrialKind::Gap), 0.5),
    (Chore::Corners, 0.05),
    (Chore::Closing, 0.1),
];
/// A chore that does not pay keeps this much of its share, since it may come to.
const LEAST_WEIGHT: f64 = 0.1;
/// The bounds' progress is compared whenever the work has grown by this factor.
const GROWTH_BETWEEN_REVIEWS: f64 = 1.5;

struct Turn {
    chore: Chore,
    share: f64,
    weight: f64,
    /// The work that it has done, over its weighted share.
    due: f64,
}

pub(super) struct Turns {
    all: Vec<Turn>,
    /// The work and the bounds at the last review.
    reviewed: (f64, f64, f64),
}

impl Turns {
    pub fn new((lower, upper): (f64, Option<f64>)) -> Self {
        let needs_no_upper =
            |chore| matches!(chore, Chore::Trials(TrialKind::Policy) | Chore::Closing);
        let possible = SHARES.into_iter().filter(|own| upper.is_some() || needs_no_upper(own.0));
        let all =
            possible.map(|(chore, share)| Turn { chore, share, weight: 1.0, due: 0.0 }).collect();
        Self { all, reviewed: (0.0, lower, upper.unwrap_or(0.0)) }
    }

    /// The chore that is farthest behind its share.
    pub fn next(&self) -> Chore {
        self.all.iter().min_by(|a, b| a.due.total_cmp(&b.due)).expect("there are chores").chore
    }

    /// Counts a chore's work. If it did not pay, its weight shrinks by the given factor.
    pub fn charge(&mut self, chore: Chore, work: f64, shrink: Option<f64>) {
        for turn in self.all.iter_mut().filter(|turn| turn.chore == chore) {
            if !matches!(chore, Chore::Trials(_)) {
                turn.weight = shrink.map_or(1.0, |factor| (factor * turn.weight).max(LEAST_WEIGHT));
            }
            turn.due += work / (turn.share * turn.weight);
        }
    }

    /// Weighs the simulated trials by the lower bound's part in what the gap has lately lost.
    pub fn review(&mut self, spent: f64, (lower, upper): (f64, Option<f64>)) {
        let Some(upper) = upper.filter(|_| spent > GROWTH_BETWEEN_REVIEWS * self.reviewed.0) else {
            return;
        };
        let (_, low, high) = std::mem::replace(&mut self.reviewed, (spent, lower, upper));
        let (rise, fall) = ((lower - low).max(0.0), (high - upper).max(0.0));
        let weight = if rise + fall > 0.0 { 2.0 * rise / (rise + fall) } else { 1.0 };
        for turn in &mut self.all {
            if matches!(turn.chore, Chore::Trials(TrialKind::State | TrialKind::Policy)) {
                turn.weight = (0.5 * (turn.weight + weight)).max(2.0 * LEAST_WEIGHT);
            }
        }
    }
}
