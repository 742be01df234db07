//! The cases of a log: their names, and what belongs to each as a whole.

use predstate::data::{Texts, Times};
use predstate::{Error, Hint, Result, hint};

use super::names::Names;
use crate::cells::{self, quoted};

#[derive(Default)]
pub struct Cases {
    /// The name of each; empty for one that is known by its number.
    pub names: Vec<String>,
    /// The ids by which a later row can continue a case, and the case of each.
    ids: Names,
    by_id: Vec<u32>,
    /// NaN until a row gives one; none for the cases of a file without the column.
    weights: Vec<Option<f64>>,
    /// Empty until a row gives one.
    labels: Vec<String>,
    /// Whether a row has said that the case is still running.
    pub running: Vec<bool>,
}

impl Cases {
    pub fn len(&self) -> usize {
        self.names.len()
    }

    /// Starts a case that no other line continues. Without a name, it is known by its number.
    pub fn start(&mut self, name: &str) -> u32 {
        self.names.push(name.to_owned());
        self.names.len() as u32 - 1
    }

    /// The case with this id, which is started if it is new.
    #[inline]
    pub fn with_id(&mut self, id: &str) -> u32 {
        let known = self.ids.intern(id) as usize;
        if known == self.by_id.len() {
            let case = self.start("");
            self.by_id.push(case);
        }
        self.by_id[known]
    }

    /// Takes a case's weight. Any of its rows may give it, but all must agree.
    pub fn weigh(&mut self, case: usize, cell: &str) -> Result<()> {
        /// Whole counts stay exact, and sums of weights stay far from overflow.
        const LARGEST: f64 = 1e15;
        self.weights.resize(self.len(), None);
        let known = self.weights[case].get_or_insert(f64::NAN);
        if cell.is_empty() {
            return Ok(());
        }
        let weight = cells::number(cell)
            .filter(|weight| (0.0..=LARGEST).contains(weight))
            .ok_or_else(|| {
                Error::input(format!(
                    "the weight {} is not a number from 0 to {LARGEST:e}",
                    quoted(cell)
                ))
                .help(hint!("check {weight}, and write numbers without thousands separators"))
            })?;
        if !known.is_nan() && *known != weight {
            return Err(disagreement("weight", &known.to_string(), cell));
        }
        *known = weight;
        Ok(())
    }

    /// Takes a case's label, in the same way.
    pub fn label(&mut self, case: usize, label: &str) -> Result<()> {
        self.labels.resize(self.len(), String::new());
        let known = &mut self.labels[case];
        if known.is_empty() {
            label.clone_into(known);
        } else if !label.is_empty() && known != label {
            return Err(disagreement("label", &quoted(known), &quoted(label)));
        }
        Ok(())
    }

    pub fn leave_running(&mut self, case: usize) {
        self.running.resize(self.len(), false);
        self.running[case] = true;
    }

    /// Names every case, once no more rows will come.
    pub fn close(&mut self) -> Result<()> {
        if let Some(id) = self.ids.alphabet.names().find(|id| is_rounded(id)) {
            let message =
                format!("the id {} has been rounded, so several cases may share it", quoted(id));
            return Err(Error::input(message)
                .help("export the ids as text, without saving them from a spreadsheet"));
        }
        for (id, &case) in
            std::mem::take(&mut self.ids.alphabet).into_names().into_iter().zip(&self.by_id)
        {
            self.names[case as usize] = id;
        }
        for (case, name) in self.names.iter_mut().enumerate().filter(|(_, name)| name.is_empty()) {
            *name = (case + 1).to_string();
        }
        self.running.resize(self.len(), false);
        Ok(())
    }

    /// Starts a new case after each silence longer than `gap`. Those of `u` are `u#1`, `u#2`, ….
    pub fn split(&mut self, offsets: &mut Vec<usize>, times: &Times, gap: f64) {
        let (mut visits, mut starts) = (Self::default(), Vec::new());
        for (case, bounds) in offsets.windows(2).enumerate() {
            let (before, mut last) = (starts.len(), f64::NAN);
            starts.push(bounds[0]);
            for step in (bounds[0]..bounds[1]).filter(|&step| !times.values[step].is_nan()) {
                starts.extend((times.values[step] - last > gap).then_some(step));
                last = times.values[step];
            }
            let names =
                (1..=starts.len() - before).map(|visit| format!("{}#{visit}", self.names[case]));
            visits.names.extend(names);
            visits.running.resize(starts.len() - 1, false);
            visits.running.push(self.running[case]);
        }
        starts.extend(offsets.last());
        (*self, *offsets) = (visits, starts);
    }

    pub fn weights(&self) -> Result<Vec<f64>> {
        let weight = |case: usize| match self.weights.get(case).copied().flatten() {
            Some(weight) if weight.is_nan() => {
                let error =
                    Error::input(format!("the case {} has no weight", quoted(&self.names[case])));
                Err(error.help("give it one in any of its rows"))
            }
            weight => Ok(weight.unwrap_or(1.0)),
        };
        (0..self.len()).map(weight).collect()
    }

    /// The labels, if any file had the column.
    pub fn labels(&self) -> Option<Texts> {
        let label = |case: usize| self.labels.get(case).map_or("", String::as_str);
        (!self.labels.is_empty()).then(|| (0..self.len()).map(label).collect())
    }
}

fn disagreement(flag: &str, earlier: &str, now: &str) -> Error {
    Error::input(format!("the case has the {flag} {now} here, but {earlier} earlier"))
        .help(Hint::setting(flag).then(" needs a column with one value for each case"))
}

/// Whether an id is like `8.90141E+19`: a spreadsheet's copy of a long one, with digits lost.
fn is_rounded(id: &str) -> bool {
    if !id.contains('+') {
        return false;
    }
    let parts =
        id.split_once("E+").filter(|(digits, _)| digits.len() > 2 && cells::number(id).is_some());
    parts.is_some_and(|(digits, power)| {
        power.parse().is_ok_and(|power: usize| power >= 11 && power > digits.len())
    })
}
