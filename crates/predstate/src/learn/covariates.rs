//! Learns what times and attributes add to a model of events.

mod attributes;
mod calibration;
mod censoring;
mod leaks;
mod marginal;
mod moments;
mod targets;

use rayon::prelude::*;

use super::{Learner, Method};
use crate::boost::{Boosted, Booster, Ensemble, MOST_OUTPUTS, Targets};
use crate::data::{EventLog, Sequences, TimeUnit, Times};
use crate::model::covariates::{Clock, Covariates, Durations, Inputs, Prospects, Source, input};
use crate::model::{InputGain, Summary};
use crate::{Error, Progress, Result};
use censoring::Followed;
pub(super) use moments::{Moments, Stretch};

/// A symbol has an output of its own if it comes this often, and is this share of all.
const COMMON: (f64, f64) = (10.0, 5e-4);
/// How many times a drawn case can begin at.
const STARTS: usize = 64;

/// Covariates, with what they gained.
pub(super) struct LearnedCovariates {
    pub covariates: Covariates,
    /// The held-out log loss that they save on the next event, summed over the moments by weight.
    pub saving: f64,
}

impl Learner {
    /// What there is to use in a log beside its events, if anything. Fails on durations that are
    /// ambiguous, and on an attribute that gives the outcome away.
    pub(super) fn inputs(&self, log: &EventLog, cases: &Sequences) -> Result<Option<Inputs>> {
        if log.actions.len() > 1 {
            let error = Error::setting(hint!("{attributes} cannot be used in a log with actions"));
            let help = hint!("join the column to the observation instead, as in {event=a+b}");
            return if log.attributes.columns.is_empty() {
                Ok(None)
            } else {
                Err(error.help(help))
            };
        }
        log.times.iter().try_for_each(Times::check_durations)?;
        let attributes = log.attributes.columns.par_iter();
        let attributes =
            attributes.map(|(name, column)| attributes::learn(name, column, log)).collect();
        let inputs = Inputs { common: common_symbols(cases), clock: clock(log), attributes };
        leaks::check(&inputs, log, &self.trust)?;
        Ok(Some(inputs).filter(|own| own.clock.is_some() || !own.attributes.is_empty()))
    }

    /// Whether times and attributes are to change predictions of events. A method that is asked
    /// for by name stays as it is, unless attributes are asked for too.
    pub(super) fn adjusts_events(&self, inputs: &Inputs) -> bool {
        self.method == Method::Auto || !inputs.attributes.is_empty()
    }

    /// None if the moments are too few to show even one wait.
    pub(super) fn fit_covariates(
        &self,
        inputs: Inputs,
        moments: &Moments,
        progress: &Progress,
    ) -> Result<Option<LearnedCovariates>> {
        if moments.all.is_empty() {
            return Ok(None);
        }
        let followed = Followed::new(moments, &Source::new(&inputs, moments.log)?, self.seed);
        let fit = |targets: &Targets, left_out: &[usize]| {
            let allowed = (0..inputs.len()).map(|input| !left_out.contains(&input)).collect();
            self.booster(moments, allowed, progress).fit(targets)
        };
        let adjusts = self.adjusts_events(&inputs);
        let helps =
            |found: &Boosted| (input::WAITS..inputs.len()).any(|own| found.ensemble.uses(own));
        // Near the end of a log only quick cases have ended, so only the next event is told the date.
        let ahead = [input::NEXT, input::DATE];
        let next = || -> Result<_> {
            let targets = adjusts.then(|| targets::next(&inputs, moments));
            Ok(targets.map(|own| fit(&own, &ahead[..1])).transpose()?.filter(helps))
        };
        let prospects = || -> Result<_> {
            let found = adjusts.then(|| targets::prospects(&inputs, moments, &followed)).flatten();
            let Some((events, lengths, targets)) = found else { return Ok(None) };
            let found = Some(fit(&targets, &ahead)?).filter(helps);
            Ok(found.map(|Boosted { ensemble, .. }| Prospects { events, lengths, ensemble }))
        };
        let durations = |spans: &[Option<censoring::Spell>], left_out: &[usize]| -> Result<_> {
            let Some((marginal, thresholds)) = marginal::estimate(spans, moments) else {
                return Ok(None);
            };
            let (ensemble, scores) = match thresholds.is_empty() {
                true => (Ensemble::default(), Vec::new()),
                false => {
                    let found = fit(&targets::durations(spans, &thresholds, moments), left_out)?;
                    (found.ensemble, found.held_out_scores)
                }
            };
            let levels = thresholds.iter().map(|own| own[1]).collect();
            let calibration = vec![[0.0; 2], [1.0; 2]];
            let mut durations = Durations { marginal, levels, calibration, ensemble };
            durations.calibration = calibration::learn(&durations, &scores, spans, moments);
            Ok(Some(durations))
        };
        let ((next, prospects), (wait, time_left)) = rayon::join(
            || rayon::join(next, prospects),
            || {
                rayon::join(
                    || durations(&followed.waits, &ahead[1..]),
                    || durations(&followed.times_left, &ahead),
                )
            },
        );
        let (next, wait) = (next?, wait?);
        let saving = next.as_ref().map_or(0.0, |own| own.losses[0] - own.losses[1]);
        let next = next.map(|own| own.ensemble);
        let (time_left, prospects) = (time_left?, prospects?);
        let ensembles = wait.iter().chain(&time_left).map(|own| &own.ensemble);
        let ensembles = ensembles.chain(&next).chain(prospects.iter().map(|own| &own.ensemble));
        let design = moments.examples.design.trimmed(&ensembles.collect::<Vec<_>>());
        let covariates = Covariates { inputs, design, next, wait, time_left, prospects };
        let is_whole = covariates.wait.is_some() == covariates.inputs.clock.is_some();
        Ok(is_whole.then_some(LearnedCovariates { covariates, saving }))
    }

    /// A fit of trees to a log's moments, on the `allowed` inputs.
    pub(super) fn booster<'a>(
        &self,
        moments: &'a Moments,
        allowed: Vec<bool>,
        progress: &Progress,
    ) -> Booster<'a> {
        Booster {
            examples: &moments.examples,
            parts: &moments.parts,
            allowed,
            fixed_inputs: input::WAITS,
            effort: self.effort.scale(),
            seed: self.seed,
            progress: progress.clone(),
        }
    }
}

impl LearnedCovariates {
    /// Adds what each input saved to a summary.
    pub fn summarize(&self, moments: &Moments, summary: &mut Summary) {
        let Covariates { inputs, next, wait, time_left, prospects, .. } = &self.covariates;
        let gain = |ensemble: Option<&Ensemble>, input: usize| {
            ensemble.and_then(|own| own.gains.get(input)).copied().unwrap_or(0.0)
        };
        let is_offered =
            |input: &usize| moments.examples.design.features.iter().any(|own| own.input == *input);
        let of_input = |input: usize| InputGain {
            input: inputs.name(input).into(),
            next_event: gain(next.as_ref(), input),
            outcome: gain(prospects.as_ref().map(|own| &own.ensemble), input),
            time_to_next: gain(wait.as_ref().map(|own| &own.ensemble), input),
            time_left: gain(time_left.as_ref().map(|own| &own.ensemble), input),
        };
        summary.inputs = (input::WAITS..inputs.len()).filter(is_offered).map(of_input).collect();
        summary.leans_on_recent_cases = gain(next.as_ref(), input::DATE) > 0.0;
        if let Some(loss) = summary.held_out_log_loss.as_mut().filter(|_| next.is_some()) {
            summary.baselines.push(("the events".into(), *loss));
            *loss -= self.saving / moments.held_out_steps;
        }
    }
}

pub(super) fn common_symbols(cases: &Sequences) -> Vec<u32> {
    let counts = cases.symbol_counts();
    let least = COMMON.0.max(COMMON.1 * counts.iter().sum::<f64>());
    let mut common: Vec<u32> =
        (0..counts.len() as u32).filter(|&own| counts[own as usize] >= least).collect();
    common.sort_by(|&a, &b| counts[b as usize].total_cmp(&counts[a as usize]));
    common.truncate(MOST_OUTPUTS - 1);
    common
}

/// The clock of a log in which some case has two times in a row.
fn clock(log: &EventLog) -> Option<Clock> {
    let times = log.times.as_ref()?;
    let cases = (0..log.cases.len()).filter(|&case| log.sequences.weights()[case] > 0.0);
    let has_wait =
        |case| times.values[log.steps_of(case)].windows(2).any(|pair| pair[0] <= pair[1]);
    cases.clone().find(|&case| has_wait(case))?;
    let latest = log.as_of.unwrap_or_else(|| times.values.iter().copied().fold(f64::NAN, f64::max));
    if times.unit == TimeUnit::Numbers {
        return Some(Clock { unit: times.unit, latest, starts: vec![0.0] });
    }
    // Drawn cases begin in the week after the log, at the hours of the week at which its cases did.
    let firsts =
        cases.filter_map(|case| log.steps_of(case).find(|&step| !times.values[step].is_nan()));
    let of_week =
        |step: usize| Clock::time_of_week(times.values[step] + f64::from(times.offset(step)));
    let mut hours: Vec<f64> = firsts.map(|step| (of_week(step) / 3600.0).floor()).collect();
    hours.sort_unstable_by(f64::total_cmp);
    let monday = (latest - Clock::time_of_week(latest) + Clock::WEEK).round();
    let start =
        |index: usize| monday + 3600.0 * hours[(2 * index + 1) * hours.len() / (2 * STARTS)];
    Some(Clock { unit: times.unit, latest, starts: (0..STARTS).map(start).collect() })
}
