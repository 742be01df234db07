use super::{Kind, Stored};
use crate::Result;
use crate::table::TableModel;

impl Stored for TableModel {
    const KIND: Kind = Kind::Table;

    fn check_loaded(&self) -> Result<()> {
        self.validate()
    }
}
