//! The map of a process: which event directly follows which, how often, and how soon.

use predstate::data::TimeUnit;
use predstate::insight::{Arrow, Overview};

use crate::diagram::{Drawing, Edge, Graph, Merit, Vertex, main_arrows};
use crate::wording::{name, percent};

/// More events than this make no readable map.
const MOST_EVENTS: usize = 25;
/// An event in fewer of the cases than this is left off the map, unless it is among the first few.
pub const RARE: f64 = 0.01;
const FIRST_FEW: usize = 5;
/// A loop has at least this share of the steps from its event, and an extra arrow of the rest.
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
            Vertex { title: name(&own.name), detail: Some(detail), ..Vertex::default() }
        };
        let mut nodes: Vec<_> = shown.iter().map(node).collect();
        let mut terminal = |title: &str, is_drawn: bool| {
            is_drawn.then(|| {
                nodes.push(Vertex::terminal(title, 0.0));
                nodes.len() - 1
            })
        };
        let start = terminal("start", counts_cases || !overview.by_position.is_empty());
        let end = terminal("end", counts_cases);
        let place = |activity: Option<usize>, terminal: Option<usize>| {
            activity.map_or(terminal, |activity| shown.iter().position(|&own| own == activity))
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
        let (mut drawn, mut leaving) = (0.0, vec![1.0; nodes.len()]);
        for (node, _, own) in loops.into_iter().filter(|own| own.2.share >= UNLIKELY) {
            nodes[node].repeats = Some(label(own));
            leaving[node] -= own.share;
            drawn += own.count;
        }
        let merit = |&(from, to, own): &(usize, usize, &Arrow)| {
            let is_notable =
                own.share >= UNLIKELY * leaving[from] && own.count >= RARE * overview.cases;
            (from, to, if is_notable { Merit::Notable } else { Merit::Slight })
        };
        let merits: Vec<_> = arrows.iter().map(merit).collect();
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
        match start {
            Some(start) => graph.stage_by_flow(start),
            None => graph.stage_by_distance(),
        }
        for (terminal, stage) in [(start, f64::NEG_INFINITY), (end, f64::INFINITY)] {
            terminal.into_iter().for_each(|node| graph.nodes[node].stage = stage);
        }
        Self { drawing: Drawing::of(&graph), coverage: drawn / steps, has_waits }
    }
}

fn total<'a>(arrows: impl IntoIterator<Item = &'a Arrow>) -> f64 {
    arrows.into_iter().map(|own| own.count).sum()
}
