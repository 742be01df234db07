//! Models of a table's rows, for filling in, scoring and querying them.
//!
//! ```
//! use predstate::data::{Column, Sheet};
//! use predstate::table::{Imputing, TableLearner};
//!
//! let column = |cells: [&str; 2]| Column::Text(cells.repeat(30).into_iter().collect());
//! let sheet = Sheet::default().with("sky", column(["grey", "blue"])).with("rain", column(["yes", "no"]));
//! let model = TableLearner::default().fit(&sheet)?;
//!
//! let today = Sheet::default().with("sky", column(["grey", "blue"])).with("rain", column(["", ""]));
//! let filled = model.impute(&model.read(&today, &[])?, &Imputing::default())?;
//! assert_eq!(filled, sheet);
//! # Ok::<(), predstate::Error>(())
//! ```

mod answers;
pub(crate) mod classes;
pub(crate) mod copies;
pub(crate) mod covariates;
mod density;
mod header;
mod joint;
mod learn;
mod lidd;
mod messages;
pub(crate) mod mixture;
mod model;
mod nbe;
pub(crate) mod notation;
pub(crate) mod numbers;
pub(crate) mod packed;
mod patterns;
pub(crate) mod repaired;
mod rows;
pub(crate) mod schema;
mod summary;
pub(crate) mod tree;
pub(crate) mod tree_lidd;
pub(crate) mod variable;

pub use answers::{Imputing, Querying, TableSampling, TableScore};
pub use classes::{Classes, OddsRatio};
pub use copies::CopyRates;
pub use header::header_rows;
pub use learn::{Characterizer, Cores, LiddShape, TableLearner, TableMethod};
pub use lidd::{Lidd, Primitive};
pub use model::{Link, TableModel};
pub use nbe::Nbe;
pub use schema::Table;
pub use summary::{ClassCount, TableSummary};
pub use variable::Variable;
