//! The page of a sequence model.

use askama::Template;
use predstate::algebra::{Minimizing, Reduction};
use predstate::model::{InputGain, Predictor, Psr, Summary};
use predstate::{EventLog, Model, Result};

use crate::Reporting;
use crate::cases::Case;
use crate::charts::{Bar, Dot, Spectrum};
use crate::diagram::Drawing;
use crate::owner::Owner;
use crate::states::{self, States};
use crate::wording::{self, grouped};

#[derive(Template)]
#[template(path = "sequence.html")]
pub struct SequencePage<'a> {
    /// The top of the page, if there is a process to tell of.
    owner: Option<Owner>,
    summary: Option<&'a Summary>,
    has_actions: bool,
    /// If the states and the spectrum are those of one part of a blend, such parts' weight.
    part_weight: Option<f64>,
    /// The headline figures, each with its caption.
    facts: Vec<(String, &'static str)>,
    /// Without hidden states, the owner's map says all that these would.
    states: Option<(States, Drawing)>,
    losses: Vec<Bar>,
    reliability: Vec<Dot>,
    spectrum: Option<Spectrum>,
    /// For a POMDP, what minimizing removes, or why it cannot be minimized.
    reduction: Option<Result<Reduction>>,
    cases: Option<Vec<Case>>,
}

impl<'a> SequencePage<'a> {
    pub fn new(settings: &Reporting, model: &'a Model, log: Option<&EventLog>) -> Result<Self> {
        let cases = log.map(|log| Case::most_surprising(model, log)).transpose()?;
        let (summary, predictor) = (model.summary.as_ref(), model.predictor());
        let (owner, linear) = (Owner::new(settings, model, log)?, states::linear_part(model));
        let hidden = linear.as_deref().filter(|psr| states::has_states(psr));
        let states = (hidden.is_some() || owner.is_none()).then(|| States::through(model, hidden));
        let losses = summary.and_then(|summary| {
            let plain =
                summary.baselines.iter().map(|(name, loss)| (format!("{name} alone"), *loss));
            Some(Bar::losses(summary.held_out_log_loss?, plain))
        });
        let bins = model.calibration.iter().flat_map(|calibration| &calibration.reliability);
        Ok(Self {
            summary,
            has_actions: model.vocabulary().actions.len() > 1,
            part_weight: matches!(predictor, Predictor::Blend(_))
                .then(|| states::linear_weight(predictor)),
            facts: facts(model, hidden, owner.as_ref().and_then(|own| own.trust.log_loss)),
            states: states.map(|states| {
                let drawing = Drawing::of(&states.graph);
                (states, drawing)
            }),
            losses: losses.unwrap_or_default(),
            reliability: bins.map(|bin| Dot::new(bin.predicted, bin.observed, bin.count)).collect(),
            spectrum: linear.as_deref().and_then(Spectrum::of),
            reduction: matches!(predictor, Predictor::Pomdp(_))
                .then(|| Ok(Minimizing::default().minimize(model)?.reduction)),
            cases,
            owner,
        })
    }

    fn title(&self) -> &'static str {
        match (&self.owner, &self.reduction) {
            (Some(_), _) => "How the process runs",
            (_, Some(_)) => "A POMDP and its states",
            _ => "What the model learned",
        }
    }

    fn uses_inputs(summary: &Summary) -> bool {
        summary.inputs.iter().any(InputGain::is_used)
    }

    /// In the order of the page's columns.
    fn gains(input: &InputGain) -> [f64; 4] {
        [input.next_event, input.outcome, input.time_to_next, input.time_left]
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

fn facts(
    model: &Model,
    hidden: Option<&Psr>,
    log_loss: Option<f64>,
) -> Vec<(String, &'static str)> {
    let (summary, names) = (model.summary.as_ref(), model.vocabulary());
    let kinds = if names.actions.is_empty() { "kinds of event" } else { "observations" };
    let counts = [
        (summary.map(|own| own.sequences).filter(|&count| count > 1.0), "sequences"),
        (summary.map(|own| own.events), "events"),
        (hidden.map(|psr| psr.dimension() as f64), "hidden states"),
        ((names.actions.len() > 1).then_some(names.actions.len() as f64), "actions"),
        (Some(names.events.len() as f64), kinds),
    ];
    let counts = counts.into_iter().filter_map(|(count, caption)| Some((grouped(count?), caption)));
    let losses = [
        (summary.and_then(|own| own.held_out_log_loss), "nats an event, held out of its training"),
        (log_loss, "nats an event, on this log"),
    ];
    let losses =
        losses.into_iter().filter_map(|(loss, caption)| Some((format!("{:.3}", loss?), caption)));
    counts.chain(losses).collect()
}
