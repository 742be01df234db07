use super::cases::{hmm, sample};
use crate::data::{Sequence, Sequences, Shape};
use crate::kernel::beam::{Beam, Grid, Grids, Route, Shard};
use crate::kernel::vector_times_matrix;
use crate::model::Hmm;
use crate::random::stream;

const SHAPE: Shape = Shape { symbols: 5, actions: 1, ends: false };

fn grids(exact: &Hmm) -> (Grids, Vec<Route>) {
    let states = exact.states();
    let model = Grids {
        starts: Grid::from_fn(1, states, |_, j| exact.start_vector()[j] as f32),
        transitions: Grid::from_fn(states, states, |i, j| exact.transitions()[0][(i, j)] as f32),
        emissions: Grid::from_fn(5, states, |o, j| exact.emissions()[0][(j, o)] as f32),
    };
    (model, (0..5).map(|emissions| Route { transitions: 0, emissions }).collect())
}

fn sorted(data: &Sequences) -> Sequences {
    let mut sequences: Vec<_> = data.iter().collect();
    sequences.sort_by_key(|sequence| sequence.symbols);
    data.with(sequences)
}

#[test]
fn the_beam_finds_the_exact_counts_but_for_what_it_drops() {
    let random = &mut stream(1, 0);
    for states in [3, 20, 70] {
        let exact = hmm(SHAPE, states, 0.0, random);
        let lengths = [&[400, 57][..], &[1; 8], &[2; 30], &[4; 60]].concat();
        let data = &sorted(&sample(&exact, &lengths, 0.0, random));
        let (expected, (model, routes)) =
            (exact.counts(exact.chain().gradient(data)), &grids(&exact));
        let shard = Shard { data, sequences: 0..data.len(), start: 0 };
        for (threshold, tolerance) in [(0.0, 1e-5), (1e-4, 2e-3)] {
            let (found, totals) = Beam { model, routes, threshold }.counts(&shard);
            assert!(
                totals.steps == shard.trie_steps() && totals.steps < data.symbols().len() - 100
            );
            assert!((totals.log_likelihood / expected.log_likelihood - 1.0).abs() < tolerance);
            let apart = |found: &[f32], expected: &[f64]| -> f64 {
                found.iter().zip(expected).map(|(&a, b)| (f64::from(a) - b).abs()).sum()
            };
            let transitions = (0..states)
                .map(|i| apart(found.transitions.row(i), expected.transitions[0].row(i)));
            let emissions =
                (0..5).map(|o| apart(found.emissions.row(o), &expected.emissions[0].column(o)));
            let error = transitions.chain(emissions).sum::<f64>()
                + apart(found.starts.row(0), &expected.start);
            assert!(error < tolerance * 2.0 * data.weighted_steps());
        }
    }
}

/// A sequence's probability if, before the step at `time`, `i` and `j` pool their belief and `i`
/// takes `share` of it.
fn merged_once(
    model: &Hmm,
    sequence: Sequence,
    time: usize,
    [i, j]: [usize; 2],
    share: f64,
) -> f64 {
    let (mut belief, mut next) = (model.start_vector().to_vec(), vec![0.0; model.states()]);
    for (now, &symbol) in sequence.symbols.iter().enumerate() {
        if now == time {
            let pooled = belief[i] + belief[j];
            (belief[i], belief[j]) = (share * pooled, (1.0 - share) * pooled);
        }
        vector_times_matrix(&belief, &model.transitions()[0], &mut next);
        belief = next
            .iter()
            .zip(model.emissions()[0].column(symbol as usize))
            .map(|(a, b)| a * b)
            .collect();
    }
    belief.iter().sum()
}

#[test]
fn the_loss_of_a_merge_is_that_of_merging_at_each_time() {
    let random = &mut stream(2, 0);
    let exact = hmm(SHAPE, 4, 0.3, random);
    let (data, (model, routes)) =
        (&sorted(&sample(&exact, &[8; 100], 0.0, random)), &grids(&exact));
    let share = |i: usize, j: usize| (1 + i) as f64 / (2 + i + j) as f64;
    let (shard, shares) = (
        Shard { data, sequences: 0..data.len(), start: 0 },
        Grid::from_fn(4, 4, |i, j| share(i, j) as f32),
    );
    let (losses, _) = Beam { model, routes, threshold: 1e-4 }.merge_losses(&shard, &shares);
    for (i, j) in (0..4).flat_map(|i| (0..i).map(move |j| (i, j))) {
        let of_sequence = |sequence: Sequence| {
            let log = |time| merged_once(&exact, sequence, time, [i, j], share(i, j)).ln();
            (0..8).map(|time| sequence.weight * (log(usize::MAX) - log(time))).sum::<f64>()
        };
        let (found, expected) =
            (losses.row(i)[j] + losses.row(j)[i], data.iter().map(of_sequence).sum::<f64>());
        assert!(
            (f64::from(found) - expected).abs() < 0.03 * expected.abs() + 0.05,
            "{found} for {expected}"
        );
    }
}
