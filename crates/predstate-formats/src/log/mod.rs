//! Gathers events from any format into a log.

mod arrange;
mod attributes;
mod cases;
mod fields;
mod from_rows;
mod names;
mod parts;
mod running;

use std::collections::BTreeMap;
use std::mem::take;
use std::ops::Range;

use predstate::data::{Alphabet, MISSING, Sequences, Shape, Texts, Times};
use predstate::limits::ALPHABET;
use predstate::{Error, EventLog, Result, hint};

use arrange::{Arrangement, SortKeys};
use attributes::{AttributeReading, TextColumn};
use cases::Cases;
pub use fields::{EventFields, RowInputs};
use names::Names;
pub use parts::FoundColumns;

use crate::cells::{listed, quoted};
use crate::limits::CELLS;
use crate::rows::REPORT_EVERY;
use crate::times::{TieColumn, TimeColumn};
use crate::{Reader, kept};

/// Events in the order of the files, each with its case. A column that no file has stays empty.
pub struct LogBuilder<'a> {
    reader: &'a Reader,
    pub notes: Vec<String>,
    /// The flags for a model to keep.
    pub reading: BTreeMap<String, String>,
    events: Names,
    actions: Names,
    declares_alphabet: bool,
    fixed_width: bool,
    gap: Option<&'a str>,
    finished_test: Option<String>,
    unused: Alphabet,
    cases: Cases,
    /// The steps of each file.
    files: Vec<Range<usize>>,
    case_of: Vec<u32>,
    symbols: Vec<u32>,
    action_of: Vec<u32>,
    rewards: Vec<f64>,
    times: TimeColumn,
    ties: Vec<TieColumn>,
    attribute_keys: Alphabet,
    attributes: Vec<(String, TextColumn)>,
    statuses: TextColumn,
    step_weights: TextColumn,
    step_labels: TextColumn,
}

impl<'a> LogBuilder<'a> {
    pub fn new(reader: &'a Reader) -> Result<Self> {
        if reader.split.as_deref() == Some("") {
            return Err(Error::setting(hint!("{split} needs the text between two events")));
        }
        Ok(Self {
            reader,
            notes: Vec::new(),
            reading: reader.flags_to_keep(),
            events: Names::default(),
            actions: Names::default(),
            declares_alphabet: false,
            fixed_width: false,
            gap: reader.given_or_kept(&reader.gap, "gap"),
            finished_test: None,
            unused: Alphabet::default(),
            cases: Cases::default(),
            files: Vec::new(),
            case_of: Vec::new(),
            symbols: Vec::new(),
            action_of: Vec::new(),
            rewards: Vec::new(),
            times: TimeColumn::new(reader)?,
            ties: Vec::new(),
            attribute_keys: Alphabet::default(),
            attributes: Vec::new(),
            statuses: TextColumn::default(),
            step_weights: TextColumn::default(),
            step_labels: TextColumn::default(),
        })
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
        self.cases.start(name)
    }

    pub fn case_count(&self) -> usize {
        self.cases.len()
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

    pub fn end_file(&mut self) {
        self.files.push(self.files.last().map_or(0, |file| file.end)..self.symbols.len());
    }

    pub fn finish(self, source: String) -> Result<EventLog> {
        let reader = self.reader;
        let (mut log, gap) = self.assemble().map_err(|error| error.at(&source))?;
        log.source = source;
        reader.mark_running(&mut log)?;
        reader.cut_at_as_of(log, gap)
    }

    /// The log, and the silence that ends its cases.
    fn assemble(mut self) -> Result<(EventLog, Option<f64>)> {
        let (mut order, times) = self.arrange()?;
        let steps = self.symbols.len();
        self.cases.close()?;
        let gap = self.split_at_gaps(&mut order, times.as_ref())?;
        let symbols = order.gather(take(&mut self.symbols));
        if let missing @ 1.. = symbols.iter().filter(|&&symbol| symbol == MISSING).count() {
            self.notes.push(format!("empty events count as missing: {missing} of {steps}"));
        }
        if !self.declares_alphabet {
            self.notes.extend(case_twins(&self.events.alphabet));
        }
        let shape = Shape {
            symbols: self.events.alphabet.len(),
            actions: self.actions.alphabet.len().max(1),
            ends: false,
        };
        let (action_of, weights) = (order.gather(take(&mut self.action_of)), self.cases.weights()?);
        let sequences =
            Sequences::from_parts(shape, symbols, action_of, take(&mut order.offsets), weights);
        let labels = self.cases.labels();
        let (events, actions) = (take(&mut self.events.alphabet), take(&mut self.actions.alphabet));
        let mut log = EventLog::with_cases(events, actions, sequences, take(&mut self.cases.names));
        (log.labels, log.times, log.running) = (labels, times, take(&mut self.cases.running));
        if !self.rewards.is_empty() {
            self.rewards.resize(steps, f64::NAN);
            log.rewards = Some(order.gather(take(&mut self.rewards)));
        }
        self.add_attributes(&mut log, &order);
        if let Some(test) = self.finished_test.filter(|_| self.statuses.is_used()) {
            self.reader.mark_unfinished(
                &mut log,
                &test,
                &in_order(self.statuses, steps, &order),
            )?;
        }
        let mut seen = Alphabet::default();
        self.notes.retain(|note| seen.len() == seen.intern(note) as usize);
        log.declares_alphabet = self.declares_alphabet;
        log.fixed_width = self.fixed_width;
        log.unused_columns = self.unused.into_names();
        (log.notes, log.reading) = (self.notes, self.reading);
        Ok((log, gap))
    }

    fn arrange(&mut self) -> Result<(Arrangement, Option<Times>)> {
        let steps = self.symbols.len();
        for (what, count, without) in [
            ("times", self.times.len(), hint!("give each file one, or say {time=none}")),
            ("actions", self.action_of.len(), hint!("give each file one, or say {action=none}")),
        ] {
            if count != 0 && count != steps {
                return Err(Error::input(format!(
                    "only some of the files have a column of {what}"
                ))
                .help(without));
            }
        }
        if let Some(order) = self.times.date_order() {
            self.reading.insert("dates".into(), order.to_string());
        }
        let ties = take(&mut self.ties).into_iter().map(|column| column.finish(steps, self.reader));
        let (ties, case_of): (Vec<_>, _) = (ties.collect::<Result<_>>()?, take(&mut self.case_of));
        let keys = SortKeys {
            case_of: &case_of,
            cases: self.cases.len(),
            files: &self.files,
            ties: &ties,
        };
        let times = std::mem::replace(&mut self.times, TimeColumn::new(self.reader)?);
        keys.arrange(times, self.reader, &mut self.notes)
    }

    /// Applies `gap`, and then gives each case the weight and the label of its own rows.
    fn split_at_gaps(
        &mut self,
        order: &mut Arrangement,
        times: Option<&Times>,
    ) -> Result<Option<f64>> {
        let Some(text) = self.gap else { return Ok(None) };
        let gap = match times.map(|times| (times, times.unit.duration(text))) {
            Some((times, Ok(gap))) => {
                times.check_durations()?;
                let before = self.cases.len();
                self.cases.split(&mut order.offsets, times, gap);
                self.notes.push(format!(
                    "silences longer than {text} make {} cases of {before}",
                    self.cases.len()
                ));
                Some(gap)
            }
            _ if self.reader.gap.is_none() => None,
            Some((_, Err(error))) => return Err(error),
            None => {
                let error = Error::input(hint!("{gap} needs times, and the log has none"));
                return Err(error.help(hint!("name their column with {time}")));
            }
        };
        type Describe = fn(&mut Cases, usize, &str) -> Result<()>;
        let columns: [(_, Describe); 2] = [
            (take(&mut self.step_weights), Cases::weigh),
            (take(&mut self.step_labels), Cases::label),
        ];
        for (column, describe) in columns.into_iter().filter(|(column, _)| column.is_used()) {
            let texts = in_order(column, self.symbols.len(), order);
            for (case, bounds) in order.offsets.windows(2).enumerate() {
                let described = (bounds[0]..bounds[1])
                    .try_for_each(|step| describe(&mut self.cases, case, texts.get(step)));
                described.map_err(|error| {
                    error.at(format!("case {}", quoted(&self.cases.names[case])))
                })?;
            }
        }
        Ok(gap)
    }

    fn add_attributes(&mut self, log: &mut EventLog, order: &Arrangement) {
        let (reader, steps) = (self.reader, log.sequences.symbols().len());
        let (mut names, mut kinds, mut left_out) = (Vec::new(), Vec::new(), Vec::new());
        for (name, column) in take(&mut self.attributes) {
            let texts = in_order(column, steps, order);
            let kept = AttributeReading::kept(reader, &name).map(|kept| kept.1);
            let kind = kept.unwrap_or_else(|| AttributeReading::of(&name, &texts));
            let column = kind.column(texts, reader);
            if reader.attributes == ["all"] && kept.is_none() && !attributes::can_help(&column) {
                left_out.push(name);
                continue;
            }
            names.push(name.clone());
            kinds.push(kind.to_string());
            log.attributes.columns.push((name, column));
        }
        if !left_out.is_empty() {
            self.notes.push(format!(
                "these never vary or never repeat, so they are no attributes: {}",
                listed(&left_out)
            ));
        }
        let mut absent = reader.kept_list("attributes");
        absent.retain(|name| reader.attributes.is_empty() && !names.contains(name));
        if !absent.is_empty() {
            self.notes.push(format!(
                "these attributes have no column, and count as empty: {}",
                listed(&absent)
            ));
        }
        if !names.is_empty() {
            self.reading.insert("attributes".into(), kept::packed(&names));
            self.reading.insert("attribute_kinds".into(), kept::packed(&kinds));
        }
    }
}

fn in_order(column: TextColumn, steps: usize, order: &Arrangement) -> Texts {
    let Texts { names, codes } = column.finish(steps);
    Texts { names, codes: order.gather(codes) }
}

#[inline(always)]
fn intern(names: &mut Names, name: &str) -> Result<u32> {
    let id = names.intern(name);
    if (id as usize) < ALPHABET.most {
        return Ok(id);
    }
    ALPHABET.check(id as usize + 1).map_err(|error| {
        error.help(hint!(
            "check {event} and {format}: an event is a kind of step, not an id or a message"
        ))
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
