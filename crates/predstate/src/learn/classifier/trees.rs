//! Boosts trees from the held-out odds of labels, and keeps what held-out cases bear out.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::stack::Example;
use crate::boost::{Boosted, Booster, LinkFunction, MEMBERS, MOST_OUTPUTS, Raw, Target, Targets};
use crate::data::{EventLog, Sequences};
use crate::learn::Learner;
use crate::model::classifier::LabelTrees;
use crate::model::covariates::{Inputs, Source, input};
use crate::{Error, Progress, Result};

/// The least probability that a score starts from.
const LEAST_PROBABILITY: f64 = 1e-9;
/// The shares of the trees' correction that are tried.
const STRENGTHS: [f64; 4] = [0.25, 0.5, 0.75, 1.0];
/// A correction is kept if its held-out saving is this many standard errors, over cases.
const SIGNIFICANT: f64 = 2.0;
/// An attribute gives the label away if it leaves less than this share of the loss at the first step.
const GIVEN_AWAY: f64 = 0.1;

/// Held-out examples with their posteriors.
pub(super) struct Answered<'a> {
    pub examples: &'a [Example],
    pub posteriors: &'a mut [Vec<f64>],
}

impl Learner {
    /// Learns trees if they help, and corrects the posteriors as trees that had not seen them would.
    pub(super) fn fit_label_trees(
        &self,
        inputs: Inputs,
        (log, cases): (&EventLog, &Sequences),
        shares: &[f64],
        Answered { examples, posteriors }: Answered,
        progress: Progress,
    ) -> Result<Option<LabelTrees>> {
        if examples.is_empty() {
            return Ok(None);
        }
        let (outputs, rows) =
            (outputs(shares), describe(&inputs, log, cases, examples)?.into_examples());
        let targets = targets(&outputs, examples, posteriors);
        let hasher = FixedState::with_seed(self.seed);
        let parts: Vec<_> =
            examples.iter().map(|own| (hasher.hash_one(own.case) % MEMBERS as u64) as u8).collect();
        // Near the end of a log only quick cases have a label yet, so the date would mislead.
        let allowed =
            (0..inputs.len()).map(|own| own != input::NEXT && own != input::DATE).collect();
        let (fixed_inputs, effort, seed) = (input::WAITS, self.effort.scale(), self.seed);
        let booster = Booster {
            examples: &rows,
            parts: &parts,
            allowed,
            fixed_inputs,
            effort,
            seed,
            progress,
        };
        let Boosted { ensemble, held_out_scores: mut scores, .. } = booster.fit(&targets)?;
        scores.iter_mut().zip(&targets.offsets).for_each(|(score, offset)| *score -= offset);

        let corrected = |index: usize, strength: f64| {
            let mut posterior = posteriors[index].clone();
            LabelTrees::tilt(
                &mut posterior,
                &outputs,
                &scores[index * targets.outputs..],
                strength,
            );
            posterior
        };
        let loss = |index: usize, strength| {
            -corrected(index, strength)[examples[index].label].max(f64::MIN_POSITIVE).ln()
        };
        let strengths = [false, true].map(|has_ended| strength(examples, has_ended, loss));
        if strengths == [0.0; 2] {
            return Ok(None);
        }
        let firsts = || {
            (0..examples.len()).filter(|&own| examples[own].events == 1 && !examples[own].has_ended)
        };
        let at_first = |strength| {
            firsts().map(|index| examples[index].weight * loss(index, strength)).sum::<f64>()
        };
        let is_given_away = at_first(strengths[0]) < GIVEN_AWAY * at_first(0.0);
        let strength_of = |own: &Example| strengths[usize::from(own.has_ended)];
        let all: Vec<_> = examples
            .iter()
            .enumerate()
            .map(|(index, own)| corrected(index, strength_of(own)))
            .collect();
        posteriors.clone_from_slice(&all);
        let design = rows.design.trimmed(&[&ensemble]);
        let trees = LabelTrees { inputs, design, ensemble, outputs, strengths };
        if is_given_away {
            self.check_is_trusted(&trees).map_err(|error| error.at(&log.source))?;
        }
        Ok(Some(trees))
    }

    /// Fails if the input that helps most is an attribute which the user has not vouched for.
    fn check_is_trusted(&self, trees: &LabelTrees) -> Result<()> {
        let gains = &trees.ensemble.gains;
        let best = trees.used().max_by(|&a, &b| gains[a].total_cmp(&gains[b]));
        let name =
            best.filter(|&best| best >= input::ATTRIBUTES).map(|best| trees.inputs.name(best));
        let Some(name) = name.filter(|name| !self.trust.iter().any(|own| own == name)) else {
            return Ok(());
        };
        let error = Error::input(format!(
            "on a case's first row, the column {name:?} already tells its label, so it was probably \
             filled in afterwards"
        ));
        Err(error.help(hint!(
            "leave it out of {attributes}; or if it is really known that early, add {trust={}}",
            name
        )))
    }
}

/// Each label's output: its rank by share, up to the last.
fn outputs(shares: &[f64]) -> Vec<u8> {
    let (mut ranked, mut outputs): (Vec<_>, _) =
        ((0..shares.len()).collect(), vec![0; shares.len()]);
    ranked.sort_by(|&a, &b| shares[b].total_cmp(&shares[a]));
    ranked
        .iter()
        .enumerate()
        .for_each(|(rank, &label)| outputs[label] = rank.min(MOST_OUTPUTS - 1) as u8);
    outputs
}

fn describe(
    inputs: &Inputs,
    log: &EventLog,
    cases: &Sequences,
    examples: &[Example],
) -> Result<Raw> {
    let (source, mut raw) = (Source::new(inputs, log)?, Raw::default());
    for of_case in examples.chunk_by(|a, b| a.case == b.case && a.events <= b.events) {
        let (mut track, mut recorded, case) = (inputs.start(), 0, of_case[0].case);
        let (first, symbols) = (log.steps_of(case).start, cases.get(case).symbols);
        for Example { events, has_ended, .. } in of_case {
            (recorded..*events)
                .for_each(|step| source.record(&mut track, first + step, symbols[step]));
            recorded = *events;
            LabelTrees::describe(inputs, &track, *has_ended, &mut raw);
            raw.end_row();
        }
    }
    Ok(raw)
}

fn targets(outputs: &[u8], examples: &[Example], posteriors: &[Vec<f64>]) -> Targets {
    let width = outputs.len().min(MOST_OUTPUTS);
    let mean_weight = examples.iter().map(|own| own.weight).sum::<f64>() / examples.len() as f64;
    let target = |own: &Example| Target {
        is_true: 1 << outputs[own.label],
        is_known: u32::MAX >> (MOST_OUTPUTS - width),
        weight: (own.weight / mean_weight) as f32,
    };
    let offsets = |posterior: &Vec<f64>| {
        let mut sums = vec![LEAST_PROBABILITY; width];
        posterior.iter().zip(outputs).for_each(|(p, &output)| sums[usize::from(output)] += p);
        sums.into_iter().map(|p| libm::log(p) as f32)
    };
    Targets {
        link: LinkFunction::Softmax,
        outputs: width,
        rows: examples.iter().map(target).collect(),
        offsets: posteriors.iter().flat_map(offsets).collect(),
    }
}

/// The strength that saves the most of the `loss` of running or of ended cases, or else 0.
fn strength(examples: &[Example], has_ended: bool, loss: impl Fn(usize, f64) -> f64) -> f64 {
    let own: Vec<_> =
        (0..examples.len()).filter(|&own| examples[own].has_ended == has_ended).collect();
    let saving = |strength: f64| {
        let saved =
            |&index: &usize| examples[index].weight * (loss(index, 0.0) - loss(index, strength));
        let of_cases = own.chunk_by(|&a, &b| examples[a].case == examples[b].case);
        let savings: Vec<f64> = of_cases.map(|of_case| of_case.iter().map(saved).sum()).collect();
        let total: f64 = savings.iter().sum();
        let squares = savings.iter().map(|own| (own - total / savings.len() as f64).powi(2));
        (total > SIGNIFICANT * squares.sum::<f64>().sqrt()).then_some((total, strength))
    };
    STRENGTHS
        .into_iter()
        .filter_map(saving)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map_or(0.0, |own| own.1)
}
