//! From rows to events: one a row, or in a wide file one a cell.

use std::borrow::Cow;

use predstate::{Error, Result};

use super::{LogBuilder, intern};
use crate::cells::{self, is_blank, quoted};
use crate::columns::{Roles, doubt};
use crate::rows::{self, Row, Rows};
use crate::{Reader, times};

/// A header with its roles: how to find the parts of an event in a row.
pub struct Layout {
    header: Vec<String>,
    roles: Roles,
    /// Whether cases are the format's own sequences, whose names may repeat or be absent.
    grouped: bool,
}

impl Layout {
    pub fn new(reader: &Reader, rows: &mut dyn Rows) -> Result<Self> {
        let header = rows.header().to_vec();
        let roles = Roles::find(reader, &header)?;
        rows.select(&roles.used());
        Ok(Self { header, roles, grouped: reader.case.is_none() && rows.sequence().is_some() })
    }

    /// Whether a row is data. A blank one is not, nor the header again where files were joined.
    /// With one column, an empty cell is a missing event.
    #[inline]
    pub fn holds_data(&self, row: &Row) -> Result<bool> {
        if self.grouped {
            return Ok(true);
        }
        let (width, event) = (self.header.len(), self.roles.events[0]);
        let cell = row.get(event).unwrap_or_default();
        if is_blank(cell) && rows::is_blank(row) {
            return Ok(width == 1 && row.len() == 1 && cell.is_empty());
        }
        rows::check_width(row, width)?;
        let names = || row.iter().map(|name| name.trim_start_matches('\u{feff}').trim());
        Ok(!(width > 1 && cell.ends_with(&self.header[event]) && names().eq(&self.header)))
    }

    /// Whether a row is an event, and not only the mention of a case.
    #[inline]
    pub fn holds_event(&self, row: &Row) -> bool {
        self.roles.no_events.is_none_or(|at| is_blank(&row[at]))
    }

    #[inline]
    pub fn case<'r>(&self, row: &'r Row) -> Result<Option<Cow<'r, str>>> {
        match self.roles.case {
            Some(at) if self.grouped => Ok(Some(cells::name(&row[at])).filter(|id| !id.is_empty())),
            case => case.map(|at| self.required(row, at, "case")).transpose(),
        }
    }

    #[inline]
    pub fn action<'r>(&self, row: &'r Row) -> Result<Option<Cow<'r, str>>> {
        self.roles.action.map(|at| self.required(row, at, "action")).transpose()
    }

    /// The event's name: its columns joined by `+`, or empty if they all are.
    #[inline]
    pub fn event<'r>(&self, row: &'r Row) -> Cow<'r, str> {
        match &self.roles.events[..] {
            &[only] => cells::name(&row[only]),
            several if several.iter().all(|&at| is_blank(&row[at])) => "".into(),
            several => {
                several.iter().map(|&at| cells::name(&row[at])).collect::<Vec<_>>().join("+").into()
            }
        }
    }

    #[inline]
    fn required<'r>(&self, row: &'r Row, at: usize, flag: &str) -> Result<Cow<'r, str>> {
        let name = cells::name(&row[at]);
        if name.is_empty() {
            let message = format!("the {flag} in column {} is empty", quoted(&self.header[at]));
            let help = format!("fill it in or remove the row, or say --{flag} none");
            return Err(Error::input(message).help(help));
        }
        Ok(name)
    }

    /// Fails if a column holds dates, whatever its name, while none orders the events.
    fn check_for_unused_dates(&self, row: &Row) -> Result<()> {
        let used = self.roles.used();
        let dated = (self.header.iter().zip(row).enumerate())
            .filter(|(at, (_, cell))| !used.contains(at) && times::is_date(cell.trim()));
        let names: Vec<_> = dated.map(|(_, (name, _))| name.as_str()).collect();
        if names.is_empty() { Ok(()) } else { Err(doubt("time", &names, "the order of the file")) }
    }
}

impl LogBuilder<'_> {
    /// Adds a file's rows. Without a case column, they are one case named `stream`.
    pub fn add_rows(&mut self, rows: &mut dyn Rows, stream: &str) -> Result<()> {
        let layout = Layout::new(self.reader, rows)?;
        let wide = self.reader.is_wide();
        self.notes.push(layout.roles.describe(&layout.header, wide, layout.grouped));
        let is_stream = layout.roles.case.is_none() && !wide && !layout.grouped;
        let (mut current, mut sequence) = (is_stream.then(|| self.new_case(stream)), None);
        let may_miss_dates = !wide && self.reader.time.is_none() && layout.roles.time.is_none();
        let (mut row, mut any) = (Row::new(), false);
        while rows.read(&mut row)? {
            if may_miss_dates && !any {
                layout.check_for_unused_dates(&row)?;
            }
            if layout.grouped && sequence.replace(rows.sequence()) != Some(rows.sequence()) {
                current = Some(self.new_case(&layout.case(&row)?.unwrap_or_default()));
            }
            let added = match wide {
                true => self.add_sequence(&layout, &mut row),
                false => self.add_event(&layout, &row, current),
            };
            any |= added.map_err(|error| error.at(rows.place()))?;
        }
        if any { Ok(()) } else { Err(rows::no_rows()) }
    }

    #[inline]
    fn add_event(&mut self, layout: &Layout, row: &Row, current: Option<u32>) -> Result<bool> {
        if !layout.holds_data(row)? {
            return Ok(false);
        }
        let case = match current {
            Some(case) => case,
            None => self.case(&layout.case(row)?.unwrap_or_default()),
        };
        self.describe_case(layout, row, case)?;
        if !layout.holds_event(row) {
            return Ok(true);
        }
        if let Some(at) = layout.roles.time {
            let column = || format!("column {}", quoted(&layout.header[at]));
            self.times.push(row[at].trim()).map_err(|error| error.at(column()))?;
        }
        if let Some(action) = layout.action(row)? {
            self.action_of.push(intern(&mut self.actions, &action)?);
        }
        let symbol = self.symbol(&layout.event(row))?;
        self.push(case, symbol)?;
        Ok(true)
    }

    /// A wide row stops at its last event. An empty cell before that is a missing one.
    fn add_sequence(&mut self, layout: &Layout, row: &mut Row) -> Result<bool> {
        if rows::is_blank(row) {
            return Ok(false);
        }
        (row.len()..layout.header.len()).for_each(|_| row.push_field(""));
        rows::check_width(row, layout.header.len())?;
        let case = self.new_case(&layout.case(row)?.unwrap_or_default());
        self.describe_case(layout, row, case)?;
        let steps = &layout.roles.events;
        let length = steps.iter().rposition(|&at| !is_blank(&row[at])).map_or(0, |last| last + 1);
        for &at in &steps[..length] {
            let symbol = self.symbol(&cells::name(&row[at]))?;
            self.push(case, symbol)?;
        }
        Ok(true)
    }

    /// Takes a case's weight and label. Any of its rows may give them, but all must agree.
    #[inline]
    fn describe_case(&mut self, layout: &Layout, row: &Row, case: u32) -> Result<()> {
        let (count, case) = (self.case_count(), case as usize);
        let disagreement = |flag: &str, earlier: &str, now: &str| {
            Error::input(format!("the case has the {flag} {now} here, but {earlier} earlier"))
                .help(format!("--{flag} needs a column with one value for each case"))
        };
        if let Some(at) = layout.roles.weight {
            self.cases.weights.resize(count, f64::NAN);
            let (cell, known) = (row[at].trim(), &mut self.cases.weights[case]);
            if !cell.is_empty() {
                let weight = weight(cell)?;
                if !known.is_nan() && *known != weight {
                    return Err(disagreement("weight", &known.to_string(), cell));
                }
                *known = weight;
            }
        }
        if let Some(at) = layout.roles.label {
            self.cases.labels.resize(count, String::new());
            let (label, known) = (cells::name(&row[at]), &mut self.cases.labels[case]);
            if known.is_empty() {
                *known = label.into_owned();
            } else if !label.is_empty() && *known != label {
                return Err(disagreement("label", &quoted(known), &quoted(&label)));
            }
        }
        Ok(())
    }
}

fn weight(cell: &str) -> Result<f64> {
    /// Whole counts stay exact, and sums of weights stay far from overflow.
    const LARGEST: f64 = 1e15;
    cells::number(cell).filter(|weight| (0.0..=LARGEST).contains(weight)).ok_or_else(|| {
        Error::input(format!("the weight {} is not a number from 0 to {LARGEST:e}", quoted(cell)))
            .help("check --weight, and write numbers without thousands separators")
    })
}
