use crate::ErrorKind;
use crate::data::Sequence;
use crate::learn::{ctw, ngram};
use crate::model::ContextTree;
use crate::model::{ContextCounts, Smoothing};

use super::*;

fn tree(data: &Sequences, depth: usize) -> ContextTree {
    ContextCounts::of(data, depth, &Progress::default()).unwrap().to_tree(ctw::SMOOTHING)
}

/// How often each symbol follows a context, oldest first, by scanning the data.
fn followers(data: &Sequences, context: &[u32]) -> Vec<f64> {
    let mut counts = vec![0.0; data.shape().symbols];
    for window in data.iter().flat_map(|sequence| sequence.symbols.windows(context.len() + 1)) {
        if window.starts_with(context) && window[context.len()] != MISSING {
            counts[window[context.len()] as usize] += 1.0;
        }
    }
    counts
}

fn kinds(counts: &[f64]) -> f64 {
    counts.iter().filter(|&&count| count > 0.0).count().max(1) as f64
}

/// The Witten-Bell estimate after a context, with `left_out` occurrences of the symbol removed.
fn estimate(data: &Sequences, context: &[u32], symbol: usize, left_out: f64) -> f64 {
    let parent = match context {
        [] => 1.0 / data.shape().symbols as f64,
        [_, shorter @ ..] => estimate(data, shorter, symbol, left_out),
    };
    let counts = followers(data, context);
    let total = counts.iter().sum::<f64>() - left_out;
    (counts[symbol] - left_out + kinds(&counts) * parent) / (total + kinds(&counts))
}

#[test]
fn an_ngram_is_witten_bell_and_starts_anew_after_a_gap() {
    let draw = |seed| noisy(shape(4, 1), 1, 150, 0.1, seed).as_stream(true);
    let (data, test) = (draw(1), draw(2));
    for order in 1..=4 {
        let expected = |(t, &symbol): (usize, &u32)| {
            let recent = &test.symbols()[t.saturating_sub(order - 1)..t];
            let context = recent.rsplit(|&symbol| symbol == MISSING).next().unwrap();
            if symbol == MISSING { 1.0 } else { estimate(&data, context, symbol as usize, 0.0) }
        };
        let expected: Vec<_> = test.symbols().iter().enumerate().map(expected).collect();
        assert_close(&probabilities(&ngram::fit(&data, order), &test), &expected);
    }
}

#[test]
fn weighting_is_the_posterior_average_over_every_pruning() {
    let data = noisy(shape(2, 1), 1, 30, 0.0, 3).as_stream(true);
    let symbols = data.symbols();
    // The likelihood of a leaf, as a product of predictions one after another.
    let leaf = |context: &[u32]| {
        let (counts, mut seen, mut likelihood) = (followers(&data, context), 0.0, 1.0);
        for (symbol, &count) in counts.iter().enumerate() {
            for before in 0..count as usize {
                let prior = context.get(1..).map_or(0.5, |up| estimate(&data, up, symbol, 1.0));
                likelihood *= (before as f64 + kinds(&counts) * prior) / (seen + kinds(&counts));
                seen += 1.0;
            }
        }
        likelihood
    };
    // The first two steps have too short a history for a child, so the parent is charged for them.
    let too_early = |t: usize| estimate(&data, &symbols[..t], symbols[t] as usize, 1.0);
    let branch = |last: u32, split: bool| match split {
        false => leaf(&[last]),
        true => {
            leaf(&[0, last])
                * leaf(&[1, last])
                * if symbols[0] == last { too_early(1) } else { 1.0 }
        }
    };
    let model = tree(&data, 2);
    for history in [[0, 0], [0, 1], [1, 0], [1, 1]] {
        let mut prunings = vec![(leaf(&[]) / 2.0, 0)];
        for split in [[false, false], [false, true], [true, false], [true, true]] {
            let weight = too_early(0) * branch(0, split[0]) * branch(1, split[1]) / 8.0;
            prunings.push((weight, 1 + usize::from(split[history[1] as usize])));
        }
        let predict = |depth: usize| estimate(&data, &history[2 - depth..], 0, 0.0);
        let sum: f64 = prunings.iter().map(|&(weight, depth)| weight * predict(depth)).sum();
        let total: f64 = prunings.iter().map(|&(weight, _)| weight).sum();
        let mut test = Sequences::new(data.shape());
        test.push([history[0], history[1], 0], 1.0);
        assert_close(&probabilities(&model, &test)[2..], &[sum / total]);
    }
}

#[test]
fn only_separate_sequences_have_a_start() {
    let mut data = Sequences::new(shape(2, 1));
    data.push([1, 0, 0, 0], 100.0);
    assert!(probabilities(&tree(&data, 1), &data)[0] > 0.98);
    assert!((probabilities(&tree(&data.clone().as_stream(true), 1), &data)[0] - 0.25).abs() < 0.01);
}

#[test]
fn a_weight_counts_as_copies() {
    let data = noisy(shape(3, 2), 8, 10, 0.1, 1);
    let times = || data.iter().zip([1, 3, 2, 0].into_iter().cycle());
    let copied = data.with(times().flat_map(|(one, times)| std::iter::repeat_n(one, times)));
    let weighted = data.with(times().map(|(one, times)| Sequence { weight: times as f64, ..one }));
    assert_eq!(tree(&copied, 3), tree(&weighted, 3));
}

#[test]
fn parts_counted_apart_merge_into_the_same_tree() {
    let data = noisy(shape(4, 2), 30, 15, 0.05, 1);
    let count = |part: usize, depth| {
        let part = data.with(data.iter().skip(part).step_by(3));
        let sent =
            rmp_serde::to_vec(&ContextCounts::of(&part, depth, &Progress::default()).unwrap());
        rmp_serde::from_slice::<ContextCounts>(&sent.unwrap()).unwrap()
    };
    let mut merged = count(2, 4);
    merged.merge(&count(0, 4)).unwrap();
    merged.merge(&count(1, 4)).unwrap();
    assert_eq!(merged.to_tree(ctw::SMOOTHING), tree(&data, 4));
    assert!(merged.merge(&count(0, 3)).is_err());
}

#[test]
fn learning_a_sequence_is_counting_it() {
    let data = noisy(shape(3, 2), 10, 20, 0.05, 1);
    let of = |data| {
        ContextCounts::of(data, 3, &Progress::default()).unwrap().to_tree(Smoothing::WITTEN_BELL)
    };
    let nothing = data.with([]);
    let mut model = of(&nothing);
    for sequence in data.iter() {
        let mut state = model.start();
        sequence.steps().for_each(|step| _ = model.learn(&mut state, step));
    }
    let test = noisy(data.shape(), 5, 20, 0.05, 2);
    assert_close(&probabilities(&model, &test), &probabilities(&of(&data), &test));
}

#[test]
fn its_hidden_states_give_the_same_probabilities() {
    for (seed, (actions, is_stream)) in (0..).zip([(1, false), (1, true), (2, false), (3, true)]) {
        let model = tree(&noisy(shape(3, actions), 4, 25, 0.05, seed).as_stream(is_stream), 4);
        let (psr, test) = (model.to_psr().unwrap(), noisy(model.shape(), 10, 20, 0.0, 9));
        assert!(psr.has_hidden_states() && psr.validate().is_ok());
        assert_close(&probabilities(&psr, &test), &probabilities(&model, &test));
    }
    let wide = tree(&noisy(shape(20_000, 1), 1, 9_000, 0.0, 1), 2);
    assert_eq!(wide.to_psr().unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn it_finds_the_depth_and_nears_the_entropy() {
    let draw = |seed| noisy(shape(4, 1), 1, 5_000, 0.0, seed);
    let learned = learn(ctw::learn, &draw(1));
    assert!(learned.choices[0].contains("up to 2 steps"), "{:?}", learned.choices);
    let entropy = -(0.775 * 0.775f64.ln() + 0.225 * 0.075f64.ln());
    assert!((mean_loss(&probabilities(&learned.predictor, &draw(2))) - entropy).abs() < 0.03);
    let too_deep = Learner { depth: Some(1000), ..Learner::default() };
    assert_eq!(learn_with(ctw::learn, &draw(1), &too_deep).unwrap_err().kind(), ErrorKind::Limit);
}
