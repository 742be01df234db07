//! Drawing rows.

use rand::RngExt;
use serde::Deserialize;

use crate::data::{Column, Sheet, Texts};
use crate::limits::Limit;
use crate::random::{Random, stream};
use crate::table::header::column_of;
use crate::table::notation::{Notation, number};
use crate::table::rows::CodedRows;
use crate::table::{TableModel, Variable};
use crate::{Error, Progress, Result};

/// The cells of one answer, or of the rows scored to find it.
pub(super) const CELLS: Limit = Limit { of: "cells", most: 1 << 29 };
/// Rows are drawn in batches of about this many cells.
const BATCH_CELLS: usize = 1 << 21;
/// A row is drawn again at most this often. What is given may leave nothing but copies.
const REDRAWS: usize = 30;

/// What rows to draw.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TableSampling {
    /// How many.
    pub count: usize,
    /// What every row has, as (column, value).
    pub given: Vec<(String, String)>,
    /// Draw exactly from the model, though it repeats unique training rows more than chance does.
    pub allow_copies: bool,
    /// The seed of the draws.
    pub seed: u64,
}

impl TableModel {
    /// Rows drawn independently, each with what is `given` as (column, value).
    pub fn sample(
        &self,
        count: usize,
        given: &[(String, String)],
        seed: u64,
        progress: &Progress,
    ) -> Result<Sheet> {
        self.sample_with(
            &TableSampling { count, given: given.into(), seed, allow_copies: false },
            progress,
        )
    }

    /// The same, with every setting.
    pub fn sample_with(&self, settings: &TableSampling, progress: &Progress) -> Result<Sheet> {
        let (count, columns) = (settings.count, self.variables().len());
        CELLS.check_product(&[count, columns]).map_err(|error| error.help("ask for fewer rows"))?;
        let ((known, numbers), mut blank) = (self.given(&settings.given)?, self.schema.blank(1));
        if super::query::repeats(&[], &known) {
            return Err(Error::setting("give each column only once"));
        }
        self.assign(&mut blank, &known, &numbers);
        // A given number stays as it was written; a given range gets numbers from it.
        let mut kept = vec![None; columns];
        for ((&(column, _), number), (_, text)) in known.iter().zip(&numbers).zip(&settings.given) {
            kept[column] = (!number.is_nan()).then(|| text.trim());
        }
        let mut cells = vec![(crate::data::Alphabet::default(), Vec::new()); columns];
        // While it is drawn, a row also holds a weight for each part.
        let batch = BATCH_CELLS.div_ceil(columns + self.mixture.parts.len());
        let (mut random, places) = (stream(settings.seed, 0), self.schema.number_places());
        for first in (0..count).step_by(batch) {
            let blank = blank.select(std::iter::repeat_n(0, batch.min(count - first)));
            let progress = progress
                .part(first as f64 / count as f64..(first + blank.len()) as f64 / count as f64);
            let rows = self.draw_rows(&blank, settings.allow_copies, &mut random, &progress)?;
            for (column, (variable, (names, codes))) in
                self.variables().iter().zip(&mut cells).enumerate()
            {
                codes.extend((0..rows.len()).map(|row| {
                    let code = rows.row(row)[column];
                    match (kept[column], places[column]) {
                        (Some(text), _) => names.intern(text),
                        (_, Some(place)) => {
                            names.intern(&variable.text(code, rows.numbers(row)[place]))
                        }
                        _ => names.intern(variable.values().name(code.into())),
                    }
                }));
            }
        }
        let named = self.variables().iter().zip(cells).map(|(variable, (names, codes))| {
            (variable.name().into(), Column::Text(Texts { names: names.into_names(), codes }))
        });
        Ok(Sheet { columns: named.collect() })
    }

    /// Completes rows, and draws again those copies of unique training rows that chance would not give.
    fn draw_rows(
        &self,
        blank: &CodedRows,
        allow_copies: bool,
        random: &mut Random,
        progress: &Progress,
    ) -> Result<CodedRows> {
        let (joint, kept) = (self.joint(), if allow_copies { 1.0 } else { self.copies.kept() });
        let mut rows = joint.complete(blank, random.random(), progress)?;
        let mut again: Vec<_> = (0..rows.len()).collect();
        for _ in 0..REDRAWS {
            again.retain(|&row| {
                kept < 1.0 && self.copies.holds(&rows, row) && random.random::<f64>() >= kept
            });
            if again.is_empty() {
                break;
            }
            let others = joint.complete(
                &blank.select(0..again.len()),
                random.random(),
                &progress.part(1.0..1.0),
            )?;
            again.iter().enumerate().for_each(|(other, &row)| rows.set_row(row, &others, other));
        }
        Ok(rows)
    }

    /// A sentence on how often samples copy training rows, if the fit measured that.
    pub fn note_on_copies(&self, allow_copies: bool) -> Option<String> {
        let rates = self.copies.rates;
        let percent = |share: f64| {
            if share < 5e-5 { "under 0.01%".into() } else { format!("{:.2}%", 100.0 * share) }
        };
        let thinned = !allow_copies && !self.copies.fingerprints.is_empty();
        (rates.seen.max(rates.unseen) > 0.0).then(|| {
            format!(
                "{} of the model's rows equal a unique training row, and {} would by chance, as measured on held-out rows{}",
                percent(rates.seen),
                percent(rates.unseen),
                if thinned { "; the excess is drawn again" } else { "" },
            )
        })
    }

    /// A sample with numbers and flags in place of their text.
    pub fn typed(&self, mut sheet: Sheet) -> Sheet {
        let names = self.schema.names();
        for (name, column) in &mut sheet.columns {
            if let (Some(found), Column::Text(cells)) = (column_of(&names, name), &*column)
                && let Some(typed) = typed(&self.variables()[found], cells)
            {
                *column = typed;
            }
        }
        sheet
    }

    /// The columns that hold dates, or dates with times.
    pub fn date_columns(&self) -> Vec<&str> {
        let is_time =
            |variable: &&Variable| variable.quantity.as_ref().is_some_and(|q| q.notation.is_time());
        self.variables().iter().filter(is_time).map(Variable::name).collect()
    }
}

/// The type depends on all the values that the variable can take, and not on those drawn.
fn typed(variable: &Variable, cells: &Texts) -> Option<Column> {
    fn parsed<T: Copy>(cells: &Texts, parse: impl Fn(&str) -> Option<T>) -> Option<Vec<T>> {
        let values: Vec<_> = cells.names.iter().map(|text| parse(text)).collect::<Option<_>>()?;
        Some(cells.codes.iter().map(|&code| values[code as usize]).collect())
    }
    /// An `f64` holds every whole number under this.
    const EXACT: f64 = 9e15;
    let whole =
        |number: f64| (number.fract() == 0.0 && number.abs() < EXACT).then_some(number as i64);
    let all = |holds: &dyn Fn(&str) -> bool| variable.values().names().all(holds);
    let (notation, is_whole) = match &variable.quantity {
        Some(quantity) if quantity.notation.is_time() => return None,
        Some(quantity) => (&quantity.notation, quantity.decimals == 0),
        None if all(&|text| text.parse::<bool>().is_ok()) => {
            return parsed(cells, |text| text.parse().ok()).map(Column::Flag);
        }
        None if all(&|text| number(text).is_some_and(|number| number.abs() < EXACT)) => {
            (&Notation::Plain, all(&|text| number(text).and_then(whole).is_some()))
        }
        None => return None,
    };
    let integers = parsed(cells, |text| notation.read(text).and_then(whole)).filter(|_| is_whole);
    integers
        .map(Column::Integer)
        .or_else(|| parsed(cells, |text| notation.read(text)).map(Column::Number))
}
