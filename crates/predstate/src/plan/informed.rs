//! The first upper bounds: that of an agent who sees the state, and then that of one who sees it
//! a step late (the fast informed bound of Hauskrecht, 2000).

use rayon::prelude::*;

use super::budget::PlanningBudget;
use super::dynamics::{Dynamics, Landing};
use super::iterate::{Iterated, Until, iterate};
use crate::Matrix;
use crate::kernel::{likeliest, sum_of, vectorized};

/// Smaller sweeps are over before another thread has woken.
pub(super) const WORK_FOR_THREADS: f64 = 5e4;

/// For each block, an upper bound on each action's value in each state: actions × states.
pub(super) fn informed_bound(
    dynamics: &Dynamics,
    until: Until,
    budget: &mut PlanningBudget,
) -> Vec<Matrix> {
    let (actions, discount) = (dynamics.actions, dynamics.discount);
    let landings = || {
        (0..dynamics.blocks())
            .flat_map(|block| (0..actions).flat_map(move |a| &dynamics.of(block, a).landings))
    };
    let seen = |to: &Landing| to.transitions.rows() + to.transitions.values.len();
    let late = |to: &Landing| {
        let rows = (0..to.transitions.rows()).map(|i| to.transitions.span(i).len());
        rows.map(|len| if len > 1 { len * (8 + to.branches.len() * (actions + 4) / 16) } else { 2 })
            .sum::<usize>()
    };
    let works = [landings().map(seen).sum::<usize>(), landings().map(late).sum()];
    let mut values =
        vec![dynamics.reward_range().1 / (1.0 - discount); dynamics.states() * actions];
    for (work, is_late) in works.into_iter().zip([false, true]) {
        let work = 2.0 * work as f64;
        let sweep =
            |values: &[f64], next: &mut [f64]| sweep(dynamics, (is_late, work), values, next);
        let Iterated { values: found, above, .. } =
            iterate(values.clone(), (discount, false), (work, until), None, budget, sweep);
        values.iter_mut().zip(found).for_each(|(value, found)| *value = value.min(found + above));
    }
    let of_block = |block| {
        let first = dynamics.span(block).start;
        Matrix::from_fn(actions, dynamics.size(block), |a, s| values[(first + s) * actions + a])
    };
    (0..dynamics.blocks()).map(of_block).collect()
}

/// `Q(s,a) ← r + γ·Σₒ maxₐ′ Σₛ′ M(a,o)[s,s′]·Q(s′,a′)` if the state is seen late. If not, the
/// maximum is taken inside the last sum. Values are stored a row a state.
fn sweep(dynamics: &Dynamics, (is_late, work): (bool, f64), values: &[f64], next: &mut [f64]) {
    let actions = dynamics.actions;
    let of_state = |row: &[f64]| {
        let action = likeliest(row);
        (action, row[action])
    };
    let best: Vec<(usize, f64)> = values.chunks(actions).map(of_state).collect();
    let of_block = |(block, next): (usize, &mut [f64])| {
        let mut scratch = Vec::new();
        for action in 0..actions {
            let own = dynamics.of(block, action);
            let column = next[action..].iter_mut().step_by(actions);
            column.zip(&own.rewards).for_each(|(next, reward)| *next = *reward);
            for landing in &own.landings {
                let span = dynamics.span(landing.block);
                let (best, values) = (&best[span.clone()], &values[span.start * actions..]);
                for (state, next) in next[action..].iter_mut().step_by(actions).enumerate() {
                    let row = landing.transitions.row(state);
                    // Where the next states agree on an action, seeing them late costs nothing.
                    let differ = |(a, b): ((usize, f64), (usize, f64))| best[a.0].0 != best[b.0].0;
                    let later = match is_late && row.clone().zip(row.clone().skip(1)).any(differ) {
                        true => seen_late(dynamics, (landing, state), values, &mut scratch),
                        false => row.map(|(j, p)| p * best[j].1).sum(),
                    };
                    *next += dynamics.discount * later;
                }
            }
        }
    };
    let mut rest = next;
    let part = |block| {
        (block, rest.split_off_mut(..dynamics.size(block) * actions).expect("a block has values"))
    };
    let parts: Vec<_> = (0..dynamics.blocks()).map(part).collect();
    let least = if work < WORK_FOR_THREADS { usize::MAX } else { 1 };
    parts.into_par_iter().with_min_len(least).for_each(of_block);
}

/// `Σₒ maxₐ Σₛ′ M(o)[state,s′]·Q(s′,a)`, with the observations side by side.
fn seen_late(
    dynamics: &Dynamics,
    (landing, state): (&Landing, usize),
    values: &[f64],
    scratch: &mut Vec<f64>,
) -> f64 {
    let (actions, branches) = (dynamics.actions, landing.branches.len());
    scratch.clear();
    scratch.resize((actions + 1) * branches, 0.0);
    let (chances, sums) = scratch.split_at_mut(branches);
    vectorized!(_simd => {
        for (j, p) in landing.transitions.row(state) {
            for (chance, &(_, emission)) in chances.iter_mut().zip(&landing.branches) {
                *chance = p * dynamics.emissions[emission][j];
            }
            for (sums, value) in sums.chunks_exact_mut(branches).zip(&values[j * actions..]) {
                sums.iter_mut().zip(&*chances).for_each(|(sum, chance)| *sum += chance * value);
            }
        }
        let (most, others) = sums.split_at_mut(branches);
        for sums in others.chunks_exact(branches) {
            most.iter_mut().zip(sums).for_each(|(most, &sum)| *most = if sum > *most { sum } else { *most });
        }
        sum_of(most, |value| value)
    })
}
