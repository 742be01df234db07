//! Gathers events from any format into a log.

mod arrange;
mod from_rows;

use predstate::data::{Alphabet, MISSING, Sequences, Shape};
use predstate::limits::ALPHABET;
use predstate::{Error, EventLog, Result};

pub use from_rows::Layout;

use crate::Reader;
use crate::cells::quoted;
use crate::limits::CELLS;
use crate::rows::REPORT_EVERY;
use crate::times::Times;

/// Events in the order of the files, each with its case.
pub struct LogBuilder<'a> {
    reader: &'a Reader,
    pub notes: Vec<String>,
    events: Alphabet,
    actions: Alphabet,
    declares_alphabet: bool,
    cases: Cases,
    case_of: Vec<u32>,
    symbols: Vec<u32>,
    action_of: Vec<u32>,
    times: Times,
}

#[derive(Default)]
struct Cases {
    /// The name of each; empty for one that is known by its number.
    names: Vec<String>,
    /// The ids by which a later row can continue a case, and the case of each.
    ids: Alphabet,
    by_id: Vec<u32>,
    /// NaN until a row gives one.
    weights: Vec<f64>,
    /// Empty until a row gives one.
    labels: Vec<String>,
}

impl<'a> LogBuilder<'a> {
    pub fn new(reader: &'a Reader) -> Self {
        Self {
            reader,
            notes: Vec::new(),
            events: Alphabet::default(),
            actions: Alphabet::default(),
            declares_alphabet: false,
            cases: Cases::default(),
            case_of: Vec::new(),
            symbols: Vec::new(),
            action_of: Vec::new(),
            times: Times::new(reader.dates),
        }
    }

    /// Lists every possible event, and returns their symbols.
    pub fn declare(&mut self, names: impl Iterator<Item = String>) -> Result<Vec<u32>> {
        self.declares_alphabet = true;
        names.map(|name| self.symbol(&name)).collect()
    }

    /// The symbol of an event. An empty name is a missing event.
    #[inline]
    pub fn symbol(&mut self, name: &str) -> Result<u32> {
        if name.is_empty() { Ok(MISSING) } else { intern(&mut self.events, name) }
    }

    /// Starts a case that no other line continues. Without a name, it is known by its number.
    pub fn new_case(&mut self, name: &str) -> u32 {
        self.cases.names.push(name.to_owned());
        self.cases.names.len() as u32 - 1
    }

    /// The case with this id, which is started if it is new.
    #[inline]
    fn case(&mut self, id: &str) -> u32 {
        let known = self.cases.ids.intern(id) as usize;
        if known == self.cases.by_id.len() {
            let case = self.new_case("");
            self.cases.by_id.push(case);
        }
        self.cases.by_id[known]
    }

    pub fn case_count(&self) -> usize {
        self.cases.names.len()
    }

    #[inline]
    pub fn push(&mut self, case: u32, symbol: u32) -> Result<()> {
        if self.symbols.len().is_multiple_of(REPORT_EVERY) {
            CELLS.check(self.symbols.len() + 1)?;
            self.reader.progress.report("reading", 0.0)?;
        }
        self.case_of.push(case);
        self.symbols.push(symbol);
        Ok(())
    }

    pub fn finish(self, source: String) -> Result<EventLog> {
        let reader = self.reader;
        let mut log = self.assemble().map_err(|error| error.at(&source))?;
        log.source = source;
        reader.mark_running(&mut log)?;
        Ok(log)
    }

    fn assemble(mut self) -> Result<EventLog> {
        for (what, count) in [("time", self.times.len()), ("action", self.action_of.len())] {
            if count != 0 && count != self.symbols.len() {
                let error =
                    Error::input(format!("only some of the files have a column of {what}s"));
                return Err(error.help(format!("give each file one, or say --{what} none")));
            }
        }
        let count = self.case_count();
        let (offsets, order) = arrange::arrange(self.case_of, count, self.times, &mut self.notes)?;
        let symbols = arrange::gather(self.symbols, order.as_deref());
        let action_of = arrange::gather(self.action_of, order.as_deref());

        let Cases { mut names, ids, by_id, mut weights, mut labels } = self.cases;
        for (id, case) in ids.into_names().into_iter().zip(by_id) {
            names[case as usize] = id;
        }
        for (case, name) in names.iter_mut().enumerate().filter(|(_, name)| name.is_empty()) {
            *name = (case + 1).to_string();
        }
        weights.resize(count, 1.0);
        if let Some(case) = weights.iter().position(|weight| weight.is_nan()) {
            let error = Error::input(format!("the case {} has no weight", quoted(&names[case])));
            return Err(error.help("give it one in any of its rows"));
        }
        if let missing @ 1.. = symbols.iter().filter(|&&symbol| symbol == MISSING).count() {
            let all = symbols.len();
            self.notes.push(format!("empty events count as missing: {missing} of {all}"));
        }
        if !self.declares_alphabet {
            self.notes.extend(case_twins(&self.events));
        }
        let mut seen = Alphabet::default();
        self.notes.retain(|note| seen.len() == seen.intern(note) as usize);

        let actions = self.actions.len().max(1);
        let shape = Shape { symbols: self.events.len(), actions, ends: false };
        let sequences = Sequences::from_parts(shape, symbols, action_of, offsets, weights);
        let mut log = EventLog::with_cases(self.events, self.actions, sequences, names);
        log.labels = self.reader.label.is_some().then(|| {
            labels.resize(count, String::new());
            labels.iter().collect()
        });
        log.declares_alphabet = self.declares_alphabet;
        log.fixed_width = self.reader.is_wide();
        log.notes = self.notes;
        Ok(log)
    }
}

#[inline]
fn intern(alphabet: &mut Alphabet, name: &str) -> Result<u32> {
    let id = alphabet.intern(name);
    ALPHABET.check(alphabet.len()).map_err(|error| {
        error.help("check --event and --format: an event is a kind of step, not an id or a message")
    })?;
    Ok(id)
}

/// Names the events that differ only in letter case, which may be slips of typing.
fn case_twins(events: &Alphabet) -> Option<String> {
    const SHOWN: usize = 5;
    let (mut folded, mut firsts, mut pairs) = (Alphabet::default(), Vec::new(), Vec::new());
    for name in events.names() {
        match firsts.get(folded.intern(&name.to_lowercase()) as usize) {
            Some(&first) => pairs.push((first, name)),
            None => firsts.push(name),
        }
    }
    let shown = pairs.iter().take(SHOWN).map(|(a, b)| format!("{} and {}", quoted(a), quoted(b)));
    let mut shown: Vec<_> = shown.collect();
    shown.extend((pairs.len() > SHOWN).then(|| format!("{} more", pairs.len() - SHOWN)));
    (!pairs.is_empty()).then(|| {
        format!("events that differ only in letter case stay distinct: {}", shown.join("; "))
    })
}
