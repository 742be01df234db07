//! Learns to tell labels apart: evidence for each, and then its weight on held-out cases.

mod stack;
mod trees;

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use rayon::prelude::*;

use super::folds::{self, FOLDS, Fold};
use super::{Learner, Method, Training, covariates, ngram};
use crate::data::{EventLog, Sequence, Sequences};
use crate::kernel::normalize;
use crate::limits::Limit;
use crate::model::classifier::{Contrasts, Sources, Stack};
use crate::model::covariates::Inputs;
use crate::model::{Class, Classifier, LabelScore, Model};
use crate::{Error, Result};
use stack::Example;
use trees::Answered;

/// Every answer takes time for each label.
const LABELS: Limit = Limit { of: "labels", most: 10_000 };
/// A model of its own costs a label a whole fit. Past this many, the default method has them share.
const MODELLED_LABELS: usize = 12;
/// The steps that n-grams are counted in, which bounds the file.
const COUNTED_STEPS: f64 = 2e6;
/// The held-out steps that are read, and those times the labels, which bounds the memory.
const HELD_OUT_STEPS: f64 = 1.2e5;
const HELD_OUT_CELLS: f64 = 4e6;
/// The share of the time that the labels' own models take.
const MODELS_SHARE: f64 = 0.7;

/// The labelled cases of a log, dealt into folds.
struct Labelled {
    all: Sequences,
    /// The cases, those of a label together, each with its label.
    cases: Vec<(usize, usize)>,
    weights: Vec<f64>,
    /// For each fold, the weight of each of those that it holds out.
    held: Vec<Vec<f64>>,
    labels: usize,
}

/// The models of one label.
struct LabelModels {
    whole: Model,
    /// For the first few folds, one that has not seen what the fold holds out.
    of_folds: Vec<Model>,
}

impl Learner {
    /// Learns to tell a log's labels apart, from any part of a case. A case with an empty label is
    /// left out.
    pub fn fit_classifier(&self, log: &EventLog) -> Result<Classifier> {
        self.check()?;
        let log = &*self.weighted(log);
        let refuse = |error: Error| {
            error.at(&log.source).help(hint!("name a column of classes with {label}"))
        };
        let given = log.labels.as_ref().ok_or_else(|| refuse(Error::input("it has no labels")))?;
        let counts =
            |&case: &usize| log.sequences.weights()[case] > 0.0 && !given.get(case).is_empty();
        let cases = || (0..log.cases.len()).filter(counts);
        let names = Vec::from_iter(cases().map(|case| given.get(case)).collect::<BTreeSet<_>>());
        LABELS.check(names.len()).map_err(refuse)?;
        if names.len() < 2 {
            return Err(refuse(Error::input("it has fewer than two labels")));
        }
        let Training { vocabulary, data, unseen, .. } = self.prepare(log, None)?;
        let mut pooled = Model::new(vocabulary, ngram::fit(&data, 1), unseen);
        pooled.reading.clone_from(&log.reading);
        let label_of = |case| (case, names.partition_point(|name| *name < given.get(case)));
        let labelled =
            Labelled::new(pooled.vocabulary().encode(log)?, cases().map(label_of), self.seed);
        let whole = labelled.by_label(&labelled.weights, self.seed);
        let has_none = |own: &Sequences| own.symbol_counts().iter().all(|&count| count == 0.0);
        if let Some(label) = whole.iter().position(has_none) {
            return Err(refuse(Error::input(format!(
                "the label {:?} has no events",
                names[label]
            ))));
        }
        let total: f64 = labelled.weights.iter().sum();
        let share = |own: &Sequences| (own.weights().iter().sum::<f64>() / total).min(1.0);
        let shares: Vec<_> = whole.iter().map(share).collect();

        let inputs = self.inputs(log, &labelled.all)?;
        let folds: Vec<_> = (0..FOLDS).map(|fold| labelled.fold(fold, self.seed)).collect();
        let has_models = names.len() <= MODELLED_LABELS || self.method != Method::Auto;
        let models = (0..names.len()).filter(|_| has_models);
        let models = models.map(|label| self.fit_label(&pooled, label, &whole, &folds));
        let models = models.collect::<Result<Vec<_>>>()?;
        self.progress.report("weighing the evidence", MODELS_SHARE)?;
        let examples = labelled.examples(log, &folds, &models);
        let (ended, running): (Vec<&Example>, Vec<_>) =
            examples.iter().partition(|own| own.has_ended);
        let on_running = stack::fit(&running, &shares, Stack::bayes(has_models));
        let on_ended = match ended.is_empty() {
            true => on_running,
            false => stack::fit(&ended, &shares, Stack::bayes(has_models)),
        };
        let answer = |own: &Example| {
            let stack = if own.has_ended { &on_ended } else { &on_running };
            stack.posterior(&shares, &own.evidence.features())
        };
        let mut posteriors: Vec<_> = examples.par_iter().map(answer).collect();
        let of_events = || Inputs {
            common: covariates::common_symbols(&labelled.all),
            clock: None,
            attributes: Vec::new(),
        };
        let trees = self.fit_label_trees(
            inputs.unwrap_or_else(of_events),
            (log, &labelled.all),
            &shares,
            Answered { examples: &examples, posteriors: &mut posteriors },
            self.progress.part(MODELS_SHARE..1.0),
        )?;
        let score = |has_ended: bool| {
            let answers =
                examples.iter().zip(&posteriors).filter(|own| own.0.has_ended == has_ended);
            // Long cases are asked about more often, so the base rate is that among the answers.
            let mut base = vec![0.0; shares.len()];
            answers.clone().for_each(|(own, _)| base[own.label] += own.weight);
            normalize(&mut base);
            LabelScore::of(
                &base,
                answers.map(|(own, posterior)| (posterior, own.label, own.weight)),
            )
        };
        let class = |(label, &share): (&&str, &f64)| Class { label: label.to_string(), share };
        Ok(Classifier {
            classes: names.iter().zip(&shares).map(class).collect(),
            pooled,
            models: models.into_iter().map(|own| own.whole).collect(),
            contrasts: contrasts(&whole),
            running: on_running,
            ended: on_ended,
            trees,
            held_out_running: score(false),
            held_out_ended: score(true),
        })
    }

    fn fit_label(
        &self,
        pooled: &Model,
        label: usize,
        whole: &[Sequences],
        folds: &[Fold<Vec<Sequences>>],
    ) -> Result<LabelModels> {
        let done = |labels: usize| MODELS_SHARE * labels as f64 / whole.len() as f64;
        let learner =
            Self { progress: self.progress.part(done(label)..done(label + 1)), ..self.clone() };
        let fit = |data: &Sequences, folds| {
            let (vocabulary, data, unseen) =
                (pooled.vocabulary().clone(), data.clone(), pooled.unseen());
            let mut fitted =
                learner.fit_with_folds(&Training { vocabulary, data, folds, unseen })?;
            fitted.model.calibration = None;
            Ok::<_, Error>(fitted)
        };
        let own = |fold: &Fold<Vec<Sequences>>| Fold {
            train: fold.train[label].clone(),
            held_out: fold.held_out[label].clone(),
        };
        let (data, folds) = (&whole[label], folds.iter().map(own).collect::<Vec<_>>());
        if folds.iter().all(Fold::has_steps) {
            let fitted = fit(data, folds)?;
            return Ok(LabelModels { whole: fitted.model, of_folds: fitted.fold_models });
        }
        // With fewer cases than folds, a learner must make its choices on cuts of them.
        let alone = |data: &Sequences| fit(data, folds::split(data)).map(|fitted| fitted.model);
        let whole = alone(data)?;
        let of_fold =
            |fold: &Fold| if fold.has_steps() { alone(&fold.train) } else { Ok(whole.clone()) };
        Ok(LabelModels { of_folds: folds.iter().map(of_fold).collect::<Result<_>>()?, whole })
    }
}

fn contrasts(labelled: &[Sequences]) -> Contrasts {
    let steps: usize = labelled.iter().map(|own| own.symbols().len()).sum();
    let counted = labelled.iter().map(|own| own.thinned(COUNTED_STEPS / steps as f64));
    Contrasts::of(&counted.collect::<Vec<_>>())
}

impl Labelled {
    /// Deals each label's cases out in turn, so that every fold has its share of each.
    fn new(all: Sequences, cases: impl Iterator<Item = (usize, usize)>, seed: u64) -> Self {
        let (mut cases, hasher): (Vec<_>, _) = (cases.collect(), FixedState::with_seed(seed));
        cases.sort_by_cached_key(|&(case, label)| (label, hasher.hash_one(all.get(case).key())));
        let weights: Vec<_> = cases.iter().map(|&(case, _)| all.weights()[case]).collect();
        let copies = folds::copies(&weights);
        let held = (0..FOLDS).map(|part| folds::deal(&weights, &copies, part, FOLDS)).collect();
        let labels = cases.last().map_or(0, |&(_, label)| label + 1);
        Self { all, cases, weights, held, labels }
    }

    /// Each label's cases with the given weights, merged.
    fn by_label(&self, weights: &[f64], seed: u64) -> Vec<Sequences> {
        let mut own = vec![Vec::new(); self.labels];
        for (&(case, label), &weight) in self.cases.iter().zip(weights) {
            own[label].push(Sequence { weight, ..self.all.get(case) });
        }
        own.into_iter().map(|own| folds::merge_and_shuffle(&self.all.with(own), seed).0).collect()
    }

    fn fold(&self, fold: usize, seed: u64) -> Fold<Vec<Sequences>> {
        let held = &self.held[fold];
        let kept: Vec<_> =
            self.weights.iter().zip(held).map(|(whole, held)| whole - held).collect();
        Fold { train: self.by_label(&kept, seed), held_out: self.by_label(held, seed) }
    }

    /// The evidence after each step of held-out cases, by sources that have not seen them.
    fn examples(
        &self,
        log: &EventLog,
        folds: &[Fold<Vec<Sequences>>],
        models: &[LabelModels],
    ) -> Vec<Example> {
        let used = models.iter().map(|own| own.of_folds.len()).min().unwrap_or(FOLDS);
        let held_out = |fold: usize| {
            let cases = self.cases.iter().copied().zip(self.held[fold].iter().copied());
            // A label's only case cannot be told by a model that has not seen it.
            cases.filter(move |&((_, label), weight)| {
                weight > 0.0 && !folds[fold].train[label].is_empty()
            })
        };
        let steps: usize =
            (0..used).flat_map(held_out).map(|own| self.all.get(own.0.0).len()).sum();
        let share =
            (HELD_OUT_STEPS.min(HELD_OUT_CELLS / self.labels as f64) / steps as f64).min(1.0);
        let is_read =
            |index: usize| ((index + 1) as f64 * share).ceil() > (index as f64 * share).ceil();
        let of_fold = |fold: usize| {
            let models = models.iter().map(|own| &own.of_folds[fold]).collect();
            let sources =
                Sources { labels: self.labels, models, contrasts: &contrasts(&folds[fold].train) };
            let read: Vec<_> = held_out(fold).enumerate().filter(|own| is_read(own.0)).collect();
            let of_case = |&(_, ((case, label), weight)): &(usize, ((usize, usize), f64))| {
                let (mut filter, mut examples) = (sources.start(), Vec::new());
                let example = |events, evidence, has_ended| Example {
                    case,
                    events,
                    evidence,
                    label,
                    weight,
                    has_ended,
                };
                for (position, step) in self.all.get(case).steps().enumerate() {
                    filter.advance(step);
                    let is_event = position < log.steps_of(case).len();
                    examples.extend(
                        is_event.then(|| example(position + 1, filter.evidence.clone(), false)),
                    );
                }
                examples.extend(
                    (!log.running[case])
                        .then(|| example(log.steps_of(case).len(), filter.evidence, true)),
                );
                examples
            };
            read.par_iter().flat_map_iter(of_case).collect::<Vec<_>>()
        };
        (0..used).into_par_iter().flat_map_iter(of_fold).collect()
    }
}
