//! The top of a sequence model's page, for the owner of the process: plain words, and no nats.

mod changes;
mod headlines;
mod map;
mod risks;
mod timeline;
mod trust;

use predstate::infer::Sampling;
use predstate::insight::{Arrow, Ending, Overview, Quantiles};
use predstate::{EventLog, Model, Result};

use crate::Reporting;
use crate::charts::CaptionedBar;
use crate::states::affordable_steps;
use crate::wording::{about, counted, day, name, percent};
use changes::Changes;
pub use headlines::Headline;
use map::ProcessMap;
use risks::Risks;
pub use timeline::Timeline;
pub use trust::Trust;

/// A log with fewer finished cases, or else steps, is too thin to draw the process from.
const THIN_LOG: (usize, usize) = (30, 300);
/// The most bars of a chart.
const MOST_BARS: usize = 5;
/// The most events of a path that are spelled out.
const PATH_EVENTS: usize = 24;
/// The shares of the cases whose duration or length is given.
const SPREAD: [(f64, &str); 4] =
    [(0.25, "A quarter"), (0.5, "Half"), (0.75, "Three quarters"), (0.9, "Nine in ten")];

pub struct Owner {
    /// What the figures were counted on.
    pub basis: String,
    pub map: ProcessMap,
    pub timeline: Option<Timeline>,
    pub endings: Vec<CaptionedBar>,
    /// How long cases take, or without times how many events.
    pub spread: Vec<CaptionedBar>,
    pub delays: Vec<CaptionedBar>,
    pub paths: Vec<Path>,
    pub changes: Option<Changes>,
    pub risks: Option<Risks>,
    pub trust: Trust,
    pub overview: Overview,
}

/// The first events of a case.
pub struct Path {
    pub caption: String,
    pub events: Vec<String>,
    /// How many more it has.
    pub skipped: usize,
}

impl Path {
    /// An event that repeats is named once, with its count.
    pub fn new<'a>(caption: String, events: impl Iterator<Item = &'a str>) -> Self {
        let events: Vec<_> = events.collect();
        let runs = || events.chunk_by(|a, b| a == b);
        let spell = |run: &[&str]| match run.len() {
            1 => name(run[0]),
            length => format!("{} ×{length}", name(run[0])),
        };
        let skipped = runs().skip(PATH_EVENTS).map(<[_]>::len).sum();
        Self { caption, events: runs().take(PATH_EVENTS).map(spell).collect(), skipped }
    }
}

impl Owner {
    /// `None` if there is no log, and the model was not fitted to one or needs actions to run.
    pub fn new(
        settings: &Reporting,
        model: &Model,
        log: Option<&EventLog>,
    ) -> Result<Option<Self>> {
        let risks = Risks::of(settings, model, log)?;
        if log.is_none() && (model.summary.is_none() || model.vocabulary().actions.len() > 1) {
            return Ok(None);
        }
        let counted_log = log.filter(|log| is_enough(model, log));
        let (overview, basis) = match counted_log {
            Some(log) => {
                let overview = Overview::of(log);
                let basis = basis(log, &overview);
                (overview, basis)
            }
            None => {
                let drawn = simulate(model, affordable_steps(model))?;
                (Overview::of(&drawn), simulated_basis(model, &drawn))
            }
        };
        let path = |(path, share): &(Vec<usize>, f64)| {
            Path::new(
                percent(*share),
                path.iter().map(|&own| overview.activities[own].name.as_str()),
            )
        };
        Ok(Some(Self {
            basis,
            map: ProcessMap::of(&overview),
            timeline: Timeline::of(&overview, &overview),
            endings: endings(&overview),
            spread: spread(&overview),
            delays: delays(&overview),
            paths: overview.paths.iter().filter(|own| own.1 >= map::RARE).map(path).collect(),
            changes: counted_log
                .map(|log| Changes::of(settings, log, &overview))
                .transpose()?
                .flatten(),
            risks,
            trust: Trust::of(settings, model, log)?,
            overview,
        }))
    }

    pub fn has_durations(&self) -> bool {
        has_durations(&self.overview)
    }
}

fn has_durations(overview: &Overview) -> bool {
    overview.durations.at(1.0).is_some_and(|longest| longest > 0.0)
}

fn is_enough(model: &Model, log: &EventLog) -> bool {
    match model.vocabulary().ends {
        _ if model.summary.is_none() || model.vocabulary().actions.len() > 1 => true,
        true => log.running.iter().filter(|&&running| !running).count() >= THIN_LOG.0,
        false => log.sequences.symbols().len() >= THIN_LOG.1,
    }
}

/// Cases like those that a model was fitted to, of about so many steps in all.
pub fn simulate(model: &Model, steps: usize) -> Result<EventLog> {
    /// A model that was fitted to one stream has no length of its own.
    const STREAM_STEPS: f64 = 1_000.0;
    let (cases, events) =
        model.summary.as_ref().map_or((1.0, STREAM_STEPS), |own| (own.sequences, own.events));
    let (mean, ends) = ((events / cases).clamp(1.0, STREAM_STEPS), model.vocabulary().ends);
    let count = (steps as f64 / (mean + 1.0)).ceil() as usize;
    let length = (!ends).then_some(mean.round() as usize);
    let mut drawn = Sampling { count, length, ..Sampling::default() }.sample(model)?;
    drawn.fixed_width = !ends && cases > 1.0 && mean < STREAM_STEPS && mean.fract() == 0.0;
    Ok(drawn)
}

fn basis(log: &EventLog, overview: &Overview) -> String {
    let file = std::path::Path::new(&log.source).file_name().unwrap_or_default();
    let mut basis =
        format!("{} in {}", counted(overview.cases, "case"), name(&file.to_string_lossy()));
    if let Some(period) = &overview.period {
        let [first, last] = period.each_ref().map(|own| day(&own.1));
        basis += &format!(", from {first} to {last}");
    }
    if overview.running > 0.0 {
        basis += &format!("; {} still running", crate::wording::grouped(overview.running));
    }
    basis + "."
}

fn simulated_basis(model: &Model, drawn: &EventLog) -> String {
    let learned = model.summary.as_ref().map_or(0.0, |own| own.sequences);
    let (learned, drawn) = (counted(learned, "case"), about(drawn.cases.len() as f64));
    format!(
        "As the model learned it from {learned}. The figures are those of {drawn} that it simulated."
    )
}

fn endings(overview: &Overview) -> Vec<CaptionedBar> {
    let activity = |own: &Ending| own.activity.map(|at| &overview.activities[at]);
    let is_named =
        |own: &&Ending| own.share >= map::RARE && !activity(own).is_some_and(|own| own.is_pooled);
    let bar = |own: &Ending| {
        let label = activity(own).map_or("none of these".into(), |own| name(&own.name));
        let mut bar = CaptionedBar::share(label, own.share);
        if let Some(duration) = own.duration.filter(|_| has_durations(overview)) {
            bar.caption += &format!(" · {}", overview.unit.spell_duration(duration));
        }
        bar
    };
    let mut bars: Vec<_> =
        overview.endings.iter().filter(is_named).take(MOST_BARS).map(bar).collect();
    if bars.len() < overview.endings.len() {
        let rest = 1.0 - bars.iter().map(|own| own.length).sum::<f64>();
        bars.push(CaptionedBar::share("rarer endings", rest));
    }
    bars
}

/// The duration, or without times the length, that a share of the finished cases stay within.
fn within(overview: &Overview, share: f64) -> Option<(String, f64)> {
    let spelled = |values: &Quantiles, spell: &dyn Fn(f64) -> String| {
        values.at(share).map(|own| (spell(own), own))
    };
    match has_durations(overview) {
        true => spelled(&overview.durations, &|own| overview.unit.spell_duration(own)),
        false => spelled(&overview.lengths, &|own| counted(own, "step")),
    }
}

fn spread(overview: &Overview) -> Vec<CaptionedBar> {
    CaptionedBar::chart(SPREAD.into_iter().filter_map(|(share, label)| {
        let (caption, value) = within(overview, share)?;
        Some((format!("{label} finish within"), caption, value))
    }))
}

/// The waits that take the most time in all.
fn delays(overview: &Overview) -> Vec<CaptionedBar> {
    let total: f64 = overview.arrows.iter().map(|own| own.total_wait).sum();
    let mut arrows: Vec<_> =
        overview.arrows.iter().filter(|own| own.total_wait > map::RARE * total).collect();
    arrows.sort_by(|a, b| b.total_wait.total_cmp(&a.total_wait));
    let bar = |own: &&Arrow| {
        let [from, to] = [own.from?, own.to?].map(|at| name(&overview.activities[at].name));
        let mut bar = CaptionedBar::share(format!("{from} → {to}"), own.total_wait / total);
        bar.caption += &format!(" · {}", overview.unit.spell_duration(own.total_wait / own.count));
        Some(bar)
    };
    arrows.iter().filter_map(bar).take(MOST_BARS).collect()
}
