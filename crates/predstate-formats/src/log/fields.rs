//! The parts of an event, as the cells of a row hold them.

use std::borrow::Cow;

use predstate::data::{Sheet, Times};
use predstate::{Error, Hint, Result, hint};

use super::attributes::AttributeReading;
use crate::Reader;
use crate::cells::{self, EmptyTexts, is_blank, quoted};
use crate::columns::{Header, Roles};
use crate::rows::{self, Previewed, Row, Rows};
use crate::times::{TimeCells, TimeColumn};

/// A header with its roles: how to find the parts of an event in a row.
pub struct EventFields {
    /// The settings, with the kept flags that apply to this file.
    pub reader: Reader,
    pub(super) header: Header,
    pub(super) roles: Roles,
    /// Whether cases are the format's own sequences, whose names may repeat or be absent.
    pub(super) grouped: bool,
    pub(super) empty: EmptyTexts,
    pub(super) time: Option<TimeCells>,
}

impl EventFields {
    pub fn new(reader: &Reader, rows: &mut Previewed) -> Result<Self> {
        let mut header = Header::new(rows.header());
        // Only a flag can then name it, and be told why it cannot be read.
        (0..header.keys.len())
            .filter(|&at| !rows.is_readable(at))
            .for_each(|at| header.keys[at].clear());
        let reader = reader.for_columns(&header, &rows.preview);
        let grouped = reader.case.is_none() && rows.sequence().is_some();
        let roles = Roles::find(&reader, &header, &rows.preview, grouped)?;
        let part = |&at: &usize| (at, header.keys[at].as_str(), rows.preview.cells(at));
        let parts: Vec<_> = roles.time.iter().map(part).collect();
        let has_date_order = reader.dates.is_some() || reader.kept("dates").is_some();
        let time = (!parts.is_empty()).then(|| TimeCells::new(&parts, has_date_order));
        rows.select(&roles.needed())?;
        Ok(Self { empty: reader.empty_texts(), reader, header, roles, grouped, time })
    }

    pub fn has_times(&self) -> bool {
        self.time.is_some()
    }

    /// Whether a row is data. A blank one is not, nor the header again where files were joined.
    /// With one column, an empty cell is a missing event.
    #[inline]
    pub fn holds_data(&self, row: &Row) -> Result<bool> {
        if self.grouped {
            return Ok(true);
        }
        let (header, event) = (&self.header.names, self.roles.events[0]);
        let cell = row.get(event).unwrap_or_default();
        if is_blank(cell) && rows::is_blank(row) {
            return Ok(header.len() == 1 && row.len() == 1 && cell.is_empty());
        }
        let may_be_none =
            is_blank(cell) || matches!(cell.as_bytes(), [b'-' | b':', b'-', ..]) || row.len() == 1;
        if may_be_none && header.len() > 1 && rows::is_decoration(row) {
            return Ok(false);
        }
        rows::check_width(row, header.len())?;
        let names = || row.iter().map(|name| name.trim_start_matches('\u{feff}').trim());
        Ok(!(header.len() > 1
            && cell.as_bytes().last() == header[event].as_bytes().last()
            && cell.ends_with(&header[event])
            && names().eq(header)))
    }

    /// Whether a row is an event, and not only the mention of a case.
    #[inline]
    pub fn holds_event(&self, row: &Row) -> bool {
        self.roles.no_events.is_none_or(|at| is_blank(&row[at]))
    }

    /// The case's id. Several columns are joined by `+`, in quotes if they hold one themselves.
    #[inline(always)]
    pub fn case<'r>(&self, row: &'r Row) -> Result<Option<Cow<'r, str>>> {
        let &[at] = &self.roles.case[..] else { return self.joined_case(row) };
        match self.empty.id(&row[at]) {
            id if !id.is_empty() => Ok(Some(id)),
            _ if self.grouped => Ok(None),
            _ => Err(self.lacks(row, at, "case")),
        }
    }

    fn joined_case<'r>(&self, row: &'r Row) -> Result<Option<Cow<'r, str>>> {
        let mut whole = String::new();
        for &at in &self.roles.case {
            whole.push_str(if whole.is_empty() { "" } else { "+" });
            match self.empty.id(&row[at]) {
                id if id.is_empty() => return Err(self.lacks(row, at, "case")),
                id if id.contains(['+', '"']) => whole += &format!("{id:?}"),
                id => whole += &id,
            }
        }
        Ok((!whole.is_empty()).then_some(whole.into()))
    }

    #[inline]
    pub fn action<'r>(&self, row: &'r Row) -> Result<Option<Cow<'r, str>>> {
        let Some(at) = self.roles.action else { return Ok(None) };
        let action = self.empty.id(&row[at]);
        if action.is_empty() { Err(self.lacks(row, at, "action")) } else { Ok(Some(action)) }
    }

    /// The event's name: its columns joined by `+`, or empty if they all are.
    #[inline(always)]
    pub fn event<'r>(&self, row: &'r Row) -> Cow<'r, str> {
        if let &[only] = &self.roles.events[..] {
            self.empty.name(&row[only])
        } else {
            self.joined_event(row).into()
        }
    }

    fn joined_event(&self, row: &Row) -> String {
        let parts: Vec<_> = self.roles.events.iter().map(|&at| self.empty.name(&row[at])).collect();
        if parts.iter().all(|part| part.is_empty()) { String::new() } else { parts.join("+") }
    }

    /// The reward, if there is a column of them; NaN for an empty cell.
    #[inline]
    pub fn reward(&self, row: &Row) -> Result<Option<f64>> {
        let Some(at) = self.roles.reward else { return Ok(None) };
        let cell = self.empty.quantity(&row[at]);
        let reward = if cell.is_empty() { Some(f64::NAN) } else { cells::number(&cell) };
        reward.map(Some).ok_or_else(|| {
            Error::input(format!("the reward {} is not a number", quoted(&cell)))
                .help(hint!("correct it, or say {reward=none}"))
        })
    }

    /// Adds the row's time to a column, if there is a column of them.
    #[inline]
    pub(super) fn push_time(&self, row: &Row, column: &mut TimeColumn) -> Result<()> {
        let pushed = self.time.as_ref().map_or(Ok(()), |time| time.push(row, &self.empty, column));
        pushed.map_err(|error| {
            error.at(format!("column {}", quoted(&self.header.spelled(&self.roles.time))))
        })
    }

    #[cold]
    fn lacks(&self, row: &Row, at: usize, flag: &str) -> Error {
        let shown =
            Some(cells::name(&row[at])).filter(|cell| !cell.is_empty()).unwrap_or("empty".into());
        let message = format!("the {flag} in column {} is {shown}", quoted(&self.header.names[at]));
        let without = if flag == "case" { hint!("{case=none}") } else { hint!("{action=none}") };
        Error::input(message)
            .help(Hint::from("fill it in or remove the row, or say ").then(without))
    }
}

/// Reads the time and the attributes of each row of a stream, as a log would hold them.
pub struct RowInputs {
    times: TimeColumn,
    /// The column, the name and the kind of each attribute that the model kept.
    attributes: Vec<(usize, String, AttributeReading)>,
}

impl RowInputs {
    pub fn new(fields: &EventFields) -> Result<Self> {
        let kept = |&at: &usize| {
            let (name, kind) = AttributeReading::kept(&fields.reader, &fields.header.names[at])?;
            Some((at, name, kind))
        };
        let attributes = fields.roles.attributes.iter().filter_map(kept).collect();
        Ok(Self { times: TimeColumn::new(&fields.reader)?, attributes })
    }

    pub fn has_attributes(&self) -> bool {
        !self.attributes.is_empty()
    }

    /// The times and the attributes of a log of this one step.
    pub fn read(&mut self, fields: &EventFields, row: &Row) -> Result<(Option<Times>, Sheet)> {
        fields.push_time(row, &mut self.times)?;
        let (time, offset) = self.times.pop()?;
        let times = self.times.unit().map(|unit| Times {
            values: vec![time],
            offsets: vec![offset],
            unit,
            ambiguity: None,
        });
        let column = |(at, name, kind): &(usize, String, AttributeReading)| {
            let texts = [fields.empty.id(&row[*at])].into_iter().collect();
            (name.clone(), kind.column(texts, &fields.reader))
        };
        let attributes = Sheet { columns: self.attributes.iter().map(column).collect() };
        Ok((times, attributes))
    }
}
