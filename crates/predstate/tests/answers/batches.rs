//! The kernel's short cuts for hidden states, against taking one exact step at a time.

use predstate::data::{Alphabet, MISSING, Sequences, Step, Vocabulary};
use predstate::infer::Sampling;
use predstate::kernel::Instructions;
use predstate::model::{Blend, Hmm, Predictor, Tracking};
use predstate::random::{Random, stream};
use predstate::{EventLog, Matrix, Model};
use rand::RngExt;

fn stochastic(rows: usize, columns: usize, stays: f64, random: &mut Random) -> Matrix {
    let raw = Matrix::from_fn(rows, columns, |_, _| random.random::<f64>().powi(3) + 1e-4);
    let share = |i, j| raw[(i, j)] / raw.row(i).iter().sum::<f64>();
    Matrix::from_fn(rows, columns, |i, j| (1.0 - stays) * share(i, j) + stays * f64::from(i == j))
}

fn random_hmm(names: &Vocabulary, states: usize, stays: f64, random: &mut Random) -> Hmm {
    let shape = names.shape();
    let start = stochastic(1, states, 0.0, random).into_values();
    let mut each = |columns, stays| {
        (0..shape.actions).map(|_| stochastic(states, columns, stays, random)).collect()
    };
    Hmm::new(shape, start, each(states, stays), each(shape.symbols, 0.0))
}

fn names(events: usize, actions: usize, ends: bool) -> Vocabulary {
    Vocabulary { events: Alphabet::numbered(events), actions: Alphabet::numbered(actions), ends }
}

/// Random steps with random weights, of which the share `missing` have no event.
fn random_data(
    names: &Vocabulary,
    lengths: &[usize],
    missing: f64,
    random: &mut Random,
) -> Sequences {
    let (shape, mut data) = (names.shape(), Sequences::new(names.shape()));
    for &length in lengths {
        let weight = random.random_range(0.5..30.0);
        let step = |_| Step {
            action: random.random_range(0..shape.actions as u32),
            symbol: if random.random_bool(missing) {
                MISSING
            } else {
                random.random_range(0..shape.events() as u32)
            },
        };
        data.push((0..length).map(step), weight);
    }
    data
}

/// The same process as a blend of one part, which takes no short cut.
fn stepwise(model: &Model) -> Model {
    let blend = Blend::new([(model.predictor().clone(), 1.0)], Tracking::default());
    Model::new(model.vocabulary().clone(), blend, model.unseen())
}

#[test]
fn the_rough_gradient_has_four_digits() {
    let random = &mut stream(0, 0);
    let ragged: Vec<_> = (0..1500).map(|_| random.random_range(0..30)).collect();
    let mixed = [&[0, 9000, 1, 70][..], &ragged[..200], &[12_000, 0]].concat();
    for (states, stays) in
        [(2, 0.0), (5, 0.0), (6, 0.5), (7, 0.8), (10, 0.0), (13, 0.0), (19, 0.0), (5, 0.9999)]
    {
        let names = names(states * states / 2, 0, true);
        let mut hmm = random_hmm(&names, states, stays, random);
        if stays > 0.99 {
            // States that are hard to tell apart, and seldom change, are never forgotten.
            let alike = stochastic(1, names.shape().symbols, 0.0, random);
            let emissions = Matrix::from_fn(states, alike.columns(), |j, o| {
                0.95 * alike[(0, o)] + 0.05 * hmm.emissions()[0][(j, o)]
            });
            hmm = Hmm::new(
                names.shape(),
                hmm.start_vector().to_vec(),
                hmm.transitions().to_vec(),
                vec![emissions],
            );
        }
        for lengths in [&[20_000][..], &[600], &ragged, &ragged[..60], &mixed] {
            let data = random_data(&names, lengths, 0.05, random);
            let exact = hmm.counts(hmm.chain().gradient(&data));
            for instructions in Instructions::available() {
                let gradient = hmm.chain().using(instructions).rough_gradient(&data);
                assert!(
                    stays > 0.5 || gradient.normalizer[0] == 0.0,
                    "{states} states took the exact pass"
                );
                let rough = hmm.counts(gradient);
                assert!(
                    (rough.log_likelihood / exact.log_likelihood - 1.0).abs() < 1e-6,
                    "{states} states"
                );
                let [rough, exact] = [&rough, &exact].map(|own| {
                    [&own.start[..], own.transitions[0].values(), own.emissions[0].values()]
                        .concat()
                });
                for (rough, exact) in rough.into_iter().zip(exact) {
                    assert!(
                        (rough - exact).abs() <= 1e-4 * (exact + 1.0),
                        "{states} states: {rough} is not {exact}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_batched_score_is_that_of_a_walk() {
    let random = &mut stream(1, 0);
    for (states, events, actions, unseen) in
        [(1, 2, 0, 0.0), (3, 4, 0, 0.3), (9, 40, 0, 0.01), (6, 3, 2, 0.0)]
    {
        let names = names(events, actions, false);
        let hmm = random_hmm(&names, states, 0.0, random);
        let lengths: Vec<_> = (0..80).map(|_| random.random_range(0..20)).chain([5000]).collect();
        for (form, missing) in [
            (Predictor::from(hmm.to_psr().unwrap()), 0.0),
            (hmm.clone().into(), 0.0),
            (hmm.into(), 0.02),
        ] {
            let data = random_data(&names, &lengths, missing, random);
            let log = EventLog::new(names.events.clone(), names.actions.clone(), data);
            let model = Model::new(names.clone(), form, unseen);
            let [batched, walked] = [&model, &stepwise(&model)].map(|model| {
                let score = model.score(&log).unwrap();
                [score.events, score.log_loss, score.squared_loss, score.accuracy]
            });
            assert!(
                batched.iter().zip(walked).all(|(a, b)| (a - b).abs() < 1e-9),
                "{batched:?} and {walked:?}"
            );
        }
    }
}

#[test]
fn a_hidden_path_gives_each_sequence_its_probability() {
    let (names, count) = (names(2, 0, true), 40_000);
    let hmm = random_hmm(&names, 3, 0.6, &mut stream(2, 0));
    for form in [Predictor::from(hmm.to_psr().unwrap()), hmm.into()] {
        let model = Model::new(names.clone(), form, 0.3);
        let sampling =
            Sampling { count, length: Some(3), after: vec!["1".into()], ..Sampling::default() };
        let drawn = sampling.sample(&model).unwrap().sequences;
        for word in (0..27).map(|k| [k % 3, k / 3 % 3, k / 9]) {
            let mut state = model.start();
            model.advance(&mut state, Step::from(1));
            let step = |symbol| Step::from(if symbol == 2 { names.unseen() } else { symbol });
            let expected = count as f64
                * word
                    .map(|symbol| model.advance(&mut state, step(symbol)))
                    .iter()
                    .product::<f64>();
            let found = drawn.iter().filter(|own| own.symbols == word).count() as f64;
            assert!(
                (found - expected).abs() < 4.5 * expected.sqrt() + 1.0,
                "{word:?}: {found}, not {expected}"
            );
        }
    }
}
