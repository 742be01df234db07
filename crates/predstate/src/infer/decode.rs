//! The hidden states, or the predictive state, at each step of a log.

use super::walk::named;
use crate::data::{Column, EventLog, Sequences, Sheet, Texts};
use crate::kernel::{Chain, likeliest};
use crate::limits::Limit;
use crate::model::{Predictor, Process, Psr};
use crate::{Error, Matrix, Model, Progress, Result};

/// Numbers in one answer: 2 GiB of them.
const CELLS: Limit = Limit { of: "numbers (steps × states)", most: 1 << 28 };

/// What to say of each step.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    serde::Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Decoding {
    /// The state on the likeliest path.
    #[default]
    Viterbi,
    /// The probability of each state, given the whole sequence.
    Smoothed,
    /// The probability of each state, given the steps so far.
    Filtered,
    /// The linear model's state vector. For hidden states it is the filtered belief.
    Predictive,
}

/// A decoded log.
#[derive(Clone, Debug)]
pub struct Decoded {
    /// A row a step: `case`, `position`, `action` if there are any, and `event`. Then the `state`
    /// after it; for posteriors that is the likeliest, and a `p_…` follows for each state. A
    /// predictive state has a `q_…` for each entry instead.
    pub sheet: Sheet,
    /// What the user should know about it.
    pub notes: Vec<String>,
}

impl Model {
    /// Decodes a log with the model's linear part: by default with Viterbi's path if it has hidden
    /// states, and else with its predictive state.
    pub fn decode(
        &self,
        log: &EventLog,
        method: Option<Decoding>,
        progress: &Progress,
    ) -> Result<Decoded> {
        let refit = hint!("fit one that has with {method=hmm}");
        let stateless = || Error::input("the model has no hidden or linear state").help(&refit);
        let part = self.predictor().linear_part().ok_or_else(stateless)?;
        let psr;
        let (chain, labels, size, signed) = match part {
            Predictor::Hmm(hmm) => (hmm.chain(), &[][..], hmm.states(), None),
            _ => {
                psr = part.to_psr().ok_or_else(stateless)??;
                (
                    psr.chain(),
                    &psr.labels[..],
                    psr.dimension(),
                    (!psr.has_hidden_states()).then_some(&*psr),
                )
            }
        };
        let mut notes = Vec::new();
        if matches!(self.predictor(), Predictor::Blend(_)) {
            notes.push(format!(
                "the model is a blend, so its best linear part is used, which has {size} states"
            ));
        }
        let method = method.unwrap_or(if signed.is_some() {
            Decoding::Predictive
        } else {
            Decoding::Viterbi
        });
        if signed.is_some() && method != Decoding::Predictive {
            let error = Error::input(
                "the model is a linear PSR, whose state is not a belief over hidden states",
            );
            return Err(error.help(hint!("use {method=predictive}, or ").then(&refit)));
        }
        let data = self.vocabulary().encode(log)?;
        if method != Decoding::Viterbi {
            let fewer = hint!("decode fewer cases at a time, or use {method=viterbi}");
            CELLS
                .check_product(&[data.symbols().len(), size])
                .map_err(|error| error.at(&log.source).help(&fewer))?;
        }
        let names: Vec<_> =
            (0..size).map(|i| labels.get(i).cloned().unwrap_or_else(|| i.to_string())).collect();
        let sheet = self.steps(log, &data);
        if let Some(psr) = signed {
            let sheet =
                with_numbers(sheet, "q", &names, &predictive_states(psr, &data, progress)?, |_| {
                    true
                });
            return Ok(Decoded { sheet, notes });
        }
        let (states, beliefs) =
            chain.watched(progress, "decoding", |chain| states_of(chain, &data, method, size))?;
        let is_known = |row: usize| (states[row] as usize) < size;
        notes.extend(impossible_cases(log, &data, is_known));
        let state = || {
            Column::Text(Texts {
                names: [&names[..], &[String::new()]].concat(),
                codes: states.clone(),
            })
        };
        let sheet = match method {
            Decoding::Viterbi => sheet.with("state", state()),
            Decoding::Predictive => with_numbers(sheet, "q", &names, &beliefs, is_known),
            _ => with_numbers(sheet.with("state", state()), "p", &names, &beliefs, is_known),
        };
        Ok(Decoded { sheet, notes })
    }

    /// The columns that say which step a row is, in the log's own names.
    fn steps(&self, log: &EventLog, data: &Sequences) -> Sheet {
        let rows = data.iter().enumerate();
        let rows = rows.flat_map(|(case, own)| (0..own.len()).map(move |t| (case, t)));
        let mut sheet = Sheet::default()
            .with("case", named(&log.cases, rows.clone().map(|(case, _)| case)))
            .with("position", Column::Integer(rows.clone().map(|(_, t)| t as i64 + 1).collect()));
        if !log.actions.is_empty() {
            let action = |(case, t): (usize, usize)| match log.sequences.get(case) {
                own if t < own.len() => own.step(t).action as usize,
                _ => log.actions.len(),
            };
            let names = log.actions.names().chain([""]);
            sheet = sheet.with("action", named(names, rows.clone().map(action)));
        }
        sheet.with("event", Column::Text(self.names_at(log, rows)))
    }
}

/// Each step's state, which is `size` if there is none, and the posteriors if the method has them.
fn states_of(chain: Chain, data: &Sequences, method: Decoding, size: usize) -> (Vec<u32>, Matrix) {
    let beliefs = match method {
        Decoding::Smoothed => chain.smoothed(data),
        Decoding::Filtered | Decoding::Predictive => chain.filtered(data),
        Decoding::Viterbi => {
            let mut paths = chain.viterbi(data);
            for (log, ends) in paths.log_probabilities.iter().zip(data.offsets().windows(2)) {
                if !log.is_finite() {
                    paths.states[ends[0]..ends[1]].fill(size as u32);
                }
            }
            return (paths.states, Matrix::default());
        }
    };
    let best = |row: &[f64]| Some(likeliest(row)).filter(|&i| row[i] > 0.0).unwrap_or(size) as u32;
    (beliefs.values().chunks(size).map(best).collect(), beliefs)
}

/// The state of the live model, which repairs what a signed product cannot give.
fn predictive_states(psr: &Psr, data: &Sequences, progress: &Progress) -> Result<Matrix> {
    const STEPS_BETWEEN_REPORTS: usize = 1024;
    let (mut found, mut row) = (Matrix::zeros(data.symbols().len(), psr.dimension()), 0);
    for sequence in data.iter() {
        let mut state = psr.start();
        for step in sequence.steps() {
            if row % STEPS_BETWEEN_REPORTS == 0 {
                progress.report("decoding", row as f64 / found.rows() as f64)?;
            }
            psr.advance(&mut state, step);
            found.row_mut(row).copy_from_slice(&state.vector);
            row += 1;
        }
    }
    Ok(found)
}

fn with_numbers(
    sheet: Sheet,
    prefix: &str,
    names: &[String],
    rows: &Matrix,
    is_known: impl Fn(usize) -> bool,
) -> Sheet {
    names.iter().enumerate().fold(sheet, |sheet, (j, name)| {
        let cells = (0..rows.rows()).map(|i| if is_known(i) { rows[(i, j)] } else { f64::NAN });
        sheet.with(format!("{prefix}_{name}"), Column::Number(cells.collect()))
    })
}

fn impossible_cases(
    log: &EventLog,
    data: &Sequences,
    is_known: impl Fn(usize) -> bool,
) -> Option<String> {
    let cases = log.cases.iter().zip(data.offsets().windows(2));
    let mut impossible = cases.filter(|(_, ends)| ends[1] > ends[0] && !is_known(ends[1] - 1));
    let (first, others) = (impossible.next()?.0, impossible.count());
    let others = if others > 0 { format!(" and {others} more") } else { String::new() };
    Some(format!(
        "the model gives probability 0 to case {first}{others}, so states are left empty there"
    ))
}
