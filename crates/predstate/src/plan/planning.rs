//! The planner's settings, and what it reports.

use std::fmt;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::budget::{PlanningBudget, Stop};
use super::caution::{Untried, cautious_model};
use super::dynamics::Dynamics;
use super::partition::Partition;
use super::policy::Policy;
use super::problem::Problem;
use super::solver::{Solved, Solver};
use crate::wording::counted;
use crate::{Effort, Error, Model, Progress, Result};

/// The work of [`Effort::Normal`], in about nanoseconds of one core.
const USUAL_WORK: f64 = 3e9;
/// Seconds to check and write one number of the model, which a policy's file holds too.
const SECONDS_A_PARAMETER: f64 = 1e-7;

/// How to plan.
///
/// ```
/// # use predstate::{EventLog, Learner, Method, plan::Planning};
/// # use predstate::data::{Alphabet, Sequences, Shape, Step};
/// # let mut steps = Sequences::new(Shape { symbols: 1, actions: 2, ends: false });
/// # steps.push((0..100).map(|k| Step { action: k % 2, symbol: 0 }), 1.0);
/// # let names = |names: &[&str]| names.iter().copied().collect::<Alphabet>();
/// # let mut log = EventLog::new(names(&["ok"]), names(&["wait", "work"]), steps);
/// # log.rewards = Some((0..100).map(|k| f64::from(k % 2)).collect());
/// let model = Learner::new(Method::Ctw).fit(&log)?;
/// let policy = Planning { discount: Some(0.9), ..Planning::default() }.plan(&model)?;
/// let mut agent = predstate::plan::Agent::new(policy)?;
/// agent.observe("wait", "ok")?;
/// assert_eq!(agent.action(), "work");
/// # Ok::<(), predstate::Error>(())
/// ```
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Planning {
    /// The factor on each later step's reward. By default, the model's.
    pub discount: Option<f64>,
    /// The gap between the bounds at which to stop. By default, a thousandth of the value.
    pub precision: Option<f64>,
    /// The most time to take, saving included. The policy then depends on the machine.
    pub seconds: Option<f64>,
    /// The most work to do. By default the usual, or with `seconds` no limit.
    pub effort: Option<Effort>,
    /// How much to hold against an action that a learned model's log seldom tried: 0 is nothing.
    pub caution: f64,
    /// Whether to merge states that act alike first, where that pays.
    pub minimize: bool,
    /// The seed of the trials.
    pub seed: u64,
    /// When the `seconds` began, if before the call.
    #[serde(skip)]
    pub started: Option<Instant>,
    /// Hears the bounds as they close. If it asks to stop, the best policy so far is returned.
    #[serde(skip)]
    pub progress: Progress,
}

impl Default for Planning {
    fn default() -> Self {
        let (discount, precision, seconds, effort, started, progress) = Default::default();
        Self {
            discount,
            precision,
            seconds,
            effort,
            caution: 1.0,
            minimize: true,
            seed: 0,
            started,
            progress,
        }
    }
}

/// How a policy came about.
#[derive(Clone, Debug, Serialize)]
pub struct Planned {
    /// The discounted return from the start that the policy earns at least, in its model.
    pub lower: f64,
    /// What no policy can pass, if the model has hidden states.
    pub upper: Option<f64>,
    /// The factor on each later step's reward.
    pub discount: f64,
    /// Why planning stopped.
    pub stopped: Stop,
    /// The model's states, or its dimension.
    pub states: usize,
    /// The states that the start leads to, after those that act alike were merged.
    pub planned_states: usize,
    /// The policy's value vectors.
    pub vectors: usize,
    /// The beliefs that were backed up.
    pub backups: usize,
    /// Where the policy leaves the log, if its model was learned.
    pub untried: Option<Untried>,
}

impl Planning {
    /// The best policy that it finds for a linear model with rewards, or with learned ones.
    pub fn plan(&self, model: &Model) -> Result<Policy> {
        let started = self.started.unwrap_or_else(Instant::now);
        self.check()?;
        let linear = model.with_rewards();
        let discount = self.discount_of(&linear)?;
        let cautious = |learned| cautious_model(&linear, learned, self.caution, discount);
        let (planned, tries) = model.rewards.as_ref().map(cautious).unzip();
        let mut planned = planned.unwrap_or_else(|| {
            Model::new(model.vocabulary().clone(), linear.predictor().clone(), 0.0)
        });
        planned.reading.clone_from(&model.reading);
        let problem = Problem::of(&planned)?;
        problem.check_sums()?;
        let partition = Partition::of(&problem, self.minimize && model.rewards.is_none());
        let dynamics = Dynamics::new(&problem, &partition, discount)?;

        let effort = self.effort.or(self.seconds.is_none().then_some(Effort::Normal));
        let work = effort.map_or(f64::INFINITY, |effort| effort.scale() * USUAL_WORK);
        let parameters = crate::model::Process::parameters(planned.predictor());
        let saving = SECONDS_A_PARAMETER * parameters as f64;
        let seconds = self.seconds.map(|seconds| (started, (seconds - saving).max(0.5 * seconds)));
        let budget = PlanningBudget::new(work, seconds, self.progress.clone());
        let Solved { nodes, lower, upper, backups, stop } =
            Solver::new(&dynamics, self.precision, self.seed, budget)?.solve()?;

        let added = usize::from(model.vocabulary().ends);
        let summary = Planned {
            lower,
            upper,
            discount,
            stopped: stop,
            states: problem.states() - added,
            planned_states: partition.states().min(problem.states() - added),
            vectors: nodes.len(),
            backups,
            untried: None,
        };
        let engine = Default::default();
        let mut policy = Policy { model: planned, partition, nodes, tries, summary, engine };
        policy.summary.untried = Untried::of(&policy, self.seed)?;
        Ok(policy)
    }

    fn check(&self) -> Result<()> {
        for (name, value) in [("precision", self.precision), ("seconds", self.seconds)] {
            if value.is_some_and(|value| !(value > 0.0 && value.is_finite())) {
                return Err(Error::setting(crate::Hint::setting(name).then(" must be above 0")));
            }
        }
        if !(0.0..=1e6).contains(&self.caution) {
            return Err(Error::setting(hint!("{caution} must be from 0 to 1000000")));
        }
        match self.discount {
            Some(discount) if !(0.0..1.0).contains(&discount) => {
                let error = Error::setting(hint!("{discount} must be at least 0 and below 1"));
                Err(error.help(hint!("{discount=0.99} looks about 100 steps ahead")))
            }
            _ => Ok(()),
        }
    }

    fn discount_of(&self, model: &Model) -> Result<f64> {
        let rewards = model.predictor().rewards().ok_or_else(Model::no_rewards)?;
        let help = hint!("give one below 1: {discount=0.95} looks about 20 steps ahead");
        let discount = match self.discount.or(rewards.discount) {
            Some(discount) if (0.0..1.0).contains(&discount) => discount,
            Some(_) => return Err(Error::input("the model's discount is 1").help(help)),
            None => return Err(Error::input("the model has no discount").help(help)),
        };
        // Vectors are ranked in f32, whose numbers end near 1e38.
        let is_held = |reward: &f64| reward.abs() < 1e30 * (1.0 - discount);
        if !rewards.by_action.values().iter().all(is_held) {
            return Err(Error::input("a return could pass 1e30").help("scale the rewards down"));
        }
        Ok(discount)
    }
}

impl fmt::Display for Planned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = self.lower.abs().max(self.upper.unwrap_or(0.0).abs());
        let digits = (5.0 - size.max(1e-9).log10().floor()).max(0.0) as usize;
        let (lower, discount) = (self.lower, self.discount);
        writeln!(f, "The return from the start, discounted by {discount}:")?;
        writeln!(f, "{lower:>14.digits$}  the policy earns at least this")?;
        match self.upper {
            Some(upper) => writeln!(f, "{upper:>14.digits$}  no policy earns more")?,
            None => writeln!(
                f,
                "There is no upper bound, since the model's state is not a belief over hidden \
                 states.\nFor one, plan in the POMDP that the model came from."
            )?,
        }
        let stop = match self.stopped {
            Stop::Precision => "the bounds had met",
            Stop::Converged => "the lower bound had ceased to rise",
            Stop::Effort => "the effort was spent",
            Stop::Seconds => "the time was up",
            Stop::Size => "the policy was as large as it may be",
            Stop::Interrupt => "it was interrupted",
        };
        let (vectors, states) = (counted(self.vectors, "vector"), self.states);
        match self.planned_states {
            fewer if fewer < states => {
                write!(f, "{vectors} over {fewer} states, which stand for the model's {states}.")?;
            }
            _ => write!(f, "{vectors} over {}.", counted(states, "state"))?,
        }
        write!(f, " Planning stopped after {}, when {stop}.", counted(self.backups, "backup"))?;
        self.untried.iter().try_for_each(|untried| write!(f, "\n{untried}"))
    }
}
