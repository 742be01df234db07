//! Finds changes by circular binary segmentation (Olshen and others) of blocks of cases, and dates
//! each by the likelihood ratio of its two sides.

use std::ops::Range;

use super::cohort::{Cohort, LEAST_CASES};
use super::similarity::{LEAST_BLOCKS, Similarity};
use super::{ChangePoint, Drift, Drifting};
use crate::Result;
use crate::data::Times;
use crate::insight::Quantiles;
use crate::insight::transitions::{Passage, Transitions};
use crate::insight::{Aspect, Contrast, contrast, spell_time};
use crate::random::{Random, stream};
use crate::wording::counted;

/// More blocks would find briefer changes, and take more of a log's daily rhythm for changes.
const MOST_BLOCKS: usize = 100;
/// The points of a change's trend.
const TREND_POINTS: usize = 40;
/// Passages at the pooled rank that are added to each side's mean rank.
const RANK_PRIOR: f64 = 10.0;

/// A change, before it is put in words.
#[derive(Clone, Copy)]
struct Boundary {
    time: f64,
    /// Whether it reached cases under way, and not only those that began after it.
    is_midway: bool,
    p_value: f64,
}

struct Segmentation<'a> {
    settings: &'a Drifting,
    all: &'a Transitions<'a>,
    cohort: Cohort,
    /// Where each block's passages start, and then where the last one's stop.
    bounds: Vec<usize>,
    random: Random,
}

pub fn find(settings: &Drifting, all: &Transitions, times: &Times) -> Result<Drift> {
    let mut random = stream(settings.seed, 0);
    let cohort = Cohort::of(all, &mut random);
    let (units, mut drift) = (cohort.units(), Drift::default());
    if cohort.late * MOST_BLOCKS > units {
        let horizon = times.unit.spell_duration(cohort.horizon);
        drift.notes.push(format!(
            "each case is followed for {horizon}, which leaves out the last {} to begin",
            cohort.late
        ));
    }
    if units < LEAST_CASES {
        let cases = counted(units, "case");
        drift.notes.push(format!("too few cases to tell: {cases}, and a test needs {LEAST_CASES}"));
        return Ok(drift);
    }
    if cohort.began.first() == cohort.began.last() {
        drift.notes.push("all cases begin at one time, so none are earlier or later".into());
        return Ok(drift);
    }
    let blocks = units.min(MOST_BLOCKS);
    let bounds = (0..=blocks).map(|block| cohort.offsets[block * units / blocks]).collect();
    let mut segmentation = Segmentation { settings, all, cohort, bounds, random };
    let mut cuts = segmentation.cuts(0..blocks)?;
    cuts.sort_by(|a, b| a.time.total_cmp(&b.time));
    drift.is_tested = true;
    drift.changes = segmentation.describe(cuts, times);
    if drift.changes.is_empty() {
        drift.notes.push("no change stands out from chance".into());
    }
    Ok(drift)
}

impl Boundary {
    fn precedes(self, passage: &Passage, began: f64) -> bool {
        self.time <= if self.is_midway { passage.time } else { began }
    }
}

impl Segmentation<'_> {
    fn places(&self, blocks: Range<usize>) -> Range<usize> {
        self.bounds[blocks.start]..self.bounds[blocks.end]
    }

    /// When a block's first case began.
    fn start(&self, block: usize) -> f64 {
        self.cohort.began[self.bounds[block].min(self.cohort.began.len() - 1)]
    }

    /// The changes among some blocks, which are tested at their share of the rate.
    fn cuts(&mut self, blocks: Range<usize>) -> Result<Vec<Boundary>> {
        let (count, total) = (blocks.len(), (self.bounds.len() - 1) as f64);
        if count < 2 * LEAST_BLOCKS {
            return Ok(Vec::new());
        }
        self.settings.progress.report("testing", blocks.start as f64 / total)?;
        let passages = |block| &self.cohort.passages[self.places(block..block + 1)];
        let similarity =
            Similarity::of(self.all, &blocks.clone().map(passages).collect::<Vec<_>>());
        let level = self.settings.false_alarms * count as f64 / total;
        let statistic = |order: &[usize]| similarity.best_stretch(order).1;
        let Some(p_value) = similarity.p_value(statistic, 1, level, &mut self.random) else {
            return Ok(Vec::new());
        };

        // One end of the stretch may be chance. The other, if it is a change, is found later.
        let order: Vec<_> = (0..count).collect();
        let Range { start, end } = similarity.best_stretch(&order).0;
        let parting = |cut: usize| match cut.min(count - cut) < LEAST_BLOCKS {
            true => f64::MIN,
            false => similarity.cohesion(&order[..cut]),
        };
        let takes_start = start > 0 && (end == count || parting(start) > parting(end));
        let sides = if takes_start { [0, start, end] } else { [start, end, count] };
        let [first, middle, last] = sides.map(|block| blocks.start + block);
        let cut = self.date([first, middle, last], p_value);

        // Cases that were under way belong to neither side.
        let (mut before, mut after) = (middle, middle);
        if cut.is_midway {
            let reach = |&block: &usize| self.start(block + 1) + self.cohort.horizon > cut.time;
            before = (blocks.start..middle).find(reach).unwrap_or(middle);
            after =
                (middle..blocks.end).find(|&own| self.start(own) >= cut.time).unwrap_or(blocks.end);
        }
        let (earlier, later) = (self.cuts(blocks.start..before)?, self.cuts(after..blocks.end)?);
        Ok([earlier, vec![cut], later].concat())
    }

    /// The likeliest moment of the change near the middle one of three bounds of blocks.
    fn date(&self, [first, middle, last]: [usize; 3], p_value: f64) -> Boundary {
        let places = self.places(first..last);
        let (passages, began) = (&self.cohort.passages[places.clone()], &self.cohort.began[places]);
        let ratios = self.log_ratios(passages, self.places(first..middle).len());
        let earliest = self.start(middle.saturating_sub(LEAST_BLOCKS).max(first));
        let latest = self.start((middle + LEAST_BLOCKS).min(last));
        let likeliest = |clock: Vec<f64>, latest: f64| {
            let mut timed: Vec<_> = clock.into_iter().zip(&ratios).collect();
            timed.sort_by(|a, b| b.0.total_cmp(&a.0));
            let (mut sum, mut best) = (0.0, (self.start(middle), f64::MIN));
            for tied in timed.chunk_by(|a, b| a.0 == b.0) {
                sum += tied.iter().map(|own| own.1).sum::<f64>();
                if (earliest..=latest).contains(&tied[0].0) && sum > best.1 {
                    best = (tied[0].0, sum);
                }
            }
            best
        };
        let by_case = likeliest(began.to_vec(), latest);
        let times = passages.iter().map(|passage| passage.time).collect();
        let by_step = likeliest(times, latest + self.cohort.horizon);
        let is_midway = by_step.1 > by_case.1;
        Boundary { time: if is_midway { by_step.0 } else { by_case.0 }, is_midway, p_value }
    }

    /// For each passage, `ln P(it | after) − ln P(it | before)`, with the sides as `split` parts
    /// them. A wait's rank is taken as normal, with the variance 1/12 of a uniform one.
    fn log_ratios(&self, passages: &[Passage], split: usize) -> Vec<f64> {
        let (pooled, waits) = (self.all.count(passages), self.all.waits(passages));
        let estimate = |side: &[Passage]| -> Vec<(f64, f64)> {
            let (counts, own_waits) = (self.all.count(side), self.all.waits(side));
            let of_transition = |(t, own): (usize, &Quantiles)| {
                let source = self.all.kinds[t].source;
                let prior = pooled.made[t] / pooled.left[source];
                let share = (counts.made[t] + prior) / (counts.left[source] + 1.0);
                let rank = if own.weight() > 0.0 { waits[t].chance_below(own) - 0.5 } else { 0.0 };
                (share.ln(), rank * own.weight() / (own.weight() + RANK_PRIOR))
            };
            own_waits.iter().enumerate().map(of_transition).collect()
        };
        let (before, after) = (estimate(&passages[..split]), estimate(&passages[split..]));
        let ratio = |&Passage { transition, weight, wait, .. }: &Passage| {
            let (before, after) = (before[transition], after[transition]);
            let mut ratio = after.0 - before.0;
            if !wait.is_nan() {
                let rank = waits[transition].rank(wait) - 0.5;
                ratio += 12.0 * (after.1 - before.1) * (rank - before.1.midpoint(after.1));
            }
            weight * ratio
        };
        passages.iter().map(ratio).collect()
    }

    /// Each cut in words. One with nothing to say is dropped, and its two periods become one.
    fn describe(&self, mut cuts: Vec<Boundary>, times: &Times) -> Vec<ChangePoint> {
        loop {
            let mut periods = vec![Vec::new(); cuts.len() + 1];
            for (passage, &began) in self.cohort.passages.iter().zip(&self.cohort.began) {
                let last = cuts.iter().rposition(|cut| cut.precedes(passage, began));
                periods[last.map_or(0, |cut| cut + 1)].push(*passage);
            }
            let contrast = |pair: &[Vec<Passage>]| contrast::between(self.all, &pair[0], &pair[1]);
            let differences: Vec<_> = periods.windows(2).map(contrast).collect();
            if let Some(silent) = differences.iter().position(Vec::is_empty) {
                cuts.remove(silent);
                continue;
            }
            let change = |(cut, differences): (&Boundary, Vec<Contrast>)| ChangePoint {
                time: spell_time(times, cut.time),
                instant: cut.time,
                is_midway: cut.is_midway || self.cohort.horizon == 0.0,
                p_value: cut.p_value,
                change: differences.iter().map(Contrast::as_change).collect::<Vec<_>>().join("; "),
                trend: self.trend(&differences[0], cut.is_midway),
                differences,
            };
            return cuts.iter().zip(differences).map(change).collect();
        }
    }

    /// A difference's quantity over time, each point from equally many passages.
    fn trend(&self, difference: &Contrast, is_midway: bool) -> Vec<(f64, f64)> {
        /// With fewer passages, a point is mostly noise.
        const LEAST_PASSAGES: usize = 25;
        let (kinds, wanted) = (&self.all.kinds, difference.transition);
        let is_wait = difference.aspect == Aspect::Wait;
        let counts = |passage: &Passage| match is_wait {
            true => passage.transition == wanted && !passage.wait.is_nan(),
            false => kinds[passage.transition].source == kinds[wanted].source,
        };
        let passages = self.cohort.passages.iter().zip(&self.cohort.began);
        let mut timed: Vec<_> = passages
            .filter(|(passage, _)| counts(passage))
            .map(|(passage, &began)| (if is_midway { passage.time } else { began }, passage))
            .collect();
        timed.sort_by(|a, b| a.0.total_cmp(&b.0));
        let points = (timed.len() / LEAST_PASSAGES).clamp(2, TREND_POINTS);
        let point = |point: usize| {
            let part = &timed[point * timed.len() / points..(point + 1) * timed.len() / points];
            let passages = part.iter().map(|own| own.1);
            let value = if is_wait {
                passages.map(|own| (own.wait, own.weight)).collect::<Quantiles>().at(0.5)?
            } else {
                let counts = self.all.count(passages);
                counts.made[wanted] / counts.left[kinds[wanted].source]
            };
            Some((part.get(part.len() / 2)?.0, value))
        };
        (0..points).filter_map(point).collect()
    }
}
