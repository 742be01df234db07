//! Hidden-state models whose form, number of states and sparse structure come from the data.
//!
//! Each fold runs its own searches, which also serve as restarts. The best of them then carry on
//! over all the data.

mod corpus;
mod draws;
mod em;
mod exact;
mod missing;
mod prior;
mod race;
mod reshape;
mod sampler;
mod search;
mod tally;

use rayon::prelude::*;

use corpus::{Corpus, Layout};
pub(super) use draws::Draws;
pub(super) use race::TURNS_TO_CATCH_UP;
use race::{Race, TRACKING};
use search::{Bounds, Search};
use tally::{Form, Tally};

use super::{Learned, Task};
use crate::data::Sequences;
use crate::kernel::beam::MOST_STATES;
use crate::model::{Blend, Predictor};
use crate::wording::counted;
use crate::{Progress, Result, random};

const STAGE: &str = "searching for hidden states";
/// The usual work is cut into this many turns, between which searches are compared.
const TURNS: usize = 6;
/// Of those, the turns spent on the folds when there are several. A single fold takes all but one.
const TURNS_ON_MANY_FOLDS: usize = 2;
/// A search stalls after this many rounds without a gain, at the usual effort.
const PATIENCE: f64 = 30.0;
/// The search on the folds ends when three turns gain less evidence than this, in nats...
const SLIGHT_GAIN: f64 = 5.0;
/// ...or when one does, and the leaders have failed in this many rounds.
const FAILED_ROUNDS: usize = 5;
/// Hidden states that carry a blend get one more turn for this many steps of data, up to a limit.
const STEPS_FOR_A_TURN: f64 = 30_000.0;
const MOST_EXTRA_TURNS: f64 = 7.0;
/// With this weight they carry it. Below it, the extra work soon falls away.
pub(super) const WHOLE_WEIGHT: f64 = 0.85;
/// Structure is sought on a sample of at most this many steps, at the usual effort.
const SAMPLE: f64 = 300_000.0;
/// The share of the progress that the search stands for; the draws have the rest.
const SEARCHING: f64 = 0.8;
/// The entries of square matrices that an average may cost at each step.
const AVERAGE_SIZE: usize = 20_000;

/// The best single hidden-state model that `scale` times the usual work finds, with its trials.
pub fn best_single(task: &Task, scale: f64) -> Result<Learned> {
    let mut hidden = HiddenStates::new(task, scale)?;
    while hidden.has_turns() && hidden.take_turn()? {}
    hidden.finish(Wanted::Single, None)
}

/// What a search should end with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    /// An average of the best models.
    Average,
    /// The best model.
    Single,
    /// The best model so far, with no more search.
    Sketch,
}

/// A search for hidden states that is under way.
pub(super) struct HiddenStates<'a> {
    task: &'a Task<'a>,
    layout: Layout,
    sample: usize,
    /// One for each fold.
    races: Vec<Race>,
    /// The work of one turn, in about nanoseconds of one core.
    turn: f64,
    /// The work allowed on the folds, and that done.
    allowed: f64,
    done: f64,
    /// The leaders' evidence after each turn.
    evidences: Vec<f64>,
}

impl<'a> HiddenStates<'a> {
    pub fn new(task: &'a Task<'a>, scale: f64) -> Result<Self> {
        let (layout, scale) = (Layout::of(task.data), scale * task.settings.effort.scale());
        let sample = (SAMPLE * scale.max(0.5)) as usize;
        // Work grows quickly with the data up to 5,000 steps, and slowly after that.
        let steps = task.data.symbols().len() as f64;
        let turn = scale * 1e9 * (5.5 * (steps / 5e3).powf(1.5).min(1.0) + (steps / 25e3).min(1.5))
            / TURNS as f64;
        let mut hidden = Self {
            task,
            layout,
            sample,
            races: Vec::new(),
            turn,
            allowed: turns_on_folds(task) * turn,
            done: 0.0,
            evidences: Vec::new(),
        };
        let start = |(index, fold): (usize, &super::Fold)| {
            hidden.race(&fold.train, hidden.fresh_searches(index))
        };
        hidden.races = task.folds.par_iter().enumerate().map(start).collect::<Result<_>>()?;
        Ok(hidden)
    }

    /// Whether work is left for the folds.
    pub fn has_turns(&self) -> bool {
        self.done + 0.5 * self.turn < self.allowed
    }

    /// Allows more turns on large data, as befits hidden states with this weight in a blend.
    pub fn allow_for(&mut self, weight: f64) {
        let extra = stake(weight) * self.extra_turns();
        self.allowed = self.allowed.max(self.turn * (turns_on_folds(self.task) + extra));
    }

    fn extra_turns(&self) -> f64 {
        (self.task.data.symbols().len() as f64 / STEPS_FOR_A_TURN).min(MOST_EXTRA_TURNS)
    }

    /// Searches on each fold for a while. False once that no longer gains.
    pub fn take_turn(&mut self) -> Result<bool> {
        let (share, progress) = (self.turn / self.races.len() as f64, self.progress());
        let turn = |race: &mut Race| race.run(share, &progress);
        let ran: Vec<bool> = self.races.par_iter_mut().map(turn).collect::<Result<_>>()?;
        self.done += self.turn;
        self.evidences.push(self.races.iter().map(|race| race.leader().evidence).sum());
        let failures = self.races.iter().map(Race::failures).min();
        let gains = match self.evidences[..] {
            [.., last, now] if failures >= Some(FAILED_ROUNDS) => now - last > SLIGHT_GAIN,
            [.., earlier, _, _, now] => now - earlier > SLIGHT_GAIN,
            _ => true,
        };
        Ok(gains && ran.contains(&true))
    }

    /// Each fold's model so far.
    pub fn trials(&self, wanted: Wanted) -> Vec<Predictor> {
        self.races.iter().map(|race| race.average(self.average_size(wanted))).collect()
    }

    fn average_size(&self, wanted: Wanted) -> usize {
        // Whoever has millions of events will score millions, and one model of them is sure enough.
        let is_large = self.task.data.symbols().len() > 2_000_000;
        if wanted == Wanted::Average && !is_large { AVERAGE_SIZE } else { 0 }
    }

    /// Draws around each fold's best model, if hidden states of this `weight` are worth enough
    /// work for that. Those that the data do not show gain more from draws, so they count for more.
    pub fn draws(&self, weight: f64) -> Result<Option<Draws<'a>>> {
        if self.average_size(Wanted::Average) == 0 {
            return Ok(None);
        }
        let leaders: Vec<_> = self.races.iter().map(|race| &race.leader().tally).collect();
        let certainty = leaders.iter().map(|leader| leader.certainty()).fold(1.0, f64::min);
        let work = self.turn * stake(weight / certainty) * (1.0 + self.extra_turns());
        Draws::on_folds(self.task, &leaders, work, &self.progress())
    }

    /// Carries on over all the data. With `draws`, they get the given share of the average.
    pub fn finish(mut self, wanted: Wanted, draws: Option<(Draws, f64)>) -> Result<Learned> {
        let (trials, size) = (self.trials(wanted), self.average_size(wanted));
        let turns = match self.races.len() {
            0 => TURNS,
            _ if wanted == Wanted::Sketch => 0,
            1 => usize::from(!self.has_turns()),
            _ => TURNS - TURNS_ON_MANY_FOLDS,
        };
        let finalists = match self.races.is_empty() {
            true => self.fresh_searches(0),
            false => self.races.drain(..).flat_map(Race::into_finalists).collect(),
        };
        let mut race = self.race(self.task.data, finalists)?;
        for _ in 0..turns {
            race.run(self.turn, &self.progress())?;
            self.done += self.turn;
        }
        if self.task.data.symbols().len() > self.sample {
            race.refit(Corpus::new(self.layout, self.task.data, usize::MAX))?;
        }
        let (predictor, best) = (race.average(size), &race.leader().tally);
        let mut choice = counted(best.states(), "hidden state");
        if best.form == Form::Transitions && best.states() > 1 {
            choice += " that emit on transitions";
        }
        if let Predictor::Blend(blend) = &predictor {
            choice += &format!(", the best of {} models that are averaged", blend.parts().len());
        }
        let Some((mut draws, share)) = draws else {
            return Ok(Learned::new(predictor, trials, vec![choice]));
        };
        let blend = |searched, drawn| -> Predictor {
            Blend::new([(searched, 1.0 - share), (drawn, share)], TRACKING).into()
        };
        let trials = trials.into_iter().zip(std::mem::take(&mut draws.trials));
        let trials = trials.map(|(searched, drawn)| blend(searched, drawn)).collect();
        let (drawn, description) = draws.finish(best, &self.task.progress.part(SEARCHING..1.0))?;
        choice += &format!("; {:.0}% of that is {description} around it", 100.0 * share);
        Ok(Learned::new(blend(predictor, drawn), trials, vec![choice]))
    }

    /// The progress so far, for passes to report while they run.
    fn progress(&self) -> Progress {
        let done = SEARCHING * self.done / (self.allowed + self.turn).max(TURNS as f64 * self.turn);
        self.task.progress.part(done..done)
    }

    fn race(&self, data: &Sequences, searches: Vec<Search>) -> Result<Race> {
        let patience = (PATIENCE * self.task.settings.effort.scale().sqrt()) as usize;
        Race::new(Corpus::new(self.layout, data, self.sample), patience, searches)
    }

    /// A search in each form that the data has room for.
    fn fresh_searches(&self, fold: usize) -> Vec<Search> {
        let (layout, settings) = (self.layout, self.task.settings);
        let search = |form: Form| {
            let room = form.room(layout);
            let is_distinct = form != Form::StatesAndActions || layout.shape.actions > 1;
            let bounds = Bounds {
                room,
                states: settings.states.unwrap_or(MOST_STATES),
                // Some structures only show when many states are tried at once.
                opening: if fold % 2 == 1 || self.task.folds.len() == 1 { 16 } else { 2 },
            };
            let random =
                random::stream(settings.seed, (Form::ALL.len() * fold + form as usize) as u64);
            let search = || Search::new(Tally::new(layout, form), bounds, random, self.progress());
            (form == Form::States || (is_distinct && room >= 32)).then(search)
        };
        Form::ALL.into_iter().filter_map(search).collect()
    }
}

fn turns_on_folds(task: &Task) -> f64 {
    [0, TURNS - 1].get(task.folds.len()).copied().unwrap_or(TURNS_ON_MANY_FOLDS) as f64
}

/// The share of the extra work that a weight earns.
fn stake(weight: f64) -> f64 {
    (weight / WHOLE_WEIGHT).min(1.0).powi(8)
}
