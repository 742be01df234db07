//! A model's states: what leads to each, what each predicts, and the moves between them.

mod moves;
mod simulator;
mod visits;

use std::borrow::Cow;

use predstate::Model;
use predstate::data::{Step, Vocabulary};
use predstate::model::{Predictor, Process, Psr};

use crate::diagram::{Graph, Vertex};
use crate::wording::{name, percent};
use simulator::{Hidden, LastEvent, Simulator, WeightedMoves};
use visits::{Frequencies, RecentSteps, Visits};

/// Simulated steps: enough for shares in whole percent.
const STEPS: usize = 100_000;
/// Fewer with times or attributes, since each step then runs the trees too.
const TIMED_STEPS: usize = 30_000;
/// The most probabilities that a simulation works out, and the fewest steps that it takes.
const SIMULATION: (usize, usize) = (200_000_000, 2_000);
/// A part of a blend with less of the weight says little about what the blend predicts.
const LEAST_WEIGHT: f64 = 0.1;
/// More states than this make no readable graph, so only the most visited are shown.
const MOST_STATES: usize = 50;
/// A learned state with a smaller share of the visits has too few to be described.
const RARE_STATE: f64 = 5e-4;
/// The most lines in each list of a state's description.
const MOST_LINES: usize = 4;
/// A line with a smaller share than this is left out, unless it is the first.
const MINOR: f64 = 0.02;
/// An event that leads to this share of a state's visits names it alone.
const DOMINANT: f64 = 0.9;

/// The states that are shown, and their graph.
pub struct States {
    /// Whether they are the model's hidden states, and not just its last event.
    pub are_hidden: bool,
    /// How many there are, shown or not.
    pub count: usize,
    /// In the order that runs tend to reach them.
    pub shown: Vec<Description>,
    pub graph: Graph,
    /// The share of all steps that the graph's arrows and loops stand for.
    pub drawn_flow: f64,
    /// The number of steps simulated.
    pub steps: f64,
}

/// One state, in words.
pub struct Description {
    /// Its index among the hidden states, or its last symbol.
    pub id: usize,
    pub title: String,
    /// Its share of all steps.
    pub share: f64,
    pub predictions: Vec<NextEvents>,
    pub histories: Vec<TypicalHistory>,
}

/// The likeliest events after an action, whose name is empty if there are no actions.
pub struct NextEvents {
    pub action: String,
    pub reward: Option<f64>,
    pub events: Vec<(String, f64)>,
}

/// A history by name, with its share of a state's visits.
pub struct TypicalHistory {
    pub is_whole: bool,
    pub steps: Vec<String>,
    pub share: f64,
}

/// One state, in numbers.
struct VisitedState {
    id: usize,
    visits: Visits,
    /// For each action, with weights that add up to 1.
    outcomes: Vec<WeightedMoves>,
}

/// How many steps to draw from a whole model, each of which costs a distribution.
pub fn affordable_steps(model: &Model) -> usize {
    let most = if model.covariates().is_some() { TIMED_STEPS } else { STEPS };
    (SIMULATION.0 / model.outcomes()).clamp(SIMULATION.1, most)
}

/// The share of a model's weight that its linear parts carry.
pub fn linear_weight(model: &Predictor) -> f64 {
    match model {
        Predictor::Blend(blend) => {
            blend.parts().iter().zip(blend.weights()).map(|(part, w)| w * linear_weight(part)).sum()
        }
        _ => f64::from(model.linear_part().is_some()),
    }
}

/// A model's linear part, if that carries weight and is small enough to expand into operators.
pub fn linear_part(model: &Model) -> Option<Cow<'_, Psr>> {
    (linear_weight(model.predictor()) >= LEAST_WEIGHT).then(|| model.predictor().to_psr()?.ok())?
}

/// Whether a linear model has states to draw.
pub fn has_states(psr: &Psr) -> bool {
    psr.has_hidden_states() && psr.dimension() > 1
}

impl States {
    pub fn of(model: &Model) -> Self {
        Self::through(model, linear_part(model).as_deref().filter(|psr| has_states(psr)))
    }

    /// The hidden states of a model's linear part, or with none, its last events.
    pub fn through(model: &Model, hidden: Option<&Psr>) -> Self {
        let names = model.vocabulary();
        let labels = hidden.map_or(&[][..], |psr| &psr.labels);
        let least = if labels.is_empty() { RARE_STATE } else { 0.0 };
        let (profiles, steps) = match hidden {
            Some(psr) => profiles(Hidden::new(psr), model, least, STEPS),
            None => {
                profiles(LastEvent::new(model.predictor()), model, least, affordable_steps(model))
            }
        };
        let rewards = hidden.and_then(|psr| psr.rewards.as_ref());
        let describe = |state: &VisitedState| Description {
            id: state.id,
            title: labels.get(state.id).map_or_else(|| state.title(names), |label| name(label)),
            share: state.visits.count / steps,
            predictions: (0..state.outcomes.len().min(2 * MOST_LINES))
                .map(|action| NextEvents {
                    action: names.actions.names().nth(action).map(name).unwrap_or_default(),
                    reward: rewards.map(|rewards| rewards.by_action[(action, state.id)]),
                    events: state.likeliest(action, names),
                })
                .collect(),
            histories: leading(state.visits.typical_histories(), MOST_LINES - 1)
                .map(|(history, share)| TypicalHistory::new(&history, share, names))
                .collect(),
        };
        let shown: Vec<_> = profiles.iter().map(describe).collect();
        let is_numbered = hidden.is_some() && labels.is_empty();
        let (graph, drawn) = moves::graph(&profiles, &shown, names, is_numbered);
        Self {
            are_hidden: hidden.is_some(),
            count: hidden.map_or(names.events.len() + 1, |psr| psr.dimension()),
            shown,
            graph,
            drawn_flow: drawn / steps,
            steps,
        }
    }

    /// The share of all steps that are taken from a state that is shown.
    pub fn coverage(&self) -> String {
        percent(self.shown.iter().map(|state| state.share).sum())
    }
}

/// The most visited states with at least a given share of the steps, and the number of steps.
fn profiles(
    mut simulator: impl Simulator,
    model: &Model,
    least: f64,
    steps: usize,
) -> (Vec<VisitedState>, f64) {
    let shape = model.predictor().shape();
    let mut visited: Vec<_> = Visits::by_state(&mut simulator, shape, steps).into_iter().collect();
    let steps: f64 = visited.iter().map(|(_, visits)| visits.count).sum();
    visited.sort_by(|a, b| b.1.count.total_cmp(&a.1.count));
    let common = visited.partition_point(|(_, visits)| visits.count >= least * steps);
    visited.truncate(common.clamp(1, MOST_STATES));
    if shape.ends {
        visited.sort_by(|a, b| a.1.mean_position().total_cmp(&b.1.mean_position()));
    } else if least == 0.0 {
        visited.sort_by_key(|(id, _)| *id);
    }
    let profile = |(id, visits)| {
        let normalized = |action| {
            let mut row = simulator.outcomes(id, action);
            let total: f64 = row.weights.iter().sum();
            row.weights.iter_mut().for_each(|weight| *weight /= total);
            row
        };
        VisitedState { id, visits, outcomes: (0..shape.actions as u32).map(normalized).collect() }
    };
    (visited.into_iter().map(profile).collect(), steps)
}

impl VisitedState {
    /// The event that leads here, or the two commonest if they cover it and fit a box.
    fn title(&self, names: &Vocabulary) -> String {
        let spell = |symbol: Option<u32>| symbol.map_or("(start)".into(), |s| name(names.name(s)));
        match self.visits.arrivals()[..] {
            [(first, most), (second, next), ..] if most < DOMINANT => {
                let both = format!("{} / {}", spell(first), spell(second));
                let suffices = most + next >= DOMINANT && both.chars().count() <= Vertex::LETTERS;
                if suffices { both } else { format!("{} / …", spell(first)) }
            }
            ref arrivals => spell(arrivals[0].0),
        }
    }

    fn likeliest(&self, action: usize, names: &Vocabulary) -> Vec<(String, f64)> {
        let WeightedMoves { outcomes, weights } = &self.outcomes[action];
        let symbols: Frequencies<_> =
            outcomes.iter().zip(weights).map(|(own, p)| (own.0, *p)).collect();
        let most = if self.outcomes.len() > 1 { MOST_LINES / 2 } else { MOST_LINES };
        leading(symbols.shares(), most).map(|(symbol, p)| (name(names.name(symbol)), p)).collect()
    }
}

impl TypicalHistory {
    fn new(history: &RecentSteps, share: f64, names: &Vocabulary) -> Self {
        let spell = |step: &Step| {
            let event = name(names.name(step.symbol));
            match names.actions.is_empty() {
                true => event,
                false => format!("{}: {event}", name(names.actions.name(step.action))),
            }
        };
        Self { is_whole: history.is_whole, steps: history.steps.iter().map(spell).collect(), share }
    }
}

/// The first few of some shares that are sorted, largest first.
fn leading<K>(shares: Vec<(K, f64)>, most: usize) -> impl Iterator<Item = (K, f64)> {
    let major = shares.partition_point(|(_, share)| *share >= MINOR);
    shares.into_iter().take(major.clamp(1, most))
}
