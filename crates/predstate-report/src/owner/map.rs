//! The map of a process: which event directly follows which, how often, and how soon.

use predstate::data::TimeUnit;
use predstate::insight::{Arrow, Overview};

use crate::diagram::{Drawing, Edge, Graph, Merit, Node, main_arrows};
use crate::wording::{name, percent};

/// More events than this make no readable map.
const MOST_EVENTS: usize = 25;
/// An event in fewer of the cases than this is left off the map, unless it is among the first few.
pub const RARE: f64 = 0.01;
const FIRST_FEW: usize = 5;
/// An extra arrow, or a loop, has at least this share of the steps from its event.
const UNLIKELY: f64 = 0.05;
/// The extra arrows that a small map has room for.
const SPARE_ARROWS: usize = 3;

pub struct ProcessMap {
    pub drawing: Drawing,
    /// The share of all steps that its arrows and loops stand for.
    pub coverage: f64,
    pub has_waits: bool,
}

impl ProcessMap {
    pub fn of(overview: &Overview) -> Self {
        let (counts_cases, steps) = (!overview.endings.is_empty(), total(&overview.arrows));
        let activities = overview.activities.iter().enumerate().filter(|own| !own.1.is_pooled);
        let shown = activities.filter(|(rank, own)| own.presence >= RARE || *rank < FIRST_FEW);
        let shown: Vec<_> = shown.take(MOST_EVENTS).map(|own| own.0).collect();
        let node = |&at: &usize| {
            let own = &overview.activities[at];
            let detail = match counts_cases {
                true => format!("{} of cases", percent(own.presence)),
                false => format!("{} of steps", percent(own.count / steps)),
            };
            Node { title: name(&own.name), detail: Some(detail), ..Node::default() }
        };
        let mut nodes: Vec<_> = shown.iter().map(node).collect();
        let terminals = ["start", "end"].into_iter().filter(|_| counts_cases);
        nodes.extend(terminals.map(|title| Node::terminal(title, 0.0)));
        let (start, end) = (shown.len(), shown.len() + 1);
        let place = |activity: Option<usize>, terminal: usize| match activity {
            Some(activity) => shown.iter().position(|&own| own == activity),
            None => counts_cases.then_some(terminal),
        };
        let placed = overview
            .arrows
            .iter()
            .filter_map(|own| Some((place(own.from, start)?, place(own.to, end)?, own)));
        let (loops, arrows): (Vec<_>, Vec<_>) = placed.partition(|own| own.0 == own.1);

        let has_waits = overview.arrows.iter().any(|own| own.total_wait > 0.0);
        // Between dates, a wait of under a second is the system's, not the process's.
        let least_wait = if overview.unit == TimeUnit::Dates { 1.0 } else { f64::MIN_POSITIVE };
        let label = |own: &Arrow| {
            let wait = own
                .wait
                .filter(|&wait| wait >= least_wait)
                .map(|wait| overview.unit.spell_duration(wait));
            [percent(own.share)].into_iter().chain(wait).collect::<Vec<_>>()
        };
        let mut drawn = 0.0;
        for (node, _, own) in loops.into_iter().filter(|own| own.2.share >= UNLIKELY) {
            nodes[node].repeats = Some(label(own));
            drawn += own.count;
        }
        let merit = |own: &Arrow| match own.share >= UNLIKELY && own.count >= RARE * overview.cases
        {
            true => Merit::Notable,
            false => Merit::Slight,
        };
        let merits: Vec<_> = arrows.iter().map(|&(from, to, own)| (from, to, merit(own))).collect();
        let kept = main_arrows(&merits, vec![false; nodes.len()], SPARE_ARROWS);
        let arrows: Vec<_> =
            arrows.into_iter().zip(kept).filter(|own| own.1).map(|own| own.0).collect();
        drawn += total(arrows.iter().map(|own| own.2));
        let heaviest = arrows.first().map_or(1.0, |own| own.2.count);
        let edge = |(from, to, own): (_, _, &Arrow)| Edge {
            from,
            to,
            label: label(own),
            weight: own.count / heaviest,
        };

        let mut graph =
            Graph { nodes, edges: arrows.into_iter().map(edge).collect(), is_directed: true };
        if counts_cases {
            graph.stage_by_flow(start);
            graph.nodes[start].stage = f64::NEG_INFINITY;
            graph.nodes[end].stage = f64::INFINITY;
        } else {
            graph.stage_by_distance();
        }
        Self { drawing: Drawing::of(&graph), coverage: drawn / steps, has_waits }
    }
}

fn total<'a>(arrows: impl IntoIterator<Item = &'a Arrow>) -> f64 {
    arrows.into_iter().map(|own| own.count).sum()
}
