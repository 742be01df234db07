//! The page of a sequence model.

use askama::Template;
use predstate::algebra::{Minimizing, Reduction};
use predstate::model::{Predictor, Summary};
use predstate::{EventLog, Model, Result};

use crate::cases::Case;
use crate::charts::{Bar, Dot, Spectrum};
use crate::diagram::Drawing;
use crate::states::States;
use crate::wording::{self, grouped};

#[derive(Template)]
#[template(path = "sequence.html")]
pub struct Page<'a> {
    summary: Option<&'a Summary>,
    has_actions: bool,
    /// Whether the states and the spectrum are those of one part of a blend.
    is_blend: bool,
    /// The headline figures, each with its caption.
    facts: Vec<(String, &'static str)>,
    states: States,
    drawing: Drawing,
    losses: Vec<Bar>,
    reliability: Vec<Dot>,
    spectrum: Option<Spectrum>,
    /// For a POMDP, what minimizing removes, or why it cannot be minimized.
    reduction: Option<Result<Reduction>>,
    cases: Option<Vec<Case>>,
}

impl<'a> Page<'a> {
    pub fn new(model: &'a Model, log: Option<&EventLog>) -> Result<Self> {
        let cases = log.map(|log| Case::most_surprising(model, log)).transpose()?;
        let (summary, predictor) = (model.summary.as_ref(), model.predictor());
        let states = States::of(model);
        let losses = summary.and_then(|summary| {
            let plain =
                summary.baselines.iter().map(|(name, loss)| (format!("{name} alone"), *loss));
            Some(Bar::losses(summary.held_out_log_loss?, plain))
        });
        let bins = model.calibration.iter().flat_map(|calibration| &calibration.reliability);
        Ok(Self {
            summary,
            has_actions: model.vocabulary().actions.len() > 1,
            is_blend: matches!(predictor, Predictor::Blend(_)),
            facts: facts(model, &states),
            drawing: Drawing::of(&states.graph),
            states,
            losses: losses.unwrap_or_default(),
            reliability: bins.map(|bin| Dot::new(bin.predicted, bin.observed, bin.count)).collect(),
            spectrum: predictor.to_psr().and_then(|psr| Spectrum::of(psr.ok()?.as_ref())),
            reduction: matches!(predictor, Predictor::Pomdp(_))
                .then(|| Ok(Minimizing::default().minimize(model)?.reduction)),
            cases,
        })
    }

    fn title(&self) -> &'static str {
        if self.reduction.is_some() { "A POMDP and its states" } else { "What the model learned" }
    }

    /// The size of a POMDP, and then what each purpose needs of it.
    fn sizes(reduction: &Reduction) -> Vec<Bar> {
        let sizes = [
            ("states in the file", Some(reduction.states)),
            ("states that move independently", Some(reduction.independent_states)),
            ("dimensions that predict the observations", Some(reduction.observation_dimension)),
            ("dimensions that predict the rewards too", reduction.reward_dimension),
        ];
        Bar::chart(sizes.into_iter().filter_map(|(label, size)| Some((label.into(), size? as f64))))
    }
}

fn facts(model: &Model, states: &States) -> Vec<(String, &'static str)> {
    let (summary, names) = (model.summary.as_ref(), model.vocabulary());
    let kinds = if names.actions.is_empty() { "kinds of event" } else { "observations" };
    let counts = [
        (summary.map(|own| own.sequences).filter(|&count| count > 1.0), "sequences"),
        (summary.map(|own| own.events), "events"),
        (states.are_hidden.then_some(states.count as f64), "hidden states"),
        ((names.actions.len() > 1).then_some(names.actions.len() as f64), "actions"),
        (Some(names.events.len() as f64), kinds),
    ];
    let counts = counts.into_iter().filter_map(|(count, caption)| Some((grouped(count?), caption)));
    let loss = summary.and_then(|own| own.held_out_log_loss);
    counts.chain(loss.map(|loss| (format!("{loss:.3}"), "nats an event, held out"))).collect()
}
