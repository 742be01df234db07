//! Learning from a log whose actions depend on the past, against the process that made it.

use predstate::data::{Alphabet, Sequences, Shape, Step, Vocabulary};
use predstate::model::{Hmm, Process};
use predstate::random::{draw, stream};
use predstate::{Effort, EventLog, Learner, Matrix, Method, Model};
use rand::RngExt;

/// A corridor of five cells, in which only the two ends look different. The actions go left and
/// right, and from the right end either leads to any other cell.
fn corridor() -> Model {
    let shape = Shape { symbols: 3, actions: 2, ends: false };
    let moves =
        |to: fn(usize) -> usize| {
            Matrix::from_fn(5, 5, |i, j| {
                if i == 4 { 0.25 * f64::from(j < 4) } else { f64::from(j == to(i)) }
            })
        };
    let looks = Matrix::from_fn(5, 3, |cell, look| f64::from([0, 1, 1, 1, 2][cell] == look));
    let hmm = Hmm::new(
        shape,
        vec![0.2; 5],
        vec![moves(|i| i.max(1) - 1), moves(|i| i + 1)],
        vec![looks; 2],
    );
    let names =
        Vocabulary { events: Alphabet::numbered(3), actions: Alphabet::numbered(2), ends: false };
    Model::new(names, hmm, 0.0)
}

/// With probability `purpose`, the logger walks left until it meets an end, and then right.
fn log(truth: &Model, steps: usize, purpose: f64) -> EventLog {
    let (random, mut state, mut heading) = (&mut stream(steps as u64, 0), truth.start(), 0);
    let (mut data, mut next) = (Sequences::new(truth.predictor().shape()), [0.0; 3]);
    let step = |_| {
        let action = if random.random_bool(purpose) { heading } else { random.random_range(0..2) };
        truth.distribution(&mut state, action, &mut next);
        let step = Step { action, symbol: draw(&next, random) as u32 };
        truth.advance(&mut state, step);
        heading = [1, heading, 0][step.symbol as usize];
        step
    };
    data.push((0..steps).map(step), 1.0);
    EventLog::new(Alphabet::numbered(3), Alphabet::numbered(2), data)
}

#[test]
fn tpsr_is_not_misled_by_a_policy_with_a_long_memory() {
    let truth = corridor();
    let (logged, blind) = (log(&truth, 10_000, 0.85), log(&truth, 5000, 0.0));
    let model =
        Learner { effort: Effort::Quick, ..Learner::new(Method::Tpsr) }.fit(&logged).unwrap();
    let [found, best] = [&model, &truth].map(|model| model.score(&blind).unwrap().log_loss);
    assert!(found < best + 0.02, "{found} beside {best}");
}
