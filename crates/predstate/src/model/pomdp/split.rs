//! Hidden states that emit on their transitions, as a POMDP: a state for each observation that a
//! state is entered with. Every end leads to one absorbing state.

use indexmap::IndexSet;

use super::{ENTRIES, Pomdp, PomdpTables};
use crate::Result;
use crate::kernel::Sparse;
use crate::model::{Process, Psr};

impl Pomdp {
    pub(super) fn of_hidden_states(psr: &Psr) -> Result<Self> {
        let (shape, size) = (psr.shape(), psr.dimension());
        let over = (size, shape.events());
        // For each action and then each state: the pairs of a state and a symbol that it moves to.
        let (mut pairs, mut moves) = (IndexSet::new(), Vec::new());
        for (operators, i) in
            psr.operators().chunks(shape.symbols).flat_map(|own| (0..size).map(move |i| (own, i)))
        {
            let mut row = std::collections::BTreeMap::new();
            for (symbol, operator) in operators.iter().enumerate() {
                operator.for_each_in_row(i, |j, p| {
                    let pair = if symbol == over.1 { over } else { (j, symbol) };
                    if p > 0.0 {
                        *row.entry(pairs.insert_full(pair).0).or_insert(0.0) += p;
                    }
                });
            }
            moves.push(row);
        }
        let mut start = vec![0.0; pairs.len()];
        for (i, &p) in psr.start_vector().iter().enumerate().filter(|own| *own.1 > 0.0) {
            let entered = pairs.iter().position(|pair| pair.0 == i);
            let at = entered.unwrap_or_else(|| pairs.insert_full((i, 0)).0);
            start.resize(pairs.len(), 0.0);
            start[at] = p;
        }
        Self::check_size(pairs.len(), shape.actions, shape.symbols)?;
        let row = |action: usize, i: usize| (i < size).then(|| &moves[action * size + i]);
        let rows = (0..shape.actions).flat_map(|a| pairs.iter().map(move |pair| (a, pair.0)));
        ENTRIES.check(rows.clone().map(|(a, i)| row(a, i).map_or(1, |row| row.len())).sum())?;

        let transitions = |action| {
            let rows = pairs.iter().enumerate().map(|(own, pair)| match row(action, pair.0) {
                Some(row) => row.iter().map(|(&next, &p)| (next, p)).collect(),
                None => vec![(own, 1.0)],
            });
            Sparse::from_rows(pairs.len(), rows)
        };
        let shown = Sparse::from_rows(shape.symbols, pairs.iter().map(|pair| [(pair.1, 1.0)]));
        let rewards = psr.rewards.iter().flat_map(|rewards| {
            rows.clone().map(|(a, i)| vec![rewards.by_action.row(a).get(i).copied().unwrap_or(0.0)])
        });
        let tables = PomdpTables {
            start,
            transitions: (0..shape.actions).map(transitions).collect(),
            emissions: vec![shown; shape.actions],
            rewards: rewards.collect(),
        };
        let name = |&(i, symbol): &(usize, usize)| {
            if i == size { "over".into() } else { format!("s{i}-o{symbol}") }
        };
        let discount = psr.rewards.as_ref().and_then(|rewards| rewards.discount);
        let pomdp = Self::new(shape, pairs.iter().map(name).collect(), tables, discount);
        pomdp.validate().map(|()| pomdp)
    }
}
