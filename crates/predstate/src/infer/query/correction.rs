//! Fitting the guide for the steps left to the whole blend.
//!
//! Futures are drawn after some prefixes of the training cases. What the guide missed after each
//! symbol is then regressed on its features. A poor fit costs a query time, and never bias.

use rand::RngExt;
use rayon::prelude::*;

use super::Querying;
use super::guide::{Guide, GuideScratch};
use super::question::{Question, Rule};
use crate::data::{Sequences, Step};
use crate::infer::plan::Plan;
use crate::kernel::{Compact, add_scaled, dot};
use crate::model::Predictor;
use crate::model::rounding::{from_short, to_short};
use crate::random::{Random, draw, stream};
use crate::{Matrix, Model, Progress, Result};

/// The futures drawn after each prefix, and the steps at which either is cut.
const FUTURES: usize = 8;
const LONGEST: usize = 300;
/// The prefixes taken at a time. The first show whether to go on.
const ROUND: usize = 32;
/// The guide is good enough as it is if it leaves this share of a draw's variance.
const LITTLE_VARIANCE: f64 = 0.04;
/// The fewest and the most steps to fit on, for each feature.
const STEPS_A_FEATURE: (usize, usize) = (100, 250);
/// It draws at most this many for each step of the data, so that it is a small part of a fit.
const STEPS_A_STEP: usize = 8;
const MOST_FEATURES: usize = 512;
const RIDGE: f64 = 3.0;
/// The λ of the returns (Sutton): a little of the guide's own answer in them takes out much noise.
const LAMBDA: f64 = 0.95;
const SWEEPS: usize = 3;
/// The pieces of a sweep, for threads.
const PARTS: usize = 16;

/// A step of a drawn future.
struct DrawnStep {
    /// The expected count of the step; and with it, by the guide, that of all after it.
    counted: f64,
    expected: f64,
    /// The probability of each symbol that lets the future go on.
    next: Vec<f64>,
    features: Vec<f32>,
    /// The symbol drawn and the guide's answer after it, unless the future stopped.
    drawn: Option<(usize, f64)>,
}

impl Model {
    /// A [correction](Guide::correction) for the steps left, if that would save many draws.
    pub(crate) fn fit_correction(
        &self,
        data: &Sequences,
        seed: u64,
        progress: &Progress,
    ) -> Result<Option<Matrix>> {
        let (shape, most) = (data.shape(), STEPS_A_STEP * data.symbols().len());
        let is_worthwhile =
            |features: usize| features <= MOST_FEATURES && STEPS_A_FEATURE.0 * features <= most;
        let is_sampled =
            matches!(self.predictor(), Predictor::Blend(_)) && shape.ends && shape.actions == 1;
        if !(is_sampled && is_worthwhile(Guide::features_of(shape.symbols, 1))) {
            return Ok(None);
        }
        let question =
            Question::parse(&Querying { steps_left: true, ..Querying::default() }, self)?;
        let guide = Guide::new(self, &question, &Plan::named_or_each(self, &[])?, progress)?;
        let Some(guide) = guide.filter(|guide| is_worthwhile(guide.features())) else {
            return Ok(None);
        };
        let (mut moments, wanted) = (Vec::new(), most.min(STEPS_A_FEATURE.1 * guide.features()));
        for first in (0..).step_by(ROUND) {
            progress.report("fitting the steps left", moments.len() as f64 / wanted as f64)?;
            let of_prefix = |index: usize| {
                self.moments(&guide, question.rule(0), data, stream(seed, index as u64))
            };
            let drawn: Vec<_> = (first..first + ROUND).into_par_iter().map(of_prefix).collect();
            moments.extend(drawn.into_iter().flatten());
            if first == 0 && variance_left(&moments) < LITTLE_VARIANCE {
                return Ok(None);
            }
            if moments.len() >= wanted {
                break;
            }
        }
        Ok(regress(&moments))
    }

    /// Some futures of one prefix, end to end.
    fn moments(
        &self,
        guide: &Guide,
        rule: &Rule,
        data: &Sequences,
        mut random: Random,
    ) -> Vec<DrawnStep> {
        let case = data.get(random.random_range(0..data.len()));
        let history = case.slice(0..random.random_range(0..case.len().clamp(1, LONGEST)));
        let (mut first, trail, mut moments) =
            (self.start(), guide.trail(history.steps()), Vec::new());
        history.steps().for_each(|step| _ = self.advance(&mut first, step));
        let (mut all, mut later, mut workings) =
            (vec![0.0; self.outcomes()], Vec::new(), GuideScratch::default());
        for _ in 0..FUTURES {
            let (mut state, mut trail) = (first.clone(), trail.clone());
            for depth in 1..=LONGEST {
                self.distribution(&mut state, 0, &mut all);
                let mut next = all.clone();
                rule.stops.iter().for_each(|&symbol| next[symbol] = 0.0);
                guide.look(0, &trail, &next, &mut later, &mut workings);
                guide.describe(&trail, &next, &later, &mut workings);
                let features = workings.features.iter().map(|&own| own as f32).collect();
                let (symbol, counted) = (draw(&all, &mut random), dot(&all, &rule.counted));
                let expected = counted + dot(&next, &later);
                let drawn =
                    (rule.goes_on[symbol] && depth < LONGEST).then(|| (symbol, later[symbol]));
                moments.push(DrawnStep { counted, expected, next, features, drawn });
                if drawn.is_none() {
                    break;
                }
                self.advance(&mut state, Step::from(symbol as u32));
                guide.advance(&mut trail, Step::from(symbol as u32), &mut workings);
            }
        }
        moments
    }
}

/// The variance of a guided draw over that of a plain one, among the futures of each prefix.
fn variance_left(moments: &[DrawnStep]) -> f64 {
    let value = |future: &[DrawnStep]| {
        let guided = |own: &DrawnStep| own.expected - own.drawn.map_or(0.0, |own| own.1);
        [future.iter().map(|own| own.counted).sum::<f64>(), future.iter().map(guided).sum()]
    };
    let values: Vec<_> = moments.split_inclusive(|own| own.drawn.is_none()).map(value).collect();
    let scatter = |k: usize| {
        let of_history = |own: &[[f64; 2]]| {
            let mean = own.iter().map(|own| own[k]).sum::<f64>() / FUTURES as f64;
            own.iter().map(|own| (own[k] - mean).powi(2)).sum::<f64>()
        };
        values.chunks(FUTURES).map(of_history).sum::<f64>()
    };
    scatter(1) / scatter(0).max(f64::MIN_POSITIVE)
}

/// Ridge regression for each outcome, on returns that use the last sweep's fit.
fn regress(moments: &[DrawnStep]) -> Option<Matrix> {
    let (size, outcomes) = (moments[0].features.len(), moments[0].next.len());
    let gram = |symbol| {
        let is_own = |moment: &&DrawnStep| moment.drawn.is_some_and(|own| own.0 == symbol);
        let mut gram = Matrix::from_fn(size, size, |i, j| RIDGE * f64::from(i == j));
        for own in moments.iter().filter(is_own).collect::<Vec<_>>().chunks(size) {
            let rows = Matrix::from_fn(own.len(), size, |i, j| own[i].features[j].into());
            add_scaled(gram.values_mut(), 1.0, rows.transposed_times(&rows).values());
        }
        gram
    };
    let grams: Vec<_> = (0..outcomes).into_par_iter().with_max_len(1).map(gram).collect();
    let futures: Vec<_> = moments.split_inclusive(|own| own.drawn.is_none()).collect();
    let mut weights = Matrix::zeros(size, outcomes);
    for _ in 0..SWEEPS {
        let (fit, parts) =
            (Compact::new(&weights), futures.par_chunks(futures.len().div_ceil(PARTS)));
        let parts: Vec<_> = parts.map(|futures| misses(futures, &fit)).collect();
        let solve = |symbol: usize| {
            let sums =
                Matrix::from_fn(size, 1, |j, _| parts.iter().map(|own| own[(symbol, j)]).sum());
            grams[symbol].solve(&sums).map(Matrix::into_values)
        };
        let rows: Vec<_> = (0..outcomes).into_par_iter().map(solve).collect();
        let rows: Vec<_> = rows.into_iter().collect::<Option<_>>()?;
        weights = Matrix::new(outcomes, size, rows.concat()).transposed();
    }
    weights.values_mut().iter_mut().for_each(|weight| *weight = from_short(to_short(*weight)));
    Some(weights)
}

/// For each outcome, the sum of the features times what the guide missed after it.
fn misses(futures: &[&[DrawnStep]], fit: &Compact) -> Matrix {
    let (size, outcomes) = (futures[0][0].features.len(), futures[0][0].next.len());
    let (mut sums, mut later) = (Matrix::zeros(outcomes, size), 0.0);
    let (mut own, mut added) = (Vec::new(), vec![0.0; outcomes]);
    for DrawnStep { expected, next, features, drawn, .. } in futures.iter().copied().flatten().rev()
    {
        own.clear();
        own.extend(features.iter().copied().map(f64::from));
        fit.forward(&own, &mut added);
        let mut value = expected + dot(next, &added);
        if let &Some((symbol, guessed)) = drawn {
            add_scaled(sums.row_mut(symbol), later - guessed, &own);
            value += LAMBDA * (later - guessed - added[symbol]);
        }
        later = value;
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Stored;
    use crate::data::{Alphabet, Vocabulary};
    use crate::model::{Blend, Hmm, Tracking};

    /// The guide knows only the first of two coins, which ends four times as soon as the second.
    #[test]
    fn a_correction_narrows_the_error_and_keeps_the_mean() {
        let (events, actions) = (Alphabet::numbered(2), Alphabet::default());
        let names = Vocabulary { events, actions, ends: true };
        let coins = [[0.5, 0.1, 0.4], [0.3, 0.6, 0.1]];
        let parts = coins.map(|coin| {
            let emissions = vec![Matrix::new(1, 3, coin.into())];
            (Hmm::new(names.shape(), vec![1.0], vec![Matrix::identity(1)], emissions).into(), 0.5)
        });
        let mut data = Sequences::new(names.shape());
        (0..600).for_each(|case| data.push([case % 2, case / 2 % 2, 2], 1.0));
        let mut model =
            Model::new(names, Blend::new(parts, Tracking { rate: 1.0, share_rate: 0.0 }), 0.0);
        // With so few, none is saved, so the errors can be compared.
        let query = |seed| Querying { steps_left: true, samples: 32, seed, ..Querying::default() };
        let answers = |model: &Model| {
            (0..100).map(|seed| query(seed).after(model, &["0"]).unwrap().value).collect::<Vec<_>>()
        };
        let before = answers(&model);
        model.correction = model.fit_correction(&data, 0, &Progress::default()).unwrap();
        let after = answers(&Model::from_bytes(&model.to_bytes()).unwrap());

        let exact = (0.5 * (0.6 / 0.4) + 0.3 * (0.9 / 0.1)) / 0.8;
        let error =
            |found: &[f64]| found.iter().map(|own| (own - exact).powi(2)).sum::<f64>().sqrt();
        assert!(error(&after) < 0.3 * error(&before), "{} {}", error(&after), error(&before));
        assert!((after.iter().sum::<f64>() - 100.0 * exact).abs() < 3.0 * error(&after));
    }
}
