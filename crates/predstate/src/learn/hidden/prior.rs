//! A prior on rows of counts that favours few outcomes, shared within a group of rows.
//!
//! A row is Dirichlet with mean `base` and one of a few concentrations, whose frequencies are
//! fitted. The base leans toward the outcomes that the group's other rows use.

use libm::lgamma;

use crate::kernel::beam::Grid;
use crate::kernel::{add_scaled, normalize};

/// From a row with one outcome to a row that is its base.
const CONCENTRATIONS: [f64; 6] = [0.005, 0.1, 0.5, 2.0, 10.0, 100.0];
/// Keeps every step possible, and products of two probabilities normal in `f32`.
const LEAST_PROBABILITY: f32 = 1e-9;
/// Counts under this change the evidence too little to change a decision.
const NEGLIGIBLE: f32 = 1e-3;
/// The uniform's weight in a base while searching, when it is not worth fitting.
const USUAL_NOVELTY: f32 = 4.0;

type Shares = [f64; CONCENTRATIONS.len()];

/// How counts become probabilities.
#[derive(Clone, Copy, Debug)]
pub(in crate::learn) enum Estimator {
    /// Takes `discount` off each count, and adds `spread` counts of the base. At ½ the discount is
    /// variational Bayes, since `exp ψ(c) ≈ c − ½`, and rarely used outcomes die out.
    Quick { discount: f32, spread: f32 },
    /// The posterior mean.
    Posterior,
}

impl Estimator {
    /// The counts over their sum.
    pub const PLAIN: Self = Self::Quick { discount: 0.0, spread: 0.0 };
    /// Lets any move grow back while new states find their use.
    pub const EXPLORING: Self = Self::Quick { discount: 0.1, spread: 1.0 };
    /// Drives out the moves that the data do not need.
    pub const SETTLING: Self = Self::Quick { discount: 0.5, spread: 0.01 };
    /// Leaves every state some chance of every future, so that no merge loses infinitely much.
    pub const MERGING: Self = Self::Quick { discount: 0.0, spread: 0.1 };
}

/// Rows of counts, each in a group.
pub(super) struct Grouped<'a> {
    pub counts: &'a Grid,
    pub groups: usize,
    pub group_of: &'a dyn Fn(usize) -> usize,
}

impl Grouped<'_> {
    /// Each row as a distribution.
    pub fn probabilities(&self, estimator: Estimator) -> Grid {
        let mut found = match estimator {
            Estimator::Quick { discount, spread } => self.discounted(discount, spread),
            Estimator::Posterior => self.posterior(),
        };
        let scales = found.totals().into_iter().map(|total| 1.0 / total.max(f32::MIN_POSITIVE));
        found.scale_rows(&scales.collect::<Vec<_>>(), LEAST_PROBABILITY);
        found
    }

    /// The nats that it costs to state each row's probabilities, given the rows before it: its
    /// counts' greatest log-likelihood less their log-evidence.
    pub fn costs(&self) -> Vec<f64> {
        let novelty = likeliest_novelty(&self.uses());
        let mut earlier = Grid::zeros(self.groups, self.counts.columns());
        let judge = |i| {
            let (group, counts) = ((self.group_of)(i), self.counts.row(i));
            let uses = earlier.row_mut(group);
            let base = Base { uses, total: uses.iter().sum(), novelty };
            let evidence = evidence(counts, |j| base.at(j, 0.0));
            uses.iter_mut().zip(counts).for_each(|(uses, &count)| *uses = add_use(*uses, count));
            evidence
        };
        let rows: Vec<Option<RowEvidence>> = (0..self.counts.rows()).map(judge).collect();
        let shares = likeliest_shares(&rows);
        let cost = |row: &RowEvidence| row.cost - normalize(&mut row.weighted(&shares)).ln();
        rows.iter().map(|row| row.as_ref().map_or(0.0, cost)).collect()
    }

    /// For each group and outcome, how many rows use it. A count under 1 is that part of a use.
    fn uses(&self) -> Grid {
        let mut uses = Grid::zeros(self.groups, self.counts.columns());
        self.counts.fold_rows(&mut uses, self.group_of, add_use);
        uses
    }

    fn discounted(&self, discount: f32, spread: f32) -> Grid {
        let mut bases = self.uses();
        bases.scale_rows(&vec![1.0; self.groups], USUAL_NOVELTY / bases.columns() as f32);
        bases.scale_rows(
            &bases.totals().iter().map(|total| spread / total).collect::<Vec<_>>(),
            0.0,
        );
        // Under twice the discount, a parabola takes over from the line.
        let (mut found, curve) = (self.counts.clone(), 0.25 / discount.max(f32::EPSILON));
        found.combine_rows(&bases, self.group_of, |count, base| {
            let small = if count > LEAST_PROBABILITY { count } else { 0.0 };
            base + if count > 2.0 * discount { count - discount } else { small * small * curve }
        });
        found
    }

    fn posterior(&self) -> Grid {
        let (uses, columns) = (self.uses(), self.counts.columns());
        let (novelty, all_uses, totals) =
            (likeliest_novelty(&uses), uses.totals(), self.counts.totals());
        let base_of = |i: usize| {
            let (group, counts) = ((self.group_of)(i), self.counts.row(i));
            let own: f32 = counts.iter().map(|count| count.min(1.0)).sum();
            let base =
                Base { uses: uses.row(group), total: (all_uses[group] - own).max(0.0), novelty };
            move |j: usize| base.at(j, counts[j].min(1.0))
        };
        let rows: Vec<_> =
            (0..self.counts.rows()).map(|i| evidence(self.counts.row(i), base_of(i))).collect();
        let shares = likeliest_shares(&rows);
        let mut found = Grid::zeros(rows.len(), columns);
        for (i, row) in rows.iter().enumerate() {
            let mut posterior = row.as_ref().map_or(shares, |row| row.weighted(&shares));
            normalize(&mut posterior);
            let (total, base) = (f64::from(totals[i]), base_of(i));
            let terms = posterior.iter().zip(CONCENTRATIONS);
            let a_count: f64 =
                terms.map(|(share, concentration)| share / (total + concentration)).sum();
            let entries = found.row_mut(i).iter_mut().zip(self.counts.row(i));
            for (j, (found, &count)) in entries.enumerate() {
                *found = (a_count * f64::from(count) + (1.0 - a_count * total) * base(j)) as f32;
            }
        }
        found
    }
}

/// `base[j] ∝ uses[j] + novelty / outcomes`.
#[derive(Clone, Copy)]
struct Base<'a> {
    uses: &'a [f32],
    total: f32,
    novelty: f32,
}

impl Base<'_> {
    fn at(self, j: usize, own_use: f32) -> f64 {
        let weight = (self.uses[j] - own_use).max(0.0) + self.novelty / self.uses.len() as f32;
        f64::from(weight / (self.total + self.novelty))
    }
}

#[inline(always)]
fn add_use(uses: f32, count: f32) -> f32 {
    uses + if count < 1.0 { count } else { 1.0 }
}

/// A row's evidence under each concentration, as `greatest likelihood × exp(−cost) × relative`.
struct RowEvidence {
    cost: f64,
    relative: Shares,
}

impl RowEvidence {
    fn weighted(&self, shares: &Shares) -> Shares {
        std::array::from_fn(|k| shares[k] * self.relative[k])
    }
}

/// `Γ(κ)/Γ(κ + N) · Π Γ(κb + c)/Γ(κb)`, where a count under 1 takes that part of a first draw.
fn evidence(counts: &[f32], base: impl Fn(usize) -> f64) -> Option<RowEvidence> {
    let (mut logs, mut total, mut uses, mut likelihood) = (Shares::default(), 0.0, 0.0, 0.0);
    for (j, &count) in counts.iter().enumerate().filter(|(_, count)| **count > NEGLIGIBLE) {
        let (count, base) = (f64::from(count), base(j));
        total += count;
        uses += count.min(1.0);
        likelihood += count * count.ln() - count.min(1.0) * base.ln();
        for (log, concentration) in logs.iter_mut().zip(CONCENTRATIONS).filter(|_| count > 1.0) {
            *log += lgamma(concentration * base + count) - lgamma(concentration * base + 1.0);
        }
    }
    if total == 0.0 {
        return None;
    }
    for (log, concentration) in logs.iter_mut().zip(CONCENTRATIONS) {
        *log += (uses - total.min(1.0)) * concentration.ln() + lgamma(concentration + 1.0)
            - lgamma(concentration + total.max(1.0));
    }
    let best = logs.into_iter().fold(f64::MIN, f64::max);
    Some(RowEvidence {
        cost: likelihood - total * total.ln() - best,
        relative: logs.map(|log| (log - best).exp()),
    })
}

/// How often each concentration occurs, by EM.
fn likeliest_shares(rows: &[Option<RowEvidence>]) -> Shares {
    let even = CONCENTRATIONS.map(|_| 1.0 / CONCENTRATIONS.len() as f64);
    (0..8).fold(even, |shares, _| {
        let mut counts = even;
        for row in rows.iter().flatten() {
            let weighted = row.weighted(&shares);
            add_scaled(&mut counts, 1.0 / weighted.iter().sum::<f64>(), &weighted);
        }
        normalize(&mut counts);
        counts
    })
}

/// The concentration of a Chinese restaurant that would use as many outcomes as the groups do.
fn likeliest_novelty(uses: &Grid) -> f32 {
    let outcomes = uses.columns() as f32;
    let used = |group| uses.row(group).iter().map(|uses| uses.min(1.0)).sum::<f32>();
    let groups = uses.totals().into_iter().zip((0..uses.rows()).map(used));
    let groups: Vec<_> = groups.filter(|&(total, _)| total > 1.0).collect();
    let further: f32 = groups.iter().map(|(_, used)| used - 1.0).sum();
    let solved = (0..12).fold(1.0, |novelty: f32, _| {
        let chances = groups.iter().map(|(total, used)| {
            ((novelty + total - 0.5) / (novelty + 0.5)).ln() * (1.0 - 0.5 * used / outcomes)
        });
        (further + 0.2) / (chances.sum::<f32>() + 0.2)
    });
    solved.min(10.0 * outcomes)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The log-probability of the counts' draws, one after another, from a Pólya urn.
    fn by_urn(counts: &[f32], base: &[f64], concentration: f64) -> f64 {
        let draws = counts.iter().zip(base).flat_map(|(&count, base)| {
            (0..count as usize).map(move |earlier| earlier as f64 + concentration * base)
        });
        draws.enumerate().map(|(all, own)| (own / (all as f64 + concentration)).ln()).sum()
    }

    fn greatest_log_likelihood(counts: &[f32]) -> f64 {
        let total: f32 = counts.iter().sum();
        let used = counts.iter().filter(|&&count| count > 0.0);
        used.map(|&count| f64::from(count) * (f64::from(count) / f64::from(total)).ln()).sum()
    }

    #[test]
    fn a_rows_evidence_is_that_of_an_urn() {
        let base = [0.1, 0.2, 0.3, 0.4];
        for counts in [[7.0, 0.0, 1.0, 30.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 500.0, 0.0]] {
            let row = evidence(&counts, |j| base[j]).unwrap();
            for (relative, concentration) in row.relative.into_iter().zip(CONCENTRATIONS) {
                let found = greatest_log_likelihood(&counts) - row.cost + relative.ln();
                assert!((found - by_urn(&counts, &base, concentration)).abs() < 1e-8);
            }
        }
    }

    /// Each row is a group, so that its base is uniform.
    #[test]
    fn rows_cost_what_their_mixture_of_urns_does() {
        let rows = [[40.0, 0.0, 0.0], [0.0, 9.0, 0.0], [12.0, 10.0, 11.0], [0.0, 3.0, 20.0]];
        let counts = &Grid::from_fn(4, 3, |i, j| rows[i][j]);
        let costs = Grouped { counts, groups: 4, group_of: &|row| row }.costs();
        let shares = likeliest_shares(&rows.map(|row| evidence(&row, |_| 1.0 / 3.0)));
        for (row, cost) in rows.iter().zip(costs) {
            let terms = shares.iter().zip(CONCENTRATIONS);
            let mixed: f64 =
                terms.map(|(share, own)| share * by_urn(row, &[1.0 / 3.0; 3], own).exp()).sum();
            assert!((greatest_log_likelihood(row) - cost - mixed.ln()).abs() < 1e-4);
        }
    }
}
