//! A POMDP as text, in the plainest part of the format, which every solver reads.

use std::io::Write;

use predstate::model::Pomdp;
use predstate::{Model, Result};

use super::names::declare;

/// Solvers need a discount, and most of the public files have this one.
const USUAL_DISCOUNT: f64 = 0.95;

/// Writes a model's hidden states as a POMDP, under some lines of comment. Each reward is the
/// expectation for its action and state, and an end is an absorbing state that shows `end`.
pub fn write(model: &Model, comments: &[String], file: &mut dyn Write) -> Result<()> {
    let (model, vocabulary) = (model.with_rewards(), model.vocabulary());
    let pomdp = Pomdp::of(model.predictor())?;
    let tables = pomdp.tables();
    let states: Vec<&str> = pomdp.states().iter().map(String::as_str).collect();
    let mut end = String::from("end");
    while vocabulary.events.id(&end).is_some() {
        end.push('_');
    }
    let events: Vec<&str> =
        vocabulary.events.names().chain(vocabulary.ends.then_some(&*end)).collect();
    let actions = if vocabulary.actions.is_empty() {
        vec!["0"]
    } else {
        vocabulary.actions.names().collect()
    };

    comments
        .iter()
        .flat_map(|comment| comment.lines())
        .try_for_each(|line| writeln!(file, "# {line}"))?;
    if pomdp.discount().is_none() {
        writeln!(file, "# The model has no discount, and solvers need one: set yours here.")?;
    }
    writeln!(file, "discount: {}", decimal(pomdp.discount().unwrap_or(USUAL_DISCOUNT)))?;
    writeln!(file, "values: reward")?;
    let states = declare("states", &states, file)?;
    let actions = declare("actions", &actions, file)?;
    let events = declare("observations", &events, file)?;
    writeln!(file, "start: {}", decimals(&tables.start).join(" "))?;
    for (section, matrices, columns) in
        [("T", &tables.transitions, &states), ("O", &tables.emissions, &events)]
    {
        for (action, matrix) in actions.iter().zip(matrices) {
            writeln!(file)?;
            for (i, state) in states.iter().enumerate() {
                let (places, row): (Vec<usize>, Vec<f64>) = matrix.row(i).unzip();
                for (j, probability) in places.into_iter().zip(decimals(&row)) {
                    writeln!(file, "{section}: {action} : {state} : {} {probability}", columns[j])?;
                }
            }
        }
    }
    writeln!(
        file,
        "
R: * : * : * : * 0.0"
    )?;
    for (row, reward) in
        tables.rewards.concat().into_iter().enumerate().filter(|&(_, reward)| reward != 0.0)
    {
        let (action, state) = (&actions[row / states.len()], &states[row % states.len()]);
        writeln!(file, "R: {action} : {state} : * : * {}", decimal(rounded(reward)))?;
    }
    Ok(())
}

/// With a point and no exponent: without one, solvers read a number into a 32-bit integer.
fn decimal(value: f64) -> String {
    if value.fract() == 0.0 { format!("{value:.1}") } else { value.to_string() }
}

/// Fifteen significant digits: all that a float is sure of, so 0.1 + 0.2 prints as 0.3.
fn rounded(value: f64) -> f64 {
    format!("{value:.14e}").parse().expect("a float reads back")
}

/// A distribution whose largest entry takes up the rounding of the rest, so that it sums to 1.
fn decimals(row: &[f64]) -> Vec<String> {
    let mut row: Vec<f64> = row.iter().copied().map(rounded).collect();
    let largest = (0..row.len()).max_by(|&a, &b| row[a].total_cmp(&row[b])).unwrap_or(0);
    row[largest] = 0.0;
    // In whole units of 1e-18, since a long sum of floats is itself off in the fifteenth place.
    let rest = 1.0 - row.iter().map(|p| (p * 1e18).round() as u64).sum::<u64>() as f64 / 1e18;
    row[largest] = format!("{rest:.15}").parse().expect("a float reads back");
    row.into_iter().map(decimal).collect()
}
