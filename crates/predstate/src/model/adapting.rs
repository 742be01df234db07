//! What a model needs before it learns as it goes: a part that can, and symbols for new events.

use std::borrow::Cow;

use super::{Model, Predictor, Process};
use crate::data::EventLog;
use crate::{Error, Matrix, Result, limits};

/// New symbols, numbered from `at`. Those that had such numbers come after them.
#[derive(Clone, Copy)]
pub(super) struct Insertion {
    pub at: usize,
    pub count: usize,
}

impl Insertion {
    /// The new number of a symbol.
    pub fn renumber(self, symbol: u32) -> u32 {
        if (symbol as usize) < self.at { symbol } else { symbol + self.count as u32 }
    }

    /// Rows of `symbols` items, end to end, each with copies of `new` put in.
    pub fn widen<T: Clone>(self, rows: &[T], symbols: usize, new: T) -> Vec<T> {
        let new = vec![new; self.count];
        let widened = |row: &[T]| [&row[..self.at], &new, &row[self.at..]].concat();
        rows.chunks(symbols).flat_map(widened).collect()
    }

    /// A matrix with a column for each symbol, with zeros in the new ones.
    pub fn widen_matrix(self, matrix: &Matrix) -> Matrix {
        let values = self.widen(matrix.values(), matrix.columns(), 0.0);
        Matrix::new(matrix.rows(), matrix.columns() + self.count, values)
    }
}

impl Predictor {
    /// Parts that count give the new symbols their prior. Linear parts hold them impossible.
    pub(super) fn insert_symbols(&mut self, new: Insertion) -> Result<()> {
        match self {
            Self::Hmm(hmm) => hmm.insert_symbols(new),
            Self::Psr(psr) => psr.insert_symbols(new),
            Self::Pomdp(_) => return Err(Error::input("a POMDP cannot learn a new event")),
            Self::ContextTree(tree) => tree.insert_symbols(new),
            Self::Mixer(mixer) => mixer.insert_symbols(new),
            Self::Blend(blend) => {
                blend.parts.iter_mut().try_for_each(|part| part.insert_symbols(new))?;
            }
            Self::Episodic(episodic) => {
                let done = Insertion { at: episodic.flagged.shape().symbols, ..new };
                episodic.flagged.insert_symbols(done)?;
                episodic.flagged.insert_symbols(new)?;
                episodic.linear.take();
            }
        }
        Ok(())
    }
}

impl Model {
    /// Fails unless [`learn`](Self::learn) would change the model.
    pub fn check_adapts(&self) -> Result<()> {
        if self.predictor.adapts() {
            return Ok(());
        }
        let error = Error::setting(hint!(
            "{adapt} needs a model that counts contexts, and this one has only hidden or linear states"
        ));
        Err(error.help(hint!("fit one with {method=ctw}, or leave {adapt} out")))
    }

    /// Gives symbols to the events that have none, in the order in which they will first occur, so
    /// that [`learn`](Self::learn) can learn them. Each counts as unseen until it has occurred.
    /// States stay valid, but the end is renumbered, and the anomaly thresholds are dropped.
    pub fn add_events<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) -> Result<()> {
        self.check_adapts()?;
        let (at, unseen) = (self.vocabulary.events.len(), self.vocabulary.unseen());
        let mut events = Cow::Borrowed(&self.vocabulary.events);
        for name in names.into_iter().filter(|name| self.vocabulary.symbol(name) == unseen) {
            events.to_mut().intern(name);
        }
        let Cow::Owned(events) = events else { return Ok(()) };
        limits::ALPHABET.check(events.len())?;
        let new = Insertion { at, count: events.len() - at };
        self.predictor.insert_symbols(new)?;
        if let Some(covariates) = self.covariates.as_mut().map(std::sync::Arc::make_mut) {
            covariates.inputs.common.iter_mut().for_each(|own| *own = new.renumber(*own));
        }
        if self.unseen > 0.0 {
            self.awaited = at..events.len();
        }
        (self.vocabulary.events, self.calibration) = (events, None);
        Ok(())
    }

    /// The model that walks a log: itself if it is frozen, and else a copy with the log's new events.
    pub(crate) fn ready_for(&self, log: &EventLog, adapt: bool) -> Result<Cow<'_, Self>> {
        let mut model = Cow::Borrowed(self);
        if adapt {
            let mut is_new = vec![true; log.events.len()];
            let is_first = |&&id: &&u32| is_new.get_mut(id as usize).is_some_and(std::mem::take);
            let firsts = log.sequences.symbols().iter().filter(is_first);
            model.to_mut().add_events(firsts.map(|&id| log.events.name(id)))?;
        }
        Ok(model)
    }
}
