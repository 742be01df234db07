//! Times the kernel's passes, in nanoseconds a step.
//!
//! `cargo run --release --example kernel_speed -- FORM:STATES[:SYMBOLS[:ACTIONS[:STEPS]]] …`,
//! where FORM is `hmm`, `first` (it emits first), `sticky` (slow to forget), `still` (it never
//! does), `dense` or `sparse` (a few states a symbol).

use std::hint::black_box;
use std::time::Instant;

use predstate::Matrix;
use predstate::data::{Sequences, Shape, Step};
use predstate::kernel::{Chain, Instructions, Operator, Sparse, normalize};
use predstate::model::Hmm;
use predstate::random::{Random, stream};
use rand::RngExt;

fn main() {
    println!(
        "{:32}{:>9}{:>9}{:>9}{:>9}",
        Instructions::chosen().name(),
        "counts",
        "score",
        "viterbi",
        "smoothed"
    );
    for case in std::env::args().skip(1) {
        let parts: Vec<_> = case.split(':').collect();
        let number =
            |k: usize, usual| parts.get(k).map_or(usual, |text| text.parse().expect("a number"));
        let (states, steps, random) = (number(1, 16), number(4, 200_000), &mut stream(0, 0));
        let shape = Shape { symbols: number(2, 16), actions: number(3, 1), ends: false };
        let start = stochastic(1, states, random).into_values();
        let mut each =
            |columns| (0..shape.actions).map(|_| stochastic(states, columns, random)).collect();
        let (mut moves, shows): (Vec<_>, Vec<_>) = (each(states), each(shape.symbols));
        let leaves = match parts[0] {
            "sticky" => 0.002,
            "still" => 0.0,
            _ => 1.0,
        };
        for matrix in &mut moves {
            *matrix = Matrix::from_fn(states, states, |i, j| {
                leaves * matrix[(i, j)] + (1.0 - leaves) * f64::from(i == j)
            });
        }
        let hmm = Hmm::new(shape, start, moves, shows).emitting_first(parts[0] == "first");
        let operators = match parts[0] {
            "dense" => hmm.to_psr().expect("a size within the limits").operators().to_vec(),
            "sparse" => (0..shape.pairs()).map(|pair| tied(states, shape, pair, random)).collect(),
            _ => Vec::new(),
        };
        let ones = vec![1.0; states];
        let chain = match operators.is_empty() {
            true => hmm.chain(),
            false => Chain::of_operators(hmm.start_vector(), &operators, &ones),
        };
        for (name, lengths) in [("stream", steps..steps + 1), ("ragged", 5..36)] {
            let mut data = Sequences::new(shape);
            while data.symbols().len() < steps {
                let length = random.random_range(lengths.clone());
                let steps: Vec<Step> = (0..length)
                    .map(|_| shape.step(random.random_range(0..shape.pairs())))
                    .collect();
                data.push(steps, 1.0);
            }
            print!("{case:24}{name:8}");
            time(&data, || drop(black_box(chain.gradient(&data))));
            time(&data, || drop(black_box(chain.log_likelihoods(&data))));
            time(&data, || drop(black_box(chain.viterbi(&data))));
            time(&data, || drop(black_box(chain.smoothed(&data))));
            println!();
        }
    }
}

/// Prints the best of the runs that fit in 20 ms, and of at least two.
fn time(data: &Sequences, pass: impl Fn()) {
    let (began, mut times) = (Instant::now(), Vec::new());
    while times.len() < 2 || began.elapsed().as_millis() < 20 {
        let before = Instant::now();
        pass();
        times.push(before.elapsed().as_nanos() as f64 / data.symbols().len() as f64);
    }
    print!("{:9.1}", times.into_iter().fold(f64::INFINITY, f64::min));
}

fn stochastic(rows: usize, columns: usize, random: &mut Random) -> Matrix {
    let mut matrix = Matrix::from_fn(rows, columns, |_, _| random.random::<f64>().powi(2));
    (0..rows).for_each(|i| _ = normalize(matrix.row_mut(i)));
    matrix
}

/// An operator that leads only to the states tied to its symbol.
fn tied(states: usize, shape: Shape, pair: usize, random: &mut Random) -> Operator {
    let own = (pair % shape.symbols % states..states).step_by(shape.symbols);
    let row =
        |_| own.clone().map(|j| (j, random.random::<f64>() / states as f64)).collect::<Vec<_>>();
    Operator::Sparse(Sparse::from_rows(states, (0..states).map(row)))
}
