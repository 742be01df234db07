use crate::data::{Alphabet, MISSING, Sequences, Shape, Step};
use crate::learn::{Task, hidden};
use crate::model::{Predictor, Process};
use crate::{Effort, EventLog, Learner, Model, Stored, random};
use rand::RngExt;

/// The thesis's figure 2.2: `a` keeps the state, `b` and `c` flip it. Each step costs ln 2.
fn flip_flop(steps: usize, seed: u64) -> EventLog {
    let (mut random, mut flipped) = (random::stream(seed, 0), false);
    let event = |_| {
        if random.random() {
            return "a";
        }
        flipped = !flipped;
        if flipped { "b" } else { "c" }
    };
    EventLog::from_cases([(0..steps).map(event).collect::<Vec<_>>()])
}

/// A ring of five cells with a mark on one. The actions move left and right, so nothing is random.
fn ring(steps: usize, seed: u64) -> EventLog {
    let (mut random, mut cell) = (random::stream(seed, 0), 0);
    let mut sequences = Sequences::new(Shape { symbols: 2, actions: 2, ends: false });
    let step = |_| {
        let action = random.random_range(0..2);
        cell = (cell + 1 + 3 * action) % 5;
        Step { action, symbol: u32::from(cell == 0) }
    };
    sequences.push((0..steps).map(step), 1.0);
    EventLog::new(Alphabet::numbered(2), Alphabet::numbered(2), sequences)
}

fn quick() -> Learner {
    Learner { effort: Effort::Quick, ..Learner::default() }
}

fn best_single(settings: &Learner, log: &EventLog) -> Model {
    let training = settings.prepare(log, None).unwrap();
    let (vocabulary, data) = (&training.vocabulary, &training.data);
    let task = Task { settings, vocabulary, data, folds: &[], progress: Default::default() };
    let predictor = hidden::best_single(&task, 1.0).unwrap().predictor;
    predictor.validate().unwrap();
    Model::new(vocabulary.clone(), predictor, 0.0)
}

fn states(model: &Model) -> usize {
    Predictor::to_psr(model.predictor()).unwrap().unwrap().dimension()
}

#[test]
fn it_finds_the_two_states_that_no_context_can() {
    let model = best_single(&quick(), &flip_flop(3000, 1));
    assert_eq!(states(&model), 2);
    assert!(model.score(&flip_flop(20_000, 2)).unwrap().log_loss < 2_f64.ln() + 0.003);
}

#[test]
fn it_finds_a_world_that_looks_the_same_almost_everywhere() {
    let model = best_single(&quick(), &ring(3000, 1));
    assert_eq!(states(&model), 5);
    assert!(model.score(&ring(5000, 2)).unwrap().log_loss < 0.005);
}

#[test]
fn it_keeps_to_the_states_allowed() {
    assert!(states(&best_single(&Learner { states: Some(3), ..quick() }, &ring(2000, 1))) <= 3);
}

#[test]
fn it_learns_through_missing_events() {
    let mut log = flip_flop(4000, 1);
    let whole = log.sequences.clone();
    let gap =
        |(position, &symbol): (usize, &u32)| if position % 23 == 0 { MISSING } else { symbol };
    log.sequences = Sequences::new(whole.shape());
    log.sequences.push(whole.symbols().iter().enumerate().map(gap), 1.0);
    let loss = best_single(&quick(), &log).score(&flip_flop(20_000, 2)).unwrap().log_loss;
    assert!(loss < 2_f64.ln() + 0.01, "{loss}");
}

#[test]
fn the_default_links_an_early_event_to_a_late_one() {
    let mut random = random::stream(3, 0);
    let case = |_| {
        let (first, last) = if random.random() { ("web", "survey") } else { ("phone", "call") };
        let waits = random.random_range(8..14);
        [vec![first], vec!["wait"; waits], vec!["done", last]].concat()
    };
    let model = quick().fit(&EventLog::from_cases((0..300).map(case))).unwrap();
    let mut state = model.start();
    let history = [vec!["phone"], vec!["wait"; 12], vec!["done", "call"]].concat();
    let advance = |name: &&str| model.advance(&mut state, model.vocabulary().symbol(name).into());
    assert!(history.iter().map(advance).collect::<Vec<_>>()[14] > 0.98);
}

#[test]
fn threads_do_not_change_the_model() {
    let log = flip_flop(2500, 4);
    let fit = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| quick().fit(&log).unwrap().to_bytes())
    };
    assert!(fit(1) == fit(3));
}
