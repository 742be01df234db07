//! What comes next, after each event of a live stream.

use std::sync::Arc;

use super::{Advanced, Arrival, HeapBytes, LiveJob, OpenCases};
use crate::data::{Alphabet, Column, Sheet, Step, Texts};
use crate::infer::continuations::likeliest_continuations;
use crate::infer::plan::Plan;
use crate::infer::predict::{Predicting, spell, top_outcomes};
use crate::model::State;
use crate::{Error, Model, Result};

/// Predicts for interleaved cases, an event at a time.
///
/// ```
/// use predstate::infer::Predicting;
/// use predstate::{EventLog, Learner, Method};
///
/// let model = Learner::new(Method::Ctw).fit(&EventLog::from_cases([["open", "close"]; 50]))?;
/// let mut live = Predicting { top: 1, ..Predicting::default() }.live(model)?;
/// assert_eq!(live.push("ticket 7", None, "open")?.rows(), 1);
/// # Ok::<(), predstate::Error>(())
/// ```
#[derive(Debug)]
pub struct LivePredictions {
    cases: OpenCases<(), Vec<Outcome>>,
    asking: Asking,
    waiting: WaitingRows,
}

/// What is asked after each event.
#[derive(Debug)]
struct Asking {
    settings: Predicting,
    plans: Vec<Plan>,
    next: Vec<f64>,
}

/// An event or a continuation that may follow an action.
#[derive(Clone, Debug)]
struct Outcome {
    action: u32,
    name: String,
    probability: f64,
}

#[derive(Debug, Default)]
struct WaitingRows {
    cases: Texts,
    positions: Vec<i64>,
    actions: Vec<u32>,
    names: Alphabet,
    outcomes: Vec<u32>,
    probabilities: Vec<f64>,
}

impl HeapBytes for () {
    fn heap_bytes(&self) -> usize {
        0
    }
}

impl HeapBytes for Vec<Outcome> {
    fn heap_bytes(&self) -> usize {
        self.iter().map(|own| 2 * size_of_val(own) + own.name.len()).sum()
    }
}

impl Predicting {
    /// Starts to follow a live stream.
    pub fn live(&self, model: impl Into<Arc<Model>>) -> Result<LivePredictions> {
        let model = model.into();
        if self.adapt {
            model.check_adapts()?;
        }
        self.top(&model)?;
        let plans = Plan::named_or_each(&model, &self.action)?;
        Ok(LivePredictions {
            cases: OpenCases::new(model, !self.adapt),
            asking: Asking { settings: self.clone(), plans, next: Vec::new() },
            waiting: WaitingRows::default(),
        })
    }
}

impl LivePredictions {
    /// Forgets a case that has ended.
    pub fn finish(&mut self, case: &str) {
        self.cases.forget(case);
    }

    /// Takes the next event of a case, and returns the rows of [`Predicting::cases`] for it, with
    /// the `position` that they predict.
    pub fn push(&mut self, case: &str, action: Option<&str>, event: &str) -> Result<Sheet> {
        self.take(&Arrival::new(case, action, event)).map(|()| self.rows())
    }
}

impl Asking {
    fn outcomes(&mut self, model: &Model, state: &mut State) -> Result<Vec<Outcome>> {
        let (Predicting { steps, progress, .. }, top) = (&self.settings, self.settings.top(model)?);
        let mut outcomes = Vec::new();
        for plan in &self.plans {
            let action = plan.action(0);
            if *steps == 1 {
                self.next.resize(model.outcomes(), 0.0);
                model.distribution(state, action, &mut self.next);
                outcomes.extend(top_outcomes(&self.next, top).into_iter().map(
                    |(own, probability)| Outcome {
                        action,
                        name: model.outcome_name(own).into_owned(),
                        probability,
                    },
                ));
            } else {
                let ahead = likeliest_continuations(model, state, plan, *steps, top, progress)?;
                outcomes.extend(ahead.into_iter().map(|(own, probability)| Outcome {
                    action,
                    name: spell(model, &own),
                    probability,
                }));
            }
        }
        Ok(outcomes)
    }
}

impl LiveJob for LivePredictions {
    fn take(&mut self, Arrival { case, action, event, is_last }: &Arrival) -> Result<()> {
        let Self { cases, asking, waiting } = self;
        let (adapt, here) =
            (asking.settings.adapt, |error: Error| error.at(format!("case {case}")));
        if adapt && cases.model.vocabulary().symbol(event) == cases.model.vocabulary().unseen() {
            Arc::make_mut(&mut cases.model).add_events([event.as_str()]).map_err(here)?;
        }
        let action = cases.model.action_or_only(action.as_deref()).map_err(here)?;
        let step = Step { action, symbol: cases.model.vocabulary().symbol(event) };
        let answer = |model: &mut Arc<Model>, state: &mut State| {
            let probability = match adapt {
                true => Arc::make_mut(model).learn(state, step),
                false => model.advance(state, step),
            };
            if probability <= 0.0 {
                return Err(model.impossible(Some(event)));
            }
            asking.outcomes(model, state)
        };
        let Advanced { answer, progress, .. } = cases.advance(case, step, answer).map_err(here)?;
        if waiting.cases.names.last() != Some(case) {
            waiting.cases.names.push(case.clone());
        }
        for Outcome { action, name, probability } in answer.iter() {
            waiting.cases.codes.push(waiting.cases.names.len() as u32 - 1);
            waiting.positions.push(progress.steps as i64 + 1);
            waiting.actions.push(*action);
            waiting.outcomes.push(waiting.names.intern(name));
            waiting.probabilities.push(*probability);
        }
        if *is_last
            && let Some((mut state, ())) = cases.finish(case)
            && let Some(symbol) = cases.model.vocabulary().shape().end().filter(|_| adapt)
        {
            Arc::make_mut(&mut cases.model).learn(&mut state, Step { action, symbol });
        }
        Ok(())
    }

    fn rows(&mut self) -> Sheet {
        let WaitingRows { cases, positions, actions, names, outcomes, probabilities } =
            std::mem::take(&mut self.waiting);
        let mut sheet = Sheet::default()
            .with("case", Column::Text(cases))
            .with("position", Column::Integer(positions));
        if self.asking.plans.len() > 1 {
            let known = &self.cases.model.vocabulary().actions;
            sheet = sheet
                .with("action", Column::Text(actions.iter().map(|&own| known.name(own)).collect()));
        }
        let outcomes = Column::Text(Texts { names: names.into_names(), codes: outcomes });
        sheet
            .with(if self.asking.settings.steps == 1 { "event" } else { "continuation" }, outcomes)
            .with("probability", Column::Number(probabilities))
    }

    fn notes(&mut self) -> Vec<String> {
        std::mem::take(&mut self.cases.notes)
    }

    fn set_memory(&mut self, bytes: usize) {
        self.cases.memory = bytes;
    }
}
