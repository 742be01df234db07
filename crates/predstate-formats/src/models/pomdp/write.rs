//! A POMDP as text, in the plainest part of the format, which every solver reads.

use std::io::Write;

use predstate::model::Pomdp;
use predstate::{Error, Model, Result};

use super::tokens::is_in_word;

/// Writes a POMDP, or an HMM as one, under some lines of comment. Each reward is the expectation
/// for its action and state.
pub fn write(model: &Model, comments: &[String], file: &mut dyn Write) -> Result<()> {
    let (pomdp, vocabulary) = (Pomdp::of(model.predictor())?, model.vocabulary());
    if vocabulary.ends {
        let error = Error::input("the format cannot say that a sequence ends");
        return Err(error.help("write a .psr or .json file, or fit with --no-ends"));
    }
    let tables = pomdp.tables();
    let states: Vec<&str> = pomdp.states().iter().map(String::as_str).collect();
    let events: Vec<&str> = vocabulary.events.names().collect();
    let actions = if vocabulary.actions.is_empty() {
        vec!["0"]
    } else {
        vocabulary.actions.names().collect()
    };

    comments
        .iter()
        .flat_map(|comment| comment.lines())
        .try_for_each(|line| writeln!(file, "# {line}"))?;
    pomdp.discount().iter().try_for_each(|discount| writeln!(file, "discount: {discount:?}"))?;
    writeln!(file, "values: reward")?;
    for (section, names) in [("states", &states), ("actions", &actions), ("observations", &events)]
    {
        writeln!(file, "{section}: {}", declaration(names)?)?;
    }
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
    writeln!(file)?;
    for (row, reward) in
        tables.rewards.concat().into_iter().enumerate().filter(|&(_, reward)| reward != 0.0)
    {
        let (action, state) = (actions[row / states.len()], states[row % states.len()]);
        writeln!(file, "R: {action} : {state} : * : * {}", rounded(reward))?;
    }
    Ok(())
}

/// A count if each name is its index, and otherwise the names.
fn declaration(names: &[&str]) -> Result<String> {
    if names.iter().enumerate().all(|(index, name)| *name == index.to_string()) {
        return Ok(names.len().to_string());
    }
    let is_unreadable = |name: &&&str| {
        matches!(**name, "" | "*")
            || !name.bytes().all(is_in_word)
            || (names.len() == 1 && name.parse::<f64>().is_ok())
    };
    match names.iter().find(is_unreadable) {
        Some(name) => Err(Error::input(format!("the format cannot hold the name {name:?}"))
            .help("a name has no space, colon or #; write a .psr or .json file")),
        None => Ok(names.join(" ")),
    }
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
    row.iter().map(|p| if p.fract() == 0.0 { format!("{p:.1}") } else { p.to_string() }).collect()
}
