//! A predstate model as one HTML page, which holds no script and needs no network.
//!
//! Each module turns a part of a model into plain figures and texts. The files in `templates/`
//! make the markup, and escape every text that goes into it.
//!
//! ```
//! # fn main() -> predstate::Result<()> {
//! use predstate::{EventLog, Learner, Method};
//!
//! let log = EventLog::from_cases([["open", "fix", "close"], ["open", "wait", "close"]]);
//! let model = Learner { method: Method::Ctw, ..Learner::default() }.fit(&log)?;
//! assert!(predstate_report::sequence_page(&model, Some(&log))?.contains("wait"));
//! # Ok(())
//! # }
//! ```

mod cases;
mod charts;
mod diagram;
mod kinds;
mod owner;
mod policy;
mod sequence;
mod states;
mod table;
mod wording;

use askama::Template;
use predstate::insight::Clusters;
use predstate::model::Classifier;
use predstate::table::TableModel;
use predstate::{Error, EventLog, Model, Progress, Result, hint};

/// What the page of a sequence model says of a log's running cases. By default it lists those
/// that have the most left to go.
#[derive(Clone, Debug, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reporting {
    /// List those likeliest to reach this set of events, which is written as for a query.
    pub reach: Option<String>,
    /// List those likeliest to need longer than this to finish, such as `3d`.
    pub within: Option<String>,
    /// The time at which they are judged, on the scale of the log's times. By default it is the one
    /// that the log was read as of, or else each case's last.
    pub now: Option<f64>,
    /// Who hears how far the work has come.
    #[serde(skip)]
    pub progress: Progress,
}

impl Reporting {
    /// The page of a sequence model: the process for its owner, and then the model for its maker.
    /// With a log, it also shows that log's changes, and its riskiest and oddest cases.
    pub fn sequence_page(&self, model: &Model, log: Option<&EventLog>) -> Result<String> {
        sequence::SequencePage::new(self, model, log)?.render().map_err(Error::input)
    }

    /// The page of a model of labels: how well it tells them, and what sets each one's cases apart.
    pub fn label_page(&self, classifier: &Classifier, log: Option<&EventLog>) -> Result<String> {
        if self.reach.is_some() || self.within.is_some() {
            return Err(Error::setting(hint!("{reach} and {within} do not apply to labels")));
        }
        kinds::KindsPage::of_labels(classifier, log, &self.progress)?.render().map_err(Error::input)
    }
}

/// The page of the kinds of case that were found in a log.
pub fn cluster_page(clusters: &Clusters, log: &EventLog) -> Result<String> {
    kinds::KindsPage::of_clusters(clusters, log).render().map_err(Error::input)
}

/// The [page of a sequence model](Reporting::sequence_page), with the default settings.
pub fn sequence_page(model: &Model, log: Option<&EventLog>) -> Result<String> {
    Reporting::default().sequence_page(model, log)
}

/// The page of a table model: its latent classes and its tree of columns.
pub fn table_page(model: &TableModel) -> Result<String> {
    table::Page::new(model).render().map_err(Error::input)
}

/// The page of a policy: its bounds, and its graph if that is small.
pub fn policy_page(policy: &predstate::plan::Policy) -> Result<String> {
    policy::PolicyPage::new(policy)?.render().map_err(Error::input)
}

/// The graph of states that [`sequence_page`] draws, in Graphviz's DOT language.
pub fn state_graph_dot(model: &Model) -> Result<String> {
    Ok(states::States::of(model).graph.to_dot())
}
