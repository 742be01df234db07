//! Readers and writers of event logs, tables and POMDP files for predstate.

pub mod models;

/// Placeholder: not built yet.
#[derive(Clone, Debug, Default, serde::Deserialize)]
pub struct Reader {}
