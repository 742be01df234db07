//! A model of a table's rows.

pub(in crate::store) use crate::store::v1::table::TableModel;
