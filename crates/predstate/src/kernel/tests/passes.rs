use std::ops::ControlFlow;

use crate::data::{Sequences, Shape};
use crate::kernel::pairs::Pairs;
use crate::kernel::semiring::Semiring;
use crate::kernel::{self, Chain, Instructions, Operator};
use crate::model::{Hmm, Process};
use crate::random::stream;
use crate::{ErrorKind, Matrix, Progress};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::RngExt;

use super::cases::{assert_close, hmm, sample, sparse, stochastic};
use super::textbook::{Posterior, enumerate, recurse, step_matrix};

const PLAIN: Shape = Shape { symbols: 3, actions: 1, ends: false };

/// Holds every pass to an oracle: in each form, at each instruction set.
fn check(model: &Hmm, data: &Sequences, oracle: fn(&[f64], &[Matrix]) -> Posterior) {
    let (size, shape) = (model.states(), data.shape());
    let steps: Vec<Vec<_>> = data
        .iter()
        .map(|one| (0..one.len()).map(|t| step_matrix(model, data, one, t)).collect())
        .collect();
    let (mut logs, mut bests, mut smoothed) = (Vec::new(), Vec::new(), Vec::new());
    let mut start = vec![0.0; size];
    let mut moves = vec![Matrix::zeros(size, size); shape.actions];
    let mut shows = vec![Matrix::zeros(size, shape.symbols); shape.actions];
    for (sequence, steps) in data.iter().zip(&steps) {
        let truth = oracle(model.start_vector(), steps);
        logs.push(truth.log_likelihood);
        bests.push(if steps.is_empty() { 0.0 } else { truth.best_log_probability });
        for (t, (pair, step)) in truth.pairs.iter().zip(sequence.steps()).enumerate() {
            let action = step.action as usize;
            if t == 0 {
                (0..size)
                    .for_each(|i| start[i] += sequence.weight * pair.row(i).iter().sum::<f64>());
            }
            if t > 0 || !model.emits_first() {
                kernel::add_scaled(moves[action].values_mut(), sequence.weight, pair.values());
            }
            for j in 0..size {
                let mut shares = model.emissions()[action].row(j).to_vec();
                let could_be = |o| {
                    o == step.symbol as usize || shape.is_missing(step.symbol) && o < shape.events()
                };
                (0..shape.symbols).filter(|&o| !could_be(o)).for_each(|o| shares[o] = 0.0);
                kernel::normalize(&mut shares);
                smoothed.push(pair.column(j).iter().sum::<f64>());
                kernel::add_scaled(
                    shows[action].row_mut(j),
                    sequence.weight * smoothed[smoothed.len() - 1],
                    &shares,
                );
            }
        }
    }
    let check_answers = |chain: Chain, what: &str| {
        assert_close(&chain.log_likelihoods(data), &logs, &format!("{what}: log-likelihoods"));
        assert_close(chain.smoothed(data).values(), &smoothed, &format!("{what}: smoothed"));
        let paths = chain.viterbi(data);
        assert_close(&paths.log_probabilities, &bests, &format!("{what}: best paths"));
        let of_path = |(steps, &offset): (&Vec<Matrix>, &usize)| {
            let state = |t: usize| paths.states[offset + t] as usize;
            let first = |step: &Matrix| {
                (0..size).map(|i| model.start_vector()[i] * step[(i, state(0))]).fold(0.0, f64::max)
            };
            let rest = (1..steps.len()).map(|t| steps[t][(state(t - 1), state(t))].ln());
            steps.first().map_or(0.0, |step| first(step).ln() + rest.sum::<f64>())
        };
        let walked: Vec<_> = steps.iter().zip(data.offsets()).map(of_path).collect();
        assert_close(&walked, &bests, &format!("{what}: the paths' own probabilities"));
    };
    let psr = model.to_psr().unwrap();
    let sparse: Vec<_> = psr.operators().iter().map(sparse).collect();
    for instructions in Instructions::available() {
        let (chain, name) = (model.chain().using(instructions), instructions.name());
        check_answers(chain, name);
        let counts = model.counts(chain.gradient(data));
        assert_close(&[counts.log_likelihood], &[kernel::dot(&logs, data.weights())], name);
        assert_close(&counts.start, &start, &format!("{name}: starts"));
        for a in 0..shape.actions {
            assert_close(
                counts.transitions[a].values(),
                moves[a].values(),
                &format!("{name}: moves"),
            );
            assert_close(
                counts.emissions[a].values(),
                shows[a].values(),
                &format!("{name}: emissions"),
            );
        }
        for operators in [psr.operators(), &sparse].into_iter().filter(|_| !model.emits_first()) {
            let chain = Chain::of_operators(psr.start_vector(), operators, psr.normalizer())
                .using(instructions);
            check_answers(chain, &format!("{name}, operators"));
            let mut found = vec![Matrix::zeros(size, shape.symbols); shape.actions];
            for (pair, (operator, by)) in
                operators.iter().zip(chain.gradient(data).operators).enumerate()
            {
                let (step, mut by) = (shape.step(pair), by.into_iter());
                for i in 0..size {
                    operator.for_each_in_row(i, |j, value| {
                        found[step.action as usize][(j, step.symbol as usize)] +=
                            value * by.next().unwrap();
                    });
                }
            }
            found
                .iter()
                .zip(&shows)
                .for_each(|(a, b)| assert_close(a.values(), b.values(), "operators' counts"));
        }
    }
}

fn shapes() -> impl Strategy<Value = Shape> {
    (2..6_usize, 1..3_usize, any::<bool>()).prop_map(|(symbols, actions, ends)| Shape {
        symbols,
        actions,
        ends,
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    /// The data comes from another model, so some sequences are impossible.
    #[test]
    fn passes_match_path_enumeration(shape in shapes(), states in 1..10_usize, emits_first: bool, seed: u64) {
        let random = &mut stream(seed, 0);
        let model = hmm(shape, states, 0.4, random).emitting_first(emits_first);
        let lengths: Vec<_> = (0..11).map(|_| random.random_range(0..4)).collect();
        check(&model, &sample(&hmm(shape, 2, 0.0, random), &lengths, 0.2, random), enumerate);
    }

    #[test]
    fn ragged_sequences_match_the_recursion(shape in shapes(), states in 1..44_usize, emits_first: bool, seed: u64) {
        let random = &mut stream(seed, 0);
        let model = hmm(shape, states, 0.3, random).emitting_first(emits_first);
        let lengths: Vec<_> = (0..13).map(|_| random.random_range(0..45)).collect();
        check(&model, &sample(&model, &lengths, 0.1, random), recurse);
    }

    #[test]
    fn many_rows_of_few_states_match_the_recursion(states in 1..5_usize, rows in 8..40_usize, seed: u64) {
        let random = &mut stream(seed, 0);
        let model = hmm(PLAIN, states, 0.3, random);
        let lengths: Vec<_> = (0..rows).map(|_| random.random_range(10..45)).collect();
        check(&model, &sample(&model, &lengths, 0.1, random), recurse);
    }

    #[test]
    fn a_signed_gradient_matches_finite_differences(shape in shapes(), size in 1..10_usize, is_sparse: bool, seed: u64) {
        let random = &mut stream(seed, 0);
        let data = sample(&hmm(shape, 2, 0.0, random), &[3, 1, 7], 0.2, random);
        let mut signed = |count: usize| (0..count).map(|_| random.random_range(-0.3..1.0)).collect::<Vec<f64>>();
        let (point, direction) = (signed((shape.pairs() * size + 2) * size), signed((shape.pairs() * size + 2) * size));
        let at = |distance: f64| {
            let moved: Vec<_> = point.iter().zip(&direction).map(|(x, d)| x + distance * d).collect();
            let dense = moved[2 * size..].chunks(size * size).map(|m| Operator::Dense(Matrix::new(size, size, m.to_vec())));
            let operators: Vec<_> = dense.map(|m| if is_sparse { sparse(&m) } else { m }).collect();
            Chain::of_operators(&moved[..size], &operators, &moved[size..2 * size]).gradient(&data)
        };
        let found = at(0.0);
        let slope = kernel::dot(&[found.start, found.normalizer, found.operators.concat()].concat(), &direction);
        let expected = (at(1e-7).log_likelihood - at(-1e-7).log_likelihood) / 2e-7;
        prop_assert!((slope - expected).abs() < 1e-4 * (1.0 + expected.abs()), "{slope} is not {expected}");
    }

    #[test]
    fn products_match_their_definitions(rows in 1..70_usize, columns in 1..70_usize, seed: u64) {
        let matrix = stochastic(rows, columns, 0.0, &mut stream(seed, 0));
        let (left, right) = (matrix.column(0), matrix.row(0));
        let (mut combined, mut dots) = (vec![9.0; columns], vec![9.0; rows]);
        kernel::vector_times_matrix(&left, &matrix, &mut combined);
        kernel::matrix_times_vector(&matrix, right, &mut dots);
        assert_close(&combined, Matrix::new(1, rows, left).times(&matrix).values(), "vᵀM");
        let holed = Matrix::from_fn(rows, columns, |i, j| matrix[(i, j)] * (j % 3) as f64);
        let state: Vec<_> = (0..rows).map(|i| (i % 4) as f64).collect();
        kernel::Compact::new(&holed).forward(&state, &mut combined);
        assert_close(&combined, Matrix::new(1, rows, state).times(&holed).values(), "compact");
        assert_close(&dots, matrix.times(&Matrix::new(columns, 1, right.to_vec())).values(), "Mv");
    }
}

#[test]
fn streams_are_cut_without_a_trace() {
    for (states, actions, zeros) in [(3, 1, 0.0), (4, 2, 0.3), (7, 1, 0.5), (18, 2, 0.0)] {
        let random = &mut stream(states as u64, 0);
        let model = hmm(Shape { actions, ..PLAIN }, states, zeros, random);
        let data = sample(&model, &[60_000 / states, 0, 9, 2000, 700], 0.05, random);
        check(&model, &data, recurse);
        check(&model.emitting_first(true), &data, recurse);
    }
}

#[test]
fn chains_that_never_forget_stay_exact() {
    let random = &mut stream(1, 0);
    let cycle = Matrix::from_fn(3, 3, |i, j| f64::from((i + 1) % 3 == j));
    let sticky = Matrix::from_fn(3, 3, |i, j| if i == j { 0.98 } else { 0.01 });
    let onward = Matrix::new(3, 3, vec![0.999, 0.001, 0.0, 0.0, 0.999, 0.001, 0.0, 0.0, 1.0]);
    let faint = Matrix::from_fn(3, 3, |i, j| if i == j { 0.36 } else { 0.32 });
    for moves in [Matrix::identity(3), cycle, sticky, onward] {
        let model = Hmm::new(PLAIN, vec![0.7, 0.3, 0.0], vec![moves], vec![faint.clone()]);
        check(&model, &sample(&model, &[20_000], 0.0, random), recurse);
    }
}

/// Every warm-up settles on state 1, which explains the data far better but cannot be reached.
#[test]
fn a_wrong_cut_is_caught() {
    let shows = Matrix::new(2, 3, vec![1e-9, 0.5, 0.5 - 1e-9, 1.0, 0.0, 0.0]);
    let model = Hmm::new(PLAIN, vec![1.0, 0.0], vec![Matrix::identity(2)], vec![shows]);
    let mut data = Sequences::new(PLAIN);
    data.push(vec![0; 5000], 1.0);
    check(&model, &data, recurse);
}

#[test]
fn an_impossible_step_deep_in_a_stream_voids_only_that_stream() {
    let random = &mut stream(2, 0);
    let wider = Shape { symbols: 4, ..PLAIN };
    let source = hmm(PLAIN, 5, 0.0, random);
    let shows =
        Matrix::from_fn(5, 4, |j, o| source.emissions()[0].row(j).get(o).copied().unwrap_or(0.0));
    let model =
        Hmm::new(wider, source.start_vector().to_vec(), source.transitions().to_vec(), vec![shows]);
    for position in [0, 2500, 3999] {
        let mut symbols = sample(&source, &[8000], 0.0, random).symbols().to_vec();
        symbols[position] = 3;
        let data =
            Sequences::from_parts(wider, symbols, Vec::new(), vec![0, 4000, 8000], vec![1.0; 2]);
        check(&model, &data, recurse);
    }
}

/// Warm-ups often settle too soon under a sticky chain, and those cuts are repaired one by one.
#[test]
fn a_slow_chain_stays_exact() {
    let random = &mut stream(7, 0);
    let moves = Matrix::from_fn(6, 6, |i, j| if i == j { 0.95 } else { 0.01 });
    let model =
        Hmm::new(PLAIN, vec![1.0 / 6.0; 6], vec![moves], vec![stochastic(6, 3, 0.0, random)]);
    check(&model, &sample(&model, &[50_000, 3, 30_000], 0.0, random), recurse);
}

/// With no transitions, each state's posterior is a product of emissions: the same at every step.
#[test]
fn a_sequence_past_the_window_is_recomputed_from_checkpoints() {
    let (states, steps, random) = (40, 120_000, &mut stream(3, 0));
    let shows = Matrix::from_fn(states, 3, |j, o| (1.0 + 1e-4 * j as f64 * (o as f64 - 1.0)) / 3.0);
    let model = Hmm::new(
        PLAIN,
        vec![1.0 / states as f64; states],
        vec![Matrix::identity(states)],
        vec![shows.clone()],
    );
    let data = sample(&model, &[steps], 0.0, random);
    let odds =
        |j| data.symbols().iter().map(|&o| (3.0 * shows[(j, o as usize)]).ln()).sum::<f64>().exp();
    let mut expected: Vec<_> = (0..states).map(odds).collect();
    let total = kernel::normalize(&mut expected);
    let smoothed = model.chain().smoothed(&data);
    (0..steps).step_by(997).for_each(|t| assert_close(smoothed.row(t), &expected, "smoothed"));
    let log_likelihood = (total / states as f64).ln() - steps as f64 * 3.0_f64.ln();
    assert_close(
        &[model.chain().gradient(&data).log_likelihood],
        &[data.weights()[0] * log_likelihood],
        "counts",
    );
    let best = (0..states).max_by(|&i, &j| expected[i].total_cmp(&expected[j])).unwrap();
    assert!(model.chain().viterbi(&data).states.iter().all(|&state| state as usize == best));
}

#[test]
fn filtered_posteriors_are_the_live_model_s_beliefs() {
    let random = &mut stream(4, 0);
    let model = hmm(Shape { actions: 2, ..PLAIN }, 6, 0.2, random).emitting_first(true);
    let (data, mut beliefs) = (sample(&model, &[3000, 5, 40], 0.1, random), Vec::new());
    for sequence in data.iter() {
        let mut state = model.start();
        for step in sequence.steps() {
            model.advance(&mut state, step);
            beliefs.extend_from_slice(state.belief());
        }
    }
    assert_close(model.chain().filtered(&data).values(), &beliefs, "filtered");
    let psr = model.to_psr().unwrap();
    let chain = Chain::of_operators(psr.start_vector(), psr.operators(), psr.normalizer());
    assert_close(
        &chain.log_likelihoods(&data),
        &model.chain().log_likelihoods(&data),
        "as operators",
    );
}

#[test]
fn threads_change_no_bit_and_counts_add_up() {
    let random = &mut stream(5, 0);
    let model = hmm(PLAIN, 6, 0.0, random);
    let data = sample(&model, &[[70_000].as_slice(), &[17; 3000]].concat(), 0.0, random);
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| (model.counts(model.chain().gradient(&data)), model.chain().viterbi(&data)))
    };
    assert_eq!(on(1), on(3));
    let mut gradient = model.chain().gradient(&data.with(data.iter().take(9)));
    gradient += &model.chain().gradient(&data.with(data.iter().skip(9)));
    let (sum, (whole, _)) = (model.counts(gradient), on(1));
    assert_close(sum.transitions[0].values(), whole.transitions[0].values(), "merged moves");
    assert_close(sum.emissions[0].values(), whole.emissions[0].values(), "merged emissions");
}

#[test]
fn a_long_pass_can_be_stopped() {
    let random = &mut stream(6, 0);
    let data = sample(&hmm(PLAIN, 2, 0.0, random), &[50_000], 0.0, random);
    let reports = std::sync::atomic::AtomicUsize::new(0);
    let progress = Progress::new(move |_, _| {
        match reports.fetch_add(1, std::sync::atomic::Ordering::Relaxed) {
            0 => ControlFlow::Continue(()),
            _ => ControlFlow::Break(()),
        }
    });
    let stopped =
        hmm(PLAIN, 200, 0.0, random).chain().watched(&progress, "", |chain| chain.gradient(&data));
    assert_eq!(stopped.unwrap_err().kind(), ErrorKind::Interrupted);
}

#[test]
fn steps_in_pairs_match_the_recursion() {
    let two = Shape { symbols: 2, ..PLAIN };
    for (states, shape) in [(5, PLAIN), (11, two), (14, two), (19, two)] {
        let random = &mut stream(states as u64, 0);
        let model = hmm(shape, states, 0.0, random);
        let ragged: Vec<_> = (0..200).map(|_| random.random_range(0..30)).collect();
        for (lengths, semiring) in
            [(&ragged[..], Semiring::Sum), (&[10_001, 10_000], Semiring::Max)]
        {
            let data = sample(&model, lengths, 0.0, random);
            for model in [model.clone(), model.clone().emitting_first(true)] {
                assert!(Pairs::new(model.chain(), &data, semiring).is_some());
                check(&model, &data, recurse);
            }
        }
    }
}
