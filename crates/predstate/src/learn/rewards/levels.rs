//! Rewards, which may be any numbers, as a few levels that a hidden state can emit.

/// A log with at most this many distinct rewards gives each its own level.
const DISTINCT_REWARDS: usize = 16;
/// Otherwise each action's rewards are cut into at most this many ranges: more would tell a
/// little more about the state, and leave fewer steps to learn each from.
const RANGES: usize = 4;
/// The rewards that are kept of each level, to draw from.
const QUANTILES: usize = 32;

pub(super) struct Levels {
    /// For each action, the least reward of each level but the first.
    cuts: Vec<Vec<f64>>,
    /// For each action and level, equally likely rewards. The last level is that of empty cells.
    pub quantiles: Vec<Vec<Vec<f64>>>,
}

impl Levels {
    /// From each action's rewards.
    pub fn new(mut by_action: Vec<Vec<f64>>) -> Self {
        by_action.iter_mut().for_each(|rewards| rewards.sort_by(f64::total_cmp));
        let runs = by_action.iter().flat_map(|rewards| rewards.chunk_by(|a, b| a == b));
        let mut distinct: Vec<f64> = runs.map(|run| run[0]).collect();
        distinct.sort_by(f64::total_cmp);
        distinct.dedup();
        let cuts_of = |rewards: &Vec<f64>| match distinct.len() {
            ..=DISTINCT_REWARDS => distinct.iter().skip(1).copied().collect(),
            _ => ranges(rewards),
        };
        let cuts: Vec<Vec<f64>> = by_action.iter().map(cuts_of).collect();
        let levels = cuts.iter().map(Vec::len).max().unwrap_or(0) + 2;
        let of_action = |(rewards, cuts): (&Vec<f64>, &Vec<f64>)| {
            let mut all = vec![Vec::new(); levels];
            let level = |reward: &f64| cuts.partition_point(|cut| cut <= reward);
            for own in rewards.chunk_by(|a, b| level(a) == level(b)) {
                let count = if own[0] == own[own.len() - 1] { 1 } else { QUANTILES.min(own.len()) };
                all[level(&own[0])] =
                    (0..count).map(|k| own[(2 * k + 1) * own.len() / (2 * count)]).collect();
            }
            all
        };
        Self { quantiles: by_action.iter().zip(&cuts).map(of_action).collect(), cuts }
    }

    pub fn of(&self, action: u32, reward: f64) -> u32 {
        let level = match reward.is_nan() {
            true => self.quantiles[action as usize].len() - 1,
            false => self.cuts[action as usize].partition_point(|&cut| cut <= reward),
        };
        level as u32
    }
}

/// Cuts sorted rewards, each time where that leaves the least squared error.
fn ranges(rewards: &[f64]) -> Vec<f64> {
    let mut sums = vec![0.0];
    rewards.iter().for_each(|reward| sums.push(sums[sums.len() - 1] + (reward - rewards[0])));
    let mut edges = vec![0, rewards.len()];
    while edges.len() <= RANGES {
        let gains = edges.windows(2).flat_map(|range| {
            let (from, to, sums) = (range[0], range[1], &sums);
            let mean = move |from: usize, to: usize| (sums[to] - sums[from]) / (to - from) as f64;
            (from + 1..to).filter(|&at| rewards[at - 1] < rewards[at]).map(move |at| {
                let sizes = (at - from) as f64 * (to - at) as f64 / (to - from) as f64;
                (sizes * (mean(at, to) - mean(from, at)).powi(2), at)
            })
        });
        let Some((_, at)) = gains.max_by(|a, b| a.0.total_cmp(&b.0)) else { break };
        edges.push(at);
        edges.sort_unstable();
    }
    edges[1..edges.len() - 1].iter().map(|&at| rewards[at]).collect()
}
