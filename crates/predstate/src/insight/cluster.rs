//! Kinds of case, as the components of a mixture of Markov chains.

mod describe;
mod markov_mixture;
mod selection;
mod variants;

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Contrast;
use super::transitions::Transitions;
use crate::data::{Column, EventLog, Sheet, serialize_count};
use crate::kernel::likeliest;
use crate::limits::Limit;
use crate::wording::counted;
use crate::{Error, Progress, Result};
use markov_mixture::{MarkovMixture, Structure};
use variants::Variants;

const CLUSTERS: Limit = Limit { of: "clusters", most: 100 };
/// With fewer cases, any kinds found would be chance.
const LEAST_CASES: f64 = 20.0;

/// How to sort cases into kinds.
///
/// ```
/// use predstate::EventLog;
/// use predstate::insight::Clustering;
///
/// let cases = [["a", "b", "c", "a", "b", "c"], ["a", "c", "b", "a", "c", "b"]].repeat(50);
/// let found = Clustering::default().find(&EventLog::from_cases(cases))?;
/// assert_eq!(found.clusters.len(), 2);
/// assert_ne!(found.assignments[0].0, found.assignments[1].0);
/// # Ok::<(), predstate::Error>(())
/// ```
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Clustering {
    /// The number of kinds. By default it is chosen from the data.
    pub clusters: Option<usize>,
    /// The seed of every random choice.
    pub seed: u64,
    /// Who hears how far the work has come.
    #[serde(skip)]
    pub progress: Progress,
}

/// What [`Clustering`] found.
#[derive(Clone, Debug, Serialize)]
pub struct Clusters {
    /// The kinds, largest first.
    pub clusters: Vec<Cluster>,
    /// For each case of the log, the index of its likeliest kind, and that kind's probability.
    #[serde(skip)]
    pub assignments: Vec<(usize, f64)>,
    /// What could not be told, for the user.
    pub notes: Vec<String>,
}

/// One kind of case.
#[derive(Clone, Debug, Serialize)]
pub struct Cluster {
    /// Its number, from 1.
    pub cluster: usize,
    /// The number of cases for which it is the likeliest, by weight.
    #[serde(serialize_with = "serialize_count")]
    pub cases: f64,
    /// Their share of all cases.
    pub share: f64,
    /// Their mean probability of being of this kind.
    pub certainty: f64,
    /// Their median number of events.
    pub median_events: f64,
    /// The median time that the finished ones took, if the log has times.
    pub median_duration: Option<f64>,
    /// Its commonest ways through the process, and among equally common ones the likeliest.
    pub typical: Vec<TypicalCase>,
    /// What sets it apart from the other cases.
    pub differences: Vec<Contrast>,
}

/// A case that stands for its kind.
#[derive(Clone, Debug, Serialize)]
pub struct TypicalCase {
    /// Its name.
    pub case: String,
    /// Its events.
    pub events: Vec<String>,
    /// The share of its kind's cases that have just these events.
    pub share: f64,
}

impl Clustering {
    /// The kinds of case in a log, and each case's kind.
    pub fn find(&self, log: &EventLog) -> Result<Clusters> {
        // A chain's lengths are geometric. With ends, further chains would go to mending that.
        let transitions = Transitions::new(log, false);
        let variants = Variants::of(&transitions, 0..log.cases.len());
        let (cases, mut notes) = (variants.weights.iter().sum::<f64>(), Vec::new());
        self.check(&transitions, &variants)?;
        let count = self.clusters.or((cases < LEAST_CASES).then_some(1));
        let structure = Structure::of(&transitions);
        let mixture = selection::fit(self, &structure, (&transitions, &variants), count)?;
        let (found, assignments) = assign(&variants, &mixture);
        let clusters = Cluster::describe(log, &assignments, found);
        match (self.clusters, clusters.len()) {
            _ if cases < LEAST_CASES => notes.push(format!(
                "too few cases to tell kinds from chance: {}, where {LEAST_CASES} are needed",
                counted(cases, "case")
            )),
            (None, 1) => notes.push("no kinds of case stand out from chance".into()),
            (None, selection::MOST_CHOSEN) => notes.push(format!(
                "the search stops at {} kinds, and the data may hold more",
                selection::MOST_CHOSEN
            )),
            (Some(asked), found) if found < asked => {
                notes.push(format!(
                    "only {found} of the {asked} kinds are the likeliest for a case"
                ));
            }
            _ => {}
        }
        Ok(Clusters { clusters, assignments, notes })
    }

    fn check(&self, transitions: &Transitions, variants: &Variants) -> Result<()> {
        let source = &transitions.log.source;
        if transitions.kinds.is_empty() {
            return Err(Error::input("there are no events to cluster").at(source));
        }
        CLUSTERS.check(self.clusters.unwrap_or(1))?;
        match self.clusters {
            Some(0) => Err(Error::setting(hint!("{clusters} must be at least 1"))),
            Some(asked) if asked > variants.len() => {
                let distinct = counted(variants.len(), "distinct case");
                let error = Error::input(format!("{distinct} cannot make {asked} clusters"));
                Err(error.at(source).help(hint!("ask for fewer with {clusters}")))
            }
            _ => Ok(()),
        }
    }
}

/// The number of chains that are the likeliest for a case, and each case's likeliest one with its
/// probability. They are numbered from the largest.
fn assign(variants: &Variants, mixture: &MarkovMixture) -> (usize, Vec<(usize, f64)>) {
    let (mut posterior, mut sizes) = (vec![0.0; mixture.chains()], vec![0.0; mixture.chains()]);
    let likeliest = |(variant, weight): (usize, &f64)| {
        mixture.posterior(variants.counts(variant), &mut posterior);
        let chain = likeliest(&posterior);
        sizes[chain] += weight;
        (chain, posterior[chain])
    };
    let assigned: Vec<_> = variants.weights.iter().enumerate().map(likeliest).collect();
    let is_before = |a: usize, b: usize| sizes[a] > sizes[b] || (sizes[a] == sizes[b] && a < b);
    let place = |chain| (0..sizes.len()).filter(|&other| is_before(other, chain)).count();
    let of_case = variants.of_case.iter().map(|&own| (place(assigned[own].0), assigned[own].1));
    (sizes.iter().filter(|&&size| size > 0.0).count(), of_case.collect())
}

impl Clusters {
    /// A row for each case of the log that was clustered: `case`, `cluster` and `probability`.
    pub fn sheet(&self, log: &EventLog) -> Sheet {
        let cases = self.assignments.iter();
        Sheet::default()
            .with("case", Column::Text(log.cases.iter().collect()))
            .with("cluster", Column::Integer(cases.clone().map(|own| own.0 as i64 + 1).collect()))
            .with("probability", Column::Number(cases.map(|own| own.1).collect()))
    }
}

impl fmt::Display for Clusters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// The most events of a typical case that are spelled out.
        const MOST_EVENTS: usize = 12;
        write!(f, "Found {} of case.", counted(self.clusters.len(), "kind"))?;
        for Cluster { cluster, cases, share, median_events, typical, differences, .. } in
            &self.clusters
        {
            let (cases, events) = (counted(cases.round(), "case"), counted(median_events, "event"));
            write!(
                f,
                "\nCluster {cluster}: {cases} ({:.1}%), typically of {events}",
                100.0 * share
            )?;
            for TypicalCase { case, events, .. } in typical.iter().take(1) {
                let spell = |run: &[String]| match run.len() {
                    1 => run[0].clone(),
                    length => format!("{} ×{length}", run[0]),
                };
                let runs: Vec<_> = events.chunk_by(String::eq).map(spell).collect();
                let shown = runs[..runs.len().min(MOST_EVENTS)].join(" → ");
                let more = if runs.len() > MOST_EVENTS { " → …" } else { "" };
                write!(f, "\n  such as case {case}: {shown}{more}")?;
            }
            for difference in differences {
                write!(f, "\n  {}", difference.as_comparison("the others"))?;
            }
        }
        Ok(())
    }
}
