//! What comes next, after each event of a live stream.

use std::sync::Arc;

use super::{Advanced, Arrival, HeapBytes, LiveJob, OpenCases};
use crate::data::{Alphabet, Column, Sheet, Step, Texts};
use crate::infer::continuations::Continuations;
use crate::infer::plan::Plan;
use crate::infer::predict::{Predicting, spell};
use crate::infer::standing::Tilt;
use crate::model::covariates::Outlook;
use crate::model::{Covariates, State, Track};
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
    cases: OpenCases<Option<Box<Track>>, Foreseen>,
    asking: Asking,
    waiting: WaitingRows,
}

/// What is asked after each event.
#[derive(Debug)]
struct Asking {
    settings: Predicting,
    plans: Vec<Plan>,
    /// Whether times or attributes can change the answer.
    tracks: bool,
}

/// What the events alone say will follow.
#[derive(Clone, Debug, Default)]
struct Foreseen {
    candidates: Vec<Candidate>,
    /// The next event's distribution, if times or attributes may change it.
    base: Vec<f64>,
}

/// An event or a continuation that may follow an action.
#[derive(Clone, Debug)]
struct Candidate {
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

impl HeapBytes for Option<Box<Track>> {
    fn heap_bytes(&self) -> usize {
        self.as_ref().map_or(0, |track| track.bytes())
    }
}

impl HeapBytes for Foreseen {
    fn heap_bytes(&self) -> usize {
        let candidates = self.candidates.iter().map(|own| 2 * size_of_val(own) + own.name.len());
        candidates.sum::<usize>() + size_of_val(&self.base[..])
    }
}

impl Predicting {
    /// Starts to follow a live stream.
    pub fn live(&self, model: impl Into<Arc<Model>>) -> Result<LivePredictions> {
        let model = model.into();
        if self.adapt {
            model.check_adapts()?;
        }
        if self.suffix || self.now.is_some() {
            return Err(Error::setting(hint!("{suffix} and {now} do not apply to a live stream")));
        }
        self.top(&model)?;
        let plans = Plan::named_or_each(&model, &self.action)?;
        let tilts = |own: &Covariates| own.adjusts() || (self.steps > 1 && own.prospects.is_some());
        let tracks = model.covariates().is_some_and(tilts);
        Ok(LivePredictions {
            cases: OpenCases::new(model, !self.adapt),
            asking: Asking { settings: self.clone(), plans, tracks },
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
    fn foresee(&self, model: &Model, state: &mut State) -> Result<Foreseen> {
        let (mut candidates, mut base) = (Vec::new(), vec![0.0; model.outcomes()]);
        for plan in &self.plans {
            model.distribution(state, plan.action(0), &mut base);
            candidates.extend(self.candidates(model, (state, plan), &base, None)?);
        }
        Ok(Foreseen { candidates, base: if self.tracks { base } else { Vec::new() } })
    }

    /// What is likeliest under a plan, where the events alone predict `base`.
    fn candidates(
        &self,
        model: &Model,
        (state, plan): (&State, &Plan),
        base: &[f64],
        outlook: Option<Outlook>,
    ) -> Result<Vec<Candidate>> {
        let (Predicting { steps, progress, .. }, top) = (&self.settings, self.settings.top(model)?);
        let candidate = |name, probability| Candidate { action: plan.action(0), name, probability };
        if *steps == 1 {
            let next = outlook.map(|own| own.next());
            let likeliest = self.settings.likeliest(model, next.as_deref().unwrap_or(base), top);
            return Ok(likeliest
                .into_iter()
                .map(|(own, p)| candidate(model.outcome_name(own).into(), p))
                .collect());
        }
        let tilt = outlook.map(|own| Tilt { next: own.next(), prospects: own.prospects() });
        let found =
            Continuations::find(model, (state, plan), (*steps, top), tilt.is_some(), progress)?;
        Ok(found
            .likeliest(base, tilt, top)
            .into_iter()
            .map(|(own, p)| candidate(spell(model, &own), p))
            .collect())
    }
}

impl LiveJob for LivePredictions {
    fn take(&mut self, arrival: &Arrival) -> Result<()> {
        let Arrival { case, action, event, is_last, .. } = arrival;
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
            asking.foresee(model, state)
        };
        let Advanced { model, state, answer, kept, progress } =
            cases.advance(case, step, answer).map_err(here)?;
        let mut informed = None;
        if let Some(covariates) = model.covariates().filter(|_| asking.tracks) {
            let track = kept.get_or_insert_with(|| Box::new(covariates.start()));
            let time = arrival.time_for(covariates).map_err(here)?;
            covariates.record(track, step.symbol, time, arrival.cells(covariates));
            if arrival.has_inputs() || !track.time().is_nan() {
                let outlook = Outlook::new(covariates, track, &answer.base);
                informed = Some(asking.candidates(
                    model,
                    (state, &asking.plans[0]),
                    &answer.base,
                    Some(outlook),
                )?);
            }
        }
        if waiting.cases.names.last() != Some(case) {
            waiting.cases.names.push(case.clone());
        }
        for Candidate { action, name, probability } in
            informed.as_ref().unwrap_or(&answer.candidates)
        {
            waiting.cases.codes.push(waiting.cases.names.len() as u32 - 1);
            waiting.positions.push(progress.steps as i64 + 1);
            waiting.actions.push(*action);
            waiting.outcomes.push(waiting.names.intern(name));
            waiting.probabilities.push(*probability);
        }
        if *is_last
            && let Some((mut state, _)) = cases.finish(case)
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
