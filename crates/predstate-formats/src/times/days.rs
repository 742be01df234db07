//! The dates of a column, and the orders of day, month and year that fit them all.

use std::collections::BTreeSet;

use foldhash::HashMap;
use jiff::civil::{Date, date};
use predstate::{Error, Result, hint};
use strum::VariantArray;

use super::DateOrder;
use super::written::WrittenDate;
use crate::cells::quoted;

const EPOCH: Date = date(1970, 1, 1);
/// Dates without a year start in this one, the first after the epoch's leap year.
pub const ASSUMED_YEAR: i16 = 1973;
/// From one row to the next, a jump of more days than this is a turn of the year.
const LONGEST_JUMP: i64 = 270;

pub struct Days {
    /// The orders that are still possible.
    orders: Vec<DateOrder>,
    /// The order that the training log showed. It settles what this column leaves open.
    kept: Option<DateOrder>,
    distinct: Vec<WrittenDate>,
    codes: HashMap<WrittenDate, u32>,
    last: u32,
    /// The first cell that needed an order.
    pub example: Option<String>,
}

/// How far a column without years has come: the last day of the year, and the turns of the year.
#[derive(Clone, Copy, Default)]
pub struct YearCount {
    day: Option<i64>,
    turns: i64,
    /// Whether the year has turned backwards, and whether forwards.
    turned: [bool; 2],
}

impl Days {
    pub fn new(given: Option<DateOrder>, kept: Option<DateOrder>) -> Self {
        let orders = given.map_or(DateOrder::VARIANTS.to_vec(), |order| vec![order]);
        Self {
            orders,
            kept,
            distinct: Vec::new(),
            codes: HashMap::default(),
            last: 0,
            example: None,
        }
    }

    /// The number of a date among the distinct ones.
    #[inline]
    pub fn code(&mut self, date: WrittenDate, cell: &str) -> Result<u32> {
        if self.distinct.get(self.last as usize) != Some(&date) {
            self.last = match self.codes.get(&date) {
                Some(&code) => code,
                None => self.add(date, cell)?,
            };
        }
        Ok(self.last)
    }

    fn add(&mut self, date: WrittenDate, cell: &str) -> Result<u32> {
        let is_chosen = self.orders.len() == 1 || self.kept == Some(DateOrder::YearFirst);
        let is_likely =
            |order| order != DateOrder::YearFirst || date.may_lead_with_year || is_chosen;
        let fits = |&order: &DateOrder| date.under(order).is_some() && is_likely(order);
        if !self.orders.iter().any(fits) {
            let names: Vec<_> = self.orders.iter().map(ToString::to_string).collect();
            let message =
                format!("{} is not {}, as the column is", quoted(cell), names.join(" or "));
            let help = hint!("write day and month in one order throughout, and check {dates}");
            return Err(Error::input(message).help(help));
        }
        self.orders.retain(fits);
        if date.needs_order() {
            self.example.get_or_insert_with(|| quoted(cell));
        }
        self.codes.insert(date, self.distinct.len() as u32);
        self.distinct.push(date);
        Ok(self.distinct.len() as u32 - 1)
    }

    /// The possible orders that give different dates.
    pub fn orders(&self) -> Vec<DateOrder> {
        let settled = self.example.is_none().then(|| self.orders[0]);
        if let Some(order) = self.kept.filter(|kept| self.orders.contains(kept)).or(settled) {
            return vec![order];
        }
        let mut orders = self.orders.clone();
        orders.dedup_by(|a, b| self.agree(*a, *b));
        if !orders.iter().all(|&order| self.takes_days_for_years(order)) {
            orders.retain(|&order| !self.takes_days_for_years(order));
        }
        orders
    }

    /// The order of the dates, if they need one and it is settled. `01/01/2024` settles nothing.
    pub fn shown_order(&self) -> Option<DateOrder> {
        let orders = self.orders();
        let by_chance =
            self.orders.len() > 1 && self.orders.iter().all(|&order| self.agree(order, orders[0]));
        (self.example.is_some() && orders.len() == 1 && !by_chance).then(|| orders[0])
    }

    fn agree(&self, one: DateOrder, other: DateOrder) -> bool {
        self.distinct.iter().all(|date| date.under(one) == date.under(other))
    }

    /// Whether an order would have things happen for many years, on only the same few days of a
    /// month. The first and last days do not count, since periodic data has just that.
    fn takes_days_for_years(&self, order: DateOrder) -> bool {
        let dates = || self.distinct.iter().filter_map(|date| date.under(order));
        let years: BTreeSet<_> = dates().map(Date::year).collect();
        let days: BTreeSet<_> = dates().map(Date::day).collect();
        years.len() > 3 * days.len() + 1
            && dates().any(|date| ![1, date.days_in_month()].contains(&date.day()))
    }

    /// Gives the days since 1970 of each row in turn, from its code.
    pub fn resolver(&self, order: DateOrder) -> impl Fn(u32, &mut YearCount) -> i64 {
        let dates = self.distinct.iter().map(|date| date.under(order).unwrap_or(EPOCH));
        let has_year = self.distinct.first().is_none_or(|date| date.has_year);
        let is_leap = dates.clone().any(|date| (date.month(), date.day()) == (2, 29));
        let number = |date: Date| match has_year {
            true => since_epoch(date),
            false => i64::from(date.day_of_year() - 1) - i64::from(!is_leap && date.month() > 2),
        };
        let days: Vec<i64> = dates.map(number).collect();
        let start = since_epoch(date(ASSUMED_YEAR, 1, 1));
        move |code, years| match days[code as usize] {
            day if has_year => day,
            day => start + day + (365 + i64::from(is_leap)) * years.turns_by(day),
        }
    }
}

impl YearCount {
    fn turns_by(&mut self, day: i64) -> i64 {
        let fall = self.day.replace(day).map_or(0, |before| before - day);
        if fall.abs() > LONGEST_JUMP {
            self.turns += fall.signum();
            self.turned[usize::from(fall > 0)] = true;
        }
        self.turns
    }

    /// Whether the rows pass New Year in both directions.
    pub fn turned_both_ways(self) -> bool {
        self.turned == [true; 2]
    }
}

fn since_epoch(date: Date) -> i64 {
    date.duration_since(EPOCH).as_hours() / 24
}
