//! From rows to events: one a row, or a whole case a row.

use predstate::Result;

use super::attributes::AttributeReading;
use super::{EventFields, LogBuilder, intern};
use crate::cells;
use crate::columns::{Owners, names_a_case};
use crate::rows::{self, Previewed, Row, Rows};

/// One file's columns, and for each attribute among them, where the log has it.
struct FileColumns {
    fields: EventFields,
    attributes: Vec<(usize, usize)>,
}

impl LogBuilder<'_> {
    /// Adds a file's rows. Without a case column, they are one case named `stream`.
    pub fn add_rows(&mut self, mut rows: Previewed, stream: &str) -> Result<()> {
        let file = self.start_file(EventFields::new(self.reader, &mut rows)?);
        let EventFields { reader, header, roles, grouped, .. } = &file.fields;
        let is_case_a_row = reader.is_wide() || reader.split.is_some();
        let is_stream = roles.case.is_empty() && !is_case_a_row && !grouped;
        let (mut current, mut sequence) = (is_stream.then(|| self.new_case(stream)), None);
        let (mut row, mut owners, mut any) = (Row::new(), Owners::default(), false);
        while rows.read(&mut row)? {
            if *grouped && sequence.replace(rows.sequence()) != Some(rows.sequence()) {
                current = Some(self.new_case(&file.fields.case(&row)?.unwrap_or_default()));
            }
            let added = match is_case_a_row {
                true => self.add_sequence(&file, &mut row),
                false => self.add_event(&file, &row, current),
            };
            let Some(case) = added.map_err(|error| error.at(rows.place()))? else { continue };
            any = true;
            if let Some(at) = roles.owner {
                owners.add(case, &row[at]);
            }
        }
        roles.owner.map_or(Ok(()), |owner| owners.check(header, roles.case[0], owner))?;
        if any { Ok(()) } else { Err(rows::no_rows()) }
    }

    /// Takes in what a file's header says.
    fn start_file(&mut self, fields: EventFields) -> FileColumns {
        let EventFields { reader, header, roles, grouped, time, .. } = &fields;
        self.notes.push(roles.describe(reader, header, *grouped));
        if self.reader.case.as_deref() == Some("none") && !names_a_case(header) {
            self.reading.insert("lacked_case".into(), "true".into());
        }
        self.fixed_width |= reader.is_wide();
        self.finished_test = self.finished_test.take().or(reader.finished.clone());
        roles.spare(header).into_iter().for_each(|at| _ = self.unused.intern(&header.names[at]));
        let ties = time.as_ref().map_or(0, |time| time.ties.len());
        self.ties.resize_with(ties.max(self.ties.len()), Default::default);
        let mut attributes = Vec::new();
        for &at in &roles.attributes {
            let slot = self.attribute_keys.intern(&header.keys[at]) as usize;
            if slot == self.attributes.len() {
                let name = &header.names[at];
                let name = AttributeReading::kept(reader, name).map_or(name.clone(), |kept| kept.0);
                self.attributes.push((name, Default::default()));
            }
            attributes.push((at, slot));
        }
        FileColumns { fields, attributes }
    }

    /// Gives the row's case, if the row is data.
    #[inline]
    fn add_event(
        &mut self,
        file: &FileColumns,
        row: &Row,
        current: Option<u32>,
    ) -> Result<Option<u32>> {
        let fields = &file.fields;
        if !fields.holds_data(row)? {
            return Ok(None);
        }
        let case = match current {
            Some(case) => case,
            None => self.cases.with_id(&fields.case(row)?.unwrap_or_default()),
        };
        self.describe_case(fields, row, case as usize)?;
        if fields.holds_event(row) {
            let step = self.symbols.len();
            if let Some(time) = &fields.time {
                fields.push_time(row, &mut self.times)?;
                for (column, &at) in self.ties.iter_mut().zip(&time.ties) {
                    column.set(step, &fields.empty.quantity(&row[at]));
                }
            }
            if let Some(action) = fields.action(row)? {
                self.action_of.push(intern(&mut self.actions, &action)?);
            }
            if let Some(reward) = fields.reward(row)? {
                self.rewards.resize(step, f64::NAN);
                self.rewards.push(reward);
            }
            self.add_step(file, row, case, &fields.event(row))?;
        }
        Ok(Some(case))
    }

    /// A row stops at its last event. An empty cell before that is a missing one.
    fn add_sequence(&mut self, file: &FileColumns, row: &mut Row) -> Result<Option<u32>> {
        let fields = &file.fields;
        let EventFields { header, roles, empty, reader, .. } = fields;
        if rows::is_blank(row) || (row.len() > 1 && row.iter().eq(&header.names)) {
            return Ok(None);
        }
        (row.len()..header.names.len()).for_each(|_| row.push_field(""));
        rows::check_width(row, header.names.len())?;
        let case = self.new_case(&fields.case(row)?.unwrap_or_default());
        self.describe_case(fields, row, case as usize)?;
        let cells = roles.events.iter().map(|&at| &row[at]);
        let events: Vec<_> = match reader.split.as_deref().map(cells::separator) {
            Some(mark) => cells
                .flat_map(|cell| cells::parts(cell, mark))
                .map(|part| empty.name(part))
                .collect(),
            None => cells.map(|cell| empty.name(cell)).collect(),
        };
        let length = events.iter().rposition(|event| !event.is_empty()).map_or(0, |last| last + 1);
        events[..length].iter().try_for_each(|event| self.add_step(file, row, case, event))?;
        Ok(Some(case))
    }

    #[inline]
    fn add_step(&mut self, file: &FileColumns, row: &Row, case: u32, event: &str) -> Result<()> {
        let (EventFields { roles, empty, .. }, step) = (&file.fields, self.symbols.len());
        for &(at, slot) in &file.attributes {
            self.attributes[slot].1.set(step, &empty.id(&row[at]));
        }
        if let Some(at) = roles.finished {
            self.statuses.set(step, &empty.id(&row[at]));
        }
        if self.gap.is_some() {
            roles.weight.into_iter().for_each(|at| self.step_weights.set(step, row[at].trim()));
            roles.label.into_iter().for_each(|at| self.step_labels.set(step, &empty.id(&row[at])));
        }
        let symbol = self.symbol(event)?;
        self.push(case, symbol)
    }

    /// Takes what a row says of its whole case. With a gap, cases are not known until the end.
    #[inline]
    fn describe_case(&mut self, fields: &EventFields, row: &Row, case: usize) -> Result<()> {
        let roles = &fields.roles;
        if roles.running.is_some_and(|at| !cells::is_blank(&row[at])) {
            self.cases.leave_running(case);
        }
        if let Some(at) = roles.weight.filter(|_| self.gap.is_none()) {
            self.cases.weigh(case, row[at].trim())?;
        }
        if let Some(at) = roles.label.filter(|_| self.gap.is_none()) {
            self.cases.label(case, &fields.empty.id(&row[at]))?;
        }
        Ok(())
    }
}
