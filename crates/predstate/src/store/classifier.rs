use super::{Kind, Stored};
use crate::Result;
use crate::model::classifier::Classifier;

impl Stored for Classifier {
    const KIND: Kind = Kind::Classifier;

    fn check_loaded(&self) -> Result<()> {
        self.validate()
    }
}
