//! The first upper bounds: that of an agent who sees the state, and then that of one who sees it
//! a step late (the fast informed bound of Hauskrecht, 2000).

use rayon::prelude::*;

use super::allowance::Allowance;
use super::dynamics::{Dynamics, Landing, extremes};
use super::iterate::{Iterated, Until, iterate};
use crate::Matrix;

/// Smaller sweeps are over before another thread has woken.
pub(super) const WORK_FOR_THREADS: f64 = 5e4;

/// For each block, an upper bound on each action's value in each state: actions × states.
pub(super) fn informed_bound(
    dynamics: &Dynamics,
    until: Until,
    allowance: &mut Allowance,
) -> Vec<Matrix> {
    let (actions, discount) = (dynamics.actions, dynamics.discount);
    let landings = || {
        (0..dynamics.blocks())
            .flat_map(|block| (0..actions).flat_map(move |a| &dynamics.of(block, a).landings))
    };
    let seen = |to: &Landing| to.transitions.rows() + to.transitions.values.len();
    let late = |to: &Landing| {
        let rows = (0..to.transitions.rows()).map(|i| to.transitions.span(i).len());
        rows.map(|len| if len > 1 { len * to.branches.len() * (actions + 2) / 2 } else { 2 })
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
            iterate(values.clone(), (discount, false), (work, until), allowance, sweep);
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
    let largest = |row: &[f64]| extremes(row.iter().copied()).1;
    let best: Vec<f64> = values.chunks(actions).map(largest).collect();
    let of_block = |(block, next): (usize, &mut [f64])| {
        let mut sums = vec![0.0; actions];
        for action in 0..actions {
            let own = dynamics.of(block, action);
            let column = next[action..].iter_mut().step_by(actions);
            column.zip(&own.rewards).for_each(|(next, reward)| *next = *reward);
            for Landing { block, transitions, branches } in &own.landings {
                let first = dynamics.span(*block).start;
                for (state, next) in next[action..].iter_mut().step_by(actions).enumerate() {
                    let row = transitions.row(state);
                    if !is_late || row.len() <= 1 {
                        *next +=
                            dynamics.discount * row.map(|(j, p)| p * best[first + j]).sum::<f64>();
                        continue;
                    }
                    for &(_, emission) in branches {
                        sums.fill(0.0);
                        for (j, p) in row.clone() {
                            let p = p * dynamics.emissions[emission][j];
                            let later = &values[(first + j) * actions..][..actions];
                            sums.iter_mut().zip(later).for_each(|(sum, value)| *sum += p * value);
                        }
                        *next += dynamics.discount * largest(&sums);
                    }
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
