//! The algebra of linear models, against sums over paths, dense ranks and the papers' theorems.

mod minimizing;
mod random_pomdps;
mod theorems;
