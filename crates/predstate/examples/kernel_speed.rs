//! Times a linear model's passes and jobs, beside their arithmetic at this machine's peak.
//!
//! `cargo run --release --example kernel_speed -- FORM:STATES[:SYMBOLS[:ACTIONS]] …`, where FORM is
//! `hmm`, `sticky` (slow to forget its start) or `dense` (a matrix for each step).

use std::hint::black_box;
use std::time::Instant;

use predstate::data::{Alphabet, Sequences, Shape, Vocabulary};
use predstate::infer::{Sampling, Scoring};
use predstate::kernel::Instructions;
use predstate::model::{Hmm, Predictor};
use predstate::random::{Random, stream};
use predstate::{EventLog, Matrix, Model, Result};
use rand::RngExt;

const HEADER: &str = "| model | data | rough counts | counts | likelihood | Viterbi | smoothed | `score --per sequence` \
                      | `score` | `sample` |\n|---|---|---|---|---|---|---|---|---|---|";

fn main() -> Result<()> {
    let (square, threads) = (Matrix::identity(384), rayon::current_num_threads() as f64);
    let peak = threads * 384_f64.powi(3) / nanoseconds(|| square.times(&square));
    let instructions = Instructions::chosen().name();
    println!(
        "\nNanoseconds a step with {instructions}, and the share of the peak: that of a large"
    );
    println!("matrix product, {peak:.0} multiply-adds a nanosecond.\n\n{HEADER}");
    std::env::args().skip(1).try_for_each(|case| time_case(&case, peak))
}

fn time_case(case: &str, peak: f64) -> Result<()> {
    let parts: Vec<_> = case.split(':').collect();
    let number =
        |k: usize, usual| parts.get(k).map_or(usual, |text| text.parse().expect("a number"));
    let (states, random) = (number(1, 16), &mut stream(0, 0));
    let shape = Shape { symbols: number(2, 16), actions: number(3, 1), ends: false };
    let hmm = random_hmm(shape, states, if parts[0] == "sticky" { 0.002 } else { 1.0 }, random);
    let psr = (parts[0] == "dense").then(|| hmm.to_psr()).transpose()?;
    let chain = psr.as_ref().map_or(hmm.chain(), |psr| psr.chain());
    let actions = Alphabet::numbered(if shape.actions > 1 { shape.actions } else { 0 });
    let names = Vocabulary { events: Alphabet::numbered(shape.symbols), actions, ends: false };
    let predictor: Predictor = psr.clone().map_or(hmm.clone().into(), Into::into);
    let model = Model::new(names.clone(), predictor, 0.0);

    let steps = 200_000.min(20_000_000 / states.max(shape.symbols / 8));
    for (name, length) in [("one stream", steps), ("cases of 20", 20)] {
        let sampling =
            Sampling { count: steps / length, length: Some(length), ..Sampling::default() };
        let log: EventLog = sampling.sample(&model)?;
        let data: &Sequences = &log.sequences;
        let (moving, predicting) = (states * states, states * (states + shape.symbols));
        let timed = [
            (3 * moving, nanoseconds(|| chain.rough_gradient(data))),
            (3 * moving, nanoseconds(|| chain.gradient(data))),
            (moving, nanoseconds(|| chain.log_likelihoods(data))),
            (2 * moving, nanoseconds(|| chain.viterbi(data))),
            (2 * moving, nanoseconds(|| chain.smoothed(data))),
            (moving, nanoseconds(|| Scoring::default().per_sequence(&model, &log))),
            (predicting, nanoseconds(|| model.score(&log))),
            (predicting, nanoseconds(|| sampling.sample(&model))),
        ];
        let cells = timed.map(|(multiplications, took)| {
            let each = took / data.symbols().len() as f64;
            format!("{each:.1} ({:.0}%)", 100.0 * multiplications as f64 / peak / each)
        });
        println!("| {case} | {name} | {} |", cells.join(" | "));
    }
    Ok(())
}

/// The best of the runs that fit in 50 ms, and of at least two.
fn nanoseconds<T>(job: impl Fn() -> T) -> f64 {
    let (began, mut times) = (Instant::now(), Vec::new());
    while times.len() < 2 || began.elapsed().as_millis() < 50 {
        let before = Instant::now();
        black_box(job());
        times.push(before.elapsed().as_nanos() as f64);
    }
    times.into_iter().fold(f64::INFINITY, f64::min)
}

/// A model in which a state moves at random with probability `leaves`, and otherwise stays.
fn random_hmm(shape: Shape, states: usize, leaves: f64, random: &mut Random) -> Hmm {
    let mut stochastic = |rows, columns| {
        let raw = Matrix::from_fn(rows, columns, |_, _| random.random::<f64>().powi(2));
        let totals: Vec<f64> = (0..rows).map(|i| raw.row(i).iter().sum()).collect();
        Matrix::from_fn(rows, columns, |i, j| raw[(i, j)] / totals[i])
    };
    let start = stochastic(1, states).into_values();
    let shows = (0..shape.actions).map(|_| stochastic(states, shape.symbols)).collect();
    let moves = (0..shape.actions).map(|_| {
        let moves = stochastic(states, states);
        Matrix::from_fn(states, states, |i, j| {
            leaves * moves[(i, j)] + (1.0 - leaves) * f64::from(i == j)
        })
    });
    Hmm::new(shape, start, moves.collect(), shows)
}
