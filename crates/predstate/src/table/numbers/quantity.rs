//! What a numeric column's numbers can be: their precision, bounds and ranges.

use super::curve::Curve;
use super::histogram::Histogram;
use super::normal::{self, Truncated};
use crate::table::notation::{Notation, number};

/// A column is cut into at most this many ranges of about equal counts.
const RANGES: usize = 10;
/// An edge moves by up to this share of the rows, to reach a round number.
const SLACK: f64 = 0.015;
/// Numbers are told apart to this many digits of their spread, and this many of their size.
const DIGITS: (f64, f64) = (6.0, 13.0);

/// The numbers of one column.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Quantity {
    pub notation: Notation,
    /// They are multiples of `10^−decimals`.
    pub decimals: i32,
    /// Whatever a model puts beyond a bound falls on it.
    pub bounds: (f64, f64),
    /// The least number of each range but the first.
    pub edges: Vec<f64>,
    /// Their normal scores, which give their distribution within a range.
    pub marginal: Curve,
    /// Only in a model that knows a number by its range alone: each range's numbers, by rank.
    pub examples: Vec<Vec<String>>,
}

impl Quantity {
    pub fn new(histogram: &Histogram, notation: Notation) -> Self {
        let decimals =
            decimals(&histogram.numbers).min(if notation.is_time() { 3 } else { i32::MAX });
        let step = 10_f64.powi(-decimals);
        let mut quantity = Self {
            notation,
            decimals,
            bounds: (f64::MIN, f64::MAX),
            edges: Vec::new(),
            marginal: histogram.normal_scores(step),
            examples: Vec::new(),
        };
        quantity.bounds =
            (quantity.lower_bound(histogram), -quantity.lower_bound(&histogram.mirrored()));
        quantity.edges = quantity.cut(histogram);
        quantity
    }

    /// A column that is known by its ranges: their `edges`, and evenly spaced `examples` of each.
    pub fn of_ranges(edges: Vec<f64>, examples: Vec<Vec<String>>) -> Option<Self> {
        let numbers = examples.iter().flatten().filter_map(|text| Some((number(text)?, 1.0)));
        let quantity = Self::new(&Histogram::new(numbers)?, Notation::Plain);
        let (least, most) = quantity.bounds;
        let bounds = edges.iter().fold((least, most), |(a, b), &edge| (a.min(edge), b.max(edge)));
        Some(Self { edges, examples, bounds, ..quantity })
    }

    /// A round number at or under the least. It is near if the numbers stop short there, and
    /// otherwise leaves room for a tail, though not across 0, nor across 1 or 100 from below.
    fn lower_bound(&self, histogram: &Histogram) -> f64 {
        /// This many rows at the least number, and 1% of them, show that none can be less.
        const PILE: f64 = 3.0;
        let (least, most) = histogram.extremes();
        let (near, further) = (histogram.quantile(0.05), histogram.quantile(0.2));
        let room = if histogram.weight(0) >= PILE.max(0.01 * histogram.total()) {
            return self.roundest(least - 0.5 * self.step(), least);
        } else if near - least < 0.45 * (further - near) && histogram.total() >= 100.0 {
            (0.0, histogram.numbers[histogram.numbers.len().min(4) - 1] - least)
        } else {
            (0.5 * (most - least), most - least)
        };
        let bound = self.roundest(least - room.1, least - room.0);
        // A mirrored share has −1 or −100 for its least.
        let is_natural = |limit: &f64| {
            (bound..=least).contains(limit) && (*limit == 0.0 || most <= 0.0 && least < 0.9 * limit)
        };
        [0.0, -1.0, -100.0].into_iter().find(is_natural).unwrap_or(bound)
    }

    /// Round edges, at which each range takes an equal share of what the earlier ones left.
    fn cut(&self, histogram: &Histogram) -> Vec<f64> {
        let (numbers, mut edges, mut taken) = (&histogram.numbers, Vec::<f64>::new(), 0.0);
        for range in 0..RANGES - 1 {
            let share = taken + (1.0 - taken) / (RANGES - range) as f64;
            let last = histogram.rank(share - 1e-9);
            if last + 1 == numbers.len() {
                break;
            }
            taken = histogram.share_below(last + 1);
            let from = histogram.quantile(taken - SLACK).min(numbers[last]);
            let to = histogram.quantile(taken + SLACK).max(numbers[last + 1]);
            let edge = self.roundest(from + 0.5 * self.step(), to);
            if edge > *edges.last().unwrap_or(&numbers[0]) {
                edges.push(edge);
            }
        }
        edges
    }

    /// The number with the fewest digits from `from` to `to`, or else the nearest to `to`.
    fn roundest(&self, from: f64, to: f64) -> f64 {
        let first = from.abs().max(to.abs()).max(self.step()).log10().ceil() as i32;
        let units = (-self.decimals..=first).rev().map(|power| 10_f64.powi(power));
        let nearest = |unit: f64| self.round((from.midpoint(to) / unit).round() * unit);
        let mut candidates = units.flat_map(|unit| [5.0 * unit, unit]).map(nearest);
        candidates.find(|number| (from..=to).contains(number)).unwrap_or_else(|| self.round(to))
    }

    pub fn step(&self) -> f64 {
        10_f64.powi(-self.decimals)
    }

    /// The nearest number that the column can hold.
    pub fn round(&self, number: f64) -> f64 {
        let power = 10_f64.powi(self.decimals.abs());
        self.bounded(match self.decimals {
            0.. => (number * power).round() / power,
            _ => (number / power).round() * power,
        })
    }

    pub fn bounded(&self, number: f64) -> f64 {
        number.max(self.bounds.0).min(self.bounds.1)
    }

    pub fn text(&self, number: f64) -> String {
        self.notation.write(self.round(number), self.decimals.max(0) as usize)
    }

    /// The range of a number.
    pub fn code(&self, number: f64) -> u16 {
        self.edges.partition_point(|&edge| edge <= number) as u16
    }

    /// A name for each range. None tells the least or the largest number.
    pub fn names(&self) -> Vec<String> {
        let brief = |edge: f64| {
            let needed = decimals(&[edge]).clamp(0, self.decimals.max(0));
            self.notation.write(edge, needed as usize)
        };
        let (more, alone) =
            if self.notation.is_time() { ("or later", "before") } else { ("or more", "under") };
        let name = |code: usize| {
            let (from, to) = (code.checked_sub(1).map(|c| self.edges[c]), self.edges.get(code));
            match (from, to.copied()) {
                (None, None) => "any".into(),
                (None, Some(to)) => format!("{alone} {}", brief(to)),
                (Some(from), None) => format!("{} {more}", brief(from)),
                (Some(from), Some(to)) if to - from < 1.5 * self.step() => brief(from),
                (Some(from), Some(to)) if self.decimals == 0 => {
                    format!("{} to {}", brief(from), brief(to - 1.0))
                }
                (Some(from), Some(to)) => format!("{} to {alone} {}", brief(from), brief(to)),
            }
        };
        (0..=self.edges.len()).map(name).collect()
    }

    /// The same ranges with round edges, for a page.
    pub fn rounded(&self) -> Self {
        let edge = |at: usize| {
            let gap = |other: Option<&f64>| other.map_or(f64::MAX, |o| (o - self.edges[at]).abs());
            let before = at.checked_sub(1).map(|before| &self.edges[before]);
            let slack =
                gap(before).min(gap(self.edges.get(at + 1))).min(self.edges[at].abs()) / 8.0;
            self.roundest(self.edges[at] - slack, self.edges[at] + slack)
        };
        Self { edges: (0..self.edges.len()).map(edge).collect(), ..self.clone() }
    }

    /// The scores of all that rounds to a number of a range.
    pub fn range_scores(&self, curve: &Curve, code: u16) -> (f64, f64) {
        let score = |edge: &f64| curve.score(edge - 0.5 * self.step());
        let from = usize::from(code).checked_sub(1).map(|before| &self.edges[before]);
        let to = self.edges.get(usize::from(code));
        (from.map_or(f64::NEG_INFINITY, score), to.map_or(f64::INFINITY, score))
    }

    /// The scores of all that rounds to a number.
    pub fn number_scores(&self, curve: &Curve, number: f64) -> (f64, f64) {
        let half = 0.5 * self.step();
        let end = |bound: f64, sign: f64| match (number - bound).abs() < half {
            true => sign * f64::INFINITY,
            false => curve.score(number + sign * half),
        };
        (end(self.bounds.0, -1.0), end(self.bounds.1, 1.0))
    }

    /// `ln P(number | its range)`.
    pub fn ln_within(&self, number: f64) -> f64 {
        if number.is_nan() || !self.examples.is_empty() {
            return 0.0;
        }
        let ln_mass = |(from, to)| Truncated::new(from, to).ln_mass;
        let range = ln_mass(self.range_scores(&self.marginal, self.code(number)));
        (ln_mass(self.number_scores(&self.marginal, number)) - range).min(0.0)
    }

    /// The number of a range that has a `share` of it below.
    pub fn within(&self, code: u16, share: f64) -> f64 {
        let (from, to) = self.range_scores(&self.marginal, code);
        self.kept_in(code, self.marginal.number(normal::quantile_within(from, to, share)))
    }

    /// The nearest number that a range can hold.
    pub fn kept_in(&self, code: u16, number: f64) -> f64 {
        let from = usize::from(code).checked_sub(1).map_or(f64::MIN, |before| self.edges[before]);
        let to = self.edges.get(usize::from(code)).map_or(f64::MAX, |edge| edge - self.step());
        self.round(number.min(to).max(from))
    }

    /// The mean of each range.
    pub fn means(&self) -> Vec<f64> {
        const SLICES: usize = 32;
        let slice =
            |code: usize, k: usize| self.within(code as u16, (k as f64 + 0.5) / SLICES as f64);
        let mean = |code| (0..SLICES).map(|k| slice(code, k)).sum::<f64>() / SLICES as f64;
        (0..=self.edges.len()).map(mean).collect()
    }

    pub fn is_sound(&self, ranges: usize) -> bool {
        let (least, most) = self.bounds;
        self.edges.len() + 1 == ranges
            && self.edges.iter().all(|edge| edge.is_finite())
            && self.edges.is_sorted()
            && (-300..=300).contains(&self.decimals)
            && (least.is_finite() && most.is_finite() && least <= most)
            && self.marginal.is_sound()
            && [0, ranges].contains(&self.examples.len())
            && self.examples.iter().all(|range| !range.is_empty())
    }
}

/// The decimals that sorted, distinct numbers need, short of those that are only noise.
fn decimals(numbers: &[f64]) -> i32 {
    let (low, high) = (numbers[numbers.len() / 4], numbers[3 * numbers.len() / 4]);
    let by_spread = (DIGITS.0 - (high - low).log10()).ceil().max(0.0);
    let most = by_spread.min(DIGITS.1 - low.abs().max(high.abs()).log10().ceil()).min(290.0) as i32;
    let is_enough = |&decimals: &i32| {
        let mut scaled = numbers.iter().map(|number| number * 10_f64.powi(decimals));
        scaled.all(|number| (number - number.round()).abs() <= 1e-14 * number.abs())
    };
    (0..most).find(is_enough).unwrap_or(most)
}
