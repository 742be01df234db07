//! A column of times. Every reading that fits all of its cells is kept, until the order settles it.

mod written;

use predstate::{Error, Result};

use crate::cells::{self, quoted};
use written::Written;

predstate::named_choices! {
    /// How to read a date such as `01/02/03`.
    DateOrder {
        /// Day, month, year.
        #[default]
        DayFirst = "day-first",
        /// Month, day, year.
        MonthFirst = "month-first",
        /// Year, month, day.
        YearFirst = "year-first",
    }
}

/// A time, only for comparing: a whole number and a fraction. Packed, since every row has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C, packed(4))]
pub struct Instant(i64, u32);

/// Times of different kinds cannot be compared.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A step number, an epoch number or a spreadsheet's serial: all sort as numbers.
    Number,
    Clock,
    Local,
    Zoned,
}

impl Kind {
    fn describe(self) -> &'static str {
        match self {
            Self::Number => "a number",
            Self::Clock => "a time of day",
            Self::Local => "a date without an offset",
            Self::Zoned => "a date with an offset",
        }
    }
}

pub struct Times {
    /// The orders to try: the one that was asked for, or else all.
    orders: Vec<DateOrder>,
    /// The instants under each order that is still possible. While no date has needed an order,
    /// there is one reading, without any.
    readings: Vec<(Option<DateOrder>, Vec<Instant>)>,
    /// The first cell, and its kind.
    first: Option<(Kind, String)>,
    /// The first cell that needed an order.
    example: String,
}

impl Times {
    pub fn new(order: Option<DateOrder>) -> Self {
        let orders = order.map_or(DateOrder::ALL.to_vec(), |order| vec![order]);
        Self { orders, readings: vec![(None, Vec::new())], first: None, example: String::new() }
    }

    pub fn len(&self) -> usize {
        self.readings[0].1.len()
    }

    #[inline]
    pub fn push(&mut self, cell: &str) -> Result<()> {
        let dated = matches!(self.first, Some((Kind::Local | Kind::Zoned, _)));
        if !dated && let Some(instant) = number(cell) {
            self.readings[0].1.push(instant);
            return self.check_kind(Kind::Number, cell);
        }
        let written = Written::parse(cell).ok_or_else(|| unreadable(cell))?;
        self.check_kind(written.kind(), cell)?;
        if written.needs_order() && self.readings[0].0.is_none() {
            self.branch(&written, cell);
        }
        let mut index = 0;
        while let Some((order, instants)) = self.readings.get_mut(index) {
            if let Some(instant) = written.instant(order.unwrap_or_default()) {
                instants.push(instant);
                index += 1;
            } else if self.readings.len() > 1 {
                self.readings.remove(index);
            } else {
                return Err(self.misfit(&written, cell));
            }
        }
        Ok(())
    }

    /// Splits the one reading into one for each order.
    fn branch(&mut self, written: &Written, cell: &str) {
        let (_, instants) = self.readings.remove(0);
        let likely = |&&order: &&DateOrder| {
            self.orders.len() == 1 || order != DateOrder::YearFirst || written.may_lead_with_year()
        };
        let orders = self.orders.iter().filter(likely);
        self.readings = orders.map(|&order| (Some(order), instants.clone())).collect();
        self.example = quoted(cell);
    }

    #[inline]
    fn check_kind(&mut self, kind: Kind, cell: &str) -> Result<()> {
        let (first_kind, first) = self.first.get_or_insert_with(|| (kind, quoted(cell)));
        if *first_kind == kind {
            return Ok(());
        }
        let (cell, kind, first_kind) = (quoted(cell), kind.describe(), first_kind.describe());
        Err(Error::input(format!("{cell} is {kind}, but the first time, {first}, is {first_kind}"))
            .help("write every time the same way, or say --time none for the order of the file"))
    }

    fn misfit(&self, written: &Written, cell: &str) -> Error {
        let fits_another = DateOrder::ALL.iter().any(|&order| written.instant(order).is_some());
        let Some(order) = self.readings[0].0.filter(|_| fits_another) else {
            return unreadable(cell);
        };
        Error::input(format!("{} is not {}, as the column is", quoted(cell), order.name()))
            .help("write day and month in one order throughout, and check --dates")
    }

    /// The order of the rows, provided that every possible reading gives the same.
    pub fn settle(
        self,
        order_by: impl Fn(&[Instant]) -> Vec<u32>,
        notes: &mut Vec<String>,
    ) -> Result<Vec<u32>> {
        let order = order_by(&self.readings[0].1);
        let possible: Vec<_> = self.readings.iter().filter_map(|r| Some(r.0?.name())).collect();
        if self.readings[1..].iter().any(|(_, instants)| order_by(instants) != order) {
            let (example, either) = (self.example, possible.join(" or "));
            let message = format!(
                "dates such as {example} may be {either}, and the order of events depends on it"
            );
            let help = format!("say which with --dates {}", possible.join(" or --dates "));
            return Err(Error::input(message).help(help));
        }
        if let [only] = possible[..] {
            notes.push(format!("dates such as {} are read {only}", self.example));
        }
        Ok(order)
    }
}

/// Whether a cell is a calendar date, under any order.
pub fn is_date(cell: &str) -> bool {
    Written::parse(cell).is_some_and(|written| {
        let fits = DateOrder::ALL.iter().any(|&order| written.instant(order).is_some());
        fits && written.kind() != Kind::Clock && cell.len() >= "1/2/2024".len()
    })
}

/// A whole number is kept exact, since nanoseconds since 1970 do not fit a float.
#[inline]
fn number(cell: &str) -> Option<Instant> {
    cell.parse().ok().map(|whole| Instant(whole, 0)).or_else(|| {
        let value = cells::number(cell).filter(|value| value.abs() < i64::MAX as f64)?;
        Some(Instant(value.floor() as i64, ((value - value.floor()) * f64::from(u32::MAX)) as u32))
    })
}

fn unreadable(cell: &str) -> Error {
    let message = match cell {
        "" => "the time is empty".to_owned(),
        _ => format!("{} cannot be read as a time", quoted(cell)),
    };
    Error::input(message).help(
        "write it like 2024-03-25 14:30:00, name another column with --time, \
         or say --time none for the order of the file",
    )
}
