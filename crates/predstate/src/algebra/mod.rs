//! The algebra of linear models: minimizing, equivalence, validity, other forms and policies.
//!
//! One routine, the closure of a span under the model's operators, finds every rank here. It runs
//! on residues modulo a prime for a POMDP's decimals, and on floats for other models.

mod approximate;
mod basis;
mod check;
mod closure;
mod convert;
mod dependent;
mod equal;
mod field;
mod linear;
mod matrices;
mod merge;
mod minimize;
mod negative;
mod policy;
mod reduction;
mod span;
mod sparse;
mod system;
mod test;

pub use approximate::Approximation;
pub use check::{Checked, Checking, Condition};
pub use convert::{Converted, Form, convert, from_automaton};
pub use dependent::DependentState;
pub use equal::{Comparing, Difference, Equality};
pub use matrices::{
    hankel_matrix, hankel_spectrum, sequences_up_to, steady_state, steady_state_matrix,
    system_matrix,
};
pub use merge::{Merged, Merging};
pub use minimize::{Beliefs, Keep, Minimized, Minimizing};
pub use negative::NegativePrediction;
pub use policy::LinearPolicy;
#[doc(hidden)]
pub use policy::LinearPolicy as Policy;
pub use reduction::Reduction;
pub use test::{GeneralizedTest, Test};
