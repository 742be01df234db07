//! Answers from the state interface alone: by listing every future, or else by drawing some.

use foldhash::HashMap;
use rand::RngExt;
use rayon::prelude::*;

use super::Estimate;
use super::asker::{Asker, PreparedHistory};
use super::guide::{GuideScratch, Trail};
use crate::Result;
use crate::data::{Fingerprint, Step};
use crate::kernel::{dot, sum_of};
use crate::model::State;
use crate::random::{Random, draw_of, stream};

/// Listing is given up past this many prefixes: about what the default draws would cost.
const PREFIXES: usize = 5_000;
/// A future that is still going after this many steps is left undecided, and counts as error.
const LONGEST_FUTURE: usize = 10_000;
/// A future lighter than this is dropped or raised to it at random, which keeps the mean.
const LIGHTEST_FUTURE: f64 = 0.1;
/// Standard errors in half a 95% interval.
pub(super) const STANDARD_ERRORS: f64 = 1.96;
/// Futures are drawn so many at a time, each batch from its own stream of the seed.
const BATCH: usize = 16;
/// Guided draws stop once their mean has this share of the variance that all the plain draws would
/// leave, as at least so many batches show. The margin is for the doubt in both variances.
const ENOUGH: (f64, usize) = (0.9, 3);
/// A prefix is kept if a draw has this chance of it, while those kept hold fewer numbers than this.
const KEPT: (f64, usize) = (1e-3, 1 << 20);
const STEPS_BETWEEN_REPORTS: usize = 1024;

/// One question after one history, under one plan.
#[derive(Clone)]
pub(super) struct Exploration<'a> {
    asker: &'a Asker<'a>,
    history: &'a PreparedHistory<'a>,
    plan: usize,
    /// Each history has its own, so that the errors of many cases cancel in their sum.
    seed: u64,
    /// The probability of each outcome that lets the future go on.
    next: Vec<f64>,
    workings: GuideScratch,
    steps: usize,
    /// The empty prefix, and the likely ones that have been drawn, which later draws share.
    kept: Vec<Prefix>,
    /// From one of those and a symbol to the next.
    children: HashMap<(usize, usize), usize>,
}

/// The start of some futures, and what may follow it.
#[derive(Clone)]
struct Prefix {
    state: State,
    trail: Trail,
    /// The probability that the next outcome counts, and that it lets the future go on.
    counted: f64,
    going: f64,
    /// The latter, for each outcome.
    next: Vec<f64>,
    /// The guide's answer after each outcome.
    later: Vec<f64>,
}

/// Sums over drawn futures.
#[derive(Clone, Copy, Default)]
struct DrawSums {
    count: f64,
    /// For the plain and the guided value: the sum, and the sum of squares.
    sums: [[f64; 2]; 2],
    undecided: f64,
}

impl<'a> Exploration<'a> {
    pub fn new(asker: &'a Asker, history: &'a PreparedHistory, plan: usize) -> Self {
        let (next, kept, children) =
            (vec![0.0; asker.model.outcomes()], Vec::new(), HashMap::default());
        let seed = asker.query.seed
            ^ history.steps.steps().fold(Fingerprint::default(), Fingerprint::then).0;
        Self {
            asker,
            history,
            plan,
            seed,
            next,
            workings: GuideScratch::default(),
            steps: 0,
            kept,
            children,
        }
    }

    /// The answer. It is the same whether or not it may use `all_threads`.
    pub fn estimate(&mut self, all_threads: bool) -> Result<Estimate> {
        match self.enumerate()? {
            Some(value) => Ok(Estimate { value, error: 0.0, method: "enumeration" }),
            None => self.sample(all_threads),
        }
    }

    /// Returns the probability that the next outcome counts, and fills `next`.
    fn look(&mut self, state: &mut State, depth: usize) -> Result<f64> {
        let Asker { query, model, question, plans, .. } = self.asker;
        self.steps += 1;
        if self.steps.is_multiple_of(STEPS_BETWEEN_REPORTS) {
            query.progress.report("answering", 0.0)?;
        }
        match depth == 0 && plans.len() == 1 && plans[0].action(0) == 0 {
            true => self.next.copy_from_slice(&self.history.next),
            false => model.distribution(state, plans[self.plan].action(depth), &mut self.next),
        }
        let rule = question.rule(depth);
        let counted = dot(&self.next, &rule.counted);
        match Some(depth + 1) == question.horizon {
            true => self.next.fill(0.0),
            false => rule.stops.iter().for_each(|&symbol| self.next[symbol] = 0.0),
        }
        Ok(counted)
    }

    fn step(&self, depth: usize, symbol: usize) -> Step {
        Step { action: self.asker.plans[self.plan].action(depth), symbol: symbol as u32 }
    }

    /// The sum over every future, unless there are too many.
    fn enumerate(&mut self) -> Result<Option<f64>> {
        if self.asker.question.horizon.is_none() {
            return Ok(None);
        }
        let (mut pending, mut prefixes, mut value) =
            (vec![(self.history.state.clone(), 0, 1.0)], 1, 0.0);
        while let Some((mut state, depth, weight)) = pending.pop() {
            value += weight * self.look(&mut state, depth)?;
            prefixes += self.next.iter().filter(|&&p| p > 0.0).count();
            if prefixes > PREFIXES {
                return Ok(None);
            }
            for (symbol, &p) in self.next.iter().enumerate().filter(|&(_, &p)| p > 0.0) {
                let mut longer = state.clone();
                self.asker.model.advance(&mut longer, self.step(depth, symbol));
                pending.push((longer, depth + 1, weight * p));
            }
        }
        Ok(Some(value))
    }

    fn sample(&mut self, all_threads: bool) -> Result<Estimate> {
        let Asker { query, question, guide, .. } = self.asker;
        let trail = guide.as_ref().map(|guide| guide.trail(self.history.steps.steps()));
        let mut empty = Prefix::new(self.history.state.clone(), trail.unwrap_or_default());
        self.examine(&mut empty, 0)?;
        self.kept = vec![empty];
        let batches = query.samples.div_ceil(BATCH);
        let mut all = DrawSums::default();
        if all_threads && guide.is_none() {
            let drawn =
                (0..batches).into_par_iter().map_with(self.clone(), |own, batch| own.batch(batch));
            drawn.collect::<Result<Vec<_>>>()?.iter().for_each(|own| all.add(own));
        } else {
            for batch in 0..batches {
                all.add(&self.batch(batch)?);
                let [plain, guided] = all.variances();
                let is_enough = guided / all.count <= ENOUGH.0 * plain / query.samples as f64;
                if guide.is_some() && batch + 1 >= ENOUGH.1 && is_enough && plain > 0.0 {
                    break;
                }
            }
        }
        let (variances, undecided) = (all.variances(), all.undecided / all.count);
        let best = usize::from(variances[1] < variances[0]);
        let (mean, error) =
            (all.sums[best][0] / all.count, STANDARD_ERRORS * (variances[best] / all.count).sqrt());
        let (value, error) = match question.is_probability {
            true => (mean.clamp(0.0, 1.0), error + undecided),
            false => (mean.max(0.0), if undecided > 0.0 { f64::INFINITY } else { error }),
        };
        Ok(Estimate { value, error, method: "sampling" })
    }

    fn batch(&mut self, batch: usize) -> Result<DrawSums> {
        let (mut draws, mut random) = (DrawSums::default(), stream(self.seed, batch as u64));
        for _ in 0..BATCH.min(self.asker.query.samples - batch * BATCH) {
            draws.add(&self.draw_future(&mut random)?);
        }
        Ok(draws)
    }

    /// Finds what may follow a prefix whose state and trail are set.
    fn examine(&mut self, prefix: &mut Prefix, depth: usize) -> Result<()> {
        prefix.next.resize(self.next.len(), 0.0);
        prefix.counted = self.look(&mut prefix.state, depth)?;
        std::mem::swap(&mut prefix.next, &mut self.next);
        prefix.going = sum_of(&prefix.next, |p| p);
        if let Some(guide) = &self.asker.guide {
            guide.look(
                self.plan,
                &prefix.trail,
                &prefix.next,
                &mut prefix.later,
                &mut self.workings,
            );
        }
        Ok(())
    }

    /// One future. Each step adds what counts exactly and draws only among what goes on, so even a
    /// rare outcome is estimated well.
    fn draw_future(&mut self, random: &mut Random) -> Result<DrawSums> {
        let Asker { model, question, guide, .. } = self.asker;
        let (mut value, mut luck, mut weight, mut chance) = (0.0, 0.0, 1.0, 1.0);
        // It goes through the prefixes that are kept, and then on with one of its own.
        let (mut place, mut own) = (0, None::<Prefix>);
        for depth in 0..question.horizon.unwrap_or(LONGEST_FUTURE) {
            let Prefix { counted, going, next, later, .. } =
                own.as_ref().unwrap_or(&self.kept[place]);
            value += weight * counted;
            luck -= weight * dot(next, later);
            weight *= going;
            // In a continuation every future is light, and none may be dropped.
            if weight < LIGHTEST_FUTURE && question.rules.len() == 1 {
                let survives = random.random::<f64>() * LIGHTEST_FUTURE < weight;
                weight = LIGHTEST_FUTURE * f64::from(survives);
            }
            if weight == 0.0 {
                break;
            }
            let symbol = draw_of(next, *going, random);
            luck += weight * later.get(symbol).unwrap_or(&0.0);
            chance *= next[symbol] / going;
            if let Some(&child) = self.children.get(&(place, symbol)).filter(|_| own.is_none()) {
                place = child;
                continue;
            }
            let (is_new, step) = (own.is_none(), self.step(depth, symbol));
            let prefix = own.get_or_insert_with(|| {
                Prefix::new(self.kept[place].state.clone(), self.kept[place].trail.clone())
            });
            model.advance(&mut prefix.state, step);
            guide
                .iter()
                .for_each(|guide| guide.advance(&mut prefix.trail, step, &mut self.workings));
            self.examine(prefix, depth + 1)?;
            if is_new && chance >= KEPT.0 && self.kept.len() * self.next.len() < KEPT.1 {
                self.children.insert((place, symbol), self.kept.len());
                place = self.kept.len();
                self.kept.extend(own.take());
            }
        }
        let sums = [value, value - luck].map(|own| [own, own * own]);
        Ok(DrawSums { count: 1.0, sums, undecided: weight })
    }
}

impl Prefix {
    fn new(state: State, trail: Trail) -> Self {
        Self { state, trail, counted: 0.0, going: 0.0, next: Vec::new(), later: Vec::new() }
    }
}

impl DrawSums {
    fn add(&mut self, more: &Self) {
        (self.count, self.undecided) = (self.count + more.count, self.undecided + more.undecided);
        let terms = more.sums.as_flattened();
        self.sums.as_flattened_mut().iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
    }

    /// Of one plain draw, and of one guided.
    fn variances(&self) -> [f64; 2] {
        self.sums
            .map(|[sum, squares]| (squares - sum * sum / self.count).max(0.0) / (self.count - 1.0))
    }
}
