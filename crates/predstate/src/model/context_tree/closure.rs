//! A context tree as hidden states (thesis 2.4.2).

use foldhash::fast::FixedState;
use indexmap::IndexSet;

use super::{ContextState, ContextTree, remember};
use crate::kernel::{Operator, Sparse};
use crate::limits::Limit;
use crate::model::{Process, Psr};
use crate::{Result, limits};

/// Each takes 16 bytes, so this is 512 MiB of operators.
const TRANSITIONS: Limit = Limit { of: "transitions", most: limits::PARAMETERS.most / 8 };

/// Contexts, each as its labels, newest first.
type Contexts = IndexSet<Vec<u64>, FixedState>;

impl ContextTree {
    /// The same process with one hidden state a context: `M(a,o)[c, c∘ao] = P(o | c, a)`.
    ///
    /// The two differ only after a missing event, which a linear model sums over.
    pub fn to_psr(&self) -> Result<Psr> {
        let shape = self.shape;
        let fits = |contexts: usize| {
            let checked = TRANSITIONS.check_product(&[contexts, shape.actions, shape.symbols]);
            checked.map_err(|error| error.help(hint!("fit a shallower tree with {depth}")))
        };
        fits(self.nodes.len() / shape.actions)?;
        let closed = self.closed_contexts();
        fits(closed.len())?;
        let deepest_match = |mut recent: Vec<u64>| {
            while !closed.contains(&recent) {
                recent.pop();
            }
            recent
        };
        let mut states = Contexts::from_iter([deepest_match(self.start().recent)]);
        let (mut moves, mut next) = (vec![Vec::new(); shape.pairs()], vec![0.0; shape.symbols]);
        while let Some(recent) = states.get_index(moves[0].len()).cloned() {
            let mut state = ContextState { recent, ..self.start() };
            for (pair, moves) in moves.iter_mut().enumerate() {
                let step = shape.step(pair);
                if step.symbol == 0 {
                    self.distribution(&mut state, step.action, &mut next);
                }
                let mut after = state.recent.clone();
                remember(&mut after, Some(pair), self.depth);
                let (to, _) = states.insert_full(deepest_match(after));
                moves.push([(to, next[step.symbol as usize])]);
            }
        }
        let size = states.len();
        let operators = moves.into_iter().map(|rows| Sparse::from_rows(size, rows));
        let start = (0..size).map(|state| f64::from(state == 0)).collect();
        Ok(Psr::new(shape, start, operators.map(Operator::Sparse).collect(), vec![1.0; size]))
    }

    /// The contexts of every action, and each without its newest steps. Only in a set so closed do
    /// a context and the next step fix the next context.
    fn closed_contexts(&self) -> Contexts {
        let mut closed = Contexts::default();
        let mut pending: Vec<_> = (0..self.shape.actions).map(|root| (root, Vec::new())).collect();
        while let Some((node, labels)) = pending.pop() {
            for &(label, child) in self.nodes[node].children.iter() {
                if labels.len() < self.depth {
                    pending.push((child as usize, [&labels[..], &[label]].concat()));
                }
            }
            for dropped in 0..=labels.len() {
                if !closed.insert(labels[dropped..].to_vec()) {
                    break;
                }
            }
        }
        closed
    }
}
