//! The pages of clusters and of labels, which both describe kinds of case.

use askama::Template;
use predstate::data::{Column, EventLog, Sequences};
use predstate::infer::Predicting;
use predstate::insight::{Cluster, Clusters, Overview};
use predstate::model::{Classifier, ClassifierSummary};
use predstate::{Progress, Result};

use crate::charts::CaptionedBar;
use crate::owner::{Headline, Path, Timeline, simulate};
use crate::states::affordable_steps;
use crate::wording::{self, clipped, count, counted, grouped, name, percent, quoted};

/// The most labels that are described.
const MOST_LABELS: usize = 12;
/// The most characters of a difference in words.
const LONGEST: usize = 240;

#[derive(Template)]
#[template(path = "kinds.html")]
pub struct KindsPage {
    title: &'static str,
    basis: String,
    headlines: Vec<Headline>,
    shares: Vec<CaptionedBar>,
    /// For labels: how often the likeliest is right.
    accuracies: Vec<CaptionedBar>,
    kinds: Vec<CaseKind>,
    notes: Vec<String>,
}

struct CaseKind {
    title: String,
    summary: String,
    differences: Vec<String>,
    typical: Vec<Path>,
    timeline: Option<Timeline>,
}

impl KindsPage {
    pub fn of_clusters(found: &Clusters, log: &EventLog) -> Self {
        let titles: Vec<_> =
            found.clusters.iter().map(|own| format!("Cluster {}", own.cluster)).collect();
        let mut kinds = CaseKind::all(log, &found.clusters, &found.assignments, &titles, true);
        for (kind, own) in kinds.iter_mut().zip(&found.clusters).filter(|_| titles.len() > 1) {
            kind.summary +=
                &format!(" On average, the model is {} sure of them.", percent(own.certainty));
        }
        let cases = counted(log.sequences.weights().iter().sum(), "case");
        let shares = titles
            .iter()
            .zip(&found.clusters)
            .map(|(title, own)| CaptionedBar::share(title, own.share));
        Self {
            title: "The kinds of case",
            basis: format!(
                "{cases} fall into {}, by which events follow which.",
                counted(titles.len() as f64, "kind")
            ),
            headlines: Vec::new(),
            shares: shares.collect(),
            accuracies: Vec::new(),
            kinds,
            notes: found.notes.iter().map(|note| wording::sentence(note)).collect(),
        }
    }

    pub fn of_labels(
        classifier: &Classifier,
        log: Option<&EventLog>,
        progress: &Progress,
    ) -> Result<Self> {
        let summary = classifier.summary();
        let labels: Vec<&str> =
            summary.shares.keys().take(MOST_LABELS).map(String::as_str).collect();
        let drawn = if log.is_none() { simulate_labels(classifier, &labels)? } else { None };
        let (mut kinds, mut accuracies) = (Vec::new(), accuracies(&summary));
        if let Some(cases) = log.or(drawn.as_ref()) {
            let assignments = assign(classifier, cases, &labels, progress)?;
            let clusters = Cluster::describe(cases, &assignments, labels.len());
            let titles: Vec<_> = labels.iter().map(|label| name(label)).collect();
            kinds = CaseKind::all(cases, &clusters, &assignments, &titles, log.is_some());
        }
        if let Some(log) = log.filter(|log| log.labels.is_some()) {
            let own = classifier.score(log, false, progress)?.total;
            accuracies.push(CaptionedBar::share(
                "On this log, with any cases that it learned from",
                own.accuracy,
            ));
        }
        let basis = match (log, &drawn) {
            (Some(log), _) if log.labels.is_some() => {
                "The log's cases are described by their own labels."
            }
            (Some(_), _) => {
                "The log's cases are described by the label that the model finds likeliest."
            }
            (None, Some(_)) => "Each label is described by cases that the model simulated.",
            (None, None) => {
                "Give the report a log as well, to see what sets each label's cases apart."
            }
        };
        let shares =
            labels.iter().map(|label| CaptionedBar::share(name(label), summary.shares[*label]));
        let omitted = summary.shares.len() - labels.len();
        Ok(Self {
            title: "What tells the labels apart",
            basis: basis.into(),
            headlines: headlines(&summary),
            shares: shares.collect(),
            accuracies,
            kinds,
            notes: Vec::from_iter(
                (omitted > 0).then(|| format!("The {} rarer labels are not shown", count(omitted))),
            ),
        })
    }

    fn title(&self) -> &'static str {
        self.title
    }
}

impl CaseKind {
    /// The kinds that have a case. Simulated cases have no names or numbers to give.
    fn all(
        log: &EventLog,
        clusters: &[Cluster],
        assignments: &[(usize, f64)],
        titles: &[String],
        is_real: bool,
    ) -> Vec<Self> {
        let whole = log.fixed_width.then(|| Overview::of(log));
        let kind = |(index, own): (usize, &Cluster)| {
            let timeline = whole.as_ref().and_then(|whole| {
                let members = (0..assignments.len()).filter(|&case| assignments[case].0 == index);
                let members: Vec<_> = members.map(|case| (case, usize::MAX)).collect();
                Timeline::of(&Overview::of(&log.prefixes(&members)), whole)
            });
            let typical = own.typical.iter().map(|own| {
                let caption = if is_real {
                    format!("{}, as case {}", percent(own.share), name(&own.case))
                } else {
                    percent(own.share)
                };
                Path::new(caption, own.events.iter().map(String::as_str))
            });
            let words = own
                .differences
                .iter()
                .map(|own| clipped(&own.as_comparison("the others"), LONGEST));
            let size = if is_real {
                format!("{} ({}). ", counted(own.cases, "case"), percent(own.share))
            } else {
                String::new()
            };
            let duration = own.median_duration.zip(log.times.as_ref());
            let duration =
                duration.map(|(own, times)| format!(", over {}", times.unit.spell_duration(own)));
            Self {
                title: titles[index].clone(),
                summary: format!(
                    "{size}Typically {}{}.",
                    counted(own.median_events, "step"),
                    duration.unwrap_or_default()
                ),
                differences: words.collect(),
                typical: typical.collect(),
                timeline,
            }
        };
        clusters.iter().enumerate().filter(|own| own.1.cases > 0.0).map(kind).collect()
    }
}

fn headlines(summary: &ClassifierSummary) -> Vec<Headline> {
    let commonest = summary.shares.first().map(|(label, share)| {
        let text = format!(
            "of the cases have {}, the commonest of {} labels.",
            quoted(label),
            grouped(summary.shares.len() as f64)
        );
        Headline::new("shares", "Which label is usual?", percent(*share), text)
    });
    let headline = |question, (accuracy, base): (f64, f64)| {
        let text = format!(
            "right on cases that it had not seen. Always guessing the commonest label gets {}.",
            percent(base)
        );
        Headline::new("accuracy", question, percent(accuracy), text)
    };
    let running = summary.held_out_accuracy.zip(summary.base_accuracy);
    let running = running.map(|own| headline("Can it tell while a case runs?", own));
    let ended = summary
        .ended
        .map(|own| headline("And once it has ended?", (own.accuracy, own.base_accuracy)));
    [commonest, running, ended].into_iter().flatten().collect()
}

fn accuracies(summary: &ClassifierSummary) -> Vec<CaptionedBar> {
    let rows = [
        ("While a case runs, asked after each event", summary.held_out_accuracy),
        ("The same, by always guessing the commonest", summary.base_accuracy),
        ("Once a case has ended", summary.ended.map(|own| own.accuracy)),
        ("The same, by always guessing the commonest", summary.ended.map(|own| own.base_accuracy)),
    ];
    rows.into_iter().filter_map(|(label, share)| Some(CaptionedBar::share(label, share?))).collect()
}

/// Each case's place among the `labels`, or one past them: its own label, or else the likeliest.
fn assign(
    classifier: &Classifier,
    log: &EventLog,
    labels: &[&str],
    progress: &Progress,
) -> Result<Vec<(usize, f64)>> {
    let likeliest;
    let given = match &log.labels {
        Some(given) => given,
        None => {
            let predicting =
                Predicting { top: 1, progress: progress.clone(), ..Predicting::default() };
            likeliest = predicting.labels(classifier, log)?;
            let Some(Column::Text(likeliest)) = likeliest.column("label") else {
                unreachable!("labels are text")
            };
            likeliest
        }
    };
    let place =
        |case| labels.iter().position(|label| *label == given.get(case)).unwrap_or(labels.len());
    Ok((0..log.cases.len()).map(|case| (place(case), 1.0)).collect())
}

/// Labelled cases from the labels' own models, if they have any, weighted to the labels' shares.
fn simulate_labels(classifier: &Classifier, labels: &[&str]) -> Result<Option<EventLog>> {
    let mut parts = Vec::new();
    for ((label, model), class) in classifier.models().zip(classifier.classes()) {
        if labels.contains(&label) {
            let mut drawn = simulate(model, affordable_steps(model) / labels.len())?;
            let weight = class.share / drawn.cases.len() as f64;
            drawn.sequences.weights_mut().fill(weight);
            parts.push((label, drawn));
        }
    }
    let Some((_, first)) = parts.iter().max_by_key(|own| own.1.events.len()) else {
        return Ok(None);
    };
    let mut all = Sequences::new(first.sequences.shape())
        .with(parts.iter().flat_map(|own| own.1.sequences.iter()));
    let cases = all.len() as f64;
    all.weights_mut().iter_mut().for_each(|weight| *weight *= cases);
    let mut log = EventLog::new(first.events.clone(), first.actions.clone(), all);
    log.labels =
        Some(parts.iter().flat_map(|(label, own)| own.cases.iter().map(move |_| label)).collect());
    log.running = parts.iter().flat_map(|own| &own.1.running).copied().collect();
    log.fixed_width = first.fixed_width;
    Ok(Some(log))
}
