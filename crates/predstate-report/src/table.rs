//! The page of a table model.

use askama::Template;
use predstate::table::{ClassCount, Classes, OddsRatio, TableModel, TableSummary};

use crate::charts::Bar;
use crate::diagram::{Drawing, Edge, Graph, Vertex};
use crate::wording::{self, count, grouped, name};

const MOST_CLASSES: usize = 12;
const MOST_COLUMNS: usize = 40;
const MOST_VALUES: usize = 10;
const MOST_LINKS: usize = 50;

#[derive(Template)]
#[template(path = "table.html")]
pub struct Page<'a> {
    summary: &'a TableSummary,
    /// The headline figures, each with its caption.
    facts: Vec<(String, &'static str)>,
    losses: Vec<Bar>,
    classes: usize,
    /// The share of the rows in each class that is shown.
    shares: Vec<f64>,
    profiles: Vec<Profile>,
    /// `None` if there is only one column.
    tree: Option<Drawing>,
    links: usize,
    /// Those of the covariates, without the intercepts.
    odds_ratios: Vec<Vec<String>>,
    /// The figures of each number of classes, and whether it was chosen.
    counts: Vec<(Vec<String>, bool)>,
}

/// One column's values in each class.
struct Profile {
    column: String,
    values: Vec<ValueRow>,
    /// How many rarer values are left out.
    omitted: usize,
    /// The mutual information of the column and the class, in nats.
    information: f64,
}

struct ValueRow {
    name: String,
    overall: f64,
    by_class: Vec<f64>,
}

impl<'a> Page<'a> {
    pub fn new(model: &'a TableModel) -> Self {
        let (summary, Classes { mut shares, profiles, mut odds_ratios, .. }) =
            (&model.summary, model.classes());
        let mut profiles: Vec<_> = profiles
            .into_iter()
            .zip(model.variables())
            .map(|((column, values), variable)| {
                Profile::new(
                    &column,
                    variable.public_values().into_iter().zip(values.into_values()),
                    &shares,
                )
            })
            .collect();
        profiles.sort_by(|a, b| b.information.total_cmp(&a.information));
        profiles.truncate(MOST_COLUMNS);
        let classes = shares.len();
        shares.truncate(MOST_CLASSES);

        let loss = summary.held_out_log_likelihood.map(|score| -score);
        let plain = summary.baselines.iter().map(|(name, score)| (name.clone(), -score));
        let mut facts = vec![
            (grouped(summary.rows), "rows"),
            (count(summary.columns), "columns"),
            (count(summary.empty_cells), "empty cells"),
            (count(classes), "latent classes"),
        ];
        facts.extend(loss.map(|loss| (format!("{loss:.3}"), "nats a row, held out")));
        let losses = loss.map(|loss| Bar::losses(loss, plain)).unwrap_or_default();
        let tree = tree(model).map(|graph| Drawing::of(&graph));
        let (links, intercept) =
            (model.links().len(), odds_ratios.first().map(|odds| odds.term.clone()));
        odds_ratios.retain(|odds| Some(&odds.term) != intercept.as_ref());
        let odds_ratios = odds_ratios.iter().map(odds_cells).collect();
        let counts =
            summary.class_counts.iter().map(|count| (count_cells(count), count.chosen)).collect();
        Self { summary, facts, losses, classes, shares, profiles, tree, links, odds_ratios, counts }
    }

    fn title(&self) -> &'static str {
        "What the model learned about the table"
    }
}

fn count_cells(count: &ClassCount) -> Vec<String> {
    let starts = count.starts_at_best.zip(count.starts);
    vec![
        count.classes.to_string(),
        count.parameters.to_string(),
        figure(count.log_likelihood, 2),
        figure(count.aic, 1),
        figure(count.bic, 1),
        figure(count.adjusted_bic, 1),
        figure(count.g_squared, 1),
        figure(count.bootstrap_p_value, 3),
        figure(count.entropy, 3),
        starts.map(|(best, all)| format!("{best} of {all}")).unwrap_or_default(),
    ]
}

fn odds_cells(odds: &OddsRatio) -> Vec<String> {
    let figures = [Some(odds.odds_ratio), odds.lower, odds.upper, odds.p_value];
    let labels = [name(&odds.term), odds.class.to_string()];
    labels.into_iter().chain(figures.map(|value| figure(value, 3))).collect()
}

/// A figure to some decimals, or nothing.
fn figure(value: impl Into<Option<f64>>, decimals: usize) -> String {
    match value.into() {
        Some(value) if value.abs() >= 1e9 => format!("{value:.2e}"),
        Some(value) => format!("{value:.decimals$}"),
        None => String::new(),
    }
}

impl Profile {
    fn new(
        column: &str,
        values: impl IntoIterator<Item = (String, Vec<f64>)>,
        shares: &[f64],
    ) -> Self {
        let mut information = 0.0;
        let value = |(label, mut by_class): (String, Vec<f64>)| {
            let joint = || by_class.iter().zip(shares).map(|(p, share)| (p * share, p));
            let overall: f64 = joint().map(|(both, _)| both).sum();
            let terms = joint().filter(|(both, _)| *both > 0.0);
            information += terms.map(|(both, p)| both * (p / overall).ln()).sum::<f64>();
            by_class.truncate(MOST_CLASSES);
            ValueRow { name: name(&label), overall, by_class }
        };
        let mut values: Vec<_> = values.into_iter().map(value).collect();
        let omitted = values.len().saturating_sub(MOST_VALUES);
        if omitted > 0 {
            values.sort_by(|a, b| b.overall.total_cmp(&a.overall));
            values.truncate(MOST_VALUES);
        }
        Self { column: name(column), values, omitted, information }
    }
}

/// The strongest links of the tree of columns.
fn tree(model: &TableModel) -> Option<Graph> {
    let mut links = model.links();
    links.sort_by(|a, b| b.information.total_cmp(&a.information));
    links.truncate(MOST_LINKS);
    let strongest = links.first()?.information.max(f64::MIN_POSITIVE);
    let mut columns: Vec<_> = links.iter().flat_map(|link| [link.parent, link.column]).collect();
    columns.sort_unstable();
    columns.dedup();
    let place = |column| columns.partition_point(|&other| other < column);
    let edges = links.iter().map(|link| Edge {
        from: place(link.parent),
        to: place(link.column),
        label: vec![format!("{:.2}", link.information.max(0.0))],
        weight: link.information.max(0.0) / strongest,
    });
    let node = |&column: &usize| Vertex {
        title: name(model.variables()[column].name()),
        ..Vertex::default()
    };
    let nodes = columns.iter().map(node).collect();
    let mut graph = Graph { nodes, edges: edges.collect(), is_directed: false };
    graph.stage_by_distance();
    Some(graph)
}
