//! Sheets as CSV and JSON, at full precision.

use std::borrow::Cow;
use std::io::Write;
use std::path::Path;

use predstate::data::{Column, Sheet, Texts, TimeUnit};
use predstate::store::write_atomically;
use predstate::{EventLog, Result};

use crate::cells::needs_apostrophe;
use crate::columns::{NO_EVENTS, RUNNING};
use crate::{Format, rows::SEPARATORS};

const FLUSH_BYTES: usize = 1 << 16;

/// Writes a header and the rows. A formula gets an apostrophe, and NaN is an empty cell.
pub fn csv(sheet: &Sheet, out: &mut dyn Write) -> Result<()> {
    separated(sheet, ",", out)
}

/// Writes the rows alone, to follow an earlier sheet with the same columns.
pub fn csv_rows(sheet: &Sheet, out: &mut dyn Write) -> Result<()> {
    Syntax::csv(sheet, ",").lines(sheet, out)
}

fn separated(sheet: &Sheet, separator: &str, out: &mut dyn Write) -> Result<()> {
    let names: Vec<_> = sheet.columns.iter().map(|(name, _)| csv_text(name)).collect();
    writeln!(out, "{}", names.join(separator))?;
    Syntax::csv(sheet, separator).lines(sheet, out)
}

/// Writes one object, `{"rows": [{…}, …]}`. An empty cell, or a number not finite, is `null`.
pub fn json(sheet: &Sheet, out: &mut dyn Write) -> Result<()> {
    out.write_all(b"{\"rows\":[")?;
    Syntax { between: ",", ..Syntax::json(sheet) }.rows(sheet, out)?;
    Ok(out.write_all(b"]}\n")?)
}

/// Writes each row as an object on a line of its own.
pub fn json_lines(sheet: &Sheet, out: &mut dyn Write) -> Result<()> {
    Syntax::json(sheet).lines(sheet, out)
}

/// Replaces a file, whole or not at all. It is CSV unless its name ends in `.tsv`, `.json` or
/// `.jsonl`, and gzipped if it ends in `.gz`.
pub fn save(sheet: &Sheet, path: &Path) -> Result<()> {
    let name = path.to_string_lossy().to_lowercase();
    let write = match Format::of_name(path) {
        _ if name.trim_end_matches(".gz").ends_with(".json") => json,
        Some(Format::Jsonl) => json_lines,
        _ if name.trim_end_matches(".gz").ends_with(".tsv") => {
            |sheet: &Sheet, out: &mut dyn Write| separated(sheet, "\t", out)
        }
        None | Some(Format::Csv | Format::Lines) => csv,
        Some(other) => {
            let error = predstate::Error::setting(format!("{other} is not written"));
            return Err(error.at(path.display()).help("end the name in .csv, .jsonl or .json"));
        }
    };
    write_atomically(path, |out| {
        if !name.ends_with(".gz") {
            return write(sheet, out);
        }
        let mut packed = flate2::write::GzEncoder::new(out, flate2::Compression::fast());
        write(sheet, &mut packed)?;
        Ok(packed.try_finish()?)
    })
}

/// A log as a row for each event, which [`Reader`](crate::Reader) reads back the same.
///
/// The columns are `case,event`, or `case,action,observation`. If any case is empty, there is also
/// `(no events)`, which marks the one row of such a case, and if any has not ended, `(running)`.
/// Times, rewards, attributes and weights other than 1 have columns too.
pub fn log_as_sheet(log: &EventLog) -> Sheet {
    // The name after the last is the empty one.
    let texts = |names: &predstate::data::Alphabet| Texts {
        names: names.names().chain([""]).map(str::to_owned).collect(),
        codes: Vec::new(),
    };
    let (mut events, mut actions) = (texts(&log.events), texts(&log.actions));
    let (no_event, no_action) = (log.events.len() as u32, log.actions.len() as u32);
    let mut cases = Vec::new();
    for (case, sequence) in log.sequences.iter().enumerate() {
        events.codes.extend(sequence.symbols.iter().map(|&symbol| symbol.min(no_event)));
        if !log.actions.is_empty() {
            actions.codes.extend(sequence.steps().map(|step| step.action));
        }
        if sequence.is_empty() {
            events.codes.push(no_event);
            actions.codes.push(no_action);
        }
        cases.resize(events.codes.len(), case as u32);
    }
    let of_rows = || cases.iter().map(|&case| log.sequences.get(case as usize));
    let mut extra = Sheet::default();
    // The step of each row; none in that of an empty case.
    let steps = || {
        (0..log.cases.len()).flat_map(|case| {
            let own = log.steps_of(case);
            own.is_empty().then_some(None).into_iter().chain(own.map(Some))
        })
    };
    let numbers = |values: &[f64]| {
        Column::Number(steps().map(|step| step.map_or(f64::NAN, |at| values[at])).collect())
    };
    if let Some(times) = &log.times {
        let spelled = |step: usize| times.unit.spell_time(times.values[step], times.offset(step));
        extra = extra.with(
            "time",
            Column::Text(steps().map(|step| step.map(spelled).unwrap_or_default()).collect()),
        );
    }
    if let Some(rewards) = &log.rewards {
        extra = extra.with("reward", numbers(rewards));
    }
    for (name, column) in &log.attributes.columns {
        extra = extra.with(
            name,
            match column {
                Column::Number(values) => numbers(values),
                Column::Text(texts) => {
                    Column::Text(steps().map(|step| step.map_or("", |at| texts.get(at))).collect())
                }
                Column::Integer(times) => {
                    let time = |step: Option<usize>| {
                        step.map(|at| times[at]).filter(|&time| time != i64::MIN)
                    };
                    let spelled = |time: i64| TimeUnit::Dates.spell_time(time as f64, 0);
                    Column::Text(
                        steps().map(|step| time(step).map(spelled).unwrap_or_default()).collect(),
                    )
                }
                Column::Flag(flags) => {
                    Column::Flag(steps().map(|step| step.is_some_and(|at| flags[at])).collect())
                }
            },
        );
    }
    let is_empty: Vec<_> = log.sequences.iter().map(|sequence| sequence.is_empty()).collect();
    for (name, holds) in [(NO_EVENTS, &is_empty), (RUNNING, &log.running)] {
        if holds.contains(&true) {
            let codes = cases.iter().map(|&case| u32::from(holds[case as usize])).collect();
            let names = vec![String::new(), "true".into()];
            extra = extra.with(name, Column::Text(Texts { names, codes }));
        }
    }
    if log.sequences.weights().iter().any(|&weight| weight != 1.0) {
        extra = extra.with("weight", Column::Number(of_rows().map(|s| s.weight).collect()));
    }
    let cases = Column::Text(Texts { names: log.cases.clone(), codes: cases });
    let sheet = Sheet::default().with("case", cases);
    let mut sheet = match log.actions.is_empty() {
        true => sheet.with("event", Column::Text(events)),
        false => {
            sheet.with("action", Column::Text(actions)).with("observation", Column::Text(events))
        }
    };
    sheet.columns.extend(extra.columns);
    sheet
}

/// How a format spells a row.
struct Syntax {
    /// What comes before each column's cell.
    before: Vec<String>,
    after: &'static str,
    between: &'static str,
    empty: &'static str,
    infinite: [&'static str; 2],
    text: fn(&str) -> Cow<str>,
}

impl Syntax {
    fn csv(sheet: &Sheet, separator: &str) -> Self {
        // Alone on its line, an empty cell would be a blank line.
        let empty = if sheet.columns.len() == 1 { "\"\"" } else { "" };
        let before = (0..sheet.columns.len()).map(|at| if at == 0 { "" } else { separator }.into());
        let (before, infinite) = (before.collect(), ["inf", "-inf"]);
        Self { before, after: "", between: "\n", empty, infinite, text: csv_text }
    }

    fn json(sheet: &Sheet) -> Self {
        let keys = sheet.columns.iter().enumerate().map(|(at, (name, _))| {
            format!("{}{}:", if at == 0 { '{' } else { ',' }, json_text(name))
        });
        let (before, infinite) = (keys.collect(), ["null"; 2]);
        Self { before, after: "}", between: "\n", empty: "null", infinite, text: json_text }
    }

    fn lines(&self, sheet: &Sheet, out: &mut dyn Write) -> Result<()> {
        self.rows(sheet, out)?;
        Ok(out.write_all(if sheet.rows() == 0 { b"" } else { b"\n" })?)
    }

    fn rows(&self, sheet: &Sheet, out: &mut dyn Write) -> Result<()> {
        // Each distinct text is escaped once, when it is first met.
        let unspelled = |(_, column): &(_, Column)| match column {
            Column::Text(cells) => vec![None; cells.names.len()],
            _ => Vec::new(),
        };
        let mut spelled: Vec<Vec<Option<Cow<str>>>> = sheet.columns.iter().map(unspelled).collect();
        let (mut buffer, mut whole, mut real) =
            (String::new(), itoa::Buffer::new(), ryu::Buffer::new());
        for row in 0..sheet.rows() {
            buffer.push_str(if row == 0 { "" } else { self.between });
            for (at, (_, column)) in sheet.columns.iter().enumerate() {
                buffer.push_str(&self.before[at]);
                buffer.push_str(match column {
                    Column::Text(cells) => spelled[at][cells.codes[row] as usize]
                        .get_or_insert_with(|| match cells.get(row) {
                            "" => self.empty.into(),
                            text => (self.text)(text),
                        }),
                    Column::Integer(cells) => whole.format(cells[row]),
                    Column::Number(cells) => match cells[row] {
                        // Whole weighted counts read as counts.
                        value if value == f64::from(value as i32) => whole.format(value as i32),
                        value if value.is_finite() => real.format_finite(value),
                        value if value.is_nan() => self.empty,
                        value => self.infinite[usize::from(value < 0.0)],
                    },
                    Column::Flag(cells) => ["false", "true"][usize::from(cells[row])],
                });
            }
            buffer.push_str(self.after);
            if buffer.len() >= FLUSH_BYTES {
                out.write_all(buffer.as_bytes())?;
                buffer.clear();
            }
        }
        Ok(out.write_all(buffer.as_bytes())?)
    }
}

/// Any separator is quoted, so that a spreadsheet set for another cannot split off a formula.
fn csv_text(text: &str) -> Cow<'_, str> {
    let text: Cow<_> = if needs_apostrophe(text) { format!("'{text}").into() } else { text.into() };
    match text.bytes().any(|byte| SEPARATORS.contains(&byte) || b"\"\r\n".contains(&byte)) {
        true => format!("\"{}\"", text.replace('"', "\"\"")).into(),
        false => text,
    }
}

fn json_text(text: &str) -> Cow<'_, str> {
    serde_json::Value::from(text).to_string().into()
}
