use super::corpus::Corpus;
use super::draws::{Leg, Sampler};
use super::pruned::Pruned;
use super::*;
use crate::data::{MISSING, Sequences, Shape};
use crate::kernel::tests::cases::{hmm, sample};
use crate::{Effort, EventLog, Learner};

const COIN: Shape = Shape { symbols: 2, actions: 1, ends: false };

#[test]
fn both_kinds_of_pass_count_alike() {
    let (shape, random) =
        (Shape { symbols: 3, actions: 2, ends: false }, &mut random::stream(0, 0));
    let lengths = [&[15_000][..], &[20; 200], &[3; 300], &[2; 50]].concat();
    let data = sample(&hmm(shape, 3, 0.0, random), &lengths, 0.05, random);
    let corpus = Corpus::new(&data, usize::MAX);
    assert!(corpus.groups.len() == 2 && corpus.trie_steps < corpus.steps - 500);
    for form in Factoring::ALL {
        let family = Family::new(form, &data);
        let start = ExpectedCounts::random(family, 4, &data.symbol_counts(), random);
        let (model, quiet) = (start.probabilities(Estimator::EXPLORING), &Progress::default());
        let both = [
            exact::expect(family, &model, &corpus, quiet),
            Pruned::new(family).expect(model, &corpus, quiet),
        ];
        let [(mut exact, expected), (mut pruned, found)] = both
            .map(Result::unwrap)
            .map(|(counts, log)| (counts.probabilities(Estimator::EXPLORING), log));
        assert!((found / expected - 1.0).abs() < 1e-4, "{form:?}: {found} for {expected}");
        let mut both = pruned.entries_mut().zip(exact.entries_mut());
        assert!(both.all(|(a, b)| (*a - *b).abs() < 2e-3), "{form:?}");
    }
}

#[test]
fn samples_and_minibatches_keep_each_sequences_share() {
    let mut data = Sequences::new(COIN);
    data.push([0, 0], 1000.0);
    (0..1000).for_each(|_| data.push([1, 1], 1.0));
    let counts = |corpus: &Corpus| corpus.groups[0].1.symbol_counts();
    assert_eq!(counts(&Corpus::new(&data, 1001)), [1000.0, 1000.0]);
    let whole = Corpus::new(&data, usize::MAX);
    assert_eq!(whole.minibatches(4).iter().map(counts).collect::<Vec<_>>(), [[2000.0, 2000.0]; 4]);
}

#[test]
fn large_data_is_searched_on_one_fold_of_a_sample_and_fitted_whole() {
    let random = &mut random::stream(1, 0);
    let source = hmm(Shape { symbols: 4, ..COIN }, 2, 0.0, random);
    let mut data = sample(&source, &[16; 15_000], 0.0, random);
    data.weights_mut().fill(1.0);
    let log = EventLog::new(crate::data::Alphabet::numbered(4), Default::default(), data);
    let settings = &Learner { effort: Effort::Quick, ends: Some(false), ..Learner::default() };
    let training = settings.prepare(&log, None).unwrap();
    let (vocabulary, data, folds) = (&training.vocabulary, &training.data, &training.folds[..]);
    let task = Task { settings, vocabulary, data, folds, progress: Progress::default() };
    let task = Task { folds: task.enough_folds(), ..task };
    assert_eq!((folds.len(), task.folds.len()), (5, 1));

    let mut search = HiddenSearch::new(&task, &[Factoring::States], 0.1).unwrap();
    assert!(search.races[0].corpus.steps.abs_diff(search.sample()) < 5000);
    search.take_turn().unwrap();
    let counted: f32 = search.finish(0).unwrap().leader().entries().iter().sum();
    assert!((counted / 240_000.0 - 1.0).abs() < 1e-3, "{counted}");
}

/// Nearly every toss of a coin is missing, so EM crawls, and the posterior is still Beta.
#[test]
fn draws_spread_as_the_posterior_does() {
    let mut data = Sequences::new(COIN);
    for (symbol, weight) in [(0, 60.0), (1, 140.0), (MISSING, 100_000.0)] {
        data.push([symbol], weight);
    }
    let model = ExpectedCounts::zeros(Family::new(Factoring::States, &data), 1);
    let (corpus, budget) = (Corpus::new(&data, 3), Budget::of(1e15));
    let leg = Leg { corpus, passes: 40_000.0, budget, progress: Progress::default() };
    let mut sampler = Sampler::new(&model, 1, &leg, random::stream(0, 0)).unwrap().unwrap();
    let draws = sampler.draw(leg, 10_000).unwrap();
    let heads = draws.iter().map(|draw| draw.probabilities(Estimator::PLAIN).emissions.row(0)[0]);
    let mean = heads.clone().map(f64::from).sum::<f64>() / draws.len() as f64;
    let variance = heads.map(|p| (f64::from(p) - mean).powi(2)).sum::<f64>() / draws.len() as f64;
    assert!((mean - 0.3).abs() < 0.01, "{mean}");
    assert!((variance / (0.3 * 0.7 / 201.0) - 1.0).abs() < 0.2, "{variance}");
}
