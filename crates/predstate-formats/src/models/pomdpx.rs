//! The factored XML format of APPL and SARSOP, read as a flat and sparse POMDP.
//!
//! A state is a value for each state variable. An observation is a value for each observation
//! variable and then for each fully observed state variable.

mod factors;
mod variables;
mod xml;

use predstate::data::{Alphabet, Vocabulary};
use predstate::kernel::Sparse;
use predstate::model::Pomdp;
use predstate::model::pomdp::{ENTRIES, PomdpTables};
use predstate::{Error, Model, Result};

use factors::{Factor, FactorReader, Product};
use variables::{VariableRole, Variables};
use xml::Element;

/// Reads a `.pomdpx` file whose parameters are tables.
pub fn read(bytes: &[u8]) -> Result<Model> {
    let root = Element::parse(bytes)?;
    if root.name != "pomdpx" {
        return Err(root.error(format!("the file starts with <{}>, not <pomdpx>", root.name)));
    }
    let discount = root.children("Discount").next().map(discount).transpose()?;
    let variables = Variables::parse(root.child("Variable")?)?;
    let [actions, before, after, sensed] = VariableRole::ALL.map(|role| variables.of(role));
    let shown: Vec<_> = sensed.iter().copied().chain(variables.fully_observed()).collect();
    let [action_count, states, observations] =
        [&actions, &after, &shown].map(|own| variables.count(own));
    Pomdp::check_size(states, action_count, observations)?;

    let mut tables = FactorReader::new(&variables);
    let mut product = |section, role, given: &[VariableRole]| {
        let found = match root.children(section).next() {
            None if role == VariableRole::Observation && sensed.is_empty() => Vec::new(),
            _ => tables.read(root.child(section)?, "CondProb")?,
        };
        Product::new(found, &variables, role, given)
            .map_err(|error| error.at(format!("<{section}>")))
    };
    let start = product("InitialStateBelief", VariableRole::Before, &[])?;
    let moves = product(
        "StateTransitionFunction",
        VariableRole::After,
        &[VariableRole::Action, VariableRole::Before],
    )?;
    let shows = product(
        "ObsFunction",
        VariableRole::Observation,
        &[VariableRole::Action, VariableRole::After],
    )?;

    let (mut values, mut entries) = (vec![0; variables.len()], 0);
    let mut flat = PomdpTables {
        start: vec![0.0; states],
        transitions: Vec::new(),
        emissions: Vec::new(),
        rewards: Vec::new(),
    };
    start.row(&mut values, &before)?.into_iter().for_each(|(state, p)| flat.start[state] = p);
    for action in 0..action_count {
        variables.assign(&actions, action, &mut values);
        let mut matrix = |product: &Product, from: &[usize], to: &[usize]| -> Result<Sparse> {
            let row = |state| {
                variables.assign(from, state, &mut values);
                let row = product.row(&mut values, to)?;
                entries += row.len();
                ENTRIES.check(entries).map(|()| row)
            };
            let rows = (0..states).map(row).collect::<Result<Vec<_>>>()?;
            Ok(Sparse::from_rows(variables.count(to), rows))
        };
        flat.transitions.push(matrix(&moves, &before, &after)?);
        flat.emissions.push(matrix(&shows, &after, &shown)?);
    }
    ENTRIES.check(flat.outcome_count())?;

    if let Some(section) = root.children("RewardFunction").next() {
        let terms = tables.read(section, "Func")?;
        let is_later = |&at: &usize| after.contains(&at) || sensed.contains(&at);
        let by_outcome = terms.iter().any(|term| term.parents.iter().any(is_later));
        let sum = |values: &[usize]| terms.iter().map(|term: &Factor| term.value(values)).sum();
        let mut rewards = Vec::with_capacity(action_count * states);
        for (action, state) in (0..action_count).flat_map(|a| (0..states).map(move |s| (a, s))) {
            variables.assign(&actions, action, &mut values);
            variables.assign(&before, state, &mut values);
            if !by_outcome {
                rewards.push(vec![sum(&values)]);
                continue;
            }
            let of_outcome = flat.outcomes(action, state).map(|outcome| {
                variables.assign(&after, outcome.next, &mut values);
                variables.assign(&shown, outcome.observation, &mut values);
                sum(&values)
            });
            rewards.push(of_outcome.collect());
        }
        if rewards.iter().flatten().any(|reward: &f64| !reward.is_finite()) {
            return Err(section.error("a sum of rewards is too large"));
        }
        flat.rewards = rewards;
    }

    let alphabet = |places: &[usize]| -> Result<Alphabet> {
        let names: Alphabet = variables.names(places).collect();
        match names.len() == variables.count(places) {
            true => Ok(names),
            false => Err(Error::input("two lists of values have the same name once joined by /")),
        }
    };
    let vocabulary =
        Vocabulary { events: alphabet(&shown)?, actions: alphabet(&actions)?, ends: false };
    let pomdp = Pomdp::new(vocabulary.shape(), variables.names(&after).collect(), flat, discount);
    Ok(Model::new(vocabulary, pomdp, 0.0))
}

fn discount(element: &Element) -> Result<f64> {
    let discount = element.text.trim().parse().ok().filter(|factor| (0.0..=1.0).contains(factor));
    discount.ok_or_else(|| element.error("the discount is not a number from 0 to 1"))
}
