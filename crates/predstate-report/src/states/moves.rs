//! The graph of the moves between states.

use std::collections::BTreeMap;

use predstate::data::Vocabulary;

use super::visits::Frequencies;
use super::{DOMINANT, Description, VisitedState};
use crate::diagram::{Edge, Graph, Merit, Vertex, main_arrows};
use crate::wording::{clipped, name, percent};

/// The extra arrows that a small graph has room for.
const SPARE_ARROWS: usize = 10;
/// An extra arrow, or a loop, has at least this probability.
const UNLIKELY: f64 = 0.03;
/// A move that carries fewer of the simulated steps than this may be smoothing alone.
const LEAST_FLOW: f64 = 1.0;
/// Actions whose probabilities of a move differ by less than this share one label.
const ALIKE: f64 = 0.005;
/// The most characters of a name on an arrow.
const LABEL_LETTERS: usize = 20;

/// All the ways from one node to another.
#[derive(Default)]
struct StateMove {
    /// How many of the simulated steps it is expected to carry.
    flow: f64,
    /// Its probability, by action.
    actions: Frequencies<usize>,
    symbols: Frequencies<u32>,
}

type Moves = Vec<((usize, usize), StateMove)>;

/// The graph of the states, and the number of steps that it accounts for.
pub(super) fn graph(
    states: &[VisitedState],
    described: &[Description],
    names: &Vocabulary,
    is_numbered: bool,
) -> (Graph, f64) {
    let node = |(state, profile): (&Description, &VisitedState)| Vertex {
        title: state.title.clone(),
        detail: Some(match is_numbered {
            true => format!("state {} · {}", state.id, percent(state.share)),
            false => format!("{} of steps", percent(state.share)),
        }),
        stage: profile.visits.mean_position(),
        anchor: Some(format!("state-{}", state.id)),
        ..Vertex::default()
    };
    let mut nodes: Vec<_> = described.iter().zip(states).map(node).collect();
    let (end, start) = (states.len(), states.len() + 1);
    let (loops, mut moves): (Moves, Moves) =
        between(states, names, end).into_iter().partition(|((from, to), _)| from == to);
    let mut drawn = 0.0;
    for ((state, _), own) in loops.iter().filter(|(_, own)| own.likeliest() >= UNLIKELY) {
        nodes[*state].repeats = Some(own.label(names, None));
        drawn += own.flow;
    }
    if names.ends {
        nodes.push(Vertex::terminal("end", f64::INFINITY));
        // A state that is only ever the first stands for the start itself.
        if !matches!(starts(states, start).as_slice(), [((_, only), _)] if states[*only].is_start())
        {
            nodes.push(Vertex::terminal("start", f64::NEG_INFINITY));
            moves.extend(starts(states, start));
        }
    }
    // A state that runs begin in needs no other way in.
    let has_entry =
        (0..nodes.len()).map(|node| states.get(node).is_some_and(VisitedState::is_start));
    let moves = main_ones(moves, has_entry.collect());
    drawn +=
        moves.iter().filter(|((from, _), _)| *from != start).map(|own| own.1.flow).sum::<f64>();
    let heaviest = moves.first().map_or(1.0, |(_, own)| own.flow);
    let edge = |((from, to), own): ((usize, usize), StateMove)| {
        // An arrow names its event only where the title of its target does not.
        let event = own.symbols.shares().first().filter(|main| main.1 >= DOMINANT).map(|own| own.0);
        let event = event.map(|symbol| name(names.name(symbol)));
        let event = event.filter(|event| is_numbered && to != end && *event != nodes[to].title);
        let label =
            if from == start { vec![percent(own.likeliest())] } else { own.label(names, event) };
        Edge { from, to, label, weight: own.flow / heaviest }
    };
    let edges = moves.into_iter().map(edge).collect();
    let mut graph = Graph { nodes, edges, is_directed: true };
    if !names.ends {
        graph.stage_by_distance();
    }
    (graph, drawn)
}

/// Every move among the given states, or from one to the end, by their places in the list.
fn between(states: &[VisitedState], names: &Vocabulary, end: usize) -> Moves {
    let places: BTreeMap<_, _> =
        states.iter().zip(0..).map(|(own, place)| (own.id, place)).collect();
    let mut moves = BTreeMap::<_, StateMove>::new();
    for (from, state) in states.iter().enumerate() {
        let visits_an_action = state.visits.count / state.outcomes.len() as f64;
        for (action, row) in state.outcomes.iter().enumerate() {
            for (&(symbol, to), &probability) in row.outcomes.iter().zip(&row.weights) {
                let ends = Some(symbol) == names.shape().end();
                let Some(&to) = (if ends { Some(&end) } else { places.get(&to) }) else { continue };
                let own = moves.entry((from, to)).or_default();
                own.flow += visits_an_action * probability;
                own.actions.add(action, probability);
                own.symbols.add(symbol, probability);
            }
        }
    }
    moves.into_iter().collect()
}

/// The moves from the node `start` to the states that runs begin in.
fn starts(states: &[VisitedState], start: usize) -> Moves {
    let first: Frequencies<_> = (0..).zip(states.iter().map(|state| state.visits.starts)).collect();
    let to_state = |(to, share): (usize, f64)| {
        let actions = [(0, share)].into_iter().collect();
        ((start, to), StateMove { flow: states[to].visits.starts, actions, ..StateMove::default() })
    };
    first.shares().into_iter().filter(|(_, share)| *share >= UNLIKELY).map(to_state).collect()
}

/// The moves that are drawn, heaviest first.
fn main_ones(mut moves: Moves, has_entry: Vec<bool>) -> Moves {
    moves.sort_by(|a, b| b.1.flow.total_cmp(&a.1.flow));
    let merit = |own: &StateMove| match own.flow >= LEAST_FLOW {
        true if own.likeliest() >= UNLIKELY => Merit::Notable,
        true => Merit::Slight,
        false => Merit::None,
    };
    let arrows: Vec<_> = moves.iter().map(|((from, to), own)| (*from, *to, merit(own))).collect();
    let kept = main_arrows(&arrows, has_entry, SPARE_ARROWS);
    moves.into_iter().zip(kept).filter(|own| own.1).map(|own| own.0).collect()
}

impl StateMove {
    /// Its probability under the action that favours it most.
    fn likeliest(&self) -> f64 {
        self.actions.shares().first().map_or(0.0, |(_, share)| share * self.actions.total())
    }

    /// That probability, after the actions that give it, or else after the event.
    fn label(&self, names: &Vocabulary, event: Option<String>) -> Vec<String> {
        let (most, total) = (self.likeliest(), self.actions.total());
        let shares = self.actions.shares();
        let best = &shares[..shares.partition_point(|(_, share)| share * total > most - ALIKE)];
        let action =
            |place: usize| clipped(names.actions.name(best[place].0 as u32), LABEL_LETTERS);
        let cause = match best.len() {
            _ if names.actions.len() < 2 => event.map(|event| clipped(&event, LABEL_LETTERS)),
            1 => Some(action(0)),
            all if all == names.actions.len() => Some("any action".into()),
            2 => Some(format!("{}, {}", action(0), action(1))),
            many => Some(format!("{} or {} others", action(0), many - 1)),
        };
        cause.into_iter().chain([percent(most)]).collect()
    }
}

impl VisitedState {
    fn is_start(&self) -> bool {
        self.visits.starts >= (1.0 - UNLIKELY) * self.visits.count
    }
}
